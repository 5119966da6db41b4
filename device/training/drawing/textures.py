"""The canvas, random numbers, and textures in log brightness."""

from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from numpy.random import Generator

from wildspeed.arrays import Image
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.preprocess import halved

SIZE_PX = 320, 208
CANVAS = Box(0, 0, *SIZE_PX)
COLUMNS, ROWS = np.meshgrid(*(np.arange(side, dtype=np.float32) + 0.5 for side in SIZE_PX))
# A shade of 1, in 8 bits.
UNIT_SHADE = 60
FRACTION_BITS = 3
_TILE_PX = 384
_TILES = 240
# Photographs that scikit-image ships, all CC0: two from CC0Textures, and Stéfan van der Walt's cat.
_PHOTOGRAPHS = "grass.png", "gravel.png", "grass.png", "gravel.png", "chelsea.png"


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def one_of(rng: Generator, *choices: float) -> float:
    return choices[int(rng.random() * len(choices))]


def clouds(rng: Generator, across_px: float, down_px: float) -> Image:
    """Returns smooth noise of about unit variance, with blotches of this size."""
    shape = int(SIZE_PX[1] / down_px) + 2, int(SIZE_PX[0] / across_px) + 2
    return cv2.resize(
        rng.standard_normal(shape, np.float32), SIZE_PX, interpolation=cv2.INTER_CUBIC
    )


def white_noise(rng: Generator) -> Image:
    """Returns noise of unit variance, cut from a stock, which is far quicker than drawing it."""
    left, top = rng.integers(_TILE_PX, size=2)
    return _noise_stock()[top : top + SIZE_PX[1], left : left + SIZE_PX[0]]


def coverage_and_shade(canvas: Image, halvings: int) -> tuple[Image, Image]:
    """Returns how much of each pixel a larger drawing covers, and that times its shade."""
    drawn = cv2.threshold(canvas, 0, 255, cv2.THRESH_BINARY)[1]
    return (
        halved(drawn, halvings) / np.float32(255),
        halved(canvas, halvings) / np.float32(UNIT_SHADE),
    )


def texture(
    rng: Generator, flattening: float = 1.0, origin_px: complex = 0j, area: Box = CANVAS
) -> Image:
    """Returns a natural texture of about unit variance, which moves with `origin_px`."""
    zoom = log_uniform(rng, 0.5, 2.5)
    return _placed(rng, _tile(int(rng.integers(_TILES))), zoom, zoom / flattening, origin_px, area)


def blotches(
    rng: Generator, across_px: float, down_px: float, origin_px: complex, area: Box
) -> Image:
    """Returns band-pass noise of unit variance, whose peaks are evenly spaced like spots."""
    return _placed(rng, _band_pass_tile(), across_px / 6, down_px / 6, origin_px, area)


def _placed(
    rng: Generator, tile: Image, across: float, down: float, origin_px: complex, area: Box
) -> Image:
    left, top = rng.uniform(0, _TILE_PX, 2)
    placement = [
        [1 / across, 0, left + (area.left - origin_px.real) / across],
        [0, 1 / down, top + (area.top - origin_px.imag) / down],
    ]
    flags, size_px = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (area.width, area.height)
    return cv2.warpAffine(tile, np.array(placement), size_px, None, flags, cv2.BORDER_REFLECT)


@cache
def _noise_stock() -> Image:
    return np.random.default_rng(0).standard_normal((2 * _TILE_PX,) * 2, np.float32)


@cache
def _band_pass_tile() -> Image:
    fine, coarse = (cv2.GaussianBlur(_noise_stock(), (0, 0), blur) for blur in (1.9, 2.3))
    return np.asarray((fine - coarse) / (fine - coarse).std())


@cache
def _tile(number: int) -> Image:
    """A photograph, noise, or a heap of leaves, stones and stalks (the dead-leaves model)."""
    rng = np.random.default_rng(number)
    if number % 6 == 0:
        path = files("skimage") / "data" / _PHOTOGRAPHS[number // 6 % len(_PHOTOGRAPHS)]
        tile = np.log(np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), np.float32) + 15)
        tile = np.ascontiguousarray(
            np.rot90(halved(tile, int(rng.integers(2))), int(rng.integers(4)))
        )
        return np.asarray((tile - tile.mean()) / tile.std())
    tile = np.zeros((_TILE_PX, _TILE_PX), np.float32)
    roughness = rng.uniform(-0.4, 0.7)
    for grain_px in (1, 2, 4, 8, 24, 64):
        noise = rng.standard_normal((_TILE_PX // grain_px,) * 2, np.float32)
        tile += grain_px**roughness * rng.random() * cv2.resize(noise, tile.shape)
    tile /= tile.std()
    if number % 2:
        heap, thinness = np.zeros_like(tile), log_uniform(rng, 0.03, 1)
        lean_deg, scatter_deg = one_of(rng, 0, 90), one_of(rng, 8, 30, 90)
        count, has_shadows = int(log_uniform(rng, 150, 4000)), rng.random() < 0.5
        for length_px in (log_uniform(rng, 3, 25) / rng.random(count) ** 0.4).clip(max=200):
            u, v = rng.uniform(0, _TILE_PX, 2).tolist()
            shape = (length_px, length_px * thinness), rng.normal(lean_deg, scatter_deg)
            if has_shadows:
                cv2.ellipse(heap, ((u, v + 1 + 0.1 * length_px), *shape), (-2.0,), cv2.FILLED)
            cv2.ellipse(heap, ((u, v), *shape), (rng.normal(),), cv2.FILLED)
        tile = log_uniform(rng, 0.1, 1) * tile + heap
    return np.asarray((tile - tile.mean()) / tile.std())


def ground(rng: Generator) -> Image:
    """Returns ground of about unit reflectance, often with trees or sky beyond it."""
    shade = texture(rng, log_uniform(rng, 1, 4))
    if rng.random() < 0.5:
        # What is nearer looks coarser.
        shade += (ROWS / SIZE_PX[1]) * (texture(rng, log_uniform(rng, 0.7, 2)) - shade)
    shade *= log_uniform(rng, 0.03, 0.8)
    if rng.random() < 0.5:
        beyond = log_uniform(rng, 0.02, 0.7) * texture(rng, log_uniform(rng, 0.1, 1))
        line = ROWS + rng.normal(0, 0.05) * COLUMNS - rng.uniform(0.1, 0.7) * SIZE_PX[1]
        share = (line / log_uniform(rng, 1, 60) + 0.5).clip(0, 1)
        shade = share * shade + (1 - share) * (beyond + rng.normal(-0.2, 0.45))
    return np.asarray(np.exp(shade + rng.uniform(0, 0.2) * clouds(rng, 60, 25)), np.float32)


def patches(rng: Generator, least_px: float, most_px: float, rarity: float) -> Image:
    """Returns a mask of patches with ragged edges, sharp or soft. More `rarity` gives fewer."""
    size_px = log_uniform(rng, least_px, most_px)
    field = clouds(rng, size_px, size_px / log_uniform(rng, 1, 5))
    field += rng.uniform(0, 0.6) * texture(rng, 2)
    return np.asarray(((field - rarity) * log_uniform(rng, 0.7, 10)).clip(0, 1), np.float32)

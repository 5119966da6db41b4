"""Plants that move in the wind, things that lie about, and cover that hides an animal."""

import cv2
import numpy as np
from numpy.random import Generator

from device.training.drawing.textures import (
    CANVAS,
    FRACTION_BITS,
    ROWS,
    SIZE_PX,
    UNIT_SHADE,
    clouds,
    coverage_and_shade,
    log_uniform,
    texture,
)
from wildspeed.arrays import Floats, Image
from wildspeed_device.tracking.boxes import Box


def overlay(view: Image, area: Box, coverage: Image, shade: Image, redness: float) -> None:
    """Lays something over part of a view, whose two layers are brightness and redness."""
    brightness, colour = view[:, *area.slices]
    brightness += shade - coverage * brightness
    colour += coverage * (redness - colour)


def add_fronds(seed: int, wind: Generator | None, view: Image) -> None:
    """Draws the long leaves, twigs or tape that a seed gives, swung about one end by any wind."""
    rng = np.random.default_rng(seed)
    root_px, heading_rad = complex(*rng.uniform(0, SIZE_PX)), rng.uniform(0, 2 * np.pi)
    shade, redness = np.exp(rng.normal(0.15, 0.6)), rng.normal(-0.02, 0.08)
    swing_rad, length_px = log_uniform(rng, 0.02, 0.5), log_uniform(rng, 10, 150)
    width_px, shares = log_uniform(rng, 0.02, 0.3) * length_px, np.linspace(0, 1, 10)
    u, v = round(root_px.real), round(root_px.imag)
    area = Box(u, v, u, v).grown(round(length_px + width_px)).within(CANVAS)
    canvas = np.zeros((2 * area.height, 2 * area.width), np.uint8)
    for _ in range(int(log_uniform(rng, 1, 8))):
        headings_rad = heading_rad + rng.normal(0, 0.6) + rng.normal(0, 0.8) * shares
        widths_px = width_px * (0.1 + np.sin(np.pi * shares ** log_uniform(rng, 0.3, 4)) / 2)
        along = np.exp(1j * (headings_rad + (swing_rad * wind.normal() if wind else 0)))
        rib_px = root_px - complex(*area[:2]) + np.cumsum(along) * length_px / len(shares)
        out_px = 1j * along * widths_px
        edge_px = 2 * np.r_[rib_px + out_px, (rib_px - out_px)[::-1]]
        corners = np.column_stack([edge_px.real, edge_px.imag]).astype(np.int32)
        cv2.fillPoly(canvas, [corners], (UNIT_SHADE * np.exp(rng.normal(0, 0.15)),))
    coverage, shaded = coverage_and_shade(canvas, halvings=1)
    overlay(view, area, coverage, shaded * shade, redness)


def add_litter(rng: Generator, view: Image) -> None:
    """Draws a fallen leaf, a stone or a branch."""
    if rng.random() < 0.35:
        add_fronds(int(rng.integers(2**32)), None, view)
        return
    (u, v), reach_px = rng.integers(SIZE_PX).tolist(), log_uniform(rng, 3, 35)
    area = Box(u, v, u, v).grown(round(2 * reach_px)).within(CANVAS)
    angles_rad = np.linspace(0, 2 * np.pi, rng.integers(5, 16), endpoint=False)
    radii_px = reach_px * np.exp(rng.normal(0, rng.uniform(0.05, 0.3), len(angles_rad)))
    edge_px = radii_px * (np.cos(angles_rad) + 1j * rng.uniform(0.2, 1) * np.sin(angles_rad))
    edge_px = 2 * (edge_px * np.exp(1j * rng.normal(0, 0.6)) + complex(u - area.left, v - area.top))
    canvas = np.zeros((2 * area.height, 2 * area.width), np.uint8)
    corners = np.column_stack([edge_px.real, edge_px.imag]).astype(np.int32)
    cv2.fillPoly(canvas, [corners + np.array([0, rng.uniform(0, 0.4) * reach_px], np.int32)], (20,))
    cv2.fillPoly(canvas, [corners], (UNIT_SHADE,))
    coverage, shaded = coverage_and_shade(canvas, halvings=1)
    shaded *= np.exp(rng.normal(0.1, 0.5) + log_uniform(rng, 0.03, 0.4) * texture(rng, area=area))
    overlay(view, area, coverage, shaded, rng.normal(0.06, 0.12))


class Grass:
    """Tufts of blades, which sway about their roots."""

    def __init__(self, rng: Generator, height_px: float, tufts: int) -> None:
        blades, (width, height) = int(rng.integers(1, 10)), SIZE_PX
        places_px = rng.uniform((0, rng.uniform(0, 0.6 * height)), (width, height + 30), (tufts, 2))
        count = tufts * blades
        spread_px = height_px * rng.uniform(0.1, 0.4), 1.5
        self._roots_px = places_px.repeat(blades, axis=0) + rng.normal(0, spread_px, (count, 2))
        nearness = 0.5 + self._roots_px[:, 1] / height
        self._lengths_px = height_px * rng.uniform(0.5, 1.3, count) * nearness
        self._leans = rng.normal(0, rng.uniform(0.1, 0.5), count)
        self._width = int(log_uniform(rng, 1, 2 + height_px / 5))
        log_shades = rng.normal(rng.normal(0.14, 0.25), rng.uniform(0.05, 0.3), 5)
        self._shades = np.exp(log_shades).clip(0.2, 2.5)
        self._wind = (rng.random() < 0.8) * log_uniform(rng, 0.01, 0.35)
        self.redness = rng.normal(-0.02, 0.05)

    def blown(self, rng: Generator) -> Floats:
        """Returns each blade's root and tip."""
        leans = self._leans + self._wind * (rng.normal(size=len(self._leans)) + rng.normal())
        rises_px = self._lengths_px[:, None] * np.column_stack([leans, -np.ones(len(leans))])
        return np.stack([self._roots_px, self._roots_px + rises_px], axis=1)

    def drawn(self, blades: Floats, area: Box, beyond_v: float) -> tuple[Image, Image]:
        """Returns the coverage and shade, in an area, of the blades that are rooted below a row."""
        chosen = blades[:, 0, 1] >= beyond_v
        canvas = np.zeros((2 * area.height, 2 * area.width), np.uint8)
        fixed = np.rint(2 * (blades - area[:2]) * 2**FRACTION_BITS).astype(np.int32)
        for group, shade in enumerate((UNIT_SHADE * self._shades).tolist()):
            lines = list(fixed[group::5][chosen[group::5]])
            cv2.polylines(canvas, lines, False, (shade,), self._width, shift=FRACTION_BITS)
        return coverage_and_shade(canvas, halvings=1)


def still_cover(rng: Generator, ground_v: float, height_px: float) -> Image | None:
    """Returns how much of each pixel is scenery that stands in front of an animal, if any is."""
    kind = rng.random()
    if kind < 0.14:  # a sward or a rise in the ground
        ragged = clouds(rng, log_uniform(rng, 1.5, 20), 60) * rng.uniform(0.01, 0.08)
        depth = log_uniform(rng, 0.04, 0.6) + ragged
        return np.asarray((ROWS - ground_v + height_px * depth).clip(0, 1), np.float32)
    if kind < 0.22:  # trunks and stems
        stems = clouds(rng, log_uniform(rng, 2, 35), 300) - rng.uniform(0.4, 1.5)
        return np.asarray((10 * stems).clip(0, 1))
    if kind < 0.32:  # leaves, thicker low down
        size_px = log_uniform(rng, 1.5, 10)
        leaves = clouds(rng, size_px, size_px * log_uniform(rng, 1, 5)) + rng.uniform(-0.5, 1.5)
        cover = 4 * (leaves + 1.5 * (ROWS - ground_v) / height_px)
        return np.asarray(cover.clip(0, 1), np.float32)
    return None

"""A frame and its background, with all that can go wrong in either, and the truth about them."""

from dataclasses import dataclass, replace
from math import cos, exp, pi

import cv2
import numpy as np
from numpy.random import Generator

from device.training.drawing.figures import Figure
from device.training.drawing.sites import DrawnCamera, DrawnSite
from device.training.drawing.textures import COLUMNS, ROWS, clouds, log_uniform, one_of, texture
from wildspeed.arrays import Floats, Image
from wildspeed_device.tracking.preprocess import median_picture, to_levels

MOST_ANIMALS = 3
TRUTH_COLUMNS = 11


@dataclass(frozen=True)
class Scene:
    levels: Image
    background: Image
    # A row for each animal: its keypoints, how far it faces right, whether it can be made out,
    # and whether cover hides its feet.
    truth: Floats
    # Where it changes most, apart from the animals.
    distractor_px: tuple[int, int]


def draw_scene(seed: int) -> Scene:
    rng = np.random.default_rng(seed)
    figures = random_figures(rng)
    site = DrawnSite(rng, figures[0].unit_px, figures[0].ground_px.imag)
    background = median_picture(
        [site.moment(rng, []).radiance for _ in range(int(one_of(rng, 1, 1, 3)))]
    )
    if rng.random() < 0.15:
        background *= age(rng)
    animals, statues = [], []
    for figure in sorted(figures, key=lambda each: each.ground_px.imag):
        # What is the same in both pictures, or is only in the background, is no animal.
        if (role := rng.random()) < 0.03:
            statues.append(figure)
        elif role < 0.12:
            _add_ghost(rng, site, background, figure)
        else:
            animals.append(figure)
            if rng.random() < 0.2:
                _add_ghost(rng, site, background, _moments_apart(rng, figure))
    moment = site.moment(rng, animals)
    for statue in statues:
        site.paint(moment.radiance, statue)
        site.paint(background, statue)
    # What is left of a change of light, once the tracker has allowed for it.
    relit = np.exp(log_uniform(rng, 0.002, 0.09) * clouds(rng, 50, 25) + rng.normal(0, 0.02))
    camera = DrawnCamera(rng, site.is_night)
    levels = to_levels(camera.record(rng, moment.radiance * relit))
    background = to_levels(camera.record(rng, background, rng.uniform(0.4, 1)))
    change = cv2.absdiff(cv2.blur(levels, (3, 3)), cv2.blur(background, (3, 3)))
    truth = [
        _truth(*each, change)
        for each in zip(animals, moment.coverages, moment.visible, strict=True)
    ]
    table = np.array(truth, np.float32).reshape(-1, TRUTH_COLUMNS)
    return Scene(levels, background, table, _distractor_px(change, truth))


def random_figures(rng: Generator) -> list[Figure]:
    """Returns one to three animals near each other, in the middle of the canvas or at its edge."""
    sizes_px = (9, 60), (24, 60), (24, 60), (45, 90), (45, 90), (60, 170)
    unit_px = log_uniform(rng, *sizes_px[rng.integers(len(sizes_px))])
    pitches_rad = (0.01, 0.08), *[(0.06, 0.5)] * 7, (0.2, 0.6), (0.5, 1.1), (0.8, 1.45)
    pitch_rad = log_uniform(rng, *pitches_rad[rng.integers(len(pitches_rad))])
    distance_units = log_uniform(rng, 2.2 if unit_px > 45 else 5, 30)
    place_px = complex(rng.normal(80, 10), rng.normal(64 + 0.3 * unit_px, 7))
    if rng.random() < 0.25:
        edge_px = (-80, 80, -80, 80, -64j, 64j)[rng.integers(6)]
        place_px += edge_px * rng.normal(1 - 0.2 * unit_px / 80, 0.4 * unit_px / 80)
    figures, slope = [], rng.normal(0, one_of(rng, 0.02, 0.1))
    shape_seed, coat_seed = rng.integers(2**32, size=2).tolist()
    for _ in range(int(one_of(rng, *[1] * 13, 2, 2, 2, MOST_ANIMALS))):
        heading_rad = one_of(rng, 0, pi) + rng.normal(0, one_of(rng, 0.3, 0.8, 3))
        view = heading_rad, pitch_rad, distance_units, slope, unit_px, place_px
        figures.append(Figure(shape_seed, coat_seed, rng.uniform(0, 2 * pi), *view))
        across = one_of(rng, -1, 1) * log_uniform(rng, 0.3, 1.8)
        place_px += unit_px * complex(across, rng.normal(0, 0.25))
        unit_px *= exp(rng.normal(0, 0.15))
        if rng.random() < 0.35:
            shape_seed, coat_seed = shape_seed + 1, coat_seed + 2
    return figures


def age(rng: Generator) -> Image:
    """Returns what to multiply a view by, to give it the leaves and shadows of another day."""
    size_px = log_uniform(rng, 5, 60)
    where = (2 * (clouds(rng, size_px, size_px / 2) - rng.uniform(-1, 1.5))).clip(0, 1)
    return np.asarray(np.exp(log_uniform(rng, 0.04, 0.4) * where * texture(rng, 2)))


def _add_ghost(rng: Generator, site: DrawnSite, background: Image, figure: Figure) -> None:
    """An animal that lingered stays in a median of frames: whole, in part, or in rags."""
    with_figure = background.copy()
    site.paint(with_figure, figure)
    kind, share = rng.random(), np.ones_like(background)
    if kind > 0.7:
        share = (3 * clouds(rng, figure.unit_px / 2, figure.unit_px / 2) + 0.5).clip(0, 1)
    elif kind > 0.4:
        middle = rng.uniform(0.1, 0.5) * figure.unit_px - np.abs(COLUMNS - figure.ground_px.real)
        share = (middle + 3 * clouds(rng, 40, 8)).clip(0, 1)
    elif kind > 0.3:
        share *= rng.uniform(0.15, 0.6)
    background += share * (with_figure - background)


def _moments_apart(rng: Generator, figure: Figure) -> Figure:
    step_px = figure.unit_px * one_of(rng, -1, 1) * log_uniform(rng, 0.04, 1.5)
    return replace(
        figure,
        phase=rng.uniform(0, 2 * pi),
        heading_rad=figure.heading_rad + rng.normal(0, 0.3),
        ground_px=figure.ground_px + step_px * complex(1, rng.normal(0, 0.15)),
    )


def _truth(figure: Figure, coverage: Image, visible: Image, change: Image) -> list[float]:
    keypoints_px = figure.keypoints_px
    ground_v, _, back_v = keypoints_px[5:]
    seen_px, low = float(visible.sum()), ground_v - 0.35 * (ground_v - back_v) < ROWS[:, 0]
    contrast = (
        (change * visible).sum()
        / (seen_px + 1)
        / (cv2.mean(change, 1 - (coverage > 0).view(np.uint8))[0] + 0.3)
    )
    is_plain = seen_px > max(0.13 * coverage.sum(), 10) and contrast > 1.25 + 4 / seen_px**0.5
    are_feet_hidden = visible[low].sum() < 0.3 * coverage[low].sum()
    return [*keypoints_px, cos(figure.heading_rad), is_plain, are_feet_hidden]


def _distractor_px(change: Image, truth: list[list[float]]) -> tuple[int, int]:
    rest = cv2.blur(change, (9, 9))
    for left, top, right, bottom, *_ in truth:
        corners = (int(left) - 3, int(top) - 3), (int(right) + 3, int(bottom) + 3)
        cv2.rectangle(rest, *corners, (0,), cv2.FILLED)
    u, v = cv2.minMaxLoc(rest)[3]
    return u, v

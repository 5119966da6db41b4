"""Three frames of a visit and a reference from another, with the truth about their animals."""

from itertools import combinations
from math import cos
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from device.training.drawing.cameras import DrawnCamera
from device.training.drawing.figures import Figure
from device.training.drawing.groups import MOST_ANIMALS, Walker, random_walkers
from device.training.drawing.sites import DrawnSite, Moment
from device.training.drawing.textures import CANVAS, ROWS, clouds, one_of
from wildspeed.arrays import Floats, Image
from wildspeed_device.tracking.background.lighting import relit
from wildspeed_device.tracking.preprocess import enlarged, to_levels

# The columns of an animal's truth: its box and keypoints, how far it faces right, whether cover
# hides its feet, whether it moves at all, and whether it stands out against each of the pictures.
FACING, HIDDEN, MOVES, PLAIN, TRUTH_COLUMNS = 8, 9, 10, 11, 15
NO_ANIMAL = -1000.0


class DrawnScene(NamedTuple):
    # Of the four pictures.
    levels: Image
    redness: Image
    # For each of the first three, a row for each animal.
    truth: Floats
    # True if the third is no frame, but the median of many.
    has_median: bool


def draw_scene(seed: int) -> DrawnScene:
    rng = np.random.default_rng(seed)
    walkers = random_walkers(rng, int(one_of(rng, 0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3)))
    site = DrawnSite(rng, walkers[0].figure.unit_px if walkers else 40)
    camera, has_median = DrawnCamera(rng, site.is_night), rng.random() < 0.4
    # What is in every picture is no animal, whatever its shape.
    statues = _in_view(random_walkers(rng, int(rng.random() < 0.04)))

    reference = camera.record(rng, _reference(rng, site, walkers, statues), rng.uniform(0.4, 0.99))
    if staleness := one_of(rng, 0, 0.3, 0.6, 1, 1):
        site.revisit(rng, staleness)
        camera.revisit(rng, staleness)
    steps = (-1.5, 1.5) if has_median else (-1, 0, 1)
    casts = [[each.stepped(rng, step) for each in walkers] for step in steps]
    moments = [site.moment(rng, _in_view(cast) + statues) for cast in casts]
    pictures = [camera.record(rng, moment.view) for moment in moments]
    if has_median:
        pictures.append(camera.record(rng, _median(rng, site, walkers, statues), 0.5))
    levels = [to_levels(grey) for grey, _ in (*pictures, reference)]
    levels[3] = relit(levels[3], levels[2], CANVAS)
    redness = np.stack([colour for _, colour in (*pictures, reference)])

    truth = np.full((3, MOST_ANIMALS, TRUTH_COLUMNS), NO_ANIMAL, np.float32)
    changes = _changes(levels, redness) if walkers else {}
    for index, (cast, moment) in enumerate(zip(casts, moments, strict=True)):
        against = [changes.get((min(index, n), max(index, n))) for n in range(4)]
        for row, walker in enumerate(each for each in cast if each.figure.area.area):
            truth[index, row] = _truth(walker, moment, row, against)
    return DrawnScene(np.stack(levels), redness, truth, has_median)


def _in_view(walkers: list[Walker]) -> list[Figure]:
    return [each.figure for each in walkers if each.figure.area.area]


def _reference(
    rng: Generator, site: DrawnSite, walkers: list[Walker], statues: list[Figure]
) -> Image:
    """The view at another time. It may keep an animal, whole or in rags, on the same trail."""
    view = site.moment(rng, statues).view
    if (kind := rng.random()) < 0.14:
        others = [each.stepped(rng, rng.normal(0, 2)) for each in walkers[:1] if each.pace_units]
        for ghost in _in_view(others if kind < 0.06 else random_walkers(rng, 1))[:1]:
            rags = 3 * clouds(rng, ghost.unit_px / 2, ghost.unit_px / 2) + one_of(rng, 0.5, 20)
            view += rags.clip(0, 1) * (site.moment(rng, [ghost, *statues]).view - view)
    return view


def _median(rng: Generator, site: DrawnSite, walkers: list[Walker], statues: list[Figure]) -> Image:
    """The median of many frames keeps an animal wherever it was for half of the time."""
    lingering = [
        each
        for each in walkers
        if each.figure.area.area and (each.pace_units < 0.6 or rng.random() < 0.1)
    ]
    moment, empty = site.moment(rng, _in_view(lingering) + statues), None
    for walker, coverage in zip(lingering, moment.coverages, strict=False):
        figure, part = walker.figure, np.s_[:, *walker.figure.area.slices]
        travel_px = 3 * walker.pace_units * figure.unit_px * abs(cos(figure.heading_rad))
        if travel_px > 2 and walker.pace_units < 0.6 and rng.random() < 0.8:
            empty = site.moment(rng, statues).view if empty is None else empty
            dwelling = cv2.blur(coverage, (int(travel_px), 1), borderType=cv2.BORDER_REPLICATE)
            gone = (8 * (0.55 - dwelling)).clip(0, 1) * (3 * cv2.blur(coverage, (5, 5))).clip(0, 1)
            moment.view[part] += gone * (empty[part] - moment.view[part])
    return moment.view


def _changes(levels: list[Image], redness: Image) -> dict[tuple[int, int], Image]:
    """Returns how much each pair of pictures differs at each pixel, beyond a change of gain."""
    changes = {}
    smooth = [cv2.blur(each, (3, 3)).astype(np.float32) for each in levels]
    for one, other in combinations(range(4), 2):
        shade, colour = smooth[one] - smooth[other], cv2.absdiff(redness[one], redness[other])
        changes[one, other] = np.abs(shade - np.median(shade[::8, ::8])) + enlarged(colour, ROWS)
    return changes


def _truth(walker: Walker, moment: Moment, row: int, changes: list[Image | None]) -> list[float]:
    figure, coverage, visible = walker.figure, moment.coverages[row], moment.visible[row]
    ground_v, _, back_v = figure.keypoints_px[5:]
    part, seen_px = figure.area.slices, float(visible.sum())
    low = ground_v - 0.35 * (ground_v - back_v) < ROWS[part[0], 0]
    are_feet_hidden = visible[low].sum() < 0.3 * coverage[low].sum()
    around = figure.area.grown(round(6 + 0.2 * figure.unit_px)).within(CANVAS).slices
    is_plain = [
        change is not None
        and seen_px > max(0.1 * coverage.sum(), 8)
        and np.vdot(change[part], visible) / seen_px
        > (1.4 + 6 / seen_px**0.5) * (min(_usual(change[around]), 2 * _usual(change)) + 0.3)
        for change in changes
    ]
    moves = walker.pace_units + walker.unrest > 0
    return [*figure.keypoints_px, cos(figure.heading_rad), are_feet_hidden, moves, *is_plain]


def _usual(change: Image) -> float:
    sample = change[:: len(change) // 12 + 1, :: change.shape[1] // 12 + 1].flatten()
    return float(np.partition(sample, sample.size // 2)[sample.size // 2])

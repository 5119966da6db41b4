"""Fits the track score, on the tracklets that the whole pipeline makes of drawn bursts."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from numpy.random import Generator

from device.training.drawing.cameras import DrawnCamera
from device.training.drawing.groups import Walker, random_walkers
from device.training.drawing.sites import DrawnSite
from device.training.drawing.textures import SIZE_PX, log_uniform, one_of
from wildspeed.arrays import Floats
from wildspeed.records import Clock
from wildspeed_device.frames import Frame
from wildspeed_device.tracking import Pipeline
from wildspeed_device.tracking.association.track_score import features
from wildspeed_device.tracking.association.tracklets import Tracklet
from wildspeed_device.tracking.boxes import Box

_CLOCK = Clock(source="drawn", zero_unix_s=0.0)
_BURSTS = 4
_RIDGE = 1.0
# The true boxes in each frame, by its key.
Truth = dict[str, list[Box]]


def fit(cards: int, output: Path) -> None:
    rows = [row for seed in range(cards) for row in labelled_tracklets(seed)]
    table = np.array([list(each.values()) for each, _ in rows])
    is_animal = np.array([label for _, label in rows])
    weights = logistic_regression(table, is_animal)
    right = (table @ weights > 0) == is_animal
    click.echo(f"Right: {right[is_animal].mean():.1%} of {is_animal.sum()} animals,", nl=False)
    click.echo(f" and {right[~is_animal].mean():.1%} of {(~is_animal).sum()} other tracklets.")
    named = dict(zip(rows[0][0], weights.round(2).tolist(), strict=True))
    output.write_text(json.dumps(named, indent=2) + "\n")


def logistic_regression(table: Floats, labels: Floats) -> Floats:
    """Returns weights that are not negative, by Newton's method with a light ridge penalty.

    A feature's sign is known beforehand, so one that drawn scenes turn round is dropped.
    """
    weights = np.zeros(table.shape[1])
    for _ in range(25):
        chances = 1 / (1 + np.exp(-table @ weights))
        curvature = (table.T * chances * (1 - chances)) @ table + _RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, table.T @ (labels - chances) - _RIDGE * weights)
    if weights[worst := weights.argmin()] >= 0:
        return weights
    return np.insert(logistic_regression(np.delete(table, worst, axis=1), labels), worst, 0)


def labelled_tracklets(seed: int) -> Iterator[tuple[dict[str, float], bool]]:
    """Yields one card's tracklets as features, and whether each is an animal's."""
    truth: Truth = {}
    tracklets: list[Tracklet] = []
    pipeline = Pipeline("drawn", None, on_tracklet=tracklets.append)
    for frame in _card(np.random.default_rng([seed, 1]), truth):
        pipeline.push(frame)
    pipeline.finish()
    for tracklet in tracklets:
        pairs = [
            (box.within(seen.scene), seen.detection.box.within(seen.scene))
            for seen in tracklet.observations
            for box in truth[seen.frame.key]
        ]
        if 2 * sum(box.overlap(found) > 0.2 for box, found in pairs) >= len(tracklet.observations):
            yield features(tracklet), True
        # A tail or a second track of an animal is neither, and is left to the track filter.
        elif not any(found.share_in(box) > 0.1 for box, found in pairs):
            yield features(tracklet), False


def _card(rng: Generator, truth: Truth) -> Iterator[Frame]:
    """Yields a few bursts or videos of one view, and notes the truth about each frame."""
    site = DrawnSite(rng, log_uniform(rng, 20, 100))
    camera, is_video = DrawnCamera(rng, site.is_night), rng.random() < 0.12
    count = 30 if is_video else int(one_of(rng, 1, 2, 3, 3, 3, 3, 5, 5, 8))
    interval_s = 0.15 if is_video else log_uniform(rng, 0.4, 1.5)
    for burst in range(_BURSTS):
        staleness = one_of(rng, 0.3, 0.6, 1)
        site.revisit(rng, staleness)
        camera.revisit(rng, staleness)
        camera.speck_share = 1 if site.is_night and rng.random() < 0.3 else camera.speck_share
        # What never stirs is a stone or a log that has come since the last visit.
        stones = [Walker(x.figure, 0, 0) for x in random_walkers(rng, int(rng.random() < 0.15))]
        walkers = [
            replace(x, unrest=max(x.unrest, 1.5)) for x in random_walkers(rng, rng.random() < 0.65)
        ]
        walkers += stones[: count > 1]
        for index in range(count):
            shown = [each for each in walkers if each.figure.area.area]
            view = site.moment(rng, [each.figure for each in shown]).view
            grey, redness = camera.record(rng, view)
            key, time_s = f"{burst}:{index}", 1000 * burst + index * interval_s
            truth[key] = [Box(*map(round, x.figure.keypoints_px[:4])) for x in shown if x.unrest]
            yield Frame(grey, SIZE_PX, time_s, _CLOCK, key, burst, redness=redness)
            walkers = [each.stepped(rng, 0.6 * interval_s) for each in walkers]

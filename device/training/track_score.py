"""Fits the track score, on the tracklets that the whole pipeline makes of drawn bursts."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from numpy.random import Generator

from device.training.drawing.cameras import DrawnCamera
from device.training.drawing.groups import random_walkers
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
# The true boxes in each frame, by its key, and in each by the animal's name.
Truth = dict[str, dict[str, Box]]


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
    """Yields one card's tracklets as features, and whether each is an animal's main one."""
    truth: Truth = {}
    tracklets: list[Tracklet] = []
    pipeline = Pipeline("drawn", None, on_tracklet=tracklets.append)
    for frame in _card(np.random.default_rng([seed, 1]), truth):
        pipeline.push(frame)
    pipeline.finish()
    claimed: dict[str, set[str]] = {}
    for tracklet in sorted(tracklets, key=lambda each: -len(each.observations)):
        votes = Counter(
            name
            for seen in tracklet.observations
            for name, box in truth[seen.frame.key].items()
            if box.within(seen.scene).overlap(seen.detection.box.within(seen.scene)) > 0.2
        )
        name, count = votes.most_common(1)[0] if votes else ("", 0)
        keys = {seen.frame.key for seen in tracklet.observations}
        if 3 * count < len(keys):
            yield features(tracklet), False
        elif name not in claimed:
            claimed[name] = keys
            yield features(tracklet), True
        elif keys & claimed[name]:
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
        walkers = random_walkers(rng, int(rng.random() < 0.65))
        for index in range(count):
            shown = {f"{burst}:{n}": x.figure for n, x in enumerate(walkers) if x.figure.area.area}
            grey, redness = camera.record(rng, site.moment(rng, list(shown.values())).view)
            key, time_s = f"{burst}:{index}", 1000 * burst + index * interval_s
            truth[key] = {name: Box(*map(round, x.keypoints_px[:4])) for name, x in shown.items()}
            yield Frame(grey, SIZE_PX, time_s, _CLOCK, key, burst, redness=redness)
            walkers = [each.stepped(rng, 0.6 * interval_s) for each in walkers]

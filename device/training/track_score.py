"""Fits the track score, on the tracklets that the whole pipeline makes of drawn bursts."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import cos, sin
from pathlib import Path

import click
import cv2
import numpy as np
from numpy.random import Generator

from device.training.drawing.figures import Figure
from device.training.drawing.sites import DrawnCamera, DrawnSite
from device.training.drawing.textures import SIZE_PX, log_uniform, one_of
from device.training.scenes import age, random_figures
from wildspeed.arrays import Floats, Image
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
    """A few bursts of one view. It is one site enlarged, or four side by side, with one in use."""
    tiles, zoom = (1, 3) if rng.random() < 0.3 else (4, 1)
    first = random_figures(rng)[0]
    sites = [DrawnSite(rng, first.unit_px, first.ground_px.imag) for _ in range(tiles)]
    camera = DrawnCamera(rng, sites[0].is_night)
    is_video = rng.random() < 0.12
    count = 30 if is_video else int(one_of(rng, 1, 2, 3, 3, 3, 3, 5, 5, 8))
    interval_s = 0.2 if is_video else log_uniform(rng, 0.4, 1.5)
    for burst in range(_BURSTS):
        figures = random_figures(rng) if rng.random() < 0.65 else []
        step_units = interval_s * log_uniform(rng, 0.005 if rng.random() < 0.4 else 0.1, 1.2)
        # Something new that never moves: a stone, a fallen branch, a flaw in the background.
        statues = random_figures(rng)[:1] if rng.random() < 0.4 else []
        ageing = [age(rng) if rng.random() < 0.2 else np.float32(1) for _ in sites]
        for index in range(count):
            figures.sort(key=lambda each: each.ground_px.imag)
            moments = [site.moment(rng, [] if n else figures) for n, site in enumerate(sites)]
            for statue in statues:
                sites[-1].paint(moments[-1].radiance, statue)
            greys = [
                camera.record(rng, moment.radiance * aged)
                for moment, aged in zip(moments, ageing, strict=True)
            ]
            key, grey = f"{burst}:{index}", _joined(greys, zoom)
            truth[key] = {
                f"{burst}:{each.unit_px}": Box(*(round(zoom * x) for x in each.keypoints_px[:4]))
                for each in figures
            }
            yield Frame(
                grey, grey.shape[::-1], 1000 * burst + index * interval_s, _CLOCK, key, burst
            )
            figures = [_stepped(rng, each, step_units) for each in figures]


def _joined(greys: list[Image], zoom: int) -> Image:
    if len(greys) == 1:
        return cv2.resize(greys[0], (zoom * SIZE_PX[0], zoom * SIZE_PX[1]))
    return np.block([greys[:2], greys[2:]])


def _stepped(rng: Generator, figure: Figure, step_units: float) -> Figure:
    step_units *= rng.uniform(0.4, 1.6)
    heading_rad = figure.heading_rad + rng.normal(0, 0.2)
    ahead = complex(cos(heading_rad), -sin(heading_rad) * sin(figure.pitch_rad))
    return replace(
        figure,
        phase=figure.phase + 7 * step_units,
        heading_rad=heading_rad,
        ground_px=figure.ground_px + step_units * figure.unit_px * ahead,
    )

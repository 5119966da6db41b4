"""The networks that ship, on drawn scenes that they were not trained on."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from device.training.drawing.textures import CANVAS
from device.training.scenes import HIDDEN, PLAIN, draw_scene
from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.detection.detector import CROP_PX, detect_in_crop, window_around
from wildspeed_device.tracking.detection.planes import cropped, input_planes
from wildspeed_device.tracking.detection.proposals import VIEW_PX, Proposals
from wildspeed_device.tracking.preprocess import Pixels


@pytest.fixture(scope="module")
def scenes():
    return [draw_scene(seed) for seed in range(10**7, 10**7 + 400)]


def planes(scene, window, size_px):
    pictures = [Pixels(scene.levels[n], scene.redness[n]) for n in (0, 2, 1, 3)]
    return input_planes(cropped(pictures, window, CANVAS, size_px))


def look(scene, box):
    window = window_around(box)
    found = detect_in_crop(planes(scene, window, (CROP_PX, CROP_PX)), window)
    return max(found, key=lambda each: each.box.overlap(box), default=None)


def proposals(scene):
    return Proposals(planes(scene, CANVAS, VIEW_PX), CANVAS)


def plain_animals(scenes):
    """In the frame and apart, not tiny, plain against the reference, with their feet showing."""
    for scene in scenes:
        boxes = [Box(*row[:4].round().astype(int).tolist()) for row in scene.truth[0]]
        for box, row in zip(boxes, scene.truth[0], strict=True):
            is_apart = sum(box.share_in(other) > 0 for other in boxes) == 1
            is_plain = row[PLAIN + 3] > 0 and row[HIDDEN] == 0 and box.height > 12
            if is_apart and is_plain and box.share_in(CANVAS) == 1:
                yield scene, box, row[5]


def test_the_ground_is_placed_closely_and_with_honest_errors(scenes):
    trials = [(look(scene, box), true_v, box) for scene, box, true_v in plain_animals(scenes)]
    rows = [
        (found.foot_v - true_v, found.se_px[1], box.height)
        for found, true_v, box in trials
        if found
    ]
    misses_px, se_px, heights_px = np.array(rows).T
    assert len(rows) > 0.97 * len(trials) > 80
    assert np.median(np.abs(misses_px) / heights_px) < 0.045
    assert abs(np.median(misses_px / heights_px)) < 0.006
    assert 0.88 < np.mean(np.abs(misses_px) < 1.96 * se_px) < 0.995


def test_plain_animals_are_proposed(scenes):
    logits = [proposals(scene).logit_in(box) for scene, box, _ in plain_animals(scenes)]
    assert np.mean(np.greater(logits, parameters.LEAST_PROPOSAL_LOGIT)) > 0.93


def test_plants_light_rain_and_ghosts_are_seldom_proposed(scenes):
    empty = [scene for scene in scenes if (scene.truth[0, :, 3] < 0).all()]
    assert len(empty) > 30
    assert np.mean([any(logit > 1 for _, logit in proposals(each)) for each in empty]) < 0.08


def test_threads_get_the_same_answers(scenes):
    trials = [(scene, box) for scene, box, _ in plain_animals(scenes)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda each: look(*each), trials)) == [look(*each) for each in trials]

"""Windows on drawn scenes, well and badly aimed as the tracker's are, with the truth in each."""

from collections import deque
from itertools import count, islice

import numpy as np

from device.training.drawing.textures import SIZE_PX
from device.training.scenes import MOST_ANIMALS, TRUTH_COLUMNS, Scene, draw_scene
from wildspeed.arrays import Floats
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.detection.crops import SIDE_PX, crop_planes, window_around

# Each batch adds a few scenes to a pool, and the oldest leave it. A scene takes 41 kB.
_FIRST_SCENES, _SCENES_A_BATCH, _MOST_SCENES = 6000, 3, 80_000
_WHOLE = Box(0, 0, *SIZE_PX)
# The columns of a batch's truth that are places, and which of those run across the picture.
_PLACES = [*range(8), *range(11, 15)]
_IS_U = np.array([1, 0, 1, 0, 1, 0, 0, 0, 1, 0, 1, 0], dtype=bool)
_NO_ANIMAL = -1000.0
# The shares of windows aimed at other change, at part of an animal, at a group, and at mistakes.
_DISTRACTOR_SHARE, _PART_SHARE, _GROUP_SHARE, _MISTAKE_SHARE = 0.18, 0.07, 0.1, 0.12


class CropBatches:
    def __init__(self, first_step: int) -> None:
        self._stream = map(draw_scene, count(_SCENES_A_BATCH * first_step))
        self._scenes = list(islice(self._stream, _FIRST_SCENES))
        self._rng = np.random.default_rng(first_step)
        self._shown: list[tuple[Scene, Box]] = []
        self._mistakes: deque[tuple[Scene, Floats]] = deque(maxlen=2000)

    def batch(self, size: int) -> tuple[Floats, Floats]:
        """Returns crops, and for each animal its truth and the scene's box in their pixels."""
        self._scenes += islice(self._stream, _SCENES_A_BATCH)
        del self._scenes[:-_MOST_SCENES]
        aims = [self._aim() for _ in range(size)]
        windows = self._windows(np.array([box for _, box in aims]))
        self._shown = [(scene, window) for (scene, _), window in zip(aims, windows, strict=True)]
        planes = np.stack(
            [
                crop_planes(scene.levels, scene.background, window, _WHOLE)
                for scene, window in self._shown
            ]
        )
        truth: Floats = np.full((size, MOST_ANIMALS, TRUTH_COLUMNS + 4), _NO_ANIMAL, np.float32)
        truth[..., TRUTH_COLUMNS:] = _WHOLE
        for rows, (scene, _) in zip(truth, aims, strict=True):
            rows[: len(scene.truth), :TRUTH_COLUMNS] = scene.truth
        left, top, right, bottom = np.array(windows).T[:, :, None, None]
        starts = np.asarray(np.where(_IS_U, left, top))
        sides = np.asarray(np.where(_IS_U, right - left, bottom - top))
        truth[..., _PLACES] = (truth[..., _PLACES] - starts) / sides * SIDE_PX
        # Every other window is mirrored, which swaps left and right.
        planes[::2] = planes[::2, ..., ::-1]
        truth[::2, :, [0, 2, 4, 11, 13]] = SIDE_PX - truth[::2, :, [2, 0, 4, 13, 11]]
        truth[::2, :, 8] *= -1
        return planes, truth

    def review(self, false_positives: Floats) -> None:
        """Hard-negative mining: the tracker looks again at each detection, so training does too."""
        false_positives[::2, [1, 3]] = SIDE_PX - false_positives[::2, [3, 1]]
        for index in np.flatnonzero(false_positives[:, 0] > -1.5):
            scene, window = self._shown[index]
            sides_px = np.array([window.width, window.height] * 2)
            self._mistakes.append(
                (scene, window[:2] * 2 + false_positives[index, 1:] * sides_px / SIDE_PX)
            )

    def _aim(self) -> tuple[Scene, Floats]:
        kind, pick, *sides = self._rng.random(4).tolist()
        if kind < _MISTAKE_SHARE and self._mistakes:
            return self._mistakes.popleft()
        scene = self._scenes[self._rng.integers(len(self._scenes))]
        if kind > 1 - _DISTRACTOR_SHARE or not len(scene.truth):
            reach_px = 4 * np.exp(1.3 * pick + 0.9 * np.array(sides))
            return scene, np.concatenate(
                [scene.distractor_px - reach_px, scene.distractor_px + reach_px]
            )
        box_px = scene.truth[int(pick * len(scene.truth)), :4]
        if kind > 1 - _DISTRACTOR_SHARE - _PART_SHARE:
            centre_px = box_px[:2] + sides * (box_px[2:] - box_px[:2])
            reach_px = self._rng.uniform(0.05, 0.2, 2) * max(box_px[2:] - box_px[:2])
            return scene, np.concatenate([centre_px - reach_px, centre_px + reach_px])
        if kind > 1 - _DISTRACTOR_SHARE - _PART_SHARE - _GROUP_SHARE:
            return scene, np.concatenate(
                [scene.truth[:, :2].min(axis=0), scene.truth[:, 2:4].max(axis=0)]
            )
        return scene, box_px

    def _windows(self, boxes_px: Floats) -> list[Box]:
        size, starts_px, ends_px = len(boxes_px), boxes_px[:, :2], boxes_px[:, 2:]
        slack = self._rng.choice([0.1, 0.33], (size, 1), p=(0.75, 0.25))
        shifts, growths = slack * self._rng.normal(size=(2, size, 2))
        centres_px = (starts_px + ends_px) / 2 + (ends_px - starts_px) * shifts
        sides_px = (ends_px - starts_px) * np.exp(
            0.7 * growths + slack * self._rng.normal(size=(size, 1))
        )
        aims = np.column_stack([centres_px.clip(0, SIZE_PX), sides_px.clip(1, 2 * SIZE_PX[0])])
        return [window_around(*aim) for aim in aims.tolist()]

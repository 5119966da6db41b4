"""Batches of drawn frames, and the networks' input planes for windows on them."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from device.training.drawing.textures import CANVAS, SIZE_PX
from device.training.scenes import FACING, MOVES, PLAIN, DrawnScene, draw_scene
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.detection.planes import STEPS_A_UNIT, cropped, input_planes
from wildspeed_device.tracking.preprocess import NEUTRAL, Pixels

_SCENES_A_DELIVERY = 16
# The shares of frames that have no reference, one other frame, no other frame, and no colour.
_ALONE_SHARE, _PAIR_SHARE, _SINGLE_SHARE, _GREY_SHARE = 0.2, 0.07, 0.07, 0.2


class FrameBatch(NamedTuple):
    # A frame and the three pictures that it is compared with, as `input_planes` takes them.
    levels: Tensor
    redness: Tensor
    # A row for each animal, up to PLAIN. MOVES now says whether it can be seen to, or is NaN.
    truth: Tensor
    # Where the animals are in another frame, as a tracker might wrongly predict.
    other_boxes_px: Tensor


class _DrawnScenes(IterableDataset[DrawnScene]):
    def __init__(self, first_seed: int) -> None:
        self._first_seed = first_seed

    def __iter__(self) -> Iterator[DrawnScene]:
        cv2.setNumThreads(1)
        worker = get_worker_info()
        start, stride = (worker.id, worker.num_workers) if worker else (0, 1)
        return map(draw_scene, count(self._first_seed + start, stride))


class ScenePool:
    """The latest scenes, of 340 kB each. Drawing one takes far longer than learning from it."""

    def __init__(self, size: int, first_seed: int, workers: int) -> None:
        scenes = _DrawnScenes(first_seed)
        self._deliveries = iter(DataLoader(scenes, _SCENES_A_DELIVERY, num_workers=workers))
        self._size, self._drawn = size - size % _SCENES_A_DELIVERY, 0
        self._fields = [
            torch.empty((size, *each.shape[1:]), dtype=each.dtype)
            for each in next(self._deliveries)
        ]

    def grow_to(self, scenes: int) -> None:
        while self._drawn < scenes:
            start = self._drawn % self._size
            for field, new in zip(self._fields, next(self._deliveries), strict=True):
                field[start : start + len(new)] = new
            self._drawn += _SCENES_A_DELIVERY

    def batch(self, size: int) -> FrameBatch:
        """Returns frames with as many other pictures as a card may offer. Half are mirrored."""
        levels, redness, truths, has_median = self._fields
        scenes = torch.randint(min(self._drawn, self._size), (size,))
        kind, grey, *keys = torch.rand(5, size)
        keys[2] = keys[2] + has_median[scenes]
        frame, far, usual = torch.stack(keys).argsort(dim=0)
        other_boxes_px = truths[scenes, far, :, :4]
        is_single = kind > 1 - _SINGLE_SHARE
        far = torch.where((kind < _PAIR_SHARE) & ~has_median[scenes], usual, far)
        reference = torch.where((kind - _PAIR_SHARE / 2).abs() < _ALONE_SHARE, usual, 3)
        order = torch.stack([usual, far, reference], dim=1).masked_fill(is_single[:, None], 3)

        truth = truths[scenes, frame]
        is_plain = truth[..., PLAIN:].gather(2, order[:, None].expand(-1, truth.shape[1], -1)) > 0
        truth[..., PLAIN] = is_plain.any(dim=2)
        moves = (truth[..., MOVES] > 0) & is_plain[..., :2].any(dim=2)
        truth[..., MOVES] = moves.float().masked_fill(is_single[:, None], torch.nan)
        order = torch.column_stack([frame, order])
        pictures = [each[scenes[:, None], order] for each in (levels, redness)]
        pictures[1].masked_fill_((grey < _GREY_SHARE)[:, None, None, None], NEUTRAL)
        for each in pictures:
            each[::2] = each[::2].flip(3)
        for each in (truth, other_boxes_px):
            left, right = SIZE_PX[0] - each[::2, :, 2], SIZE_PX[0] - each[::2, :, 0]
            each[::2, :, 0], each[::2, :, 2] = left, right
        truth[::2, :, 4] = SIZE_PX[0] - truth[::2, :, 4]
        truth[::2, :, FACING] *= -1
        return FrameBatch(pictures[0], pictures[1], truth[..., : PLAIN + 1], other_boxes_px)


def batch_planes(batch: FrameBatch, windows_px: Tensor, size_px: tuple[int, int]) -> Tensor:
    """Returns `input_planes` for several windows on each frame, as one batch."""
    planes = []
    for levels, redness, windows in zip(
        batch.levels.numpy(), batch.redness.numpy(), windows_px.int().tolist(), strict=True
    ):
        pictures = list(map(Pixels, levels, redness))
        planes += [input_planes(cropped(pictures, Box(*each), CANVAS, size_px)) for each in windows]
    steps = torch.from_numpy(np.stack(planes)).to(torch.bfloat16, memory_format=torch.channels_last)
    return (steps - NEUTRAL) / STEPS_A_UNIT

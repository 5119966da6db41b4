"""Batches of drawn frames, and the networks' input planes for windows on them, in PyTorch."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import cv2
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from device.training.drawing.textures import SIZE_PX
from device.training.scenes import FACING, MOVES, PLAIN, DrawnScene, draw_scene
from wildspeed_device.tracking.detection import planes as rules
from wildspeed_device.tracking.preprocess import NEUTRAL

_SCENES_A_DELIVERY = 16
# The shares of frames that have no reference, one other frame, no other frame, and no colour.
_ALONE_SHARE, _PAIR_SHARE, _SINGLE_SHARE, _GREY_SHARE = 0.2, 0.07, 0.07, 0.2
_COMPANDED = torch.from_numpy(rules.COMPANDED)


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

    def __init__(self, size: int, first_seed: int, workers: int, device: torch.device) -> None:
        scenes = _DrawnScenes(first_seed)
        loader = DataLoader(
            scenes, _SCENES_A_DELIVERY, num_workers=workers, pin_memory=device.type == "cuda"
        )
        self._deliveries = iter(loader)
        self._size, self._drawn = size - size % _SCENES_A_DELIVERY, 0
        self._fields = [
            torch.empty((size, *each.shape[1:]), dtype=each.dtype, device=device)
            for each in next(self._deliveries)
        ]

    def grow_to(self, scenes: int) -> None:
        while self._drawn < scenes:
            start = self._drawn % self._size
            for field, new in zip(self._fields, next(self._deliveries), strict=True):
                field[start : start + len(new)].copy_(new, non_blocking=True)
            self._drawn += _SCENES_A_DELIVERY

    def batch(self, size: int) -> FrameBatch:
        """Returns frames with as many other pictures as a card may offer. Half are mirrored."""
        levels, redness, truths, has_median = self._fields
        device = levels.device
        scenes = torch.randint(min(self._drawn, self._size), (size,), device=device)
        kind, grey, *keys = torch.rand(5, size, device=device)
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
    width, height = size_px
    levels, redness = batch.levels.float(), batch.redness.float()
    fine_grid = _grid(windows_px, 2 * width, 2 * height)
    sides_px = windows_px[..., 2:] - windows_px[..., :2]
    shrinkage = torch.minimum(sides_px[..., 0] / width, sides_px[..., 1] / height) / 2
    fine = torch.where(
        (shrinkage >= rules.HALVING_RATIO).flatten()[:, None, None, None],
        _sampled(functional.avg_pool2d(levels, 2), fine_grid),
        _sampled(levels, fine_grid),
    )
    shades = _centred(torch.cat([fine[:, :1] - fine[:, 1:], fine[:, :1]], dim=1), fine_grid)
    grid = _grid(windows_px, width, height)
    colour = _sampled(redness, grid)
    pooled = functional.avg_pool2d(torch.cat([shades, shades[:, :3].abs(), fine[:, :1]], dim=1), 2)
    colours = _centred(colour[:, :1] - colour[:, 1::2], grid)
    signed = torch.cat([pooled[:, :7], colours], dim=1).add(NEUTRAL + 0.5).clamp(0, 255)
    table = _COMPANDED.to(fine.device, non_blocking=True)
    return torch.cat([table[signed.int()], pooled[:, 7:] / NEUTRAL - 1], dim=1)


def _grid(windows_px: Tensor, width: int, height: int) -> Tensor:
    """Returns the places of each window's pixels, from -1 to 1 across the canvas."""
    left, top, right, bottom = windows_px[..., None, None].unbind(dim=2)
    across, down = ((torch.arange(n, device=left.device) + 0.5) / n for n in (width, height))
    u, v = left + across * (right - left), top + down[:, None] * (bottom - top)
    return torch.stack(torch.broadcast_tensors(2 * u / SIZE_PX[0] - 1, 2 * v / SIZE_PX[1] - 1), -1)


def _sampled(pictures: Tensor, grid: Tensor) -> Tensor:
    sampled = functional.grid_sample(pictures, grid.flatten(1, 2), align_corners=False)
    return sampled.unflatten(2, grid.shape[1:3]).transpose(1, 2).flatten(0, 1).round()


def _centred(planes: Tensor, grid: Tensor) -> Tensor:
    """Returns planes less their medians over the canvas, magnified."""
    part = slice(2, None, planes.shape[2] // rules.SAMPLES_A_SIDE)
    is_outside = grid.flatten(0, 1)[:, None, part, part].abs().amax(dim=4) > 0.99
    samples = planes[..., part, part].masked_fill(is_outside, torch.nan).flatten(2)
    medians = samples.nanmedian(dim=2).values.nan_to_num()[..., None, None]
    return (rules.GAIN * (planes - medians)).clamp(-NEUTRAL, NEUTRAL - 1)

"""Windows on drawn frames, well and badly aimed as the tracker's are."""

import torch
from torch import Tensor

from device.training.batches import FrameBatch
from device.training.drawing.textures import SIZE_PX
from device.training.network import cell_centres_px
from device.training.scenes import PLAIN
from wildspeed_device.tracking.detection import detector
from wildspeed_device.tracking.detection.proposals import CELL_PX, UNIT_SIDE_PX, VIEW_PX

# Of the windows that are aimed by the truth: at where an animal was, and at a part of one.
_ELSEWHERE_SHARE, _PART_SHARE = 0.1, 0.05


def view_windows(frames: int) -> Tensor:
    """Returns one window on each frame for the proposal network: most of it, or all."""
    canvas_px = torch.tensor(SIZE_PX)
    shares, places = torch.rand(2, frames, 1, 2)
    sides_px = canvas_px * (1 - 0.4 * shares**3)
    starts_px = places * (canvas_px - sides_px)
    return torch.cat([starts_px, starts_px + sides_px], dim=2).round()


def crop_windows(batch: FrameBatch, views_px: Tensor, proposed: Tensor, is_clear: Tensor) -> Tensor:
    """Returns four windows on each frame: on two animals, a proposal, and the worst false one."""
    frames, proposed = len(proposed), proposed.flatten(2)
    logits = proposed[:, 0] + 0.7 * torch.randn_like(proposed[:, 0])
    wrong = logits.masked_fill(~is_clear, -99).topk(32).indices
    cells = torch.column_stack([wrong[:, 31], wrong[:, 8], logits.argmax(dim=1), wrong[:, 0]])
    chosen = proposed.gather(2, cells[:, None].expand(-1, 5, -1)).mT
    sides_px = UNIT_SIDE_PX * chosen[..., 3:].clamp(-2, 3).exp()
    centres_px = cell_centres_px(VIEW_PX, CELL_PX)[cells] + chosen[..., 1:3] * sides_px
    scales = (views_px[..., 2:] - views_px[..., :2]) / torch.tensor(VIEW_PX)
    centres_px, sides_px = views_px[..., :2] + scales * centres_px, scales * sides_px

    kind, slack = torch.rand(2, frames, 2, 1)
    odds = 1e-9 + (batch.truth[..., PLAIN] > 0) + 0.1 * (batch.truth[..., 3] > 0)
    rows = odds[:, None] / torch.empty(frames, 2, odds.shape[1]).exponential_()
    rows = rows.argmax(dim=2, keepdim=True).expand(-1, -1, 4)
    here_px, elsewhere_px = (each.gather(1, rows) for each in (batch.truth, batch.other_boxes_px))
    boxes_px = torch.where(kind < _ELSEWHERE_SHARE, elsewhere_px, here_px)
    is_part = kind > 1 - _PART_SHARE
    slack = torch.where((slack < 0.25) | is_part, 0.33, 0.1)
    shifts, growths, zooms = slack * torch.randn(3, frames, 2, 2)
    true_px = boxes_px[..., 2:] - boxes_px[..., :2]
    aimed_px = boxes_px[..., :2] + true_px * (0.5 + shifts)
    true_px = true_px * (0.7 * growths + zooms[..., :1] - 1.2 * is_part).exp()
    is_animal = boxes_px[..., 3:] > 0
    centres_px[:, :2] = torch.where(is_animal, aimed_px, centres_px[:, :2])
    sides_px[:, :2] = torch.where(is_animal, true_px, sides_px[:, :2])

    centres_px = torch.stack([centres_px[..., n].clamp(0, SIZE_PX[n]) for n in (0, 1)], dim=2)
    sides_px = torch.maximum(sides_px, sides_px.flip(2) / detector.MOST_ASPECT)
    reaches_px = (detector.MARGIN * sides_px).clamp(detector.LEAST_WINDOW_PX, 3 * SIZE_PX[0]) / 2
    return torch.cat([centres_px - reaches_px, centres_px + reaches_px], dim=2).round()


def in_windows(
    truth: Tensor, windows_px: Tensor, size_px: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """Returns the truth, and the canvas's box, in the pixels of each window's planes."""
    windows, (width, height) = windows_px.shape[1], size_px
    left, top, right, bottom = windows_px.flatten(0, 1)[..., None, None].unbind(dim=1)
    across, down = width / (right - left), height / (bottom - top)
    moved = truth.repeat_interleave(windows, dim=0)
    moved[..., 0:6:2] = (moved[..., 0:6:2] - left) * across
    moved[..., 1:5:2] = (moved[..., 1:5:2] - top) * down
    moved[..., 5:8] = (moved[..., 5:8] - top) * down
    scene = [-left * across, -top * down, (SIZE_PX[0] - left) * across, (SIZE_PX[1] - top) * down]
    return moved, torch.cat(scene, dim=2)[:, 0]

"""What each network is trained to minimise. Places are in pixels of the network's input."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from device.training.network import CROP_CELL_PX, cell_centres_px
from device.training.scenes import FACING, HIDDEN, MOVES, PLAIN
from wildspeed_device.tracking.detection.detector import CROP_PX
from wildspeed_device.tracking.detection.proposals import CELL_PX, UNIT_SIDE_PX, VIEW_PX

_LARGEST_PX = 1.8 * CROP_PX
_EMPTY_CELL_WEIGHT = 0.15


def proposal_losses(
    outputs: Tensor, truth: Tensor, scene: Tensor
) -> tuple[dict[str, Tensor], Tensor]:
    """Returns the parts of the loss, and whether each cell is clear of every animal."""
    outputs, cells = outputs.flatten(2), cell_centres_px(VIEW_PX, CELL_PX)
    outness, own, reaches = _owners(truth, scene, cells, CELL_PX)
    inside = (outness < 1) & (own[:, PLAIN] > 0)
    # A large animal has many cells, and must not outweigh a small one.
    weights = inside * (1.5 * CELL_PX / reaches.prod(dim=2).sqrt()).clamp(max=1) ** 1.4
    wanted = inside * (1.35 - 1.35 * outness).clamp(0, 1)
    presence = cross_entropy(
        outputs[:, 0], wanted, weights + _EMPTY_CELL_WEIGHT * (outness >= 1), reduction="sum"
    )
    sides_px = (own[:, 2:4] - own[:, :2]).clamp(min=1)
    ways = ((own[:, :2] + own[:, 2:4]) / 2 - cells.T) / sides_px
    misses = torch.cat(
        [2 * (outputs[:, 1:3] - ways), outputs[:, 3:] - (sides_px / UNIT_SIDE_PX).log()], 1
    )
    box = (weights * wanted * misses.abs().clamp(max=9).sum(dim=1)).sum()
    return {"proposed": presence / len(truth), "proposed box": box / len(truth)}, outness > 1.2


def crop_losses(outputs: Tensor, truth: Tensor, scene: Tensor) -> dict[str, Tensor]:
    cells = cell_centres_px((CROP_PX, CROP_PX), CROP_CELL_PX)
    outness, own, _ = _owners(truth, scene, cells, CROP_CELL_PX)
    size_px = torch.maximum(own[:, 2] - own[:, 0], own[:, 3] - own[:, 1])
    inside = (outness < 1) & (own[:, PLAIN] > 0) & (size_px > 7) & (size_px < _LARGEST_PX)
    central = inside & (outness < 0.6)
    # A part of an animal is no animal.
    is_empty = (outness >= 1) | (size_px >= _LARGEST_PX) | (inside & (outness >= 0.85))
    presence = cross_entropy(
        outputs[:, 0], central.float(), (central | is_empty).float(), reduction="sum"
    )
    weights = inside * torch.where(central, 1.0, 0.3)
    weights = weights / (weights.sum(dim=1, keepdim=True) + 1) / len(truth)
    misses_px = (outputs[:, 2:10] - own[:, :8]).abs().clamp(max=100)
    log_errors = outputs[:, 10:14].clamp(-2.5, 4)
    # Plain misses keep the hard cases in play, which the likelihood alone would give up on.
    u, foot, trunk, back = (misses_px[:, 4:] * ((-log_errors).exp() + 0.15) + log_errors).unbind(1)
    moves = own[:, MOVES]
    return {
        "presence": presence / len(truth),
        "box": (weights * misses_px[:, :4].sum(dim=1) * 8 / size_px.clamp(min=24)).sum(),
        "keypoints": (weights * (1.5 * u + 2 * foot + trunk + back / 2)).sum(),
        "facing": 2 * (weights * (outputs[:, 14] - own[:, FACING].clamp(-1, 1)) ** 2).sum(),
        "hidden": cross_entropy(
            outputs[:, 1], own[:, HIDDEN].clamp(0, 1), weights, reduction="sum"
        ),
        "moved": cross_entropy(
            outputs[:, 15], (moves > 0).float(), weights * moves.isfinite(), reduction="sum"
        ),
    }


def _owners(truth: Tensor, scene: Tensor, cells: Tensor, cell_px: int) -> tuple[Tensor, ...]:
    """Returns for each cell how far out it is in its animal's box, that animal, and half its sides.

    Only the part of a box that is in the `scene` counts. Outness is 0 at its centre, 1 at its edge.
    """
    starts = torch.maximum(truth[..., :2], scene[:, None, :2])
    ends = torch.minimum(truth[..., 2:4], scene[:, None, 2:])
    reaches = ((ends - starts) / 2).clamp(min=0.8 * cell_px)
    offsets = (cells - (starts + ends)[:, :, None] / 2).abs() / reaches[:, :, None]
    outness = offsets.amax(dim=3) + 100 * (ends - starts < 1).any(dim=2, keepdim=True)
    owners = (outness + 0.6 * (truth[..., PLAIN, None] <= 0)).argmin(dim=1)[..., None]
    own = truth.gather(1, owners.expand(-1, -1, truth.shape[2])).transpose(1, 2)
    return outness.gather(1, owners.mT)[:, 0], own, reaches.gather(1, owners.expand(-1, -1, 2))

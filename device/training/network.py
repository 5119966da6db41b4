"""The two networks: one proposes boxes in a whole frame, and one describes a crop's animals."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from wildspeed_device.tracking.detection.detector import CROP_PX
from wildspeed_device.tracking.detection.planes import PLANES

CROP_CELL_PX = 8


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _FeaturePyramid(nn.Module):
    """Residual stages that each halve the picture, and a top-down path back through the last."""

    def __init__(
        self, stem_px: int, widths: list[int], depths: list[int], merges_px: list[int]
    ) -> None:
        super().__init__()
        self.stem = _layer(PLANES, widths[0], stem_px, 2)
        self.halvings = nn.ModuleList(_layer(*pair, 3, 2) for pair in pairwise(widths))
        self.stages = nn.ModuleList(
            nn.Sequential(*(_Residual(width) for _ in range(depth)))
            for width, depth in zip(widths[1:], depths, strict=True)
        )
        pairs = list(pairwise(widths[::-1]))[: len(merges_px)]
        self.spreads = nn.ModuleList(_layer(*pair, 1) for pair in pairs)
        self.merges = nn.ModuleList(
            _Residual(width, side) for (_, width), side in zip(pairs, merges_px, strict=True)
        )

    def forward(self, planes: Tensor) -> Tensor:
        pyramid = [self.stem(planes).relu()]
        for halving, stage in zip(self.halvings, self.stages, strict=True):
            pyramid.append(stage(halving(pyramid[-1]).relu()))
        features: Tensor = pyramid.pop()
        for spread, merge in zip(self.spreads, self.merges, strict=True):
            context = functional.interpolate(spread(features), scale_factor=2.0)
            features = merge((pyramid.pop() + context).relu())
        return features


class _Residual(nn.Module):
    def __init__(self, width: int, side: int = 3) -> None:
        super().__init__()
        self.layer = _layer(width, width, side)

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.layer(features))


class ProposalNetwork(nn.Module):
    """For each cell: a logit, the way to the animal's centre in box sides, and the sides' logs."""

    def __init__(self) -> None:
        super().__init__()
        self.pyramid = _FeaturePyramid(2, [16, 24, 32, 48, 64], [1, 1, 1, 1], [3, 3, 1])
        self.output = nn.Conv2d(24, 5, 1)

    def forward(self, planes: Tensor) -> Tensor:
        features = self.pyramid(planes)
        with torch.autocast("cpu", enabled=False):
            return torch.as_tensor(self.output(features.float()))


class CropNetwork(nn.Module):
    """For each cell, the animal that it lies on.

    The rows are the logits of an animal and of hidden feet, the box, four keypoint coordinates,
    the log of each one's mean error, facing, and the logit of its having moved.
    """

    origins: Tensor
    scales: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.pyramid = _FeaturePyramid(4, [24, 48, 80, 96], [1, 2, 1], [3])
        self.summary, self.output = _layer(80, 112, 1), nn.Conv2d(112, 16, 1)
        u, v = cell_centres_px((CROP_PX, CROP_PX), CROP_CELL_PX).T
        origins = torch.stack([0 * u, 0 * u, u, v, u, v, u, v, v, v, *[0 * u] * 6])
        self.register_buffer("origins", origins)
        self.register_buffer("scales", torch.tensor([1.0] * 2 + [CROP_CELL_PX] * 8 + [1.0] * 6))

    def forward(self, planes: Tensor) -> Tensor:
        features = self.summary(self.pyramid(planes)).relu()
        with torch.autocast("cpu", enabled=False):
            outputs: Tensor = self.output(features.float()).flatten(2)
            return outputs * self.scales[:, None] + self.origins


def cell_centres_px(size_px: tuple[int, int], cell_px: int) -> Tensor:
    """Returns u and v for each cell, row by row."""
    u, v = (torch.arange(cell_px / 2, side, cell_px) for side in size_px)
    return torch.cartesian_prod(v, u).flip(1)

"""Trains the detector's network on drawn scenes, and writes it as ONNX."""

from copy import deepcopy
from pathlib import Path

import click
import torch
from torch import Tensor

from device.training.examples import CropBatches
from device.training.network import Network, losses
from wildspeed_device.tracking.detection.crops import PLANES, SIDE_PX

_BATCH = 128
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.05
_WARM_UP_STEPS = 200
# The learning rate falls to nothing over this last share of the steps.
_DECAY_SHARE = 0.7
_STEPS_BETWEEN_CHECKPOINTS = 1000
_AVERAGING_STEPS = 300


def train(steps: int, output: Path, checkpoint: Path) -> None:
    """Writes a running average of the weights to `output` as it goes, and resumes a checkpoint."""
    torch.manual_seed(0)
    network = Network().to(memory_format=torch.channels_last)
    average = deepcopy(network)
    kernels = [each for each in network.parameters() if each.ndim == 4][:-1]
    others = [each for each in network.parameters() if not any(each is k for k in kernels)]
    # Muon takes matrices, so it is given each kernel as a view with a row for each output.
    matrices = [_as_matrix(each.detach()) for each in kernels]
    optimisers = (
        torch.optim.Muon(matrices, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0, fused=True),
    )
    parts, done = (network, average, *optimisers), 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    examples, totals = CropBatches(done), torch.zeros(5)
    for step in range(done + 1, steps + 1):
        named = _backpropagate(network, examples)
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        share = min(step / _WARM_UP_STEPS, 1, (1 - step / steps) / _DECAY_SHARE)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * share
            optimiser.step()
        if step % 10 == 0:
            _blend(average, network, 10 / min(step, _AVERAGING_STEPS))
        totals += torch.stack(list(named.values())).detach() / _STEPS_BETWEEN_CHECKPOINTS
        if step % _STEPS_BETWEEN_CHECKPOINTS == 0 or step == steps:
            report = (f"{name} {total:.3f}" for name, total in zip(named, totals, strict=True))
            click.echo(f"{step}: {', '.join(report)}", err=True)
            totals.zero_()
            torch.save([step, *(part.state_dict() for part in parts)], checkpoint)
            export(average, output)


def export(network: Network, path: Path) -> None:
    """The older exporter stores no source paths, and OpenCV 4 reads what it writes."""
    planes = torch.zeros(1, PLANES, SIDE_PX, SIDE_PX)
    torch.onnx.export(network.eval(), (planes,), path, dynamo=False, opset_version=13)


def _backpropagate(network: Network, examples: CropBatches) -> dict[str, Tensor]:
    planes, truth = map(torch.from_numpy, examples.batch(_BATCH))
    with torch.autocast("cpu", torch.bfloat16):
        outputs = network(planes.contiguous(memory_format=torch.channels_last))
    named, false_positives = losses(outputs, truth)
    examples.review(false_positives.numpy())
    network.zero_grad()
    torch.stack(list(named.values())).sum().backward()
    return named


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def _blend(average: Network, network: Network, share: float) -> None:
    for mean, now in zip(average.state_dict().values(), network.state_dict().values(), strict=True):
        if mean.is_floating_point():
            mean.lerp_(now, share)

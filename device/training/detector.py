"""Trains the detector's two networks together on drawn scenes, and writes them as ONNX."""

import os
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from pathlib import Path

import click
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from device.training.batches import FrameBatch, ScenePool, batch_planes
from device.training.export import export
from device.training.losses import crop_losses, proposal_losses
from device.training.network import CropNetwork, ProposalNetwork
from device.training.windows import crop_windows, in_windows, view_windows
from wildspeed_device.cards.files.prefetch import map_ahead
from wildspeed_device.tracking.detection import detector, proposals

_CROP_PX = detector.CROP_PX, detector.CROP_PX
_FILES = proposals.NETWORK_FILE, detector.NETWORK_FILE
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.05
_WARM_UP_STEPS = 200
# The learning rate falls to nothing over this last share of the steps.
_DECAY_SHARE = 0.7
_STEPS_BETWEEN_CHECKPOINTS = 100
_AVERAGING_STEPS = 300
# Each scene gives about this many frames to learn from, once there are so many to choose among.
_FRAMES_A_SCENE, _FIRST_SCENES = 48, 2000


def train(steps: int, frames: int, scenes: int, folder: Path, checkpoint: Path) -> None:
    """Writes a running average of the weights into `folder` as it goes, and resumes a checkpoint.

    Each step learns from so many `frames`, out of the latest so many `scenes`.
    """
    torch.manual_seed(0)
    # One thread learns while another makes the next batch, and the other cores draw.
    torch.set_num_threads(1)
    networks = nn.ModuleList([ProposalNetwork(), CropNetwork()])
    networks.to(memory_format=torch.channels_last)
    average = deepcopy(networks)
    named = dict(networks.named_parameters())
    kernels = [
        named.pop(name) for name in [*named] if named[name].ndim == 4 and "output" not in name
    ]
    # Muon takes matrices, so it is given each kernel as a view with a row for each output.
    matrices = [_as_matrix(each.detach()) for each in kernels]
    optimisers = (
        torch.optim.Muon(matrices, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(named.values(), weight_decay=0, fused=True),
    )
    parts, done = (networks, average, *optimisers), 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    pool = ScenePool(scenes, done * frames, (os.cpu_count() or 1) - 1)
    history = []
    next_views = partial(_next_views, pool, frames)
    batches = map_ahead(ThreadPoolExecutor(1), next_views, range(steps - done), ahead=3)
    for step, views in enumerate(batches, done + 1):
        losses, inputs = _losses(networks, *views)
        networks.zero_grad()
        history.append(torch.stack(list(losses.values())))
        history[-1].sum().backward()
        history[-1] = history[-1].detach()
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        share = min(step / _WARM_UP_STEPS, 1, (1 - step / steps) / _DECAY_SHARE)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * share
            optimiser.step()
        if step % 10 == 0:
            blend = get_ema_multi_avg_fn(1 - 10 / min(step, _AVERAGING_STEPS))
            blend(
                *(
                    [x for x in each.state_dict().values() if x.is_floating_point()]
                    for each in (average, networks)
                ),
                step,
            )
        if step % _STEPS_BETWEEN_CHECKPOINTS == 0 or step == steps:
            means = zip(losses, torch.stack(history).mean(dim=0).tolist(), strict=True)
            click.echo(f"{step}: {', '.join(f'{name} {x:.3f}' for name, x in means)}", err=True)
            history.clear()
            torch.save([step, *(part.state_dict() for part in parts)], checkpoint)
            for network, examples, path in zip(average, inputs, _FILES, strict=True):
                export(network, examples, folder / path.name)


def _next_views(pool: ScenePool, frames: int, step: int) -> tuple[FrameBatch, Tensor, Tensor]:
    """Returns a batch of frames, and a window on each with its planes."""
    pool.grow_to(_FIRST_SCENES + step * frames // _FRAMES_A_SCENE)
    batch, views_px = pool.batch(frames), view_windows(frames)
    return batch, views_px, batch_planes(batch, views_px, proposals.VIEW_PX)


def _losses(
    networks: nn.ModuleList, batch: FrameBatch, views_px: Tensor, planes: Tensor
) -> tuple[dict[str, Tensor], tuple[Tensor, Tensor]]:
    """Returns the parts of the loss, and what each network was shown."""
    with torch.autocast("cpu", torch.bfloat16):
        proposed = networks[0](planes)
    losses, is_clear = proposal_losses(
        proposed, *in_windows(batch.truth, views_px, proposals.VIEW_PX)
    )
    crops_px = crop_windows(batch, views_px, proposed.detach(), is_clear)
    crops = batch_planes(batch, crops_px, _CROP_PX)
    with torch.autocast("cpu", torch.bfloat16):
        described = networks[1](crops)
    losses |= crop_losses(described, *in_windows(batch.truth, crops_px, _CROP_PX))
    return losses, (planes, crops)


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).reshape(len(kernel), -1)

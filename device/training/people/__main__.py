"""Converts timm's ImageNet MobileNetV3-Large for grey pictures, in 8 bits. Nothing is trained."""

from pathlib import Path

import click
import msgspec
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from wildspeed.arrays import Floats
from wildspeed.people.network import WEIGHTS_FILE, Block, Layer, NetworkWeights

REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
REVISION = "96f46a1c52932f27492dff66c72378eb99b443a7"
CREDIT = (
    f"From {REPOSITORY} at {REVISION}. Copyright 2019 Ross Wightman. Apache License 2.0. "
    "Changed: batch normalisation folded in, one input channel, weights rounded to 8 bits."
)
# Each stage's count of blocks, the stride of its first, and whether it uses hard swish.
_STAGES = [(1, 1, False), (2, 2, False), (3, 2, False), (4, 2, True), (2, 1, True), (3, 2, True)]
_MEANS, _DEVIATIONS = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
_EPSILON = 1e-5

Tensors = dict[str, Floats]


def convert(tensors: Tensors) -> NetworkWeights:
    stem, biases = _folded(tensors, "conv_stem", "bn1")
    # The network is given grey levels less a half, in place of three standardised colours.
    biases += (stem * (0.5 - _MEANS) / _DEVIATIONS).sum(axis=(1, 2, 3))
    return NetworkWeights(
        credit=CREDIT,
        stem=_quantised((stem / _DEVIATIONS).sum(axis=1), biases),
        blocks=[
            _block(tensors, f"blocks.{stage}.{index}", 1 if index else stride, hard_swish)
            for stage, (count, stride, hard_swish) in enumerate(_STAGES)
            for index in range(count)
        ],
        widen=_quantised(*_folded(tensors, "blocks.6.0.conv", "blocks.6.0.bn1")),
        head=_biased(tensors, "conv_head"),
        classifier=_biased(tensors, "classifier"),
    )


def _block(tensors: Tensors, name: str, stride: int, hard_swish: bool) -> Block:
    expands = f"{name}.conv_pwl.weight" in tensors
    parts = ["conv_pw", "conv_dw", "conv_pwl"] if expands else ["conv_dw", "conv_pw"]
    *expand, (filters, biases), project = (
        _folded(tensors, f"{name}.{part}", f"{name}.bn{number}")
        for number, part in enumerate(parts, start=1)
    )
    squeeze, excite = f"{name}.se.conv_reduce", f"{name}.se.conv_expand"
    return Block(
        expand=_quantised(*expand[0]) if expands else None,
        depthwise=Layer(
            _floats(filters[:, 0].transpose(1, 2, 0)), memoryview(b""), _floats(biases)
        ),
        side=filters.shape[-1],
        stride=stride,
        squeeze_excite=(_biased(tensors, squeeze), _biased(tensors, excite))
        if f"{squeeze}.weight" in tensors
        else None,
        project=_quantised(*project),
        hard_swish=hard_swish,
    )


def _folded(tensors: Tensors, convolution: str, norm: str) -> tuple[Floats, Floats]:
    """A convolution's weights and biases, with the batch normalisation that follows it."""
    gains = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + _EPSILON)
    biases = tensors[f"{norm}.bias"] - gains * tensors[f"{norm}.running_mean"]
    return tensors[f"{convolution}.weight"] * gains[:, None, None, None], biases


def _biased(tensors: Tensors, name: str) -> Layer:
    return _quantised(tensors[f"{name}.weight"], tensors[f"{name}.bias"])


def _quantised(weights: Floats, biases: Floats) -> Layer:
    rows = weights.reshape(len(weights), -1)
    scales = np.abs(rows).max(axis=1).clip(min=1e-12) / 127
    steps = np.rint(rows / scales[:, None]).astype(np.int8)
    return Layer(memoryview(steps.tobytes()), _floats(scales), _floats(biases))


def _floats(values: Floats) -> memoryview:
    # Dead channels hold subnormal numbers, which are slow to multiply.
    return memoryview(np.where(np.abs(values) < 1e-15, 0, values).astype("<f4").tobytes())


@click.command()
@click.option("-o", "--output", type=Path, default=WEIGHTS_FILE)
def main(output: Path) -> None:
    tensors = load_file(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
    output.write_bytes(msgspec.msgpack.encode(convert(tensors)))


if __name__ == "__main__":
    main()

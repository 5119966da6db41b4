"""Converts timm's ImageNet MobileNetV3-Large for grey pictures. Nothing is trained."""

from pathlib import Path
from typing import Any

import click
import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from wildspeed.arrays import Floats
from wildspeed.people.network import SIDE_PX, WEIGHTS_FILE

REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
REVISION = "96f46a1c52932f27492dff66c72378eb99b443a7"
CREDIT = (
    f"From {REPOSITORY} at {REVISION}. Copyright 2019 Ross Wightman. Apache License 2.0. "
    "Changed: batch normalisation folded in, one input channel, late weights rounded to 8 bits."
)
# Each stage's count of blocks, the stride of its first, and its activation.
_STAGES = [
    *((count, stride, "Relu") for count, stride in ((1, 1), (2, 2), (3, 2))),
    *((count, stride, "HardSwish") for count, stride in ((4, 2), (2, 1), (3, 2))),
]
_FIRST_ROUNDED_STAGE = 4
_SLICES = 10
_MEANS, _DEVIATIONS = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
_EPSILON = 1e-5

Tensors = dict[str, Floats]
# Weights and biases.
Convolution = tuple[Floats, Floats]


class _Graph:
    """An ONNX graph. Each method adds to it, and returns the name of what it added."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.rounds = False

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: Floats) -> str:
        name = f"constant{len(self.constants)}"
        kept = values if values.dtype.kind == "i" else _singles(values)
        self.constants.append(numpy_helper.from_array(kept, name))
        return name

    def rounded(self, weights: Floats) -> str:
        """Stays in 8 bits until it is used, as a unit cannot spare the memory for all at once."""
        scales = np.abs(weights).max(axis=(1, 2, 3)).clip(min=1e-12) / 127
        steps = np.rint(weights / scales[:, None, None, None]).astype(np.int8)
        return self.apply("DequantizeLinear", self.constant(steps), self.constant(scales), axis=0)

    def convolve(self, maps: str, layer: Convolution, stride: int = 1, groups: int = 1) -> str:
        weights, biases = layer
        side = weights.shape[-1]
        sizes = {"kernel_shape": [side] * 2, "strides": [stride] * 2, "pads": [side // 2] * 4}
        kept = self.rounded(weights) if self.rounds and side == 1 else self.constant(weights)
        return self.apply("Conv", maps, kept, self.constant(biases), group=groups, **sizes)

    def in_slices(self, maps: str, weights: Floats, biases: Floats) -> str:
        """A large layer, of which only a slice need be widened at a time."""
        slices = zip(np.split(weights, _SLICES), np.split(biases, _SLICES), strict=True)
        return self.apply("Concat", *(self.convolve(maps, each) for each in slices), axis=1)


def convert(tensors: Tensors) -> onnx.ModelProto:
    graph, (stem, biases) = _Graph(), _folded(tensors, "conv_stem", "bn1")
    # The network is given grey levels less a half, in place of three standardised colours.
    biases += (stem * (0.5 - _MEANS) / _DEVIATIONS).sum(axis=(1, 2, 3))
    stem = (stem / _DEVIATIONS).sum(axis=1, keepdims=True)
    maps = graph.apply("HardSwish", graph.convolve("grey", (stem, biases), stride=2))
    for stage, (count, stride, activation) in enumerate(_STAGES):
        graph.rounds = stage >= _FIRST_ROUNDED_STAGE
        for index in range(count):
            name = f"blocks.{stage}.{index}"
            maps = _block(graph, maps, tensors, name, 1 if index else stride, activation)
    maps = graph.convolve(maps, _folded(tensors, "blocks.6.0.conv", "blocks.6.0.bn1"))
    maps = graph.apply("GlobalAveragePool", graph.apply("HardSwish", maps))
    maps = graph.apply("HardSwish", graph.in_slices(maps, *_biased(tensors, "conv_head")))
    weights, biases = _biased(tensors, "classifier")
    logits = graph.apply("Flatten", graph.in_slices(maps, weights[..., None, None], biases))
    shapes = {"grey": [1, 1, SIDE_PX, SIDE_PX], logits: [1, len(biases)]}
    ends = ([helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, shapes[n])] for n in shapes)
    body = helper.make_graph(graph.nodes, "mobilenet", next(ends), next(ends), graph.constants)
    opsets = [helper.make_opsetid("", 14)]
    return helper.make_model(body, opset_imports=opsets, ir_version=7, doc_string=CREDIT)


def _block(
    graph: _Graph, inputs: str, tensors: Tensors, name: str, stride: int, activation: str
) -> str:
    """Adds an inverted residual block (Howard et al. 2019)."""
    *expand, depthwise, project = _convolutions(tensors, name)
    maps = graph.apply(activation, graph.convolve(inputs, expand[0])) if expand else inputs
    maps = graph.apply(activation, graph.convolve(maps, depthwise, stride, len(depthwise[0])))
    if f"{name}.se.conv_reduce.weight" in tensors:
        maps = _excited(graph, maps, *_squeeze_excite(tensors, name))
    maps = graph.convolve(maps, project)
    keeps_shape = stride == 1 and not (expand and expand[0][0].shape[1] != len(project[0]))
    return graph.apply("Add", inputs, maps) if keeps_shape else maps


def _excited(graph: _Graph, maps: str, squeeze: Convolution, excite: Convolution) -> str:
    squeezed = graph.apply("Relu", graph.convolve(graph.apply("GlobalAveragePool", maps), squeeze))
    # Not HardSigmoid: OpenCV 5.1 fuses that with the product into a hard swish of the gates alone.
    gates = graph.convolve(squeezed, (excite[0] / 6, excite[1] / 6 + 0.5))
    gates = graph.apply("Clip", gates, *(graph.constant(np.array(each)) for each in (0.0, 1.0)))
    return graph.apply("Mul", maps, gates)


def _convolutions(tensors: Tensors, block: str) -> list[Convolution]:
    """A block's expansion if it has one, its depthwise convolution and its projection."""
    expands = f"{block}.conv_pwl.weight" in tensors
    parts = ["conv_pw", "conv_dw", "conv_pwl"] if expands else ["conv_dw", "conv_pw"]
    return [
        _folded(tensors, f"{block}.{part}", f"{block}.bn{number}")
        for number, part in enumerate(parts, start=1)
    ]


def _squeeze_excite(tensors: Tensors, block: str) -> tuple[Convolution, Convolution]:
    return _biased(tensors, f"{block}.se.conv_reduce"), _biased(tensors, f"{block}.se.conv_expand")


def _folded(tensors: Tensors, convolution: str, norm: str) -> Convolution:
    """A convolution's weights and biases, with the batch normalisation that follows it."""
    gains = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + _EPSILON)
    biases = tensors[f"{norm}.bias"] - gains * tensors[f"{norm}.running_mean"]
    return tensors[f"{convolution}.weight"] * gains[:, None, None, None], biases


def _biased(tensors: Tensors, name: str) -> Convolution:
    return tensors[f"{name}.weight"], tensors[f"{name}.bias"]


def _singles(values: Floats) -> Floats:
    # Dead channels hold subnormal numbers, which are slow to multiply.
    return np.where(np.abs(values) < 1e-15, 0, values).astype("<f4")


@click.command()
@click.option("-o", "--output", type=Path, default=WEIGHTS_FILE)
def main(output: Path) -> None:
    tensors = load_file(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
    onnx.save(convert(tensors), output)


if __name__ == "__main__":
    main()

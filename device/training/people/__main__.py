"""Converts timm's ImageNet MobileNetV3-Large for grey pictures. Nothing is trained."""

from pathlib import Path
from typing import Any

import click
import msgspec
import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from wildspeed.arrays import Floats
from wildspeed.people.network import SIDE_PX, WEIGHTS_FILE, Block, Layer, NetworkWeights

REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
REVISION = "96f46a1c52932f27492dff66c72378eb99b443a7"
CREDIT = (
    f"From {REPOSITORY} at {REVISION}. Copyright 2019 Ross Wightman. Apache License 2.0. "
    "Changed: batch normalisation folded in, one input channel, late weights rounded to 8 bits."
)
# Each stage's count of blocks, the stride of its first, and its activation.
_EARLY_STAGES = [(1, 1, "Relu"), (2, 2, "Relu"), (3, 2, "Relu"), (4, 2, "HardSwish")]
_LATE_STAGES = [(2, 1), (3, 2)]
_MEANS, _DEVIATIONS = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
_EPSILON = 1e-5

Tensors = dict[str, Floats]
# Weights and biases.
Convolution = tuple[Floats, Floats]


def convert(tensors: Tensors) -> NetworkWeights:
    return NetworkWeights(
        credit=CREDIT,
        early=memoryview(_early_layers(tensors)),
        blocks=[
            _late_block(tensors, f"blocks.{stage}.{index}", 1 if index else stride)
            for stage, (count, stride) in enumerate(_LATE_STAGES, start=len(_EARLY_STAGES))
            for index in range(count)
        ],
        widen=_quantised(*_folded(tensors, "blocks.6.0.conv", "blocks.6.0.bn1")),
        head=_quantised(*_biased(tensors, "conv_head")),
        classifier=_quantised(*_biased(tensors, "classifier")),
    )


class _Graph:
    """An ONNX graph. Each method adds to it, and returns the name of what it added."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: Floats) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(_singles(values), name))
        return name

    def convolve(self, maps: str, layer: Convolution, stride: int = 1, groups: int = 1) -> str:
        side = layer[0].shape[-1]
        sizes = {"kernel_shape": [side] * 2, "strides": [stride] * 2, "pads": [side // 2] * 4}
        return self.apply("Conv", maps, *map(self.constant, layer), group=groups, **sizes)


def _early_layers(tensors: Tensors) -> bytes:
    graph, (stem, biases) = _Graph(), _folded(tensors, "conv_stem", "bn1")
    # The network is given grey levels less a half, in place of three standardised colours.
    biases += (stem * (0.5 - _MEANS) / _DEVIATIONS).sum(axis=(1, 2, 3))
    stem = (stem / _DEVIATIONS).sum(axis=1, keepdims=True)
    maps = graph.apply("HardSwish", graph.convolve("grey", (stem, biases), stride=2))
    for stage, (count, first_stride, activation) in enumerate(_EARLY_STAGES):
        for index in range(count):
            name, stride, inputs = f"blocks.{stage}.{index}", 1 if index else first_stride, maps
            *expand, depthwise, project = _convolutions(tensors, name)
            if expand:
                maps = graph.apply(activation, graph.convolve(maps, expand[0]))
            maps = graph.convolve(maps, depthwise, stride, groups=len(depthwise[0]))
            maps = graph.apply(activation, maps)
            if f"{name}.se.conv_reduce.weight" in tensors:
                maps = _excited(graph, maps, *_squeeze_excite(tensors, name))
            maps = graph.convolve(maps, project)
            if stride == 1:
                maps = graph.apply("Add", inputs, maps)
    shapes = {"grey": [1, 1, SIDE_PX, SIDE_PX], maps: [1, 80, SIDE_PX // 16, SIDE_PX // 16]}
    ends = ([helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, shapes[n])] for n in shapes)
    body = helper.make_graph(graph.nodes, "early", next(ends), next(ends), graph.constants)
    model = helper.make_model(body, opset_imports=[helper.make_opsetid("", 14)], ir_version=7)
    return bytes(model.SerializeToString())


def _excited(graph: _Graph, maps: str, squeeze: Convolution, excite: Convolution) -> str:
    squeezed = graph.apply("Relu", graph.convolve(graph.apply("GlobalAveragePool", maps), squeeze))
    # Not HardSigmoid: OpenCV 5.1 fuses that with the product into a hard swish of the gates alone.
    gates = graph.convolve(squeezed, (excite[0] / 6, excite[1] / 6 + 0.5))
    gates = graph.apply("Clip", gates, graph.constant(np.array(0)), graph.constant(np.array(1)))
    return graph.apply("Mul", maps, gates)


def _late_block(tensors: Tensors, name: str, stride: int) -> Block:
    expand, (filters, biases), project = _convolutions(tensors, name)
    squeeze, excite = _squeeze_excite(tensors, name)
    return Block(
        expand=_quantised(*expand),
        depthwise=Layer(_bytes(filters[:, 0].transpose(1, 2, 0)), memoryview(b""), _bytes(biases)),
        side=filters.shape[-1],
        stride=stride,
        squeeze=_quantised(*squeeze),
        excite=_quantised(*excite),
        project=_quantised(*project),
    )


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


def _quantised(weights: Floats, biases: Floats) -> Layer:
    rows = weights.reshape(len(weights), -1)
    scales = np.abs(rows).max(axis=1).clip(min=1e-12) / 127
    steps = np.rint(rows / scales[:, None]).astype(np.int8)
    return Layer(memoryview(steps.tobytes()), _bytes(scales), _bytes(biases))


def _bytes(values: Floats) -> memoryview:
    return memoryview(_singles(values).tobytes())


def _singles(values: Floats) -> Floats:
    # Dead channels hold subnormal numbers, which are slow to multiply.
    return np.where(np.abs(values) < 1e-15, 0, values).astype("<f4")


@click.command()
@click.option("-o", "--output", type=Path, default=WEIGHTS_FILE)
def main(output: Path) -> None:
    tensors = load_file(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
    output.write_bytes(msgspec.msgpack.encode(convert(tensors)))


if __name__ == "__main__":
    main()

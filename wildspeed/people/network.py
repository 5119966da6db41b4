"""MobileNetV3-Large, trained on ImageNet. `device.training.people` writes its file.

The early layers, which have large maps and few weights, are ONNX. A runtime would widen all the
late ones' weights at once, which is more memory than a unit can spare. So those stay in 8 bits, and
NumPy widens them a slice at a time.
"""

import mmap
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wildspeed.arrays import Floats
from wildspeed.networks import Network

WEIGHTS_FILE = Path(__file__).with_name("mobilenet.msgpack")
SIDE_PX = 128
_WIDENED_AT_ONCE = 2**17


class Layer(msgspec.Struct, frozen=True, array_like=True):
    """A convolution with its batch normalisation folded in."""

    # Int8, as (outputs, inputs). For a depthwise layer, float32, as (rows, columns, channels).
    weights: memoryview
    # Float32, one for each output. A depthwise layer has no scales.
    scales: memoryview
    biases: memoryview


class Block(msgspec.Struct, frozen=True, array_like=True):
    """An inverted residual block with squeeze and excitation (Howard et al. 2019)."""

    expand: Layer
    depthwise: Layer
    side: int
    stride: int
    squeeze: Layer
    excite: Layer
    project: Layer


class NetworkWeights(msgspec.Struct, frozen=True):
    credit: str
    # The layers before `blocks`, as ONNX.
    early: memoryview
    blocks: list[Block]
    widen: Layer
    head: Layer
    classifier: Layer


@cache
def _weights() -> NetworkWeights:
    # Mapped, so that workers share them, and a unit that is short of memory can drop them.
    with WEIGHTS_FILE.open("rb") as stream:
        mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    return msgspec.msgpack.decode(memoryview(mapped), type=NetworkWeights)


_early_layers = Network(lambda: bytes(_weights().early))


def class_logits(crop: Floats) -> Floats:
    """The logits of ImageNet's 1,000 classes, for grey levels from 0 to 1, `SIDE_PX` square."""
    weights = _weights()
    maps = _early_layers(np.subtract(crop[None], 0.5, dtype=np.float32))
    maps = np.ascontiguousarray(maps.transpose(1, 2, 0))
    for block in weights.blocks:
        maps = _block(maps, block)
    pooled = _mean(_hard_swish(_dense(maps, weights.widen)))
    return _dense(_hard_swish(_dense(pooled, weights.head)), weights.classifier)


def _block(inputs: Floats, block: Block) -> Floats:
    maps = _hard_swish(_depthwise(_hard_swish(_dense(inputs, block.expand)), block))
    maps *= _hard_sigmoid(_dense(np.maximum(_dense(_mean(maps), block.squeeze), 0), block.excite))
    maps = _dense(maps, block.project)
    if maps.shape == inputs.shape:
        maps += inputs
    return maps


def _dense(inputs: Floats, layer: Layer) -> Floats:
    rows = inputs.reshape(-1, inputs.shape[-1])
    weights = np.frombuffer(layer.weights, np.int8).reshape(-1, rows.shape[1])
    outputs = np.empty((len(rows), len(weights)), np.float32)
    step = _WIDENED_AT_ONCE // rows.shape[1]
    for start in range(0, len(weights), step):
        part = slice(start, start + step)
        np.matmul(rows, weights[part].astype(np.float32).T, out=outputs[:, part])
    outputs *= np.frombuffer(layer.scales, np.float32)
    outputs += np.frombuffer(layer.biases, np.float32)
    return outputs.reshape(*inputs.shape[:-1], -1)


def _depthwise(maps: Floats, block: Block) -> Floats:
    side, stride = block.side, block.stride
    weights = np.frombuffer(block.depthwise.weights, np.float32).reshape(side, side, -1)
    windows = sliding_window_view(_padded(maps, side // 2), (side, side), axis=(0, 1))
    outputs: Floats = np.einsum("vucij,ijc->vuc", windows[::stride, ::stride], weights)
    outputs += np.frombuffer(block.depthwise.biases, np.float32)
    return outputs


def _padded(maps: Floats, margin: int) -> Floats:
    rows, columns, channels = maps.shape
    padded = np.zeros((rows + 2 * margin, columns + 2 * margin, channels), np.float32)
    padded[margin:-margin, margin:-margin] = maps
    return padded


def _mean(maps: Floats) -> Floats:
    return np.asarray(maps.mean(axis=(0, 1)))


def _hard_sigmoid(values: Floats) -> Floats:
    gates = values * np.float32(1 / 6)
    gates += 0.5
    return gates.clip(0, 1, out=gates)


def _hard_swish(values: Floats) -> Floats:
    values *= _hard_sigmoid(values)
    return values

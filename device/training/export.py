"""Writes a trained network as ONNX, in 8-bit arithmetic."""

import tempfile
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from torch import Tensor, nn
from torch.nn import functional

from wildspeed.arrays import Floats
from wildspeed_device.tracking.detection.planes import STEPS_A_UNIT
from wildspeed_device.tracking.preprocess import NEUTRAL

_WEIGHT_STEPS, _DAMPING = 64, 0.01
_NAMES = {"input_names": ["inputs"], "output_names": ["output"]}


class _Examples(CalibrationDataReader):
    def __init__(self, inputs: Tensor) -> None:
        self._feeds: Iterator[dict[str, Floats]] = ({"inputs": x[None].numpy()} for x in inputs)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def export(network: nn.Module, examples: Tensor, path: Path) -> None:
    """Writes a network that takes `input_planes`. Its inputs in `examples` set each layer's range.

    Weights have 7 bits, since sums of 8-bit products overflow on older x86 processors. The last
    layer keeps its fractions, as keypoints need them.
    """
    examples = examples.float().contiguous()
    network = _rounded(network, examples)
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder, "exact.onnx")
        # The older exporter stores no source paths.
        torch.onnx.export(
            network,
            (examples[:1],),
            exact,
            dynamo=False,
            opset_version=13,
            **_NAMES,
        )
        quantize_static(
            exact,
            path,
            _Examples(examples),
            per_channel=True,
            reduce_range=True,
            activation_type=QuantType.QUInt8,
            nodes_to_quantize=[
                node.name
                for node in onnx.load(exact).graph.node
                if node.name.startswith(("/pyramid", "/summary", "/Relu"))
            ],
            extra_options={
                "TensorQuantOverrides": {
                    "inputs": [
                        {
                            "scale": torch.tensor(1 / STEPS_A_UNIT).numpy(),
                            "zero_point": torch.tensor(NEUTRAL, dtype=torch.uint8).numpy(),
                        }
                    ]
                },
            },
        )
    onnx.save(_taking_planes(onnx.load(path), examples[:1].shape), path)


def _rounded(network: nn.Module, examples: Tensor) -> nn.Module:
    """Returns a copy whose weights already lie on their steps, all but those of the last layer."""
    network = deepcopy(network).eval()
    hooks = [
        layer.register_forward_pre_hook(lambda layer, inputs: _round(layer, *inputs))
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Conv2d) and name != "output"
    ]
    with torch.no_grad():
        network(examples)
    for hook in hooks:
        hook.remove()
    return network


def _round(layer: nn.Conv2d, inputs: Tensor) -> None:
    """Rounds each weight in turn, and makes up for it with the rest (Frantar et al. 2023)."""
    shape = layer.kernel_size, layer.dilation, layer.padding, layer.stride
    patches = (functional.unfold(each[None], *shape)[0] for each in inputs)
    moments = torch.as_tensor(sum(each @ each.T for each in patches)).double()
    moments += torch.eye(len(moments)) * (_DAMPING * moments.diagonal().mean() + 1e-9)
    spread = torch.linalg.cholesky(moments.inverse(), upper=True)
    given = layer.weight.flatten(1).double()
    largest = given.abs().amax(dim=1, keepdim=True).clamp(min=1e-12)
    steps = given * _WEIGHT_STEPS / largest
    # The runtime finds the size of a step from the largest weight, which must therefore stay.
    is_largest = given.abs() == largest
    for column, row in enumerate(spread):
        whole = steps[:, column].round().clamp(-_WEIGHT_STEPS, _WEIGHT_STEPS)
        whole = torch.where(is_largest[:, column], _WEIGHT_STEPS * given[:, column].sign(), whole)
        steps -= torch.outer(steps[:, column] - whole, row / row[column])
    layer.weight.copy_((steps * largest / _WEIGHT_STEPS).view(layer.weight.shape))


def _taking_planes(model: onnx.ModelProto, shape: tuple[int, ...]) -> onnx.ModelProto:
    """Returns the model without the step that rounds its input, which is already 8 bits."""
    graph = model.graph
    (rounding,) = (node for node in graph.node if "inputs" in node.input)
    (first,) = (node for node in graph.node if rounding.output[0] in node.input)
    first.input[0] = "planes"
    graph.node.remove(rounding)
    graph.input[0].CopyFrom(
        onnx.helper.make_tensor_value_info("planes", onnx.TensorProto.UINT8, shape)
    )
    return model

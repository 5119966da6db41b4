"""Writes a trained network as ONNX, in 8-bit arithmetic."""

import tempfile
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from torch import Tensor, nn

from wildspeed.arrays import Floats
from wildspeed_device.tracking.detection.planes import STEPS_A_UNIT
from wildspeed_device.tracking.preprocess import NEUTRAL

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
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder, "exact.onnx")
        # The older exporter stores no source paths.
        torch.onnx.export(
            deepcopy(network).eval(),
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

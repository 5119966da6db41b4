"""MobileNetV3-Large, trained on ImageNet. `device.training.people` writes its file."""

from pathlib import Path

import numpy as np

from wildspeed.arrays import Floats
from wildspeed.networks import Network

WEIGHTS_FILE = Path(__file__).with_name("mobilenet.onnx")
SIDE_PX = 128
_network = Network(WEIGHTS_FILE)


def class_logits(crop: Floats) -> Floats:
    """The logits of ImageNet's 1,000 classes, for grey levels from 0 to 1, `SIDE_PX` square."""
    return _network(np.subtract(crop[None], 0.5, dtype=np.float32))

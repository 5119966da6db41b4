"""A digest of the code and weights that turn frames into records."""

import hashlib
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2

# Whole packages, so that a new module cannot be forgotten.
_PACKAGES = "wildspeed", "wildspeed_calibration", "wildspeed_device"


@cache
def code_digest() -> str:
    """Returns a digest that changes with any of the tracker's code, parameters or weights."""
    digest = hashlib.sha256(cv2.__version__.encode())
    for package in filter(None, map(find_spec, _PACKAGES)):
        for folder, inner, names in os.walk(Path(str(package.origin)).parent):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            for name in sorted(name for name in names if not name.startswith(".")):
                digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()

"""Frames to passages: backgrounds, silhouettes, tracks and the ground beneath each animal."""

from device.tracking.pictures import WORKING_WIDTH_PX
from device.tracking.pipeline import Pipeline

__all__ = ["WORKING_WIDTH_PX", "Pipeline"]

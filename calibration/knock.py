"""Has the camera moved since it was calibrated?"""

from dataclasses import dataclass

from calibration.model import Calibration
from wildspeed.arrays import Image


@dataclass(frozen=True)
class Alignment:
    # Maps this frame's full-size pixels to the calibration's: a homography, row by row.
    realignment: list[float] | None = None
    moved: bool = False


class KnockWatch:
    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration

    def check(self, grey: Image, full_size_px: tuple[int, int]) -> Alignment:
        return Alignment()

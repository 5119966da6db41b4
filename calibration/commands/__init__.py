"""The `calibrate` and `locate` commands."""

from calibration.commands.calibrating import calibrate
from calibration.commands.locating import locate

__all__ = ["calibrate", "locate"]

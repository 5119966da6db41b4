"""The state that a chunk starts from: earlier backgrounds, and any shift of the camera."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from wildspeed_calibration.camera_shift.monitor import Alignment, CameraShiftMonitor
from wildspeed_calibration.geometry.model import Calibration
from wildspeed_device.cards.files.decoding import first_frames
from wildspeed_device.cards.media import MediaFile, split_visits

_BACKGROUND_VISITS = 3  # by day, and as many by night
# Often enough for the shift monitor to keep up with growing grass.
_SHIFT_CHECK_EVERY_S = 12 * 3600


@dataclass(frozen=True)
class WarmUp:
    # One file from each of a few earlier visits, seen only for its background.
    backgrounds: list[MediaFile]
    shift_monitor: CameraShiftMonitor | None
    alignment: Alignment

    def summary(self) -> object:
        """Returns what decides the results, rounded so that small changes upstream keep it."""
        turn = [float(f"{value:.3g}") for value in self.alignment.realignment or ()]
        return [media_file.key for media_file in self.backgrounds], turn, self.alignment.moved


class ViewHistory:
    """Follows one view along its card, decoding only a few frames of each chunk."""

    def __init__(self, root: Path, calibration: Calibration | None) -> None:
        self._root = root
        self._shift_monitor = CameraShiftMonitor(calibration) if calibration else None
        self._alignment = Alignment()
        self._backgrounds: list[MediaFile] = []
        self._pending: list[MediaFile] = []

    def before(self, media_files: list[MediaFile]) -> WarmUp:
        """Returns the warm-up for these files, and adds them to the history."""
        # A visit's last file is the likeliest to be empty.
        ends = [visit[-1] for visit in split_visits(self._pending)]
        if self._shift_monitor:
            for frame in first_frames(
                self._root, _shift_check_files(ends, is_start=not self._backgrounds)
            ):
                self._alignment = self._shift_monitor.check(
                    frame.grey, frame.full_size_px, frame.infrared
                )
        self._backgrounds = _latest_by_light(self._backgrounds + ends)
        self._pending = media_files
        return WarmUp(self._backgrounds, deepcopy(self._shift_monitor), self._alignment)


def _shift_check_files(ends: list[MediaFile], *, is_start: bool) -> Iterator[MediaFile]:
    """Yields the files to check for a shift: the card's first, two a day, and the latest."""
    last_s: dict[bool | None, float] = {}
    for index, media_file in enumerate(ends):
        light = media_file.header.infrared
        is_due = (
            abs(media_file.time_s - last_s.setdefault(light, media_file.time_s))
            >= _SHIFT_CHECK_EVERY_S
        )
        if is_due or index >= len(ends) - 2 or (is_start and index < 2 * _BACKGROUND_VISITS):
            last_s[light] = media_file.time_s
            yield media_file


def _latest_by_light(media_files: list[MediaFile]) -> list[MediaFile]:
    by_light = (
        [s for s in media_files if bool(s.header.infrared) == night] for night in (False, True)
    )
    latest = {media_file.key for group in by_light for media_file in group[-_BACKGROUND_VISITS:]}
    return [media_file for media_file in media_files if media_file.key in latest]

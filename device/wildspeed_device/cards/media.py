"""The types that describe a card's files: headers, faults, and times."""

import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from itertools import pairwise
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from wildspeed.durations import VISIT_GAP_S, split_at_pauses
from wildspeed.errors import MediaError
from wildspeed.exif.maker_notes import Trigger
from wildspeed.records import Clock, Exclusion, Label, Timing
from wildspeed.videos import MAX_PIXELS
from wildspeed_device.frames import DetectorBox

MAX_SIDE_PX = 30_000
MIN_SIDE_PX = 32
MAX_ASPECT = 8

_LAST_NUMBER = re.compile(r"(.*?)([0-9]{1,18})[^0-9]*", re.DOTALL)


class FileStatus(StrEnum):
    OK = "ok"
    HIDDEN = "hidden_file"
    NOT_MEDIA = "not_media"
    UNSUPPORTED = "unsupported_format"
    DUPLICATE = "duplicate"
    NO_TIME = "no_time"
    EMPTY = "empty_file"
    CORRUPT = "corrupt"
    TRUNCATED = "truncated"
    TOO_LARGE = "too_large"
    TOO_SMALL = "too_small"
    TOO_NARROW = "too_narrow"
    UNREADABLE = "unreadable"
    TRACKER_FAULT = "tracker_fault"


class BadFileError(MediaError):
    """One file is unusable. The rest of the card goes on."""

    def __init__(self, status: FileStatus, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class FileProblem(Struct, frozen=True):
    status: FileStatus
    cause: str = ""

    @classmethod
    def of(cls, error: BadFileError | OSError) -> "FileProblem":
        if isinstance(error, BadFileError):
            return cls(error.status, str(error))
        return cls(FileStatus.UNREADABLE, error.strerror or type(error).__name__)


class Video(Struct, frozen=True):
    """A video's duration and rate, as its container states them."""

    duration_s: float
    rate_hz: float  # the mean
    # What the camera was set to. It differs where frames were dropped, or the rate varies.
    nominal_rate_hz: float
    sound_duration_s: float | None = None
    reencoded: bool = False
    # False for a raw stream, such as a Raspberry Pi's .h264, whose rates above are a guess.
    has_times: bool = True


class MediaHeader(Struct, frozen=True, kw_only=True):
    # Of the picture itself, so that renaming it or editing its keywords changes nothing.
    fingerprint: str
    size_px: tuple[int, int]  # upright
    orientation: int = 1  # as EXIF numbers them
    model: str = ""
    camera: str = ""  # the model, and any serial number
    # The camera's wall clock, in seconds since 1970 on that clock.
    stamp_s: float | None = None
    utc_offset_s: int | None = None
    # The standard tag's stamp as written. Servers know a file by it, so its reading never changes.
    tagged_s: float | None = None
    time_source: str = "none"
    trigger: Trigger = Trigger()
    infrared: bool | None = None
    keywords: tuple[str, ...] = ()
    video: Video | None = None


class FoundFile(Struct, frozen=True):
    """A file, before it is opened."""

    # Relative to the card. Bytes, because old cards hold names that are not valid text.
    name: bytes
    size_bytes: int = 0
    modified_ns: int = 0  # so that an edited file is tracked again

    @property
    def file(self) -> str:
        return self.name.decode(errors="backslashreplace")

    @property
    def folder(self) -> str:
        return self.file.rpartition("/")[0]

    @property
    def stem(self) -> str:
        return self.file.rpartition("/")[2].rpartition(".")[0]

    @property
    def suffix(self) -> str:
        return "".join(self.file.rpartition(".")[1:]).lower()

    def numbering(self) -> tuple[str, int | None]:
        """`IMG_0042` is number 42 of the series `img_`."""
        match = _LAST_NUMBER.fullmatch(self.stem)
        return (match[1].casefold(), int(match[2])) if match else (self.stem, None)

    @property
    def number(self) -> int:
        return self.numbering()[1] or 0

    def path(self, root: Path) -> Path:
        return root / os.fsdecode(self.name)


class MediaFile(Struct, frozen=True, kw_only=True):
    """A readable still or video."""

    media: FoundFile
    header: MediaHeader
    key: str
    clock: Clock = Clock(source="none")
    # Counts the breaks in the camera's clock before this file.
    clock_segment: int = 0
    # The stamp as it stands, and the best estimate of the first frame's moment, on `clock`.
    stamp_s: float | None = None
    time_s: float = 0.0
    timing: Timing = Timing()
    # Real seconds in each second of a video's own times.
    time_scale: float = 1.0
    starts_burst: bool = False
    # Counts the card's bursts from 1, once every stream is timed.
    burst: int = 0
    time_lapse: bool = False
    label: Label | None = None
    # What a label says against the file, such as that it is empty.
    exclusion: Exclusion | None = None
    # Whether the label or exclusion is a person's, and not a model's.
    by_person: bool = False
    # The animals that the label's source counted in it.
    count: int | None = None
    # By any source, also one that was overridden, and also beside an animal.
    shows_people: bool = False
    # By frame, for the frames that a detector has seen.
    detections: dict[int, tuple[DetectorBox, ...]] | None = None

    @property
    def end_s(self) -> float:
        video = self.header.video
        return self.time_s + (video.duration_s * self.time_scale if video else 0.0)

    @property
    def true_start_s(self) -> float:
        return self.time_s + self.clock.correction_s

    @property
    def true_end_s(self) -> float:
        return self.end_s + self.clock.correction_s

    def stamped(self, date: datetime, source: str) -> "MediaFile":
        stamp_s, offset_s = split_date(date)
        header = replace(self.header, stamp_s=stamp_s, utc_offset_s=offset_s, time_source=source)
        return replace(self, header=header)

    @property
    def frame_interval_s(self) -> float | None:
        """The real time between a video's frames; None for a still."""
        return self.time_scale / self.header.video.rate_hz if self.header.video else None

    @property
    def frame_count(self) -> int:
        video = self.header.video
        return max(1, round(video.duration_s * video.rate_hz)) if video else 1


# One view on one clock, in time order.
Stream = list[MediaFile]


def split_bursts(stream: Stream) -> list[list[MediaFile]]:
    """A timed stream's bursts."""
    starts = [at for at, item in enumerate(stream) if item.starts_burst or not at]
    return [stream[first:end] for first, end in pairwise([*starts, len(stream)])]


def split_visits(items: Iterable[MediaFile], pause_s: float = VISIT_GAP_S) -> list[list[MediaFile]]:
    """The visits: files with less than `pause_s` seconds between them."""
    return split_at_pauses(items, lambda item: (item.true_start_s, item.true_end_s), pause_s)


def split_date(date: datetime) -> tuple[float, int | None]:
    """A header's `stamp_s` and `utc_offset_s`."""
    offset = date.utcoffset()
    return wall_seconds(date), None if offset is None else round(offset.total_seconds())


def wall_seconds(date: datetime) -> float:
    return date.replace(tzinfo=UTC).timestamp()


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise BadFileError(
            FileStatus.TOO_LARGE,
            f"it claims {width}x{height} pixels, and the limit is {MAX_PIXELS // 10**6} megapixels"
            f" and {MAX_SIDE_PX:,} a side",
        )
    if min(width, height) < MIN_SIDE_PX:
        raise BadFileError(FileStatus.TOO_SMALL, f"it is only {width}x{height} pixels")
    if max(width, height) > MAX_ASPECT * min(width, height):
        cause = f"it is {width}x{height} pixels, and one side may be {MAX_ASPECT} times the other"
        raise BadFileError(FileStatus.TOO_NARROW, cause)

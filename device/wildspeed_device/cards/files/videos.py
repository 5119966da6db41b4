"""One video: its header, and its frames in reduced grey at their own times."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer

from wildspeed.arrays import Image
from wildspeed.errors import WildspeedError
from wildspeed.fingerprints import fingerprint
from wildspeed.videos import mean_rate_hz, open_video, timed_frames, video_stream
from wildspeed.zones import parse_zone
from wildspeed_device.cards.files.pixels import Decoded, is_colourless, reduce, upright_size
from wildspeed_device.cards.media import (
    BadFileError,
    FileStatus,
    MediaHeader,
    Video,
    check_size,
    split_date,
    wall_seconds,
)
from wildspeed_device.tracking.preprocess import reduced

_ORIENTATIONS = {90: 8, 180: 3, 270: 6}  # by degrees anticlockwise
_RAW_FORMATS = {"h264", "hevc", "mjpeg"}
_PLAUSIBLE_YEARS = range(1971, 2200)
# Each holds frames of its own, and more would outrun the tracker.
_MOST_THREADS = 4


@contextmanager
def _opened(path: Path, threads: int = 0) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        with open_video(path) as container:
            if (stream := video_stream(container)) is None:
                raise BadFileError(FileStatus.CORRUPT, "it holds no video that can be decoded")
            stream.thread_type, stream.thread_count = "AUTO", min(max(threads, 1), _MOST_THREADS)
            yield container, stream
    except av.FFmpegError as error:
        raise BadFileError(FileStatus.CORRUPT, error.strerror or "it cannot be decoded") from error
    finally:
        # The decoder cannot tell damage from a card that was pulled out, which is worth a retry.
        path.stat()


def read_header(path: Path) -> MediaHeader:
    with path.open("rb") as raw:
        mark = fingerprint(raw, 0)
    with _opened(path) as (container, stream):
        check_size(stream.width, stream.height)
        first = next(container.decode(stream), None)
        if first is None:
            raise BadFileError(FileStatus.TRUNCATED, "it has no frames")
        orientation = _ORIENTATIONS.get(round(first.rotation) % 360, 1)
        metadata = {**stream.metadata, **container.metadata}
        dates = _dates(metadata)
        stamp_s, utc_offset_s = _stamp(dates, metadata) if dates else (None, None)
        return MediaHeader(
            fingerprint=mark,
            size_px=upright_size((first.width, first.height), orientation),
            orientation=orientation,
            stamp_s=stamp_s,
            utc_offset_s=utc_offset_s,
            tagged_s=wall_seconds(dates[0]) if dates else None,
            time_source="none" if stamp_s is None else "video",
            infrared=is_colourless(first.to_ndarray(width=96, height=64, format="rgb24")),
            video=_video(container, stream),
        )


def read_frames(
    path: Path, header: MediaHeader, threads: int
) -> Iterator[tuple[int, float, Decoded]]:
    """Each frame's index, seconds from the first, and pixels. Damage is raised after the rest."""
    assert header.video is not None
    time_s, damaged = 0.0, False
    with _opened(path, threads) as (container, stream):
        for index, (time_s, frame) in enumerate(timed_frames(container, stream)):
            if frame is None:
                damaged = True
            else:
                yield index, time_s, _pixels(frame, header.infrared).upright(header.orientation)
    if time_s + max(1.0, 2 / header.video.rate_hz) < header.video.duration_s:
        cause = f"only the first {time_s:.1f} s of {header.video.duration_s:.1f} s could be used"
        raise BadFileError(FileStatus.TRUNCATED, cause)
    if damaged:
        raise BadFileError(FileStatus.CORRUPT, "some frames are damaged, and the rest were used")


def _pixels(frame: av.VideoFrame, infrared: bool | None) -> Decoded:
    if not frame.format.name.endswith(("420p", "422p", "444p", "411p", "440p")):
        return Decoded.of(reduce(frame.to_ndarray(format="gray" if infrared else "rgb24")))
    # The planes are the grey picture and its redness already, so nothing needs converting.
    grey, redness = reduce(_samples(frame, 0)), None if infrared else _samples(frame, 2)
    if redness is not None:
        redness = reduced(redness, grey.size // 3).copy()
    if frame.color_range == av.video.reformatter.ColorRange.JPEG:
        return Decoded(grey.copy(), redness)
    return Decoded(cv2.addWeighted(grey, 255 / 219, grey, 0, -16 * 255 / 219), redness)


def _samples(frame: av.VideoFrame, number: int) -> Image:
    plane = frame.planes[number]
    samples = np.frombuffer(plane, np.uint8)  # type: ignore[call-overload]
    return np.asarray(samples.reshape(-1, plane.line_size)[: plane.height, : plane.width])


def _video(container: InputContainer, stream: av.VideoStream) -> Video:
    rate_hz = mean_rate_hz(stream)
    duration_s = _duration_s(stream) or (container.duration or 0) / av.time_base
    if container.format.name == "avi" and stream.frames and stream.time_base:
        # The decoder scales a cut file's duration down, but its header still counts every frame.
        duration_s = float(stream.frames * stream.time_base)
    if container.format.name.startswith("matroska") and stream.start_time and stream.time_base:
        # Its duration is the time of its end, which need not have been counted from zero.
        start_s = float(stream.start_time * stream.time_base)
        duration_s -= start_s if 0 < start_s < duration_s else 0
    has_times = container.format.name not in _RAW_FORMATS
    if not has_times:
        duration_s = _count_frames(Path(container.name)) / rate_hz
    writer = container.metadata.get("software") or container.metadata.get("encoder") or ""
    return Video(
        duration_s=duration_s,
        rate_hz=rate_hz,
        nominal_rate_hz=float((has_times and stream.guessed_rate) or rate_hz),
        sound_duration_s=next(map(_duration_s, container.streams.audio), None),
        reencoded=writer.startswith(("Lavf", "HandBrake")),
        has_times=has_times,
    )


def _count_frames(path: Path) -> int:
    with _opened(path) as (container, stream):
        return sum(packet.size > 0 for packet in container.demux(stream))


def _duration_s(stream: av.stream.Stream) -> float | None:
    ticks, tick_s = stream.duration, stream.time_base
    return float(ticks * tick_s) if ticks and tick_s else None


def _dates(metadata: dict[str, str]) -> list[datetime]:
    """Trail cameras write their wall clock as UTC, so `Z` is ignored."""
    dates = []
    for name in ("com.apple.quicktime.creationdate", "creation_time", "date"):
        text = metadata.get(name, "").strip().replace("/", "-").removesuffix("Z")
        with suppress(ValueError):
            if ":" in text and (date := datetime.fromisoformat(text)).year in _PLAUSIBLE_YEARS:
                dates.append(date)
    return dates


def _stamp(dates: list[datetime], metadata: dict[str, str]) -> tuple[float, int | None]:
    """A file that states its offset apart, as Samsung's do, really is stamped in UTC."""
    date = next((each for each in dates if each.utcoffset()), dates[0])
    offset = next((text for name, text in metadata.items() if name.endswith("utc_offset")), "")
    if offset.startswith(("+", "-")) and not date.utcoffset():
        with suppress(WildspeedError):
            date = date.replace(tzinfo=UTC).astimezone(parse_zone(offset))
    return split_date(date)

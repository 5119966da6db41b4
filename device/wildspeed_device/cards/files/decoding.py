"""Decodes stills and videos into frames, in order, with optional read-ahead threads."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, islice, repeat, takewhile
from pathlib import Path

from wildspeed_device.cards.files.pixels import Decoded
from wildspeed_device.cards.files.prefetch import map_ahead
from wildspeed_device.cards.files.stills import read_pixels
from wildspeed_device.cards.media import (
    BadFileError,
    FileProblem,
    FileStatus,
    FoundFile,
    MediaFile,
    MediaHeader,
)
from wildspeed_device.frames import Frame

_STILLS_AHEAD = 24
_VIDEO_FRAMES_AHEAD = 16


def decode(
    root: Path, items: Iterable[MediaFile], problems: dict[str, FileProblem], threads: int = 0
) -> Iterator[Frame]:
    """Yields the files' frames. Damaged files are added to `problems`.

    `threads` change nothing but the frames of a damaged video, which they patch differently.
    """
    with ThreadPoolExecutor(max(threads, 1)) as pool:
        for is_still, group in groupby(items, lambda item: item.header.video is None):
            if not is_still:
                frames = (
                    frame for item in group for frame in _video(root, item, problems, threads)
                )
                yield from _read_ahead(frames) if threads else frames
            elif threads:
                decoded = map_ahead(pool, lambda s: _still(root, s, problems), group, _STILLS_AHEAD)
                yield from filter(None, decoded)
            else:
                yield from filter(None, (_still(root, item, problems) for item in group))


def first_frames(root: Path, items: Iterable[MediaFile]) -> Iterator[Frame]:
    """Yields the first frame of each file that can be decoded."""
    for item in items:
        with suppress(BadFileError, OSError):
            index, offset_s, pixels = _first_pixels(root, item.media, item.header)
            yield _frame(item, pixels, index, offset_s * item.time_scale)


# Successive chunks start from mostly the same few files, and a video is slow to open.
@lru_cache(maxsize=8)
def _first_pixels(root: Path, media: FoundFile, header: MediaHeader) -> tuple[int, float, Decoded]:
    if header.video is None:
        return 0, 0.0, read_pixels(media.path(root), header)
    from wildspeed_device.cards.files import videos

    for first in videos.read_frames(media.path(root), header, 0):
        return first
    raise BadFileError(FileStatus.TRUNCATED, "it has no frames")


def _read_ahead(frames: Iterator[Frame]) -> Iterator[Frame]:
    def read(count: int) -> Sequence[Frame]:
        return list(islice(frames, count))

    with ThreadPoolExecutor(1) as reader:
        for batch in takewhile(bool, map_ahead(reader, read, repeat(_VIDEO_FRAMES_AHEAD), 3)):
            yield from batch


def _still(root: Path, item: MediaFile, problems: dict[str, FileProblem]) -> Frame | None:
    try:
        return _frame(item, read_pixels(item.media.path(root), item.header), 0, 0.0)
    except (BadFileError, OSError) as error:
        problems[item.media.file] = FileProblem.of(error)
        return None


def _video(
    root: Path, item: MediaFile, problems: dict[str, FileProblem], threads: int
) -> Iterator[Frame]:
    from wildspeed_device.cards.files import videos

    try:
        for index, offset_s, pixels in videos.read_frames(
            item.media.path(root), item.header, threads
        ):
            yield _frame(item, pixels, index, offset_s * item.time_scale)
    except (BadFileError, OSError) as error:
        problems[item.media.file] = FileProblem.of(error)


def _frame(item: MediaFile, pixels: Decoded, index: int, offset_s: float) -> Frame:
    return Frame(
        grey=pixels.grey,
        redness=pixels.redness,
        full_size_px=item.header.size_px,
        time_s=item.time_s + offset_s,
        clock=item.clock,
        key=f"{item.key}:{index}",
        burst=item.burst,
        file=item.media.file,
        index=index,
        timing=item.timing,
        infrared=item.header.infrared,
        label=item.label,
        detections=item.detections.get(index) if item.detections else None,
        time_lapse=item.time_lapse,
    )

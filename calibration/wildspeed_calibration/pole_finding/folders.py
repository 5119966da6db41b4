"""Lists a folder's photos and videos with their times, for the search for pole visits."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from PIL import Image as Pillow

from wildspeed.errors import MediaError
from wildspeed.exif.tags import read_tags
from wildspeed.suffixes import STILL_FORMATS, VIDEO_SUFFIXES
from wildspeed.videos import open_video, video_stream
from wildspeed_calibration.pole_finding.visits import CardFile
from wildspeed_calibration.targets.images import media_files


def list_streams(source: Path) -> list[list[CardFile]]:
    """Returns the files of each size and kind, in time order, or in name order if undated."""
    root = source if source.is_dir() else source.parent
    streams = defaultdict(list)
    for path in media_files([source]):
        is_video = path.suffix.lower() in VIDEO_SUFFIXES
        if header := (_video_header if is_video else _photo_header)(path):
            size_px, start_s, duration_s = header
            name = path.relative_to(root).as_posix().encode(errors="replace").decode()
            streams[is_video, size_px].append(CardFile(path, name, start_s, duration_s))
    if not streams:
        raise MediaError(f"{source} holds no readable photo or video.")
    return [sorted(files, key=lambda file: file.start_s) for _, files in sorted(streams.items())]


def _photo_header(path: Path) -> tuple[tuple[int, int], float, float] | None:
    with (
        suppress(OSError, ValueError, Pillow.DecompressionBombError),
        Pillow.open(path, formats=STILL_FORMATS) as image,
    ):
        return image.size, read_tags(image).stamp_s or 0.0, 0.0
    return None


def _video_header(path: Path) -> tuple[tuple[int, int], float, float] | None:
    import av

    with suppress(av.FFmpegError, MediaError, OSError), open_video(path) as container:
        if stream := video_stream(container):
            duration_s = container.duration / av.time_base if container.duration else 10.0
            return (stream.width, stream.height), 0.0, duration_s
    return None

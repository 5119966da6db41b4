"""The pictures in the photos, folders and videos that a user names."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2

from calibration.photos import PHOTO_SUFFIXES, Photo, read_photo
from wildspeed.errors import MediaError

log = logging.getLogger(__name__)

VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts"}
VIDEO_STEP_S = 0.4
MAX_PICTURES = 3000


@dataclass(frozen=True)
class Shot:
    photo: Photo
    from_video: bool


def read_footage(paths: Sequence[Path]) -> Iterator[Shot]:
    """Pictures of one size, in name order; from a video, one every `VIDEO_STEP_S`."""
    first = None
    for count, shot in enumerate(_shots(paths)):
        first = first or shot.photo
        if shot.photo.size_px != first.size_px:
            raise MediaError(
                f"{shot.photo.name} is not the same size as {first.name}. "
                "Give pictures from one camera setting: photos or video, not both."
            )
        if count == MAX_PICTURES:
            raise MediaError(
                f"{paths[0]} holds over the limit of {MAX_PICTURES:,} pictures. "
                "Give only the photos or videos that show the target."
            )
        yield shot
    if first is None:
        raise MediaError(f"{paths[0]} holds no readable photo or video.")


def _shots(paths: Sequence[Path]) -> Iterator[Shot]:
    for path in _files(paths):
        try:
            if path.suffix.lower() in VIDEO_SUFFIXES:
                yield from (Shot(photo, True) for photo in _video_photos(path))
            else:
                yield Shot(read_photo(path), False)
        except MediaError as error:
            log.warning("%s It is left out.", error)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.exists():
            raise MediaError(f"{path} does not exist. Check the name and the folder.")
        if path.is_dir():
            suffixes = PHOTO_SUFFIXES | VIDEO_SUFFIXES
            yield from sorted(
                file for file in path.rglob("[!.]*") if file.suffix.lower() in suffixes
            )
        else:
            yield path


def _video_photos(path: Path) -> Iterator[Photo]:
    video = cv2.VideoCapture(str(path.resolve()))
    if not video.isOpened():
        raise MediaError(f"{path} cannot be read as a video.")
    due_s = 0.0
    try:
        while video.grab():
            time_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if time_s >= due_s and (frame := video.retrieve()[1]) is not None:
                due_s = time_s + VIDEO_STEP_S - 1e-3
                yield Photo(f"{path} at {time_s:.1f} s", cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
    finally:
        video.release()

"""Describes passages for `--recognise`, from the card's own frames, each only once."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wildspeed.arrays import Image
from wildspeed.crops import Box, boxes
from wildspeed.records import Passage, Thumbnail, stable_id
from wildspeed.species.descriptions import SIZE_BYTES, VERSION, best_positions, decoded, describe
from wildspeed.species.model import ImageModel, weights_file
from wildspeed.suffixes import STILL_SUFFIXES
from wildspeed_device.cards.media import BadFileError

_KEY_BYTES = len(stable_id())


@dataclass(frozen=True)
class Subject:
    """Where to find the animal of one passage."""

    key: str
    # Each view's file and frame, and the box in it.
    views: list[tuple[str, int, Box]]
    # For when the files are gone.
    thumbnail: tuple[bytes, Box] | None

    @classmethod
    def of(cls, passage: Passage, thumbnail: Thumbnail | None) -> "Subject | None":
        """None for a passage with no box."""
        track = passage.track
        if track is None or not (best := best_positions(track, range(len(track.positions)))):
            return None
        places = ((track.positions[index], box) for index, box in best.items() if track.files)
        views = [(track.files[position.file], position.frame, box) for position, box in places]
        box = boxes(track).get(thumbnail.position) if thumbnail else None
        small = (thumbnail.jpeg, box) if thumbnail and box else None
        return cls(stable_id(VERSION, passage.id, best), views, small)


class DescriptionFile:
    """Descriptions by key, in a file that only grows, so an interrupted replay loses none."""

    def __init__(self, path: Path) -> None:
        self._path, size = path, _KEY_BYTES + SIZE_BYTES
        path.touch()
        os.truncate(path, path.stat().st_size // size * size)
        with path.open("rb") as stream:
            entries = iter(lambda: stream.read(size), b"")
            self.by_key = {e[:_KEY_BYTES].decode("latin-1"): e[_KEY_BYTES:] for e in entries}

    def add(self, descriptions: dict[str, bytes]) -> None:
        self.by_key |= descriptions
        with self._path.open("ab") as stream:
            stream.writelines(key.encode() + each for key, each in descriptions.items())


def describe_subjects(
    root: Path, model_folder: Path | None, subjects: list[Subject]
) -> dict[str, bytes]:
    """The description of each subject that has a picture, by key. This runs in a worker."""
    wanted: dict[str, dict[int, list[Subject]]] = defaultdict(lambda: defaultdict(list))
    for subject in subjects:
        for file, frame in {view[:2] for view in subject.views}:
            wanted[file][frame].append(subject)
    model, descriptions = _model(model_folder), {}
    greys: dict[str, dict[tuple[str, int], Image]] = defaultdict(dict)
    for file, frames in wanted.items():
        for frame, grey in _greys(root / file, frames):
            for subject in frames[frame]:
                (own := greys[subject.key])[file, frame] = grey
                if all(view[:2] in own for view in subject.views):
                    views = [(own[view[:2]], view[2]) for view in subject.views]
                    descriptions[subject.key] = describe(model, views)
                    del greys[subject.key]
    for subject in subjects:
        if subject.key not in descriptions and subject.thumbnail:
            jpeg, box = subject.thumbnail
            if (small := decoded(jpeg)) is not None:
                descriptions[subject.key] = describe(model, [(small, box)])
    return descriptions


@cache
def _model(folder: Path | None) -> ImageModel:
    return ImageModel(weights_file(folder))


def _greys(path: Path, frames: Collection[int]) -> Iterator[tuple[int, Image]]:
    """Those of a file's frames that can be read. media.csv names the files that cannot."""
    with suppress(BadFileError, OSError):
        if path.suffix.lower() in STILL_SUFFIXES:
            if (grey := decoded(path.read_bytes())) is not None:
                yield 0, grey
            return
        from wildspeed_device.cards.files import videos

        last = max(frames)
        for index, _, (grey, _) in videos.read_frames(path, videos.read_header(path), 0):
            if index in frames:
                yield index, grey
            if index >= last:
                return

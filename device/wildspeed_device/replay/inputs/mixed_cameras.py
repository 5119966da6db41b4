"""Refuses one calibration for several cameras, as it would mismeasure all but one of them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest, nsmallest
from itertools import groupby, pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from wildspeed_calibration.camera_shift.normalise import NormalisedImage
from wildspeed_calibration.camera_shift.registration import Registrar
from wildspeed_calibration.geometry.model import Calibration
from wildspeed_device.cards.file_names import camera_folder
from wildspeed_device.cards.files.decoding import first_frames
from wildspeed_device.cards.media import MediaFile, MediaHeader, split_visits

# Between files of one count, allowing for a few that were deleted.
_LONGEST_LEAP = 10
# Two cameras with nearly equal counts seem to count on half of the time.
_SHARE_COUNTING_ON = 0.75
# A card may have a folder for each visit, so only the busiest are compared.
_MOST_PAIRS = 20
_MOST_HANDOVERS = 3


class _Series(NamedTuple):
    folder: str
    make: str
    # What the names have before their numbers.
    prefix: str

    @classmethod
    def of(cls, media_file: MediaFile) -> "_Series":
        return cls(
            camera_folder(media_file.media),
            media_file.header.camera,
            media_file.media.numbering()[0],
        )


@dataclass(frozen=True)
class _Handover:
    """The files before and after a point in time where one series gives way to another."""

    before: list[MediaFile]
    after: list[MediaFile]

    @property
    def size(self) -> int:
        return min(len(self.before), len(self.after))

    @property
    def pause_s(self) -> float:
        return self.after[0].true_start_s - self.before[-1].true_start_s

    @property
    def counts_on(self) -> bool:
        return 0 < self.after[0].media.number - self.before[-1].media.number <= _LONGEST_LEAP


def other_cameras(
    root: Path, media_files: Sequence[MediaFile], calibration: Calibration
) -> Iterator[tuple[MediaFile, MediaFile]]:
    """Yields pairs of files from two cameras, judged by make, scene and file numbers."""
    makes = {
        camera_folder(media_file.media): media_file
        for media_file in media_files
        if media_file.header.camera
    }
    yield from pairwise(
        {media_file.header.camera: media_file for media_file in makes.values()}.values()
    )
    registrar = Registrar.of(calibration)
    # A video may be cropped from the stills, and night looks like no day.
    pairs = _handovers(media_files, lambda header: header.video is None)
    in_one_light = _handovers(media_files, lambda header: (header.video is None, header.infrared))
    suspects = [pair for pair in pairs if _is_suspect(*pair, pairs[pair])]
    for pair in nlargest(_MOST_PAIRS, suspects, lambda pair: sum(h.size for h in pairs[pair])):
        closest = nsmallest(_MOST_HANDOVERS, in_one_light[pair], lambda each: each.pause_s)
        same_scene = {_is_one_scene(root, handover, registrar) for handover in closest}
        if True not in same_scene and (False in same_scene or _count_apart(pairs[pair])):
            yield pairs[pair][0].before[-1], pairs[pair][0].after[0]


def _handovers(
    media_files: Sequence[MediaFile], kind: Callable[[MediaHeader], Hashable]
) -> dict[tuple[_Series, _Series], list[_Handover]]:
    """Returns the handovers between each two series, among files of one `kind`."""
    by_kind = defaultdict(list)
    for media_file in sorted(media_files, key=lambda media_file: media_file.true_start_s):
        by_kind[kind(media_file.header)].append(media_file)
    pairs = defaultdict(list)
    for files in by_kind.values():
        runs = ((series, list(run)) for series, run in groupby(files, _Series.of))
        for (first, before), (second, after) in pairwise(runs):
            pairs[min(first, second), max(first, second)].append(_Handover(before, after))
    return pairs


def _is_suspect(first: _Series, second: _Series, handovers: list[_Handover]) -> bool:
    """True if two series do not share one count of files, as one camera's would.

    Names with dates start new series, but those never alternate.
    """
    is_apart = (first.folder, first.make) != (second.folder, second.make) or len(handovers) > 2
    return is_apart and fmean(handover.counts_on for handover in handovers) < _SHARE_COUNTING_ON


def _is_one_scene(root: Path, handover: _Handover, registrar: Registrar) -> bool | None:
    before = _ends(split_visits(handover.before)[::-1])
    after = _ends(split_visits(handover.after))
    first, second = (
        [NormalisedImage(frame.grey, frame.infrared) for frame in first_frames(root, ends)]
        for ends in (before, after)
    )
    return registrar.is_one_scene(first, second, after[0].true_start_s - before[-1].true_start_s)


def _ends(visits: list[list[MediaFile]]) -> list[MediaFile]:
    """Returns the first and last file of the first visit with two, as the animal has moved."""
    visit = next((visit for visit in visits if len(visit) > 1), visits[0])
    return [visit[0], visit[-1]]


def _count_apart(handovers: list[_Handover]) -> bool:
    """True if the series alternate in time and use some of the same file numbers."""
    numbers = defaultdict(set)
    for media_file in (
        media_file for handover in handovers for media_file in handover.before + handover.after
    ):
        numbers[_Series.of(media_file)].add(media_file.media.number)
    return len(handovers) > 2 and bool(set.intersection(*numbers.values()))

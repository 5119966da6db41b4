"""Finds a card's pole visits without decoding the card.

Visits are ranked by what their files' headers say, and a few frames of the likeliest are probed.
So are those just before the view changes. Only a visit whose probe shows the pole is read whole.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wildspeed.durations import split_at_pauses
from wildspeed_calibration.camera_shift.monitor import Alignment, CameraShiftMonitor
from wildspeed_calibration.fitting.pose import from_pose
from wildspeed_calibration.geometry.document import REFERENCE_WIDTH_PX
from wildspeed_calibration.pole_finding.found import FoundPoles, find_poles
from wildspeed_calibration.pole_finding.pattern import PolePattern
from wildspeed_calibration.pole_finding.places import FEWEST_PLACES
from wildspeed_calibration.pole_finding.search import WIDEST_PX, search_frames
from wildspeed_calibration.targets.images import (
    MAX_PICTURES,
    VIDEO_STEP_S,
    SourceImage,
    file_images,
)

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

SETUP_GAP_S = 300.0
# Nobody walks a pole round a view faster, and most animals pass in less.
_SHORTEST_VISIT_S = 20.0
# A long visit, such as a windy afternoon, is probed in windows of this many frames.
_WINDOW_FRAMES, _WHOLE_VISIT_FRAMES = 60, 400
# At each end of a stream: where cameras are set out, serviced and fetched.
_END_VISITS, _END_WINDOWS = 2, 3
_LIKELY_PROBES, _OTHER_PROBES = 10, 5
_PROBE_PX = 900
_LEAST_WINDOWS, _FILES_PER_WINDOW = 25, 1000
# The view is sampled this often. A new scene is believed when it has been seen twice in one light.
_VIEWS_PER_WINDOW, _VIEWS_TO_NOTICE = 4, 4


class SetupHint(IntEnum):
    """What a file is said to show, from the likeliest to have a pole in it."""

    SETUP, PERSON, NONE, WILDLIFE = range(4)


class CardFile(NamedTuple):
    """A photo or video, as its header describes it. Undated files all start at 0."""

    path: Path
    name: str
    start_s: float
    duration_s: float = 0.0  # of a video
    label: SetupHint = SetupHint.NONE

    @property
    def frames(self) -> int:
        return 1 + int(self.duration_s / VIDEO_STEP_S)


class Candidates(NamedTuple):
    """The visits whose probe showed the pole, and how many likely ones there was no time for."""

    visits: list[list[CardFile]]
    unsearched: int

    def why_none(self) -> str:
        """Returns the sentences for a card on which no pole visit was found."""
        return (
            "No set-up visit with a banded pole was found. Describe a pole that is not the standard"
            " one with --pole, or mark it on the dashboard's Calibrate page."
        ) + (
            f" {self.unsearched:,} less likely visits were not searched: give the set-up photos' "
            "own folder to `calibrate poles`, or label one of them `setup`."
            if self.unsearched
            else ""
        )


@dataclass(frozen=True)
class _Window:
    visit: int
    index: int
    files: list[CardFile]
    is_likely: bool
    is_worth_probing: bool
    rank: tuple[SetupHint, int, int]


def candidate_visits(
    streams: Iterable[Sequence[CardFile]], pattern: PolePattern, mapper: Mapper = map
) -> Candidates:
    """Returns the files of each visit that seems to show the pole, in order.

    Args:
        streams: Files of one size on one clock, each in time order.
        pattern: The pole's bands.
        mapper: May share the probes between processes.
    """
    visits, ends = _visits(streams)
    if len(visits) == 1 and (len(visits[0]) == 1 or _frames(visits[0]) <= _WHOLE_VISIT_FRAMES):
        return Candidates(visits, 0)
    windows = [list(_windows(visit, number, number in ends)) for number, visit in enumerate(visits)]
    ranked = sorted(
        (window for each in windows for window in each if window.is_worth_probing),
        key=lambda window: (not window.is_likely, window.rank),
    )
    budget = _LEAST_WINDOWS + sum(map(len, visits)) // _FILES_PER_WINDOW
    probed, others, probe = ranked[:budget], ranked[budget:], partial(_shows_pole, pattern)
    if others:
        moves = set(_before_moves(visits, _VIEWS_PER_WINDOW * budget))
        probed += [window for window in others if window.visit in moves][:budget]
    hits = [window for window, hit in zip(probed, mapper(probe, probed), strict=True) if hit]
    found: list[tuple[int, int, int]] = []
    for hit in sorted(hits, key=lambda window: (window.visit, window.index)):
        if not (found and found[-1][0] == hit.visit and hit.index < found[-1][2]):
            found.append((hit.visit, *_extent(windows[hit.visit], hit.index, probe)))
    return Candidates(
        [[f for window in windows[visit][a:b] for f in window.files] for visit, a, b in found],
        len({w.visit for w in others} - {w.visit for w in probed}),
    )


def read_visit(pattern: PolePattern, files: Sequence[CardFile]) -> FoundPoles:
    """Returns the poles in one visit's files."""
    images = (
        replace(image, time_s=file.start_s or None)
        for file in files
        for image in file_images(file.path, file.name, WIDEST_PX // 2)
    )
    return find_poles(islice(_of_one_size(images), MAX_PICTURES), pattern)


def _visits(streams: Iterable[Sequence[CardFile]]) -> tuple[list[list[CardFile]], set[int]]:
    """Returns the visits that have enough frames, and which are at the ends of their folders."""
    visits: list[list[CardFile]] = []
    ends: set[int] = set()
    for stream in streams:
        split = split_at_pauses(
            stream, lambda file: (file.start_s, file.start_s + file.duration_s), SETUP_GAP_S
        )
        folders: dict[str, list[int]] = {}
        for visit in (visit for visit in split if _frames(visit) >= FEWEST_PLACES):
            folders.setdefault(visit[0].name.rpartition("/")[0], []).append(len(visits))
            visits.append(visit)
        # A card sorted by species or by visit has many folders, and their ends mean nothing.
        numbers = [number for each in folders.values() for number in each]
        for each in folders.values() if len(folders) <= 5 else [sorted(numbers)]:
            ends.update(each[:_END_VISITS], each[-_END_VISITS:])
    return visits, ends


def _before_moves(visits: list[list[CardFile]], samples: int) -> Iterator[int]:
    """Yields the visits just before each change of view, in one of which the camera was moved."""
    numbers = range(0, len(visits), -(-len(visits) // samples))
    monitor = None
    for index, number in enumerate(numbers):
        file = visits[number][-1]
        if (image := next(file_images(file.path, file.name, REFERENCE_WIDTH_PX), None)) is None:
            continue
        photo = image.photo
        # Any camera will do to tell whether the view has changed.
        monitor = monitor or CameraShiftMonitor(from_pose(photo.size_px, 50, 1, 0))
        if monitor.check(photo.grey, photo.size_px, photo.is_infrared) != Alignment():
            yield from range(numbers[max(index - _VIEWS_TO_NOTICE, 0)], number + 1)
            monitor = None


def _frames(files: Sequence[CardFile]) -> int:
    return sum(file.frames for file in files)


def _is_long(visit: Sequence[CardFile]) -> bool:
    duration_s = visit[-1].start_s + visit[-1].duration_s - visit[0].start_s
    return not visit[0].start_s or duration_s >= _SHORTEST_VISIT_S


def _windows(visit: list[CardFile], number: int, is_at_end: bool) -> Iterator[_Window]:
    frames = _frames(visit)
    count = min(-(-frames // _WINDOW_FRAMES), len(visit))
    for index in range(count):
        files = visit[index * len(visit) // count : (index + 1) * len(visit) // count]
        from_end = min(index, count - 1 - index)
        label = min(file.label for file in files)
        is_likely = (is_at_end and from_end < _END_WINDOWS) or label == SetupHint.SETUP
        rank = label, from_end, -min(frames, 150)
        is_possible = label != SetupHint.WILDLIFE and _is_long(visit)
        yield _Window(number, index, files, is_likely, is_likely or is_possible, rank)


def _extent(windows: list[_Window], hit: int, probe: Callable[[_Window], bool]) -> tuple[int, int]:
    """Returns the range of a visit's windows to read: all, or those with the pole and one more."""
    if sum(_frames(window.files) for window in windows) <= _WHOLE_VISIT_FRAMES:
        return 0, len(windows)
    first = next((i for i in range(hit - 1, -1, -1) if not probe(windows[i])), 0)
    last = next((i for i in range(hit + 1, len(windows)) if not probe(windows[i])), len(windows))
    return first, last + 1


def _shows_pole(pattern: PolePattern, window: _Window) -> bool:
    count = _LIKELY_PROBES if window.is_likely else _OTHER_PROBES
    picks = np.unique(((np.arange(count) + 0.5) / count * len(window.files)).astype(int))
    # Of a video, a frame every two seconds from its start.
    step, each = round(2 / VIDEO_STEP_S), -(-count // len(picks))
    files = (window.files[pick] for pick in picks)
    images = (
        image
        for file in files
        for image in islice(
            file_images(file.path, file.name, _PROBE_PX), 0, step * (each - 1) + 1, step
        )
    )
    search = search_frames(_of_one_size(images), pattern, is_probe=True)
    return any(sighting.is_sure for sighting in search.sightings)


def _of_one_size(images: Iterable[SourceImage]) -> Iterator[SourceImage]:
    size_px = None
    for image in images:
        size_px = size_px or image.photo.size_px
        if image.photo.size_px == size_px:
            yield image

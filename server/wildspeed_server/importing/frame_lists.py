"""Lists the frames in and around each passage, with their times, from a card's bursts.

Frames in which the tracker found nothing are wanted too, so that a person can place the animal.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from wildspeed.records import Burst, BurstFile, Passage
from wildspeed_server.store.survey.frames import FrameList, FrameRef, tracked_frames

# Times are rounded to the millisecond.
ROUNDING_S = 0.002
# How far a list reaches past the ends of a track in a video.
VIDEO_MARGIN_S = 1.0
MAX_MARGIN_FRAMES = 60
# Of a video in which nothing was found, a frame this often is enough to see what was missed.
AUDIT_INTERVAL_S = 0.5


@dataclass(frozen=True, slots=True)
class ListedFile:
    burst: Burst
    file: BurstFile

    @property
    def unix_s(self) -> float:
        unix_s = self.burst.clock.unix_s(self.file.time_s)
        return math.nan if unix_s is None else unix_s


class CardFiles:
    """A card's files, by name, by key and by time."""

    def __init__(self, bursts: Iterable[Burst]) -> None:
        listed = [ListedFile(burst, file) for burst in bursts for file in burst.files]
        self._by_name = {each.file.name: each for each in listed}
        self._by_key = {each.file.key: each for each in listed if each.file.key}
        self._dated: dict[str, list[ListedFile]] = defaultdict(list)
        for each in sorted((e for e in listed if math.isfinite(e.unix_s)), key=_unix_s):
            self._dated[each.burst.deployment].append(each)

    def of(self, passage: Passage) -> list[ListedFile]:
        """Returns the files that a passage names, and those that were taken while it lasted."""
        if not self._by_name:
            return []
        names = passage.track.files if passage.track else ()
        keys = passage.footage.keys if passage.footage else ()
        found = [*map(self._by_name.get, names), *map(self._by_key.get, keys)]
        if not any(found[len(names) :]) and (start_s := passage.clock.unix_s(passage.start_s)):
            dated, end_s = (
                self._dated[passage.deployment],
                start_s + passage.end_s - passage.start_s,
            )
            first = bisect_left(dated, start_s - ROUNDING_S, key=_unix_s)
            found += dated[first : bisect_right(dated, end_s + ROUNDING_S, key=_unix_s)]
        return list({each.file.name: each for each in found if each}.values())

    def frame_list(self, passage: Passage) -> FrameList:
        """Returns the passage's frames, with their files' fingerprints where those are known."""
        found = self._tracked(passage) if passage.track else self._untracked(passage)
        listed = filter(None, map(self._by_name.get, {frame.file for frame in found.frames}))
        known = {each.file.name: each.file.fingerprint for each in listed if each.file.fingerprint}
        return replace(found, fingerprints=known)

    def _tracked(self, passage: Passage) -> FrameList:
        own = tracked_frames(passage.track)
        others = [*self._rest_of_bursts(own), *self._rest_of_videos(own)]
        frames = {(frame.file, frame.frame): frame for frame in [*others, *own]}
        return FrameList(id=passage.id, frames=sorted(frames.values(), key=_offset_s))

    def _untracked(self, passage: Passage) -> FrameList:
        if not (listed := sorted(self.of(passage), key=lambda each: each.file.time_s)):
            return FrameList(id=passage.id, frames=[])
        # A trigger's stills and its video can differ in size, and a track has only one.
        first = listed[0].burst
        listed = [each for each in listed if each.burst.size_px == first.size_px]
        start_unix_s, frames = passage.clock.unix_s(passage.start_s), []
        bursts = list(dict.fromkeys(each.burst.id for each in listed))
        for each in listed:
            is_dated = start_unix_s is not None and math.isfinite(each.unix_s)
            first_s = (
                each.unix_s - (start_unix_s or 0)
                if is_dated
                else each.file.time_s - passage.start_s
            )
            burst, interval_s = bursts.index(each.burst.id), each.file.frame_interval_s or 0
            frames += [
                FrameRef(round(first_s + frame * interval_s, 3), each.file.name, frame, burst)
                for frame in _frame_numbers(passage, first_s, interval_s)
            ]
        frames.sort(key=_offset_s)
        return FrameList(id=passage.id, frames=frames, size_px=first.size_px, timing=first.timing)

    def _rest_of_bursts(self, own: Sequence[FrameRef]) -> Iterator[FrameRef]:
        anchors = {
            listed.burst.id: (listed, frame)
            for frame in own
            if (listed := self._by_name.get(frame.file)) and not listed.file.frame_interval_s
        }
        for anchor, frame in anchors.values():
            for file in (file for file in anchor.burst.files if not file.frame_interval_s):
                offset_s = round(frame.offset_s + file.time_s - anchor.file.time_s, 3)
                yield FrameRef(offset_s, file.name, 0, frame.burst)

    def _rest_of_videos(self, own: Sequence[FrameRef]) -> Iterator[FrameRef]:
        by_file = defaultdict(list)
        for frame in own:
            by_file[frame.file].append(frame)
        for file, seen in by_file.items():
            listed = self._by_name.get(file)
            if listed is None or not (interval_s := listed.file.frame_interval_s):
                continue
            margin = min(math.ceil(VIDEO_MARGIN_S / interval_s), MAX_MARGIN_FRAMES)
            known = np.array([(frame.frame, frame.offset_s) for frame in seen])
            numbers = np.arange(max(0, seen[0].frame - margin), seen[-1].frame + margin + 1)
            beyond = numbers - numbers.clip(seen[0].frame, seen[-1].frame)
            offsets_s = (np.interp(numbers, *known.T) + beyond * interval_s).round(3)
            for number, offset_s in zip(numbers.tolist(), offsets_s.tolist(), strict=True):
                yield FrameRef(offset_s, file, number, seen[0].burst)


def _frame_numbers(passage: Passage, first_s: float, interval_s: float) -> range:
    """Returns the frames to list, of a file that starts `first_s` into an untracked passage."""
    if not interval_s:
        return range(1)
    step = math.ceil(AUDIT_INTERVAL_S / interval_s) if passage.audit_weight else 1
    last = round((passage.end_s - passage.start_s - first_s) / interval_s)
    return range(max(0, round(-first_s / interval_s)), last + 1, step)


def _unix_s(listed: ListedFile) -> float:
    return listed.unix_s


def _offset_s(frame: FrameRef) -> float:
    return frame.offset_s

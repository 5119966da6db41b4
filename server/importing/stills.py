"""Which frames belong in each passage's album, and when they were taken.

Frames in which the tracker found nothing are wanted too, so that a person can place the animal.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from server.store.albums import Album, Still, own_stills
from wildspeed.records import Passage, Timing
from wildspeed.tables import read_table

STILL_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
# How far an album reaches past the ends of the track.
VIDEO_MARGIN_S = 1.0
MAX_MARGIN_FRAMES = 60
BURST_MARGIN_S = 15.0
# media.csv gives times to the millisecond.
ROUNDING_S = 0.002
# For a card on which no track says how well its frames are timed.
UNKNOWN_TIMING = Timing(interval_relative_se=0.25, burst_start_se_s=0.3)


def is_still(file: str) -> bool:
    return file.lower().endswith(STILL_SUFFIXES)


@dataclass(frozen=True, slots=True)
class Photo:
    unix_s: float
    file: str
    burst: str


class Catalogue:
    """What a replay knows of its card beyond the tracks."""

    def __init__(self, media_table: Path) -> None:
        self._photos = sorted(_read_photos(media_table), key=lambda photo: photo.unix_s)
        self._by_file = {photo.file: photo for photo in self._photos}
        self._intervals_s: dict[str, float] = {}
        self._timings: dict[str, Timing] = {}

    def learn(self, passage: Passage) -> None:
        """Call this for every passage first: a video's true rate shows only in its tracks."""
        if (track := passage.track) is None:
            return
        self._timings[passage.deployment] = track.timing
        for file, seen in _by_video(own_stills(track)).items():
            if (steps := seen[-1].frame - seen[0].frame) > 0:
                self._intervals_s[file] = (seen[-1].offset_s - seen[0].offset_s) / steps

    def album(self, passage: Passage) -> Album:
        if (track := passage.track) is None:
            timing = self._timings.get(passage.deployment, UNKNOWN_TIMING)
            return Album(id=passage.id, stills=self._during(passage), timing=timing)
        own = own_stills(track)
        others = [*self._same_bursts(own), *self._same_videos(own)]
        stills = {(still.file, still.frame): still for still in [*others, *own]}
        return Album(id=passage.id, stills=sorted(stills.values(), key=lambda s: s.offset_s))

    def _between(self, first_s: float, last_s: float) -> list[Photo]:
        def time_s(photo: Photo) -> float:
            return photo.unix_s

        start = bisect_left(self._photos, first_s - ROUNDING_S, key=time_s)
        return self._photos[start : bisect_right(self._photos, last_s + ROUNDING_S, key=time_s)]

    def _during(self, passage: Passage) -> list[Still]:
        if (start_s := passage.clock.unix_s(passage.start_s)) is None:
            return []
        photos = self._between(start_s, start_s + passage.end_s - passage.start_s)
        bursts = list(dict.fromkeys(photo.burst for photo in photos))
        return [
            Still(round(p.unix_s - start_s, 3), p.file, 0, bursts.index(p.burst)) for p in photos
        ]

    def _same_bursts(self, own: list[Still]) -> Iterator[Still]:
        known = [(self._by_file[s.file], s) for s in own if s.file in self._by_file]
        if not known:
            return
        anchors = {photo.burst: (photo, still) for photo, still in known}
        first_s, last_s = known[0][0].unix_s - BURST_MARGIN_S, known[-1][0].unix_s + BURST_MARGIN_S
        for photo in self._between(first_s, last_s):
            if photo.burst in anchors:
                anchor, still = anchors[photo.burst]
                offset_s = round(still.offset_s + photo.unix_s - anchor.unix_s, 3)
                yield Still(offset_s, photo.file, 0, still.burst)

    def _same_videos(self, own: list[Still]) -> Iterator[Still]:
        for file, seen in _by_video(own).items():
            if (interval_s := self._intervals_s.get(file, 0)) <= 0:
                continue
            margin = min(math.ceil(VIDEO_MARGIN_S / interval_s), MAX_MARGIN_FRAMES)
            known = np.array([(still.frame, still.offset_s) for still in seen])
            frames = np.arange(max(0, seen[0].frame - margin), seen[-1].frame + margin + 1)
            beyond = frames - frames.clip(seen[0].frame, seen[-1].frame)
            offsets_s = (np.interp(frames, *known.T) + beyond * interval_s).round(3)
            for frame, offset_s in zip(frames.tolist(), offsets_s.tolist(), strict=True):
                yield Still(offset_s, file, frame, seen[0].burst)


def _by_video(stills: list[Still]) -> dict[str, list[Still]]:
    videos = defaultdict(list)
    for still in stills:
        if still.file and not is_still(still.file):
            videos[still.file].append(still)
    return videos


def _read_photos(path: Path) -> Iterator[Photo]:
    if not path.is_file():
        return
    table = read_table(path, required=("file", "time", "burst", "status"))
    times_s = table.times("time").unix_s.tolist()
    for unix_s, file, burst, status in zip(
        times_s, *map(table.text, ("file", "burst", "status")), strict=True
    ):
        if status == "ok" and is_still(file) and math.isfinite(unix_s):
            yield Photo(unix_s, file, burst)

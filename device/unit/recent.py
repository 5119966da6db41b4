"""A few recent frames, kept until their passage is finished and needs a thumbnail."""

from bisect import bisect_left
from collections import deque

from device.frames import Frame
from device.thumbnails import best_position, make_thumbnail
from wildspeed.records import Passage, Thumbnail

MAX_FRAMES = 40
SPACING_S = 0.45
SAME_TIME_S = 0.002


class RecentFrames:
    def __init__(self) -> None:
        self._frames: deque[Frame] = deque(maxlen=MAX_FRAMES)

    def add(self, frame: Frame) -> None:
        if not self._frames or abs(frame.time_s - self._frames[-1].time_s) >= SPACING_S:
            self._frames.append(frame)

    def thumbnail(self, passage: Passage) -> Thumbnail | None:
        """None if none of the passage's frames is still here."""
        if passage.track is None:
            return None
        offsets_s = [position.offset_s for position in passage.track.positions]
        shown = {}
        for frame in self._frames:
            offset_s = frame.time_s - passage.start_s
            index = bisect_left(offsets_s, offset_s - SAME_TIME_S)
            if index < len(offsets_s) and abs(offsets_s[index] - offset_s) <= SAME_TIME_S:
                shown[index] = frame.grey
        if not shown:
            return None
        position = best_position(passage, among=shown)
        return make_thumbnail(passage, position, shown[position])

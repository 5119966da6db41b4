"""Cheap motion detection for an idle camera, which also keeps a picture of the background."""

from collections import deque

import cv2
import numpy as np

from wildspeed.arrays import Floats, Image
from wildspeed_device.frames import Frame
from wildspeed_device.tracking.background.references import median_pixels
from wildspeed_device.tracking.preprocess import Pixels, reduced, to_levels

_MAX_PIXELS = 25_000
_SNAPSHOT_INTERVAL_S = 2.0
# How long the usual view and its noise take to follow a change.
_MEMORY_S = 10.0
_LEARNING_FRAMES = 8
_FLOOR_LEVELS = 6.0
_NOISE_FACTOR = 4.0
_SQUARE_2 = np.ones((2, 2), np.uint8)


class MotionDetector:
    def __init__(self) -> None:
        self._usual: Floats = np.empty((0, 0), np.float32)
        self._deviation = self._usual
        self._frames = 0
        self._time_s = self._snapshot_s = 0.0
        self._infrared: bool | None = None
        self._snapshots: deque[Pixels] = deque(maxlen=3)

    def watch(self, frame: Frame) -> bool:
        """Learns from an idle frame, and returns whether anything moves in it."""
        small = to_levels(reduced(frame.grey, _MAX_PIXELS)).astype(np.float32)
        if not self._knows(small, frame.infrared):
            self._usual, self._deviation = small.copy(), np.zeros_like(small)
            self._frames, self._infrared = 0, frame.infrared
            self._snapshots.clear()
        self._frames += 1
        learning = self._frames <= _LEARNING_FRAMES
        difference, limit = self._compare(small, self._usual)
        moves = not learning and _stands_out(difference, limit)
        rate = max(1 / self._frames, min(abs(frame.time_s - self._time_s) / _MEMORY_S, 0.1))
        self._time_s = frame.time_s
        cv2.accumulateWeighted(small, self._usual, rate)
        # An animal must not pass for noise, so only a limited difference is learnt.
        cv2.accumulateWeighted(cv2.min(difference, limit), self._deviation, rate)
        due = not self._snapshots or abs(frame.time_s - self._snapshot_s) >= _SNAPSHOT_INTERVAL_S
        if due and not moves:
            self._snapshots.append(Pixels.from_frame(frame))
            self._snapshot_s = frame.time_s
        return moves

    def rules_out(self, levels: Image, infrared: bool | None) -> bool:
        """True if this picture is known to show nothing new."""
        small = reduced(levels, _MAX_PIXELS).astype(np.float32)
        return self._knows(small, infrared) and not _stands_out(*self._compare(small, self._usual))

    def sees_change(self, before: Image, after: Image) -> bool:
        """True if two pictures differ by more than noise and wind explain."""
        first, second = (reduced(each, _MAX_PIXELS).astype(np.float32) for each in (before, after))
        comparable = first.shape == second.shape == self._usual.shape
        return comparable and _stands_out(*self._compare(second, first))

    def take_reference(self) -> Pixels | None:
        """Returns the view while nothing moved, if there was such a time since the last call."""
        snapshots = list(self._snapshots)
        self._snapshots.clear()
        return median_pixels(snapshots) if len(snapshots) == 3 else None

    def _knows(self, small: Floats, infrared: bool | None) -> bool:
        return small.shape == self._usual.shape and infrared == self._infrared

    def _compare(self, small: Floats, reference: Floats) -> tuple[Image, Image]:
        signed = small - reference
        # Exposure steps and passing clouds are broad; an animal has an outline.
        detail = cv2.absdiff(cv2.blur(signed, (2, 2)), cv2.blur(signed, (15, 15)))
        return detail, _NOISE_FACTOR * self._deviation + _FLOOR_LEVELS


def _stands_out(difference: Image, limit: Image) -> bool:
    return cv2.countNonZero(cv2.erode(cv2.compare(difference, limit, cv2.CMP_GT), _SQUARE_2)) > 0

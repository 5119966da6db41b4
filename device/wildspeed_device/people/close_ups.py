"""Frames that something fills: a sleeve, a hand or a passing vehicle, which may leave no track."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from wildspeed.arrays import Floats, Image
from wildspeed.crops import WHOLE_FRAME
from wildspeed.people.evidence import Evidence, evidence_in
from wildspeed.people.network import SIDE_PX
from wildspeed_device.frames import Frame

_SPACING_S = 0.3
# A close-up changes this share of the view by this much, in log brightness.
_LEAST_SHARE, _LEAST_CHANGE = 0.2, 0.25
_MOST_KEPT, _MOST_EXAMINED = 24, 6
# So many within reach mean that something is at the camera itself, which is usually a person.
_HANDLING_COUNT = 5
# Log odds of a person or vehicle: alone, while the camera is handled, and over the other frame's.
_LEAST_EVIDENCE, _LEAST_WHEN_HANDLED, _LEAST_LEAD = 1.2, 0.3, 1.0


@dataclass(frozen=True)
class CloseUp:
    """Two frames of a burst that differ over much of the view."""

    time_s: float
    greys: tuple[Image, Image]

    @cached_property
    def _both(self) -> list[Evidence]:
        return sorted((evidence_in(g, WHOLE_FRAME) for g in self.greys), key=lambda e: e.unaided)

    @property
    def evidence(self) -> Evidence:
        return self._both[1]

    def shows_person(self, least: float) -> bool:
        """Whether one frame shows a person or vehicle. What both show may be a parked car."""
        return self.evidence.unaided > max(least, self._both[0].unaided + _LEAST_LEAD)


class CloseUps:
    """Keeps the latest close-ups. The network sees only those near a doubtful passage."""

    def __init__(self) -> None:
        self._kept: deque[CloseUp] = deque(maxlen=_MOST_KEPT)
        self._last: tuple[Frame, Floats] | None = None

    def add(self, frame: Frame) -> None:
        last = self._last if self._last and self._last[0].burst == frame.burst else None
        if last and frame.time_s - last[0].time_s < _SPACING_S:
            return
        sample = cv2.resize(frame.grey, (64, 48), interpolation=cv2.INTER_NEAREST)
        cells = np.log(cv2.resize(sample, (16, 12), interpolation=cv2.INTER_AREA).ravel() + 8.0)
        self._last = frame, cells
        if last is None:
            return
        changes = np.sort(cells - last[1])
        # The median is the change in exposure.
        changed = np.abs(changes - changes[len(changes) // 2]) > _LEAST_CHANGE
        if np.count_nonzero(changed) > _LEAST_SHARE * len(changed):
            self._kept.append(CloseUp(frame.time_s, (_small(last[0]), _small(frame))))

    def person_near(self, start_s: float, end_s: float, reach_s: float) -> CloseUp | None:
        """The nearest within `reach_s` of an interval that shows a person or a vehicle."""

        def apart_s(close_up: CloseUp) -> float:
            return max(start_s - close_up.time_s, close_up.time_s - end_s)

        within = sorted((each for each in self._kept if apart_s(each) <= reach_s), key=apart_s)
        least = _LEAST_WHEN_HANDLED if len(within) >= _HANDLING_COUNT else _LEAST_EVIDENCE
        return next((each for each in within[:_MOST_EXAMINED] if each.shows_person(least)), None)


def _small(frame: Frame) -> Image:
    return cv2.resize(frame.grey, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)

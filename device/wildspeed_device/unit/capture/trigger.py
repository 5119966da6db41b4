"""Decides when a burst starts and ends, and passes its frames to the pipeline."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from wildspeed.records import Clock, Exclusion, Passage, Timing
from wildspeed.records.clock import SENSOR
from wildspeed_calibration.geometry.model import Calibration
from wildspeed_calibration.measure import measure
from wildspeed_device.frames import Frame
from wildspeed_device.unit.capture.fault_isolation import IsolatedPipeline
from wildspeed_device.unit.capture.recent_frames import RecentFrames
from wildspeed_device.unit.hardware.camera import CameraFrame
from wildspeed_device.unit.hardware.pins import Pir

PRE_TRIGGER_S = 1.5
QUIET_S = 2.0
# A flapping leaf must not fill the card. An animal that still moves triggers the next burst.
MAX_BURST_S = 120.0
# After an animal, movement alone triggers for a while: it may only have paused behind cover.
RETRIGGER_S = 4.0
PRESENCE_CHECK_S = 0.45
ADVANCE_S = 1.0
FIRST_FRAMES_S = 0.25
# The rolling shutter reads the last row about 18 ms after the first.
TIMING = Timing(frame_se_s=0.005)


@dataclass
class _Burst:
    start_s: float
    until_s: float
    by_pir: bool
    saw_animal: bool = False
    checked_s: float = -math.inf


class BurstTrigger:
    """`pir` is None for vision-only triggering.

    `save_picture(frame, burst)` may save the frame's picture, and returns its file name or "".
    """

    def __init__(
        self,
        pipeline: IsolatedPipeline,
        pir: Pir | None,
        size_px: tuple[int, int],
        boot_id: str,
        save_picture: Callable[[CameraFrame, int], str],
        recent: RecentFrames,
    ) -> None:
        self._pipeline, self._pir, self._size_px = pipeline, pir, size_px
        # Undated, so that no step of the wall clock can reach a track.
        self._clock = Clock(source=SENSOR, trusted=False, boot_id=boot_id)
        self._save_picture, self._recent = save_picture, recent
        self._pre_trigger: deque[CameraFrame] = deque()
        self._burst: _Burst | None = None
        self._burst_count = 0
        self._lags_s: deque[tuple[float, float]] = deque(maxlen=1000)  # by each burst's start
        self._advanced_s = self._retrigger_until_s = -math.inf

    @property
    def in_burst(self) -> bool:
        return self._burst is not None

    def take(self, frame: CameraFrame) -> list[Passage]:
        """Passages that have finished, with undated clocks."""
        edge_s = self._pir.take_edge(frame.time_s) if self._pir else None
        if self._burst:
            return self._with_lags(self._follow(self._burst, frame, edge_s))
        return self._with_lags(self._watch(frame, edge_s))

    def wait(self, time_s: float) -> list[Passage]:
        """Time passes with no frames: the camera is asleep, or has stalled."""
        if self._burst and time_s > self._burst.until_s:
            self._burst = None
        return [] if self._burst else self._with_lags(self._pipeline.advance(time_s))

    def finish(self) -> list[Passage]:
        return self._with_lags(self._pipeline.finish())

    def _watch(self, frame: CameraFrame, edge_s: float | None) -> list[Passage]:
        self._pre_trigger.append(frame)
        while self._pre_trigger[0].time_s < frame.time_s - PRE_TRIGGER_S:
            self._pre_trigger.popleft()
        if edge_s is not None:
            return self._begin_burst(frame.time_s, edge_s)
        moved = self._pipeline.watch(self._tracking_frame(frame))
        may_retrigger = frame.time_s < self._retrigger_until_s
        if moved and (may_retrigger or self._pir is None or self._pir.is_blind(frame.time_s)):
            return self._begin_burst(frame.time_s, None)
        if frame.time_s - self._advanced_s < ADVANCE_S:
            return []
        self._advanced_s = frame.time_s
        # Not past the ring, whose frames may yet be pushed.
        return self._pipeline.advance(self._pre_trigger[0].time_s)

    def _begin_burst(self, time_s: float, edge_s: float | None) -> list[Passage]:
        first_s = self._pre_trigger[0].time_s
        self._burst = _Burst(time_s, time_s + QUIET_S, by_pir=edge_s is not None)
        self._burst_count += 1
        self._lags_s.append((first_s, 0.0 if edge_s is None else max(first_s - edge_s, 0.0)))
        passages = [passage for frame in self._pre_trigger for passage in self._push(frame)]
        self._pre_trigger.clear()
        return passages

    def _follow(self, burst: _Burst, frame: CameraFrame, edge_s: float | None) -> list[Passage]:
        passages = self._push(frame)
        # The sensor's level is no guide: it can stay high for minutes after the animal has gone.
        if edge_s is not None:
            burst.until_s = frame.time_s + QUIET_S
        if frame.time_s - burst.checked_s >= PRESENCE_CHECK_S:
            burst.checked_s = frame.time_s
            if self._pipeline.animal_in_view:
                burst.until_s, burst.saw_animal = frame.time_s + QUIET_S, True
        if frame.time_s > min(burst.until_s, burst.start_s + MAX_BURST_S):
            self._end(burst, frame.time_s)
        return passages

    def _end(self, burst: _Burst, time_s: float) -> None:
        self._burst = None
        if burst.saw_animal:
            self._retrigger_until_s = time_s + RETRIGGER_S
        elif self._pir and burst.by_pir:
            self._pir.note_false_alarm(time_s)

    def _push(self, frame: CameraFrame) -> list[Passage]:
        tracked = self._tracking_frame(frame, self._save_picture(frame, self._burst_count))
        self._recent.add(tracked)
        return self._pipeline.push(tracked)

    def _tracking_frame(self, frame: CameraFrame, file: str = "") -> Frame:
        return Frame(
            grey=frame.grey,
            full_size_px=self._size_px,
            time_s=frame.time_s,
            clock=self._clock,
            key=f"{self._clock.boot_id} {frame.time_s:.6f}",
            burst=self._burst_count,
            file=file,
            timing=TIMING,
            infrared=frame.infrared,
            redness=frame.redness,
        )

    def _with_lags(self, passages: list[Passage]) -> list[Passage]:
        return [self._with_lag(passage) for passage in passages]

    def _with_lag(self, passage: Passage) -> Passage:
        """An animal that a waking camera finds in view was detected before the first frame."""
        for first_s, lag_s in reversed(self._lags_s):
            if first_s <= passage.start_s + 0.001:
                was_there = lag_s > 0 and passage.start_s - first_s < FIRST_FRAMES_S
                trigger_s = round(first_s - lag_s, 3) if was_there else None
                return replace(passage, trigger_lag_s=round(lag_s, 3), trigger_s=trigger_s)
        return passage


def with_detection(passage: Passage, pir: Pir | None, calibration: Calibration | None) -> Passage:
    """The passage with its first position where the sensor detected it.

    Density needs the encounters and the first positions of one zone, the sensor's. So an animal
    that only the lens saw, in another's burst, is no encounter.
    """
    if pir is None:
        return passage
    detected_s = passage.trigger_s or pir.detection_s(passage.start_s, passage.end_s)
    if detected_s is None:
        return replace(passage, exclusion=passage.exclusion or Exclusion.UNTRIGGERED)
    if detected_s == passage.start_s:
        return passage
    return measure(replace(passage, trigger_s=round(detected_s, 3)), calibration)

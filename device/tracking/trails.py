"""A trail: the silhouettes that seem to be one thing, before it is judged and placed."""

import math
from dataclasses import dataclass

from calibration.knock import Alignment
from device.frames import Detection, Frame
from device.tracking.boxes import Box
from device.tracking.silhouettes import Silhouette
from wildspeed.arrays import Image

# Velocity and looks are averaged over about these times, and velocity is trusted this far ahead.
_VELOCITY_MEMORY_S = 0.7
_LOOKS_MEMORY_S = 1.2
_FORESIGHT_S = 3.0


@dataclass(frozen=True, slots=True)
class Glimpse:
    frame: Frame
    time_s: float
    silhouette: Silhouette
    # Its weight of change, as a share of all the change in the frame.
    prominence: float
    # Close to something much larger, of which it may be a part.
    beside_larger: bool
    merged: bool = False
    detection: Detection | None = None


class Trail:
    def __init__(
        self, first: Glimpse, mask: Image, rank: int, scene: Box, size_px: tuple[int, int]
    ) -> None:
        self.glimpses = [first]
        self.rank = rank  # among the trails that start in one frame
        self.scene = scene
        self.working_size_px = size_px
        self.alignment = Alignment()
        # Its last typical silhouette, with which it is sought in a group.
        self.typical, self.mask = first.silhouette, mask
        self.usual_area_px = first.silhouette.area_px
        self.usual_shade = first.silhouette.looks.shade
        self.velocity_px_s = 0.0, 0.0
        self.alone_s = first.time_s
        self.missed_frames = 0
        self.unseen_s = 0.0
        # Where it should be in the frame at hand.
        self.expected_shift_px = 0.0, 0.0
        self.expected_box = first.silhouette.box

    @property
    def last(self) -> Glimpse:
        return self.glimpses[-1]

    def look_ahead(self, time_s: float, step_s: float) -> None:
        last = self.glimpses[-1]
        ahead_s = min(time_s - last.time_s, _FORESIGHT_S)
        du, dv = self.velocity_px_s[0] * ahead_s, self.velocity_px_s[1] * ahead_s
        self.expected_shift_px = du, dv
        self.expected_box = last.silhouette.box.shifted(round(du), round(dv))
        self.missed_frames += 1
        # The camera's own pauses do not count as the animal's absence.
        self.unseen_s += min(step_s, 1.0)

    def extend(self, glimpse: Glimpse, mask: Image | None) -> None:
        """`mask` is None where the animal was one of a group."""
        before, after = self.last.silhouette, glimpse.silhouette
        step_s = max(glimpse.time_s - self.last.time_s, 0.02)
        gain = self._gain(step_s, _VELOCITY_MEMORY_S)
        speed_u, speed_v = self.velocity_px_s
        self.velocity_px_s = (
            speed_u + gain * ((after.core_u - before.core_u) / step_s - speed_u),
            speed_v + gain * ((after.core_v - before.core_v) / step_s - speed_v),
        )
        if mask is not None:
            gain = self._gain(step_s, _LOOKS_MEMORY_S)
            self.usual_area_px += gain * (after.area_px - self.usual_area_px)
            # A silhouette of the wrong size may hold another animal too.
            fit = min(after.area_px / self.usual_area_px, self.usual_area_px / after.area_px)
            self.usual_shade += gain * fit**2 * (after.looks.shade - self.usual_shade)
            if self.typical.cut or 0.8 < after.area_px / self.usual_area_px < 1.3:
                self.typical, self.mask = after, mask
            if self.typical.cut and after.area_px > self.usual_area_px:
                self.usual_area_px = after.area_px
            self.alone_s = glimpse.time_s
        self.glimpses.append(glimpse)
        self.missed_frames, self.unseen_s = 0, 0.0

    def _gain(self, step_s: float, memory_s: float) -> float:
        return max(1 - math.exp(-step_s / memory_s), 1 / len(self.glimpses))

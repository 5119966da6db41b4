"""A trail: the silhouettes that seem to be one thing, before it is judged and placed."""

import math
from dataclasses import dataclass, field

from calibration.knock import Alignment
from device.frames import Detection, Frame
from device.tracking.boxes import Box
from device.tracking.silhouettes import Silhouette
from wildspeed.arrays import Image

# Velocity is averaged over about this long, and trusted for about this long.
_MEMORY_S = 0.6
_FORESIGHT_S = 2.0


@dataclass(frozen=True, slots=True)
class Glimpse:
    frame: Frame
    time_s: float
    silhouette: Silhouette
    # Its weight of change, as a share of all the change in the frame.
    prominence: float
    merged: bool = False
    detection: Detection | None = None


@dataclass(eq=False)
class Trail:
    glimpses: list[Glimpse]
    scene: Box
    working_size_px: tuple[int, int]
    # Among the trails that start in one frame.
    rank: int
    # The last silhouette that it had to itself, and its pixels.
    alone: Silhouette
    patch: Image
    usual_area_px: float
    velocity_px_s: tuple[float, float] = (0.0, 0.0)
    missed_frames: int = 0
    unseen_s: float = 0.0
    alignment: Alignment = field(default_factory=Alignment)
    # Trails from which this one has been seen well apart, and so is another animal.
    distinct: set[int] = field(default_factory=set)

    @property
    def last(self) -> Glimpse:
        return self.glimpses[-1]

    def extend(self, glimpse: Glimpse) -> None:
        before, after = self.last.silhouette, glimpse.silhouette
        step_s = max(glimpse.time_s - self.last.time_s, 1e-3)
        gain = max(1 - math.exp(-step_s / _MEMORY_S), 1 / len(self.glimpses))
        speed_u, speed_v = self.velocity_px_s
        self.velocity_px_s = (
            speed_u + gain * ((after.core_u - before.core_u) / step_s - speed_u),
            speed_v + gain * ((after.core_v - before.core_v) / step_s - speed_v),
        )
        self.usual_area_px += gain * (after.area_px - self.usual_area_px)
        self.glimpses.append(glimpse)
        self.missed_frames, self.unseen_s = 0, 0.0

    def expected_shift_px(self, time_s: float) -> tuple[float, float]:
        ahead_s = min(time_s - self.last.time_s, _FORESIGHT_S)
        return self.velocity_px_s[0] * ahead_s, self.velocity_px_s[1] * ahead_s

    def expected_box(self, time_s: float) -> Box:
        du, dv = self.expected_shift_px(time_s)
        return self.last.silhouette.box.shifted(round(du), round(dv))

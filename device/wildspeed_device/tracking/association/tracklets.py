"""A tracklet: the observations that seem to be one thing, and its predicted place."""

import math
from bisect import bisect_left
from statistics import median

from wildspeed_calibration.camera_shift.monitor import Alignment
from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.detection.observations import TrackObservation


class Tracklet:
    """An alpha-beta filter on the trunk's centre. Places and velocities are complex: u + iv."""

    def __init__(self, first: TrackObservation, rank: int) -> None:
        """`rank` tells apart the tracklets that start in one frame."""
        self.observations = [first]
        self.rank = rank
        self.alignment = Alignment()
        self.usual_height_px: float = first.detection.box.height
        self.usual_shades = first.shades
        self.usual_logit = first.detection.logit
        self.place_px, self.velocity_px_s = first.detection.trunk_px, 0j
        self.missed_frames = 0
        self.unseen_s = 0.0
        # When it was last seen apart from others, and how it looked then.
        self._alone = first
        self.predicted_px, self.predicted_box = self.place_px, first.detection.box

    @property
    def last(self) -> TrackObservation:
        return self.observations[-1]

    @property
    def duration_s(self) -> float:
        return self.last.time_s - self.observations[0].time_s

    @property
    def size_px(self) -> float:
        return median(each.detection.size_px for each in self.observations)

    @property
    def has_velocity(self) -> bool:
        return len(self.observations) > 2

    def box_at(self, time_s: float) -> Box | None:
        """Returns its box at a time, or at the next when it was seen. None outside its life."""
        if not self.observations[0].time_s <= time_s <= self.last.time_s:
            return None
        index = bisect_left(self.observations, time_s, key=lambda each: each.time_s)
        return self.observations[index].detection.box

    def predict(self, time_s: float, step_s: float) -> None:
        """Moves on to a frame at `time_s`, which is `step_s` after the last."""
        ahead_s = min(time_s - self.last.time_s, parameters.LONGEST_PREDICTION_S)
        self.predicted_px = self.place_px + self.velocity_px_s * ahead_s
        shift_px = self.predicted_px - self._alone.detection.trunk_px
        box = self._alone.detection.box
        self.predicted_box = box.shifted(round(shift_px.real), round(shift_px.imag))
        self.missed_frames += 1
        # The camera's own pauses do not count as the animal's absence.
        self.unseen_s += min(step_s, 1.0)

    def update(self, seen: TrackObservation) -> None:
        found, step_s = seen.detection, max(seen.time_s - self.last.time_s, 0.02)
        # Among others an animal is easily misplaced, and is better taken to carry on as it was.
        is_crowded = seen.merged and self.has_velocity
        trust = self._gain(step_s, parameters.CROWD_MEMORY_S) if is_crowded else 1.0
        place_px = self.predicted_px + trust * (found.trunk_px - self.predicted_px)
        gain = self._gain(step_s, parameters.VELOCITY_MEMORY_S) * trust**0.5
        self.velocity_px_s += gain * ((place_px - self.place_px) / step_s - self.velocity_px_s)
        gain = self._gain(step_s, parameters.APPEARANCE_MEMORY_S)
        self.usual_logit += gain * (found.logit - self.usual_logit)
        gain *= trust
        self.usual_height_px += gain * (found.box.height - self.usual_height_px)
        self.usual_shades = self.usual_shades + gain * (seen.shades - self.usual_shades)
        if not is_crowded or seen.time_s - self._alone.time_s > parameters.LONGEST_PREDICTION_S:
            self._alone = seen
        self.observations.append(seen)
        self.place_px, self.missed_frames, self.unseen_s = place_px, 0, 0.0

    def _gain(self, step_s: float, memory_s: float) -> float:
        return max(1 - math.exp(-step_s / memory_s), 1 / len(self.observations))

"""Multi-object tracking: observations and times go in, and finished tracklets come out."""

from msgspec.structs import replace

from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.association.assignment import are_alike, assign, metre_px
from wildspeed_device.tracking.association.tracklets import Tracklet
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.detection.detector import AnimalDetection
from wildspeed_device.tracking.detection.observations import TrackObservation


class Tracker:
    """For each frame call `predict` and then `update`."""

    def __init__(self) -> None:
        self.tracklets: list[Tracklet] = []
        self._time_s = self.step_s = 0.0

    def predict(self, time_s: float) -> list[Box]:
        """Moves on to a frame, and returns the boxes in which animals should be sought."""
        time_s = max(time_s, self._time_s) if self.tracklets else time_s
        self._time_s, self.step_s = time_s, abs(time_s - self._time_s)
        for tracklet in self.tracklets:
            tracklet.predict(time_s, self.step_s)
        return [each.predicted_box for each in self.tracklets if _is_worth_seeking(each)]

    def update(self, observations: list[TrackObservation]) -> list[Tracklet]:
        """Takes that frame's observations, and returns the tracklets that end with it."""
        seen = [self._among_others(each, observations) for each in observations]
        owners = assign(self.tracklets, seen, self.step_s)
        ages = [len(owners[n].observations) if n in owners else 0 for n in range(len(seen))]
        for rank, each in enumerate(seen):
            elders = (one for n, one in enumerate(seen) if n != rank and ages[n] >= ages[rank])
            is_part = any(_may_be_part(each.detection, elder.detection) for elder in elders)
            observation = replace(each, may_be_part=True) if is_part else each
            if rank in owners:
                owners[rank].update(observation)
            elif len(self.tracklets) < parameters.MOST_ANIMALS:
                self.tracklets.append(Tracklet(observation, rank))
        ended = [each for each in self.tracklets if _is_over(each, self._time_s)]
        self.tracklets = [each for each in self.tracklets if each not in ended]
        return ended

    @property
    def is_following(self) -> bool:
        """True if it would seek something in the next frame."""
        return any(map(_is_worth_seeking, self.tracklets))

    def end_all(self) -> list[Tracklet]:
        ended, self.tracklets = self.tracklets, []
        return ended

    def _among_others(
        self, seen: TrackObservation, everyone: list[TrackObservation]
    ) -> TrackObservation:
        box, others = seen.detection.box, [each for each in everyone if each is not seen]
        predicted = [each.predicted_box for each in self.tracklets if each.has_velocity]
        merged = _overlaps(box, [each.detection.box for each in others]) > 0
        return replace(
            seen,
            time_s=self._time_s,
            merged=merged or _overlaps(box, predicted) > 1,
            in_file=any(_are_in_file(seen, other, self.step_s) for other in others),
        )


def _overlaps(box: Box, others: list[Box]) -> int:
    return sum(box.share_in(other) > parameters.MERGED_OVERLAP for other in others)


def _may_be_part(part: AnimalDetection, whole: AnimalDetection) -> bool:
    if part.box.share_in(whole.box) > parameters.MERGED_OVERLAP:
        return part.box.area < whole.box.area or part.logit < whole.logit + 2
    is_lesser = part.logit < whole.logit - 1 and part.box.height < 0.7 * whole.box.height
    return is_lesser and max(part.box.gaps(whole.box)) < 0.6 * whole.size_px


def _are_in_file(one: TrackObservation, other: TrackObservation, step_s: float) -> bool:
    apart_px = one.detection.trunk_px - other.detection.trunk_px
    reach_px = parameters.FIRST_SPEED_M_S * min(step_s, 2.0) * metre_px(one)
    is_in_line = abs(apart_px.imag) < 0.3 * abs(apart_px.real)
    faces_alike = one.detection.facing * other.detection.facing > -0.3
    return is_in_line and faces_alike and abs(apart_px) < reach_px and are_alike(one, other)


def _is_worth_seeking(tracklet: Tracklet) -> bool:
    patience = min(len(tracklet.observations), parameters.MOST_FRAMES_SOUGHT)
    return tracklet.usual_logit > parameters.SOUGHT_LOGIT and tracklet.missed_frames <= patience


def _is_over(tracklet: Tracklet, time_s: float) -> bool:
    lasted_s = time_s - tracklet.observations[0].time_s
    positions = len(tracklet.observations)
    if lasted_s >= parameters.LONGEST_PASSAGE_S or positions >= parameters.MOST_PASSAGE_FRAMES:
        return True
    if not tracklet.missed_frames:
        return False
    if tracklet.last.is_cut and tracklet.predicted_box.share_in(tracklet.last.scene) < 0.3:
        return True
    patience_s = min(parameters.LONGEST_HIDDEN_S, 0.3 + 2 * tracklet.duration_s)
    return tracklet.missed_frames > 2 and tracklet.unseen_s > patience_s

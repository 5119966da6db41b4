"""Scores a tracklet: an animal, or wind, light, rain, an insect or a flaw in the background?

The score is a logistic regression on the features here. `device.training` fits its weights.
"""

import json
import math
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import fmean, median

from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.association.tracklets import Tracklet
from wildspeed_device.tracking.detection.observations import TrackObservation

WEIGHTS_FILE = Path(__file__).with_name("track_score.json")
_MOST_OBSERVATIONS = 40
# In body sizes. Only long steps show the travel of a slow animal whose outline flickers.
_LEAST_STEPS = 0.25, 1.0
# A box from the user's own detector settles the matter.
_GIVEN_BOX_SCORE = 20.0


def score(tracklet: Tracklet) -> float:
    """Returns the log odds that it is an animal."""
    total = sum(_weights()[name] * x for name, x in features(tracklet).items())
    seen = _sampled(tracklet)
    if _is_still(seen) or _is_flicker(tracklet):
        total = min(total, -parameters.PLAIN_SCORE)
    given = fmean(each.detector_box is not None for each in seen)
    return total + parameters.ADDED_SCORE + _GIVEN_BOX_SCORE * given


def is_credible(tracklet: Tracklet) -> bool:
    return score(tracklet) > 0


def features(tracklet: Tracklet) -> dict[str, float]:
    """Returns the features by name, each signed so that more of it speaks for an animal."""
    seen = [each.detection for each in _sampled(tracklet)]
    best = min(max(each.logit for each in seen), parameters.MOST_LOGIT + 2)
    moved = sorted(each.moved_logit for each in seen)[len(seen) * 3 // 4]
    unlike_rain = _unlike_rain(tracklet, median(each.size_px for each in seen))
    return {
        "constant": -1.0,
        "logit": unlike_rain * (best - parameters.LEAST_LOGIT),
        "travel": unlike_rain * math.log1p(min(travel_sizes(tracklet), 8)),
        "frames": math.log(min(len(seen), 5)),
        "moved": min(moved - parameters.SURE_LOGIT, 0) * (len(seen) > 1),
    }


def travel_sizes(tracklet: Tracklet) -> float:
    """Returns the longest run that keeps its direction, in body sizes, however long it took."""
    size_px = tracklet.size_px
    return max(_steady_travel(tracklet.observations, size_px, step) for step in _LEAST_STEPS)


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes()))


def _sampled(tracklet: Tracklet) -> list[TrackObservation]:
    return tracklet.observations[:: len(tracklet.observations) // _MOST_OBSERVATIONS + 1]


def _ramp(value: float, at_0: float, at_1: float) -> float:
    return min(max((value - at_0) / (at_1 - at_0), 0.0), 1.0)


def _is_still(seen: list[TrackObservation]) -> bool:
    """Whatever set off the camera has stirred. A new stone has not."""
    return len(seen) > 1 and max(x.detection.moved_logit for x in seen) < parameters.STIRRED_LOGIT


def _is_flicker(tracklet: Tracklet) -> bool:
    """True if a video shows it for only a moment, and it does not leave by the edge."""
    has_vanished = tracklet.missed_frames > 2 and not tracklet.last.is_cut
    is_video = tracklet.unseen_s < parameters.BRIEF_S / 2 * tracklet.missed_frames
    return has_vanished and is_video and tracklet.duration_s < parameters.BRIEF_S / 2


def _unlike_rain(tracklet: Tracklet, size_px: float) -> float:
    """Drops and insects are small and leap about. A small animal leaps only side-on and in line."""
    seen = [each.detection for each in tracklet.observations[:_MOST_OBSERVATIONS]]
    steps = [b.trunk_px - a.trunk_px for a, b in pairwise(seen)]
    if steps and median(map(abs, steps)) < 1.5 * size_px:
        return 1.0
    if len(steps) > 1:
        bend = median(abs(b - a) / (abs(a) + abs(b) + 1) for a, b in pairwise(steps))
        in_line = _ramp(bend, 0.45, 0.25)
    else:
        in_line = 0.8 * _ramp(abs(steps[0].imag / steps[0]), 0.5, 0.25) if steps else 0.4
    side_on = _ramp(median(each.box.width / each.box.height for each in seen), 0.7, 1.3)
    return max(_ramp(size_px / tracklet.last.size_px[0], 0.022, 0.04), side_on * in_line)


def _steady_travel(seen: list[TrackObservation], size_px: float, least_step: float) -> float:
    """A plant sways back, and a mismatch jumps only once."""
    places: list[complex] = []
    for each in seen:
        place = each.detection.trunk_px / size_px
        if not places or abs(place - places[-1]) > least_step:
            places.append(place)
    steps = [after - before for before, after in pairwise(places)]
    if len(seen) == 2:
        return 0.1 * abs(sum(steps))
    agreements = [(a * b.conjugate()).real / max(abs(a), abs(b)) for a, b in pairwise(steps)]
    longest = max(accumulate(agreements, lambda run, each: max(run + each, 0.0), initial=0.0))
    reversals = sum(agreement < 0 for agreement in agreements)
    return longest * _ramp((reversals - 1) / max(len(agreements), 1), 0.4, 0.15)

"""Assigns observations to tracklets. Costs are deviances: twice a negative log likelihood.

Gates are in seconds and body sizes. They use no calibration, so a track is the same without one.
"""

import math

import cv2

from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.association.hungarian import best_matching
from wildspeed_device.tracking.association.tracklets import Tracklet
from wildspeed_device.tracking.detection.observations import TrackObservation


def assign(
    tracklets: list[Tracklet], seen: list[TrackObservation], step_s: float
) -> dict[int, Tracklet]:
    """Returns the tracklet that each observation continues, by the observation's index.

    `step_s` is the time since the last frame that was searched.
    """
    gains, birth_costs = {}, [_birth_cost(each, step_s) for each in seen]
    is_company = sum(each.detection.logit > parameters.SURE_LOGIT for each in seen) > 1
    for column, tracklet in enumerate(tracklets):
        shifts_px = _likely_shifts_px(tracklet, tracklets, seen[0].time_s) if seen else []
        # An animal that is due to have left needs no observation to account for it.
        prior_cost = parameters.EXIT_COST * (
            1 - tracklet.predicted_box.share_in(tracklet.last.scene)
        )
        prior_cost *= len(tracklet.observations) > 1 and is_company
        is_part = not tracklet.has_velocity and all(x.may_be_part for x in tracklet.observations)
        prior_cost += parameters.PART_COST * is_part
        for row, each in enumerate(seen):
            cost = min(_motion_cost(tracklet, each, shift_px) for shift_px in shifts_px)
            if cost < math.inf:
                logit = min(tracklet.usual_logit, each.detection.logit, parameters.MOST_LOGIT)
                gain = parameters.MATCH_GAIN + parameters.MATCH_GAIN_PER_LOGIT * logit
                gain += birth_costs[row] * min(max(logit / parameters.SURE_LOGIT, 0), 1)
                gains[row, column] = gain - prior_cost - cost - _appearance_cost(tracklet, each)
    return {row: tracklets[column] for row, column in best_matching(gains).items()}


def metre_px(seen: TrackObservation) -> float:
    """Returns about how large a metre looks at an animal, from its size and the frame's.

    What looks small is more often a small animal than a distant one, and those dart further.
    """
    by_size_px = seen.detection.size_px / parameters.USUAL_BODY_SIZE_M
    return max(by_size_px, math.sqrt(by_size_px * seen.size_px[0] / parameters.USUAL_VIEW_WIDTH_M))


def are_alike(one: TrackObservation, other: TrackObservation) -> bool:
    """True for two sure detections of about one height."""
    heights_px = one.detection.box.height, other.detection.box.height
    is_sure = min(one.detection.logit, other.detection.logit) > parameters.SURE_LOGIT
    return is_sure and max(heights_px) < parameters.ALIKE_HEIGHT_RATIO * min(heights_px)


def _birth_cost(seen: TrackObservation, step_s: float) -> float:
    """Returns the cost of a new animal's having come this far from the edge in one step."""
    box, scene = seen.detection.box, seen.scene
    inside_px = min(box.right - scene.left, scene.right - box.left, 3 * (scene.bottom - box.top))
    reach_px = box.width + parameters.FIRST_SPEED_M_S * step_s * metre_px(seen)
    return min(parameters.BIRTH_COST * (inside_px / reach_px) ** 2, parameters.MOST_BIRTH_COST)


def _likely_shifts_px(tracklet: Tracklet, others: list[Tracklet], time_s: float) -> list[complex]:
    """An animal that is seen once walks the way it faces, or keeps pace with a look-alike."""
    if len(tracklet.observations) > 1:
        return [tracklet.predicted_px - tracklet.place_px]
    last = tracklet.last
    paces_px_s = [
        other.velocity_px_s
        for other in others
        if len(other.observations) > 1 and other.missed_frames == 1 and are_alike(last, other.last)
    ]
    walk_px_s = last.detection.facing * parameters.WALKING_SPEED_M_S * metre_px(last)
    ahead_s = min(time_s - last.time_s, parameters.LONGEST_PREDICTION_S)
    return [pace_px_s * ahead_s for pace_px_s in paces_px_s or [complex(walk_px_s)]]


def _motion_cost(tracklet: Tracklet, seen: TrackObservation, shift_px: complex) -> float:
    last, found = tracklet.last.detection, seen.detection
    elapsed_s, count = seen.time_s - tracklet.last.time_s, len(tracklet.observations)
    if count == 1 and tracklet.missed_frames <= 2:
        straying_m = min(parameters.FIRST_SPEED_M_S * elapsed_s, parameters.MOST_FIRST_STEP_M)
    else:
        straying_m = min(parameters.STRAYING_M_S * elapsed_s, parameters.MOST_STRAYING_M)
    straying_px = straying_m * metre_px(tracklet.last)
    smaller_px, larger_px = sorted((last.size_px, found.size_px))
    size_px = min(larger_px, 2 * smaller_px)
    miss_px = found.trunk_px - tracklet.place_px - shift_px
    jitter_u, jitter_v = (share * size_px for share in parameters.JITTER_SIZES)
    spread_u = jitter_u + straying_px + min(0.4 * abs(shift_px.real), 2 * size_px)
    if abs(miss_px.real) > parameters.GATE_SPREADS * spread_u or _is_follower(tracklet, seen):
        return math.inf
    spread_v = jitter_v + parameters.FORESHORTENING * straying_px
    spread_v += min(0.4 * abs(shift_px.imag), size_px)
    # Across the view it may manoeuvre, or keep very closely to its pace.
    steady_u = jitter_u + parameters.STEADY_SHARE * abs(shift_px.real)
    across = [_deviance(miss_px.real / spread_u) + math.log(spread_u / jitter_u)]
    if count > 1:
        across.append(
            _deviance(miss_px.real / steady_u) - parameters.STEADY_GAIN * (abs(shift_px) > size_px)
        )
    backwards_sizes = (last.facing + found.facing) / 2 * (last.u - found.u) / size_px
    return (
        min(across)
        + _deviance(miss_px.imag / spread_v)
        + parameters.BACKWARDS_COST * min(max(backwards_sizes, 0), 1)
        # Of two tracklets, the longer and the more lately seen has the better claim.
        + 1.5 / count
        + 0.7 * min(tracklet.missed_frames - 1, 2)
    )


def _appearance_cost(tracklet: Tracklet, seen: TrackObservation) -> float:
    elapsed_s, is_cut = seen.time_s - tracklet.last.time_s, seen.is_cut or tracklet.last.is_cut
    # An animal's length changes as it turns, but its height does not.
    growth = math.log(seen.detection.box.height / tracklet.usual_height_px)
    if growth > 0 and _is_coming_into_view(tracklet, seen):
        return 0.0
    growth_spread = parameters.HEIGHT_LOG_SPREAD[is_cut] + 0.12 * min(elapsed_s, 2.0)
    shade_spread = parameters.SHADE_SPREAD_LEVELS + 10 * elapsed_s
    shading = cv2.norm(seen.shades, tracklet.usual_shades) / shade_spread
    knows_coat = len(tracklet.observations) >= 5 and not is_cut
    return _deviance(growth / growth_spread) + min(shading**2, 6 if knows_coat else 3)


def _is_coming_into_view(tracklet: Tracklet, seen: TrackObservation) -> bool:
    """A head at the frame's edge passes for a small animal, until the body follows."""
    first = tracklet.observations[0]
    is_at_edge = first.detection.box.grown(4).share_in(first.scene) < 1
    is_new = seen.time_s - first.time_s < 1.5
    return is_at_edge and is_new and tracklet.predicted_box.share_in(seen.detection.box) > 0.6


def _is_follower(tracklet: Tracklet, seen: TrackObservation) -> bool:
    """After a gap, an animal far behind where the last was heading is another."""
    last, speed_u = tracklet.last.detection, tracklet.velocity_px_s.real
    if seen.time_s - tracklet.last.time_s <= 2.5 or abs(speed_u) <= 0.3 * last.size_px:
        return False
    behind_px = math.copysign(1, speed_u) * (last.u - seen.detection.u)
    return behind_px > parameters.FOLLOWER_SIZES * last.size_px


def _deviance(z: float) -> float:
    """Of Student's t with six degrees of freedom, which forgives the odd leap or bad outline."""
    return 7 * math.log1p(z * z / 6)

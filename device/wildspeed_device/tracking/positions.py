"""A finished tracklet as a pixel track: positions with their errors, flags and keypoints."""

from statistics import fmean, median

import numpy as np

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.records import PixelTrack, Position, Sighting, Status
from wildspeed_calibration.ground_points import nearby_median
from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.association.tracklets import Tracklet
from wildspeed_device.tracking.detection.observations import TrackObservation

_FRAMES_FOR_USUAL_BOX = 5


def pixel_track(tracklet: Tracklet, fault: Status | None) -> PixelTrack:
    """Returns the track in pixels of the full-size frame. No calibration has a part in it."""
    seen = tracklet.observations
    scale = np.divide(seen[-1].frame.full_size_px, seen[-1].size_px)
    se_px, flags = _errors_and_flags(seen)
    se_px = (se_px * scale[[0, 1, 1, 1]]).clip(0.1, 1e5)
    found = [each.detection for each in seen]
    points_px = scale[[0, 1, 1, 1]] * [(x.u, x.foot_v, x.trunk_v, x.back_v) for x in found]
    points_px[:, 0] += scale[0] * _headward_px(seen)
    boxes_px = np.tile(scale, 2) * [each.detection.box.within(each.scene) for each in seen]
    rows = np.column_stack([points_px, se_px, boxes_px]).round(1).tolist()
    frames = [each.frame for each in seen]
    files = {name: index for index, name in enumerate(dict.fromkeys(f.file for f in frames))}
    bursts = {burst: index for index, burst in enumerate(dict.fromkeys(f.burst for f in frames))}
    positions = [
        Position(
            round(each.time_s - seen[0].time_s, 3),
            u,
            v,
            u_se,
            v_se,
            file=files[each.frame.file],
            frame=each.frame.index,
            burst=bursts[each.frame.burst],
            flags=flag,
            box=(round(left), round(top), round(right - left), round(bottom - top)),
            keypoints=(trunk_v, back_v, trunk_se, back_se),
        )
        for each, flag, (
            u,
            v,
            trunk_v,
            back_v,
            u_se,
            v_se,
            trunk_se,
            back_se,
            left,
            top,
            right,
            bottom,
        ) in zip(seen, flags.tolist(), rows, strict=True)
    ]
    if tracklet.alignment.moved:
        fault = Status.CAMERA_MOVED
    return PixelTrack(
        size_px=frames[0].full_size_px,
        positions=positions,
        files=list(files) if any(files) else [],
        timing=max((f.timing for f in frames), key=lambda timing: timing.interval_relative_se),
        infrared=bool(frames[0].infrared),
        realignment=tracklet.alignment.realignment,
        fault=fault or (Status.POOR_TRACK if _may_follow_a_file(tracklet) else None),
    )


def _headward_px(seen: list[TrackObservation]) -> Floats:
    """Returns how far to move each ground point, now that the track shows which end is the head.

    In one frame a bushy tail can pass for the body, and the detector then hedges between the ends.
    """
    found, times_s = [each.detection for each in seen], np.array([each.time_s for each in seen])
    u, facing, se_px, widths, heights = np.array(
        [(x.u, x.facing, x.se_px[0], x.box.width, x.box.height) for x in found]
    ).T
    before, after = (np.interp(times_s + each_s, times_s, u) for each_s in (-1.0, 1.0))
    heading = ((after - before) / (parameters.HEADING_WIDTHS * widths)).clip(-1, 1)
    side_on = np.abs(heading) * (widths / heights - 1).clip(0, 1)
    return np.asarray(parameters.HEADWARD_SE * se_px * side_on * (heading - facing))


def _errors_and_flags(seen: list[TrackObservation]) -> tuple[Floats, Ints]:
    """Returns the errors of `u` and the three rows, and the flags, given the whole track."""
    found = [each.detection for each in seen]
    merged = np.array([each.merged for each in seen])
    is_in_cover = _is_in_cover(seen)
    logits = np.array([each.logit for each in found])
    doubtful = _doubtful(logits) | is_in_cover
    share_in_view, misshapen_px = _against_whole_body(seen, merged | doubtful)
    se_px = parameters.INDEPENDENT_SHARE * np.array([each.se_px for each in found])
    # The detector cannot know that it has run two animals together.
    se_px[merged] *= parameters.MERGED_ERROR_FACTOR
    # Legs that run out of the frame may be of any length, unless another frame shows them.
    is_footless = np.array([each.box.bottom + each.se_px[1] for each in found]) > [
        each.scene.bottom for each in seen
    ]
    se_px[is_footless, 1] *= parameters.FOOTLESS_ERROR_FACTOR
    if (is_footless | (share_in_view < parameters.LEAST_SHARE_IN_VIEW)).all():
        share_in_view = np.zeros(len(seen))
    extra_px = np.hypot(misshapen_px / 2, _cut_se_px(seen))
    se_px = np.hypot(se_px, extra_px[:, [0, 1, 1, 1]])
    is_vague = se_px[:, 0] > parameters.MOST_ERROR_RATIO * np.quantile(se_px[:, 0], 0.25)
    # A box of another shape may only have turned, so the detector must have its doubts too.
    is_vague &= logits < min(parameters.TURNED_LOGIT, np.median(logits))
    is_vague &= se_px[:, 0] > parameters.VAGUE_SE_SIZES * np.array([x.size_px for x in found])
    unreliable = (share_in_view < parameters.LEAST_SHARE_IN_VIEW) | doubtful | is_vague
    if any(each.in_file for each in seen):
        # What shows at the frame's edge may be the next in the file.
        unreliable |= share_in_view < 1
    flags = (
        Sighting.CUT_BY_EDGE * (share_in_view < 1)
        + Sighting.MERGED * merged
        + Sighting.HIDDEN * np.array([each.hidden_logit > 0 or is_in_cover for each in found])
        + Sighting.UNRELIABLE * unreliable
    )
    return se_px, flags


def _cut_se_px(seen: list[TrackObservation]) -> Floats:
    """Returns the error, across and down, of a guess at how much lies beyond the frame's edge."""
    boxes = np.array([each.detection.box for each in seen])
    scenes = np.array([each.scene for each in seen])
    is_cut = (boxes[:, :2] <= scenes[:, :2] + 1) | (boxes[:, 2:] >= scenes[:, 2:] - 1)
    return np.asarray(parameters.CUT_SE_OF_BOX * is_cut * (boxes[:, 2:] - boxes[:, :2]))


def _is_in_cover(seen: list[TrackObservation]) -> bool:
    """True if the feet may be hidden, and the ground point is vaguer than the size can explain.

    A head or a back above thick cover is a poor likeness of an animal, with no feet to find.
    """
    share, floor_px = parameters.IN_COVER_SE
    found = [each.detection for each in seen]
    se = median((x.se_px[0] * x.se_px[1]) ** 0.5 / (x.size_px + floor_px) for x in found)
    hidden_logit = median(each.hidden_logit for each in found)
    return bool(hidden_logit + parameters.IN_COVER_WEIGHT * np.log(se / share) > 0)


def _doubtful(logits: Floats) -> Bools:
    """A faint frame is used among frames a little better, but not among far better or none."""
    best, least = np.quantile(logits, 0.75), parameters.DOUBTFUL_LOGIT
    is_vouched_for = (best >= least) & (logits > best - parameters.DOUBTFUL_DROP)
    return np.asarray((logits < least) & ~is_vouched_for)


def _against_whole_body(seen: list[TrackObservation], impaired: Bools) -> tuple[Floats, Floats]:
    """Returns the share of the body in view, and by how many pixels each box is of the wrong size.

    A head at the frame's edge or behind a trunk can pass for a small animal, but not beside the
    frames that show all of it.
    """
    boxes = [(each.detection.box, each.scene) for each in seen]
    sides_px = np.array([(box.width, box.height) for box, _ in boxes], dtype=float)
    at_edge = np.array(
        [box.grown(2 + box.height // 30).share_in(scene) < 1 for box, scene in boxes]
    )
    usual_px = nearby_median(sides_px, _FRAMES_FOR_USUAL_BOX, ~at_edge & ~impaired)
    change = parameters.USUAL_OUTLINE_CHANGE
    # One that only turns is narrower, but as tall as ever.
    shares = (sides_px / usual_px / (1 - change)).clip(max=1)
    of_usual = np.where(shares[:, 1] < 1, shares[:, 0], 1)
    misshapen_px = (np.abs(sides_px - usual_px) - change * usual_px).clip(0)
    in_view = np.array([each.share_in_view for each in seen])
    return in_view * np.where(at_edge, of_usual, 1), misshapen_px


def _may_follow_a_file(tracklet: Tracklet) -> bool:
    """True if it may pass from each animal to its follower, like a wheel's spokes on film.

    Such a track seems to stand or creep among look-alikes, and is never seen to walk out of frame.
    """
    first, last = tracklet.observations[0].detection, tracklet.last.detection
    has_walked = abs(last.u - first.u) > max(first.box.width, last.box.width)
    has_left = has_walked and tracklet.predicted_box.share_in(tracklet.last.scene) < 1
    return not has_left and fmean(each.in_file for each in tracklet.observations) >= 0.5

"""How high above the ground point the animal's landmarks should appear in each frame."""

from dataclasses import dataclass

import numpy as np

from calibration.model import Calibration
from device.tracking.landmarks import Landmarks
from wildspeed.arrays import Floats

# Legs are more often missed than lengthened, so the taller frames are the truer ones,
# and the more so the fainter the animal.
_PLAIN_LEG_QUANTILE, _FAINT_LEG_QUANTILE = 0.57, 0.82
# How much nearer than the body's centre the nearest foot is, as a share of the body's height.
_SIDE_ON_LEAD, _END_ON_LEAD = 0.06, 0.42


@dataclass(frozen=True)
class Stance:
    """Where foot, core and back would be if the ground point were at `foot_v`."""

    foot_v: Floats
    rows_v: Floats
    # How far each moves for a pixel's movement of the ground point.
    slopes: Floats
    # A tilted camera makes the core lean sideways from the ground point.
    lean_px: Floats


def expected_stance(marks: Landmarks, calibration: Calibration | None) -> Stance:
    """With no ground to give perspective, heights come from the neighbouring frames."""
    if calibration and (stance := _in_perspective(marks, calibration)):
        return stance
    foot_v = marks.rows_v[:, 0]
    rises_px = marks.usual(foot_v[:, None] - marks.rows_v, 11)
    return Stance(foot_v, foot_v[:, None] - rises_px, np.ones_like(rises_px), np.zeros_like(foot_v))


def _in_perspective(marks: Landmarks, calibration: Calibration) -> Stance | None:
    # Where the feet are unseen or stray, the core and the usual height are the better start.
    start_v = marks.rows_v[:, 1] + marks.usual(marks.rows_v[:, 0] - marks.rows_v[:, 1], 5)
    feet_px = np.column_stack([marks.core_u, start_v])
    here_m, nearer_m, right_m = calibration.ground_m(
        feet_px + np.array([[[0, 0]], [[0, 1]], [[1, 0]]])
    ).reshape(3, -1, 2)
    if np.isnan([here_m, nearer_m, right_m]).any():
        return None
    across_m, depth_m = (np.linalg.norm(each - here_m, axis=1) for each in (right_m, nearer_m))
    lead_px = _lead_m(marks, here_m - calibration.camera_xy_m, across_m) / depth_m
    rises_px = (marks.rows_v[:, 0] - lead_px)[:, None] - marks.rows_v[:, 1:]

    rough_m = np.median((rises_px * across_m[:, None])[marks.typical], axis=0).clip(1e-3)
    ground_m = np.repeat(np.vstack([here_m, nearer_m]), 2, axis=0)
    pixels = calibration.project(ground_m, np.tile(rough_m, 2 * len(here_m)))
    if np.isnan(pixels).any():
        return None
    here, nearer = pixels.reshape(2, -1, 2, 2)
    modelled_px = (feet_px[:, 1:] - here[:, :, 1]).clip(1e-3)
    ratios = (rises_px / modelled_px)[marks.typical]
    usual = np.median(ratios, axis=0)
    quantile = np.interp(
        np.median(marks.faintness), (0, 1), (_PLAIN_LEG_QUANTILE, _FAINT_LEG_QUANTILE)
    )
    missed_px = (np.quantile(ratios[:, 1], quantile) - usual[1]) * modelled_px[:, 1]
    heights_px = np.column_stack([-lead_px, usual * modelled_px]) + missed_px[:, None]
    # A landmark that is somewhat higher than the rough guess moves that much less.
    slopes = 1 - usual * (1 - (nearer[:, :, 1] - here[:, :, 1]))
    return Stance(
        start_v,
        start_v[:, None] - heights_px,
        np.column_stack([np.ones(len(slopes)), slopes]),
        here[:, 0, 0] - marks.core_u,
    )


def _lead_m(marks: Landmarks, from_camera_m: Floats, across_m: Floats) -> float:
    """The lowest foot in the picture is the nearest one, and is not beneath the body's centre."""
    # People and birds are tall, but their feet are no further apart for that.
    stature_px = np.minimum(marks.height_px, 1.5 * (marks.right - marks.left))
    stature_m = np.median((stature_px * across_m)[marks.typical])
    path_m = from_camera_m[marks.typical]
    third = len(path_m) // 3 + 1
    step_m, sight_m = (
        path_m[-third:].mean(axis=0) - path_m[:third].mean(axis=0),
        path_m.mean(axis=0),
    )
    end_on = abs(step_m @ sight_m) / (
        np.linalg.norm(sight_m) * (np.linalg.norm(step_m) + 0.2 * stature_m)
    )
    return float(stature_m * (_SIDE_ON_LEAD + (_END_ON_LEAD - _SIDE_ON_LEAD) * end_on))

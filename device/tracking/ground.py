"""The ground beneath the animal in each frame of a trail."""

import numpy as np

from calibration.model import Calibration
from device.tracking.trails import Trail
from wildspeed.arrays import Floats, Ints
from wildspeed.records import Sighting


def ground_points(trail: Trail, calibration: Calibration | None) -> tuple[Floats, Floats, Ints]:
    scale = np.divide(trail.last.frame.full_size_px, trail.working_size_px)
    points = np.array([(each.silhouette.core_u, each.silhouette.foot_v) for each in trail.glimpses])
    flags = [
        Sighting.CUT_BY_EDGE * bool(each.silhouette.cut) | Sighting.MERGED * each.merged
        for each in trail.glimpses
    ]
    return points * scale, np.ones_like(points) * scale, np.array(flags)

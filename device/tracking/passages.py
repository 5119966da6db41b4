"""A finished trail as a passage record."""

import numpy as np

from calibration.model import Calibration
from device.tracking.ground import ground_points
from device.tracking.trails import Trail
from wildspeed.records import Passage, Position, Status, Track, stable_id


def to_passage(trail: Trail, deployment: str, calibration: Calibration | None) -> Passage:
    first = trail.glimpses[0]
    return Passage(
        id=stable_id(first.frame.key, trail.rank),
        deployment=deployment,
        clock=first.frame.clock,
        start_s=first.frame.time_s,
        end_s=first.frame.time_s + trail.last.time_s - first.time_s,
        status=Status.NOT_MEASURED,
        track=_track(trail, calibration),
        label=first.frame.label,
    )


def _track(trail: Trail, calibration: Calibration | None) -> Track:
    frames = [glimpse.frame for glimpse in trail.glimpses]
    files = {
        name: index for index, name in enumerate(dict.fromkeys(frame.file for frame in frames))
    }
    bursts = {
        burst: index for index, burst in enumerate(dict.fromkeys(frame.burst for frame in frames))
    }
    points_px, errors_px, flags = ground_points(trail, calibration)
    scale = np.tile(np.divide(frames[0].full_size_px, trail.working_size_px), 2)
    boxes = np.rint(
        np.array([glimpse.silhouette.box for glimpse in trail.glimpses]) * scale
    ).astype(int)
    boxes[:, 2:] -= boxes[:, :2]
    rows = zip(
        trail.glimpses,
        np.hstack([points_px, errors_px]).round(2).tolist(),
        flags.tolist(),
        boxes.tolist(),
        strict=True,
    )
    positions = [
        Position(
            round(glimpse.time_s - trail.glimpses[0].time_s, 4),
            u,
            v,
            u_se,
            v_se,
            files[glimpse.frame.file],
            glimpse.frame.index,
            bursts[glimpse.frame.burst],
            flag,
            tuple(box),
        )
        for glimpse, (u, v, u_se, v_se), flag, box in rows
    ]
    return Track(
        size_px=frames[0].full_size_px,
        positions=positions,
        files=list(files) if any(files) else [],
        timing=frames[0].timing,
        infrared=bool(frames[0].infrared),
        realignment=trail.realignment,
        fault=Status.CAMERA_MOVED if trail.camera_moved else None,
    )

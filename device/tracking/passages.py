"""A finished trail as a passage record."""

from collections import Counter

import numpy as np

from calibration.model import Calibration
from device.frames import Frame
from device.tracking.ground import find_footing
from device.tracking.trails import Trail
from wildspeed.records import Exclusion, Label, Passage, Position, Status, Track, stable_id

_NOT_WILDLIFE = {
    "person": Exclusion.PERSON,
    "human": Exclusion.PERSON,
    "homo sapiens": Exclusion.PERSON,
    "vehicle": Exclusion.VEHICLE,
}


def trail_passage(
    trail: Trail, deployment: str, calibration: Calibration | None, fault: Status | None
) -> Passage:
    """Not yet measured."""
    first = trail.glimpses[0]
    detections = [glimpse.detection for glimpse in trail.glimpses if glimpse.detection]
    label = _commonest([glimpse.frame.label for glimpse in trail.glimpses]) or _commonest(
        [found.label for found in detections]
    )
    categories = Counter(found.category for found in detections)
    category = max(categories, key=categories.__getitem__, default="")
    return Passage(
        id=stable_id(first.frame.key, trail.rank),
        deployment=deployment,
        clock=first.frame.clock,
        start_s=first.frame.time_s,
        end_s=first.frame.time_s + (trail.last.time_s - first.time_s),
        status=Status.NOT_MEASURED,
        track=_track(trail, calibration, fault),
        label=label,
        exclusion=_NOT_WILDLIFE.get(category) or _exclusion(label),
    )


def unseen_passage(first: Frame, duration_s: float, deployment: str) -> Passage:
    """The frames are labelled with a species, so there was an encounter, but nothing was found."""
    return Passage(
        id=stable_id(first.key, 0),
        deployment=deployment,
        clock=first.clock,
        start_s=first.time_s,
        end_s=first.time_s + duration_s,
        status=Status.HIDDEN,
        label=first.label,
        exclusion=_exclusion(first.label),
    )


def _exclusion(label: Label | None) -> Exclusion | None:
    return _NOT_WILDLIFE.get(label.species.casefold()) if label else None


def _commonest(labels: list[Label | None]) -> Label | None:
    """The most confident label of the species that is named most often."""
    given = [label for label in labels if label]
    votes = Counter(label.species for label in given)
    return max(given, key=lambda label: (votes[label.species], label.confidence or 0), default=None)


def _track(trail: Trail, calibration: Calibration | None, fault: Status | None) -> Track:
    frames = [glimpse.frame for glimpse in trail.glimpses]
    files = {name: index for index, name in enumerate(dict.fromkeys(f.file for f in frames))}
    bursts = {burst: index for index, burst in enumerate(dict.fromkeys(f.burst for f in frames))}
    footing = find_footing(trail, calibration)
    rows = zip(
        trail.glimpses,
        footing.points_px.round(2).tolist(),
        footing.se_px.clip(0.01, 1e5).round(2).tolist(),
        footing.flags.tolist(),
        _full_size_boxes(trail),
        strict=True,
    )
    positions = [
        Position(
            offset_s=round(glimpse.time_s - trail.glimpses[0].time_s, 3),
            u=u,
            v=v,
            u_se_px=u_se_px,
            v_se_px=v_se_px,
            file=files[glimpse.frame.file],
            frame=glimpse.frame.index,
            burst=bursts[glimpse.frame.burst],
            flags=flags,
            box=box,
        )
        for glimpse, (u, v), (u_se_px, v_se_px), flags, box in rows
    ]
    return Track(
        size_px=frames[0].full_size_px,
        positions=positions,
        files=list(files) if any(files) else [],
        timing=max(
            (frame.timing for frame in frames), key=lambda timing: timing.interval_relative_se
        ),
        footing_se_px=round(footing.common_se_px, 2),
        infrared=bool(frames[0].infrared),
        realignment=trail.alignment.realignment,
        fault=Status.CAMERA_MOVED if trail.alignment.moved else fault,
    )


def _full_size_boxes(trail: Trail) -> list[tuple[int, int, int, int]]:
    scale = np.tile(np.divide(trail.last.frame.full_size_px, trail.working_size_px), 2)
    corners = np.rint(scale * [glimpse.silhouette.box for glimpse in trail.glimpses]).astype(int)
    return [
        (left, top, right - left, bottom - top) for left, top, right, bottom in corners.tolist()
    ]

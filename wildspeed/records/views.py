"""Passages as table rows: the columns of `passages.csv` and `positions.csv`."""

from collections.abc import Iterator

from wildspeed.records import Passage, Sighting, Status, iso_time

_MEASURED_COLUMNS = (
    "scale_relative_se",
    "frame_rate_hz",
    "first_distance_m",
    "first_angle_deg",
    "heading_deg",
    "turns",
    "total_turn_deg",
    "body_height_m",
    "likely_reaction",
)
_SPEED_COLUMNS = ("distance_m", "duration_s", "speed_m_s", "speed_se_m_s")

PASSAGE_COLUMNS = (
    *("passage_id", "deployment", "species", "start", "end", "frames"),
    *_SPEED_COLUMNS,
    *("status", "time_trusted", "calibration_id", "label_source", "individual", "count"),
    *_MEASURED_COLUMNS,
)
POSITION_COLUMNS = (
    "passage_id",
    "file",
    "frame",
    "time",
    "u",
    "v",
    "x_m",
    "y_m",
    "offset_s",
    "interpolated",
)


def passage_row(passage: Passage) -> dict[str, object]:
    """An exclusion takes the place of the status, so `ok` always means usable."""
    measurement = passage.measurement
    measured = passage.status == Status.OK
    return {
        "passage_id": passage.id,
        "deployment": passage.deployment,
        "species": passage.species,
        "start": iso_time(passage.start),
        "end": iso_time(passage.end),
        "frames": len(passage.track.positions) if passage.track else None,
        **{name: getattr(measurement, name) if measured else None for name in _SPEED_COLUMNS},
        "status": str(passage.exclusion or passage.status),
        "time_trusted": passage.clock.trusted and passage.clock.zero_unix_s is not None,
        "calibration_id": passage.calibration_id,
        "label_source": passage.label.source if passage.label else None,
        "individual": passage.individual,
        "count": passage.count,
        **{name: getattr(measurement, name) for name in _MEASURED_COLUMNS},
    }


def position_rows(passage: Passage) -> Iterator[dict[str, object]]:
    if passage.track is None:
        return
    track = passage.track
    ground_m = passage.measurement.ground_m or [None] * len(track.positions)
    for position, ground in zip(track.positions, ground_m, strict=True):
        x_m, y_m = ground or (None, None)
        yield {
            "passage_id": passage.id,
            "file": track.files[position.file] if track.files else None,
            "frame": position.frame,
            "time": iso_time(passage.clock.date(passage.start_s + position.offset_s)),
            "u": position.u,
            "v": position.v,
            "x_m": x_m,
            "y_m": y_m,
            "offset_s": position.offset_s,
            "interpolated": bool(position.flags & Sighting.INTERPOLATED),
        }

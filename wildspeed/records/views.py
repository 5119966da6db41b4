"""Passages as table rows: the columns of `passages.csv` and `positions.csv`."""

from collections.abc import Iterator

from wildspeed.records import Deployment, Passage, Sighting, Status, iso_time
from wildspeed.records.counting import is_baited, status_of
from wildspeed.records.survey_row import label_columns

_MEASURED_COLUMNS = (
    *("scale_relative_se", "frame_rate_hz", "first_distance_m", "first_angle_deg", "heading_deg"),
    *("turns", "total_turn_deg", "body_height_m", "likely_reaction", "calibration_grade"),
)
_PLACE_COLUMNS = ("site", "latitude_deg", "longitude_deg")
_SPEED_COLUMNS = ("distance_m", "duration_s", "speed_m_s", "speed_se_m_s")

PASSAGE_COLUMNS = (
    *("passage_id", "deployment", "species", "start", "end", "frames"),
    *_SPEED_COLUMNS,
    *("status", "time_trusted", "calibration_id", "label_source", "individual", "count"),
    *_MEASURED_COLUMNS,
    *_PLACE_COLUMNS,
    *("baited", "on_trail", "activity_weight", "time_zone_stated"),
    *("suggested_species", "suggestion_confidence", "recognition_wrong", "recognition_checked"),
    "scientific_name",
)
POSITION_COLUMNS = (
    *("passage_id", "file", "frame", "time", "u", "v", "x_m", "y_m"),
    *("offset_s", "interpolated", "used"),
)


def passage_row(passage: Passage, deployment: Deployment | None = None) -> dict[str, object]:
    """Returns the row of `passages.csv`. `deployment` gives its site, bait and trail."""
    measurement, suggestion = passage.measurement, passage.suggestion
    baited = is_baited(passage, deployment)
    on_trail = passage.covariates.get("on_trail", deployment and deployment.on_trail)
    measured = passage.status == Status.OK
    return {
        "passage_id": passage.id,
        "deployment": passage.deployment,
        "species": passage.species,
        "start": iso_time(passage.start),
        "end": iso_time(passage.end),
        "frames": len(passage.track.positions) if passage.track else None,
        **{name: getattr(measurement, name) if measured else None for name in _SPEED_COLUMNS},
        "status": status_of(passage, baited),
        "time_trusted": passage.clock.trusted and passage.clock.zero_unix_s is not None,
        "calibration_id": passage.calibration_id,
        **label_columns(passage),
        "individual": passage.individual,
        "count": passage.count,
        **{name: getattr(measurement, name) for name in _MEASURED_COLUMNS},
        **{name: getattr(deployment, name, None) for name in _PLACE_COLUMNS},
        "baited": baited,
        "on_trail": bool(on_trail),
        "activity_weight": passage.covariates.get("weight"),
        "time_zone_stated": passage.clock.has_zone,
        "suggested_species": suggestion and suggestion.species,
        "suggestion_confidence": suggestion and suggestion.confidence,
        "scientific_name": passage.label and passage.label.scientific_name,
    }


def position_rows(passage: Passage) -> Iterator[dict[str, object]]:
    """Yields the passage's rows of `positions.csv`."""
    if passage.track is None:
        return
    track = passage.track
    ground_m = passage.measurement.ground_m or [None] * len(track.positions)
    for position, ground, used in zip(
        track.positions, ground_m, passage.used_positions, strict=True
    ):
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
            "used": used,
        }

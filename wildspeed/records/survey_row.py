"""A passage as one row of a survey. Storing these needs none of the statistics libraries."""

from typing import Any

from wildspeed.records import Passage

_MEASURED_COLUMNS = (
    *("speed_m_s", "duration_s", "scale_relative_se", "frame_rate_hz"),
    *("first_distance_m", "first_angle_deg", "likely_reaction", "turns", "total_turn_deg"),
)


def survey_row(passage: Passage) -> dict[str, Any]:
    """What estimates need from a passage, apart from its covariates."""
    unix_s = passage.clock.unix_s(passage.start_s)
    return {
        "passage_id": passage.id,
        "species": passage.species,
        "deployment": passage.deployment,
        "status": str(passage.exclusion or passage.status),
        "local_s": None if unix_s is None else unix_s + passage.clock.utc_offset_s,
        "utc_offset_s": passage.clock.utc_offset_s,
        "time_trusted": passage.clock.trusted,
        "count": passage.count,
        "individual": passage.individual,
        "calibration_id": passage.calibration_id,
        **{name: getattr(passage.measurement, name) for name in _MEASURED_COLUMNS},
    }

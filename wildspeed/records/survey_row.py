"""A passage as one row of a survey. Storing these needs none of the statistics libraries."""

from typing import Any

from wildspeed.records import Passage
from wildspeed.records.counting import status_of

_MEASURED_COLUMNS = (
    *("speed_m_s", "duration_s", "scale_relative_se", "frame_rate_hz"),
    *("first_distance_m", "first_angle_deg", "likely_reaction", "turns", "total_turn_deg"),
    *("speed_se_m_s", "calibration_grade", "heading_deg"),
)


def label_columns(passage: Passage) -> dict[str, Any]:
    """Returns who gave the species and, if it was recognised, the classifier's measured error."""
    label = passage.label
    wrong, checked = label.validation if label and label.validation else (None, None)
    return {
        "label_source": label.source if label else None,
        "recognition_wrong": wrong,
        "recognition_checked": checked,
    }


def survey_row(passage: Passage) -> dict[str, Any]:
    """What estimates need from a passage, apart from its covariates."""
    unix_s = passage.clock.unix_s(passage.start_s)
    return {
        "passage_id": passage.id,
        "species": passage.species,
        "deployment": passage.deployment,
        "status": status_of(passage),
        "local_s": None if unix_s is None else unix_s + passage.clock.utc_offset_s,
        "utc_offset_s": passage.clock.utc_offset_s,
        "time_zone_stated": passage.clock.has_zone,
        "time_trusted": passage.clock.trusted,
        "count": passage.count,
        "individual": passage.individual,
        "calibration_id": passage.calibration_id,
        **label_columns(passage),
        **{name: getattr(passage.measurement, name) for name in _MEASURED_COLUMNS},
    }

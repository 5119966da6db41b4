"""A passage as its row of the index: the `facts` table, which lists and estimates read."""

import math
import struct
from typing import Any

import msgspec

from wildspeed.records import Passage, stable_id
from wildspeed.records.counting import is_baited, is_doubtful_person, status_of
from wildspeed.records.survey_row import survey_row

LABELS = ("species", "deployment", "status", "calibration_id")
# Packed into one column, which loads four times faster than a column each. NaN stands for none.
NUMBERS = {
    **dict.fromkeys(("local_s", "speed_m_s", "speed_se_m_s", "duration_s"), "d"),
    **dict.fromkeys(("scale_relative_se", "frame_rate_hz", "first_distance_m"), "d"),
    **dict.fromkeys(("first_angle_deg", "heading_deg", "weight", "label_confidence"), "d"),
    "audit_draw": "f",
    **dict.fromkeys(("utc_offset_s", "count"), "i"),
    **dict.fromkeys(("time_trusted", "time_zone_stated", "likely_reaction"), "?"),
    **dict.fromkeys(("reviewed", "doubtful_person"), "?"),
}
# Traits take few values in a survey, so all of a passage's are held as one code in memory.
TEXT_TRAITS = ("calibration_grade", "label_source", "sex", "life_stage", "stratum")
NUMBER_TRAITS = (
    *("baited", "on_trail", "time_only", "time_replaced", "area_km2"),
    *("recognition_wrong", "recognition_checked", "audit_weight"),
)
FOR_REVIEW_ONLY = ("reviewed", "doubtful_person", "label_confidence", "audit_draw", "audit_weight")
# A store whose index has another layout builds it again. Raise the number when a rule changes.
LAYOUT = stable_id(1, LABELS, NUMBERS, TEXT_TRAITS, NUMBER_TRAITS)

_numbers = struct.Struct("<" + "".join(NUMBERS.values()))
_TRAITS = (*TEXT_TRAITS, *NUMBER_TRAITS)


def index_row(passage: Passage, *, reviewed: bool) -> dict[str, Any]:
    """Returns the columns of the passage's row, but for its number and change."""
    values = passage.covariates | survey_row(passage)
    if is_baited(passage, None):
        values["status"] = status_of(passage, baited=True)
    values["label_confidence"] = passage.label.confidence if passage.label else None
    values["reviewed"], values["doubtful_person"] = reviewed, is_doubtful_person(passage)
    values["audit_weight"] = passage.audit_weight
    values["audit_draw"] = passage.audit_weight and _draw(passage.id)
    numbers = [values.pop(name, None) for name in NUMBERS]
    packed = _numbers.pack(*[math.nan if n is None or isinstance(n, str) else n for n in numbers])
    labels = {name: values.pop(name) for name in LABELS}
    known = {name: value for name, value in values.items() if value is not None}
    traits = {name: known.pop(name) for name in _TRAITS if name in known}
    return labels | {
        "numbers": packed,
        "traits": msgspec.json.encode(traits).decode(),
        "rest": msgspec.json.encode(known),
    }


def _draw(passage_id: str) -> float:
    """Uniform from 0 to 1, and independent of how the sample was chosen."""
    return int(stable_id("audit", passage_id)[:6], 16) / 16**6

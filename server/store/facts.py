"""A passage as its row of the `facts` table."""

from typing import Any

import msgspec

from wildspeed.records import Passage
from wildspeed.records.survey_row import survey_row

# The covariates that an estimate uses without being asked to.
ACTIVE_COVARIATES = ("weight", "baited", "on_trail")


def facts_row(passage: Passage, *, reviewed: bool) -> dict[str, Any]:
    row = survey_row(passage)
    for name in ACTIVE_COVARIATES:
        value = passage.covariates.get(name)
        row[name] = None if isinstance(value, str) else value
    row["covariates"] = msgspec.json.encode(passage.covariates) if passage.covariates else None
    row["label_confidence"] = passage.label.confidence if passage.label else None
    row["reviewed"] = reviewed
    return row

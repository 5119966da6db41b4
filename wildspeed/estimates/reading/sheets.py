"""Tables of passages and of encounters' times, as field ecologists and their tools keep them."""

from dataclasses import replace
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd

from wildspeed.arrays import Bools, Floats
from wildspeed.errors import TableError
from wildspeed.estimates.reading.cells import Cells, Named, Source
from wildspeed.estimates.reading.pictures import as_encounters
from wildspeed.estimates.reading.slips import passage_slips
from wildspeed.estimates.survey.tables import TIME_ONLY, TIME_REPLACED, Survey
from wildspeed.records import Exclusion, Status
from wildspeed.tables.headers import normal_name
from wildspeed.tables.labels import with_plain_labels
from wildspeed.tables.vocabulary import HEADERS, LABEL_HEADERS, PLACEMENTS, UNITS, stated_unit

_LABELS = (
    *("species", "site", "deployment", "passage_id", "individual", "calibration_id"),
    *("calibration_grade", "label_source", "sex", "life_stage"),
)
_NUMBERS = (
    *("count", "weight", "first_distance_m", "first_angle_deg", "scale_relative_se"),
    *("frame_rate_hz", "latitude_deg", "longitude_deg", "mass_kg", "turns", "total_turn_deg"),
    *("heading_deg", "speed_se_m_s", "recognition_wrong", "recognition_checked"),
)
_FLAGS = ("time_trusted", "time_zone_stated", "likely_reaction", "baited", "on_trail")
_SPEEDS = ("speed_m_s", "speed_unit", "distance_m", "duration_s")
PASSAGE_NAMES = (
    *(*_LABELS, *_SPEEDS, "time", "date", "time_of_day_h"),
    *(*_NUMBERS, *_FLAGS, "status", "reaction", "placement", "stratum"),
)
DERIVED_NAMES = ("line", "local_s", "utc_offset_s", "time_fault", TIME_ONLY, TIME_REPLACED)
# These stay covariates too, under their own headers.
_ALSO_COVARIATES = (*LABEL_HEADERS, "sex", "life_stage", "stratum", "area_km2")
_KNOWN_REASONS = {*Status, *Exclusion} - {Status.OK}


def read_passages(
    source: Source,
    columns: Named = None,
    zone: tzinfo | None = None,
    day_first: bool | None = None,
    *,
    times_only: bool = False,
) -> Survey:
    """A survey with every encounter in the table, and the reason beside each unusable one.

    The table needs speeds or times. With `times_only` it needs species and times, and its speeds
    are not read.
    """
    cells = Cells.read(source, (*PASSAGE_NAMES, *LABEL_HEADERS), columns)
    if not len(cells):
        raise TableError(f"{cells.title} has a header but no rows.")
    has_times = any(name in cells for name in ("time", "date", "time_of_day_h"))
    has_speeds = "speed_m_s" in cells or ("distance_m" in cells and "duration_s" in cells)
    if not has_speeds and not has_times and not times_only:
        wanted = "duration_s" if "distance_m" in cells else "speed_m_s"
        raise cells.lacks("speed_m_s, or for distance_m and duration_s, or for time", wanted)
    if not has_speeds and _lists_deployments(cells):
        raise TableError(
            f"{cells.title} has no species or speeds, and a start and end for each camera. "
            "Give it as --deployments, beside a table of encounters."
        )
    if not has_speeds:
        cells.columns = cells.columns.without("distance_m", "duration_s")
    if cells.frame is None:
        cells.columns = with_plain_labels(cells.columns, split_rows=not has_speeds)
    if times_only:
        cells.require("species", *(() if has_times else ("time",)))
    cells.note_unused(
        *("count", "baited", "on_trail", "downtime", "tick_boxes", "more_species", "individual"),
        *(() if "deployment" in cells else ("site",)),
        *(() if has_speeds or times_only else ("speed_m_s",)),
    )
    if not has_speeds or "file" in cells or cells.columns.format:
        trial = replace(cells, warnings=[])
        speeds_m_s = _speeds(trial, {})["speed_m_s"] if has_speeds else None
        cells = as_encounters(cells, speeds_m_s, zone, day_first)
    if not len(cells):
        raise TableError(" ".join(cells.warnings))
    frame = shared_columns(cells, lenient=True) | _times(cells, zone, day_first)
    faults: dict[str, Bools] = {}
    if has_speeds and not times_only:
        frame |= _speeds(cells, faults)
    frame["status"] = _status(cells, faults)
    if "species" not in cells:
        cells.warnings.append(
            f"{cells.title} has no species column, so all its rows are estimated together. "
            "Name one with --column species=HEADER."
        )
    if cells.frame is None:
        frame["line"] = np.array(cells.columns.table.lines)
    survey = Survey.from_columns(frame)
    cells.warnings += [f"{cells.title}: {slip}" for slip in passage_slips(survey.passages)]
    return replace(survey, sources=(cells.title,), warnings=(*survey.warnings, *cells.warnings))


def _lists_deployments(cells: Cells) -> bool:
    place = next((name for name in ("deployment", "site") if name in cells), None)
    if not place or "species" in cells or "common_name" in cells:
        return False
    has_end = any(header in cells.columns.table for header in HEADERS["end"])
    return has_end and len(cells.labels(place).categories) > len(cells) / 2


def shared_columns(cells: Cells, *, lenient: bool) -> dict[str, Any]:
    """The columns of passages and deployments alike. `lenient` allows bad numbers."""
    frame = cells.others((*PASSAGE_NAMES, *DERIVED_NAMES), also=_ALSO_COVARIATES)
    labels = (*_LABELS, "stratum", "scientific_name")
    frame |= {name: cells.labels(name) for name in labels if name in cells}
    # Without strata, a column headed `area` is more likely to name a place.
    if "area_km2" in cells and ("stratum" in cells or cells.stated_unit("area_km2")):
        frame["area_km2"] = cells.numbers("area_km2")
    for name in (name for name in _NUMBERS if name in cells):
        frame[name] = cells.lenient_numbers(name)[0] if lenient else cells.numbers(name)
    if "placement" in cells:
        frame["placement"] = placement = cells.labels("placement")
        words = [normal_name(name).replace("_", " ") for name in placement.categories]
        for name, pattern in PLACEMENTS.items():
            stated = [bool(pattern.search(text)) for text in words]
            frame[name] = np.append(stated, np.nan)[placement.codes]
    return frame | {name: cells.flags(name) for name in _FLAGS if name in cells}


def _speeds(cells: Cells, faults: dict[str, Bools]) -> dict[str, Floats]:
    """Speed, distance and duration. A missing speed is distance over duration."""
    blank = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
    (speed, bad_speed), (distance, bad_distance), (duration, bad_duration) = (
        cells.lenient_numbers(name) if name in cells else blank
        for name in ("speed_m_s", "distance_m", "duration_s")
    )
    if "speed_unit" in cells:
        speed = speed * _row_units(cells)
    unstated = np.isnan(speed)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        speed = np.where(unstated & (duration > 0), distance / duration, speed)
        # Beside an angle, a distance is from the camera and not along the path.
        if "duration_s" not in cells and not any(
            "angle" in name for name in cells.columns.table.columns
        ):
            duration = np.where(speed > 0, distance / speed, np.nan)
    faults["unreadable_number"] = np.isnan(speed) & (bad_speed | bad_distance | bad_duration)
    faults["zero_duration"] = unstated & (duration == 0)
    faults["negative_duration"] = duration < 0
    return {"speed_m_s": speed, "distance_m": distance, "duration_s": duration}


def _row_units(cells: Cells) -> Floats:
    units, labels = UNITS["speed_m_s"], cells.labels("speed_unit")
    factors = [stated_unit(name, units) for name in labels.categories]
    if None in factors:
        raise TableError(
            f"{cells.title} has the speed unit {labels.categories[factors.index(None)]!r}. "
            "Use m/s, cm/s or km/h."
        )
    of_header = cells.stated_unit("speed_m_s")
    return np.asarray(np.array([*factors, 1.0])[labels.codes] if of_header is None else 1.0)


def _status(cells: Cells, faults: dict[str, Bools]) -> pd.Categorical:
    """Why each row has no usable speed; blank where nothing is known against it."""
    if "reaction" in cells:
        faults = {Exclusion.REACTION.value: cells.flags("reaction") > 0, **faults}
    reasons, codes = list(faults), np.full(len(cells), -1)
    for code, rows in reversed(list(enumerate(faults.values()))):
        codes[rows] = code
    if "status" in cells:
        stated = cells.labels("status")
        words = [normal_name(name) for name in stated.categories]
        # A status column with no `ok` in it is about something else, such as age or review.
        against = [
            word in _KNOWN_REASONS or (Status.OK in words and word != Status.OK) for word in words
        ]
        rows = np.append(against, False).astype(bool)[stated.codes]
        codes[rows] = len(reasons) + stated.codes[rows].astype(int)
        reasons += words
    return pd.Categorical(reasons).take(codes, allow_fill=True)


def _times(cells: Cells, zone: tzinfo | None, day_first: bool | None) -> dict[str, Any]:
    if "time" not in cells and "time_of_day_h" in cells:
        hours, _ = cells.lenient_numbers("time_of_day_h")
        return {"local_s": np.where((hours >= 0) & (hours <= 24), hours % 24 * 3600, np.nan)}
    if "time" not in cells and "date" not in cells:
        return {}
    times = cells.times("time" if "time" in cells else "date", zone, day_first)
    codes = np.select([times.unreadable, times.date_only], [0, 1], -1)
    return {
        "local_s": times.local_s,
        "utc_offset_s": times.utc_offset_s,
        "time_fault": pd.Categorical.from_codes(codes, ["unreadable_time", "date_with_no_time"]),
    }

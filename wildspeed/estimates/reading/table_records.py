"""A table's rows as records, so that a server estimates from it exactly what `estimate` does."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from wildspeed.durations import DAY_S
from wildspeed.estimates.reading.sheets import DERIVED_NAMES, PASSAGE_NAMES
from wildspeed.estimates.reading.sources import read_survey
from wildspeed.estimates.survey.tables import TIME_ONLY, TIME_REPLACED, UNPLACED
from wildspeed.records import (
    UNLABELLED,
    Clock,
    Deployment,
    Effort,
    Exclusion,
    Label,
    Measurement,
    Passage,
    Record,
    Status,
    deployment_id,
    stable_id,
)
from wildspeed.records.counting import MEASURED, exclusion_named

_OUR_ID = re.compile(r"[0-9a-f]{20}")
_LONGEST_TEXT = 1000
# A row's name in the deployments table, which may be its site's.
_DESCRIBED_AS = "described as"
# What a record's fields can hold.
_RANGES = {
    **dict.fromkeys(("speed_m_s", "distance_m", "duration_s", "first_distance_m"), (0, 1e9)),
    "speed_se_m_s": (0, 1e9),
    **dict.fromkeys(("scale_relative_se", "frame_rate_hz", "turns", "total_turn_deg"), (0, 1e9)),
    **dict.fromkeys(("first_angle_deg", "heading_deg"), (-360, 360)),
}
_PLACE_RANGES = {"latitude_deg": (-90, 90), "longitude_deg": (-180, 180)}
_COVARIATES = {
    "mass_kg",
    "weight",
    "placement",
    "baited",
    "on_trail",
    "sex",
    "life_stage",
    "stratum",
}
_NOT_COVARIATES = {*PASSAGE_NAMES, *DERIVED_NAMES, "scientific_name"} - _COVARIATES
_DEPLOYMENT_FIELDS = {"deployment", "site", "baited", "on_trail", *_PLACE_RANGES}

Row = dict[str, Any]


def table_records(
    path: Path,
    *,
    times: Path | None = None,
    deployments: Path | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    warnings: list[str] | None = None,
) -> Iterator[Record]:
    """A passage for every encounter, each after its deployment. The same rows get the same IDs.

    The arguments are those of `read_survey`. Its warnings are added to `warnings`.
    """
    survey = read_survey(
        path,
        times=times,
        deployments=deployments,
        columns=columns,
        timezone=timezone,
        day_first=day_first,
    )
    if warnings is not None:
        warnings += survey.warnings
    passages = survey.passages
    sites: dict[str, str | None] = {}
    if deployments is not None:
        passages = passages.assign(**{_DESCRIBED_AS: survey.deployment_labels})
        for row in _rows(survey.deployments.assign(deployment=survey.deployments.index)):
            sites[row["deployment"]] = row.get("site", row["deployment"])
            yield _deployment(row["deployment"], row, described=True)
        yield from map(_effort, range(len(survey.effort)), _rows(survey.effort))
    repeats: Counter[str] = Counter()
    for row in _rows(passages):
        name = row.pop(_DESCRIBED_AS, None) or row.get("deployment") or row.get("site") or path.stem
        # Some sheets number deployments afresh at each site.
        if deployments is None and "site" in row and sites.get(name, row["site"]) != row["site"]:
            name = f"{row['site']} {name}"[:_LONGEST_TEXT]
        if name not in sites:
            sites[name] = row.get("site")
            yield _deployment(name, row)
        identity = _identity(row, path)
        repeats[identity] += 1
        repeat = repeats[identity]
        yield _passage(identity if repeat == 1 else stable_id(identity, repeat), name, row)


def _rows(passages: pd.DataFrame) -> Iterator[Row]:
    """Each row as a dict, without its blank cells."""
    names = [name[:_LONGEST_TEXT] for name in passages]
    for cells in zip(*(passages[name].tolist() for name in passages), strict=True):
        yield {
            name: cell[:_LONGEST_TEXT] if isinstance(cell, str) else cell
            for name, cell in zip(names, cells, strict=True)
            if cell == cell  # NaN is not
        }


def _identity(row: Row, path: Path) -> str:
    if _OUR_ID.fullmatch(row.get("passage_id", "")):
        return str(row["passage_id"])
    # Without a date, two files can hold the same row for different passages.
    dated = not 0 <= row.get("local_s", 0) < DAY_S
    evidence = ("passage_id", "site", "deployment", "local_s", "speed_m_s", "duration_s")
    species = row["species"].casefold()
    kind = "times" if row.get(TIME_ONLY) else "table"
    return stable_id(kind, "" if dated else path.stem, species, *map(row.get, evidence))


def _within(row: Row, ranges: Mapping[str, tuple[float, float]]) -> Row:
    return {
        name: row[name]
        for name, (lowest, highest) in ranges.items()
        if name in row and lowest <= row[name] <= highest
    }


def _deployment(name: str, row: Row, *, described: bool = False) -> Deployment:
    """From its own row of a deployments table if `described`, or else from a passage's."""
    covariates: Row = {} if "site" in row or "deployment" in row else {UNPLACED: 1.0}
    if described:
        covariates = {key: cell for key, cell in row.items() if key not in _DEPLOYMENT_FIELDS}
    return Deployment(
        id=deployment_id(name),
        name=name,
        site=row.get("site"),
        baited=bool(row.get("baited")),
        on_trail=bool(row.get("on_trail")),
        covariates=covariates,
        **_within(row, _PLACE_RANGES),
    )


def _clock(row: Row) -> Clock:
    """A clock whose zero is the row's time."""
    offset_s = int(row.get("utc_offset_s", 0))
    timed = "time_fault" not in row and abs(row.get("local_s", float("inf"))) < 9e9
    return Clock(
        source="table",
        zero_unix_s=row["local_s"] - offset_s if timed else None,
        utc_offset_s=offset_s,
        trusted=row.get("time_trusted") != 0,
        zone_stated="utc_offset_s" in row and row.get("time_zone_stated") != 0,
    )


def _effort(number: int, row: Row) -> Effort:
    return Effort(
        id=stable_id("effort", row["deployment"], row.get("local_s", number)),
        deployment=row["deployment"],
        clock=_clock(row),
        start_s=0,
        end_s=row["duration_s"],
    )


def _label(row: Row) -> Label | None:
    if row["species"] == UNLABELLED:
        return None
    counts = _within(row, dict.fromkeys(("recognition_wrong", "recognition_checked"), (0, 1e9)))
    wrong, checked = map(round, counts.values()) if len(counts) == 2 else (0, 0)
    return Label(
        species=row["species"],
        source=row.get("label_source", "table"),
        scientific_name=row.get("scientific_name"),
        validation=(wrong, checked) if checked else None,
    )


def _passage(passage_id: str, deployment: str, row: Row) -> Passage:
    measured = _within(row, _RANGES)
    if "turns" in measured:
        measured["turns"] = round(measured["turns"])
    status = row.get("status")
    exclusion = next((each for each in Exclusion if each == status), None)
    if exclusion or not status or status in MEASURED:
        status = Status.OK if "speed_m_s" in measured else Status.NOT_MEASURED
    covariates = {name: cell for name, cell in row.items() if name not in _NOT_COVARIATES}
    return Passage(
        id=passage_id,
        deployment=deployment,
        clock=_clock(row),
        start_s=0,
        end_s=measured.get("duration_s", 0),
        status=status,
        measurement=Measurement(
            **measured,
            likely_reaction=bool(row.get("likely_reaction")),
            calibration_grade=row.get("calibration_grade"),
        ),
        label=_label(row),
        exclusion=exclusion or exclusion_named(row["species"]),
        individual=row.get("individual"),
        calibration_id=stable_id(row["calibration_id"]) if "calibration_id" in row else None,
        count=round(row["count"]) if 1 <= row.get("count", 0) < 1e9 else 1,
        covariates=covariates | {name: 1.0 for name in (TIME_ONLY, TIME_REPLACED) if row.get(name)},
    )

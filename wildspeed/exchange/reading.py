"""A Camtrap DP package as records."""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from wildspeed.errors import TableError
from wildspeed.exchange.observations import (
    Event,
    Observation,
    is_true,
    optional_numbers,
    optional_text,
    read_events,
)
from wildspeed.exchange.package import AngleUnit, Package, open_package
from wildspeed.exchange.tags import split_tags
from wildspeed.paths import TURN_DEG, SmoothPath, fit_path, turning_angles_deg
from wildspeed.records import (
    Clock,
    Deployment,
    Effort,
    Exclusion,
    Measurement,
    Passage,
    Record,
    Status,
    Timing,
    deployment_id,
    stable_id,
)
from wildspeed.records.clock import SIMULATED
from wildspeed.tables import Table

log = logging.getLogger(__name__)

Kind = TypeVar("Kind")

# The standard states no errors, and allows only whole seconds.
_POSITION_RELATIVE_SE = 0.03
_WHOLE_SECONDS = Timing(frame_se_s=1 / math.sqrt(12))

_EXCLUDED_KINDS = {"human": Exclusion.PERSON, "vehicle": Exclusion.VEHICLE}
_OLDER_NAMES = {"deploymentStart": ["start"], "deploymentEnd": ["end"]}


def read_camtrap_dp(
    path: Path, angle_unit: AngleUnit | None = None, left_out: Counter[str] | None = None
) -> Iterator[Record]:
    """Deployments, effort and one passage per encounter. Stated speeds are used as given.

    Rows that show no animal, person or vehicle are counted in `left_out`, or else logged.
    """
    counts = Counter[str]() if left_out is None else left_out
    with open_package(path) as package:
        log.info("%s is read as a Camtrap DP package.", path)
        origin = package.descriptor.wildspeed
        source = SIMULATED if origin and origin.simulated else "camtrap_dp"
        table = package.table("deployments", ("deploymentID", *_OLDER_NAMES), _OLDER_NAMES)
        names, issues = table.text("deploymentID"), optional_text(table, "timestampIssues")
        doubted = {name for name, issue in zip(names, issues, strict=True) if is_true(issue)}
        # Our own packages say which times are in doubt, row by row.
        doubted = set() if origin else doubted
        records: list[Record] = [*_deployments(table, own=bool(origin))]
        records += _efforts(package, table, source, doubted)
        events = read_events(package, angle_unit or (origin.angle_unit if origin else None), counts)
    summed_m_s = [None] * len(events) if origin else _summed_speeds_m_s(events)
    passages = [
        _passage(path, *each, source, doubted, own=bool(origin))
        for each in zip(events, summed_m_s, strict=True)
    ]
    if repeated := [id_ for id_, n in Counter(each.id for each in passages).items() if n > 1]:
        name = events[[each.id for each in passages].index(repeated[0])].summary.id
        raise TableError(f"{path} uses the observationID {name!r} twice. Make each one unique.")
    for reason, count in counts.items() if left_out is None else ():
        log.info("%s: left out %d × %s.", path, count, reason)
    return iter(records + passages)


def _deployments(table: Table, *, own: bool) -> Iterator[Deployment]:
    names = ("deploymentID", "locationName", "locationID", "baitUse", "featureType", "habitat")
    text = zip(*(optional_text(table, name) for name in (*names, "deploymentTags")), strict=True)
    latitudes, longitudes = (optional_numbers(table, name) for name in ("latitude", "longitude"))
    for row, (name, place, place_id, bait, feature, habitat, tags) in enumerate(text):
        covariates = {key: _number_or_text(value) for key, value in split_tags(tags).items() if own}
        fields = {
            "id": deployment_id(name),
            "name": name,
            "site": place or place_id or None,
            "latitude_deg": _known(latitudes[row]),
            "longitude_deg": _known(longitudes[row]),
            "baited": is_true(bait),
            "on_trail": feature.casefold().startswith(("trail", "road")),
            "covariates": covariates | ({"habitat": habitat} if habitat else {}),
        }
        yield _validated(fields, Deployment, table.place(row))


def _efforts(package: Package, table: Table, source: str, doubted: set[str]) -> Iterator[Effort]:
    """From each deployment's start to its end, unless our own table has the hours it was on."""
    if package.descriptor.wildspeed and package.has("effort"):
        table = package.table("effort", ("deploymentID", *_OLDER_NAMES), _OLDER_NAMES)
    starts, ends = table.times("deploymentStart"), table.times("deploymentEnd")
    untrusted, inferred = optional_text(table, "timestampIssues"), optional_text(table, "inferred")
    downtime = optional_text(table, "downtime")
    for row, name in enumerate(table.text("deploymentID")):
        start_s, end_s = float(starts.unix_s[row]), float(ends.unix_s[row])
        if end_s < start_s:
            raise TableError(f"{table.place(row)} ends before it starts. Correct its dates.")
        if math.isfinite(start_s + end_s):
            trusted = name not in doubted and not is_true(untrusted[row])
            yield Effort(
                id=stable_id("downtime" if is_true(downtime[row]) else "effort", name, start_s),
                deployment=name,
                clock=_clock(source, start_s, starts.utc_offset_s[row], trusted),
                start_s=start_s,
                end_s=end_s,
                inferred=is_true(inferred[row]),
                downtime=is_true(downtime[row]),
            )


def _passage(
    path: Path, event: Event, summed_m_s: float | None, source: str, doubted: set[str], *, own: bool
) -> Passage:
    row = event.summary
    tags: dict[str, Any] = split_tags(row.tags) if own else {}
    measurement = _movement(event, own=own) | {
        name: tags.pop(name) for name in Measurement.__struct_fields__ if name in tags
    }
    kinds = {"sex": row.sex, "life_stage": row.life_stage}
    described: dict[str, str | float] = {name: text for name, text in kinds.items() if text}
    if summed_m_s is not None:
        described["summed_speed_m_s"] = summed_m_s
    status = tags.pop("status", Status.NOT_MEASURED)
    exclusion = tags.pop(
        "exclusion", Exclusion.SETUP if row.at_setup else _EXCLUDED_KINDS.get(row.kind)
    )
    trusted = row.deployment not in doubted and is_true(tags.pop("time_trusted", "true"))
    if not is_true(tags.pop("time_zone_stated", "true")):
        source = "export"
    label = None
    if species := tags.pop("species", row.species):
        validation = tags.pop("validation", None)
        label = {
            "species": species,
            "source": row.classified_by or source,
            "scientific_name": row.species if row.species and row.species != species else None,
            "validation": validation and validation.split("/"),
        }
    # Agouti gives every tracked animal a new individualID, as we do to one that has none.
    is_known = row.individual != row.id if own else not event.pictures
    individual = tags.pop("individual", row.individual if is_known else None)
    end_unix_s = event.pictures[-1].end_unix_s if row.in_one_picture else row.end_unix_s
    fields = {
        "id": row.id if own else stable_id("camtrap_dp", row.deployment, row.id),
        "deployment": row.deployment,
        "clock": _clock(source, row.start_unix_s, row.utc_offset_s, trusted),
        "start_s": _known(row.start_unix_s) or 0.0,
        "end_s": (_known(row.start_unix_s) and _known(end_unix_s)) or 0.0,
        "status": str(status if measurement["speed_m_s"] is None else Status.OK),
        "calibration_id": tags.pop("calibration_id", None),
        "measurement": measurement,
        "label": label,
        "exclusion": exclusion,
        "individual": individual or None,
        "count": _known(row.count) or 1,
        "covariates": {key: _number_or_text(value) for key, value in tags.items()} | described,
    }
    return _validated(fields, Passage, f"{path}, observation {row.id!r}")


def _placed(event: Event) -> list[Observation]:
    pictures = event.pictures
    return [
        row for row in pictures if math.isfinite(row.radius_m + row.angle_deg + row.start_unix_s)
    ]


def _summed_speeds_m_s(events: list[Event]) -> list[float | None]:
    """For each event with no stated speed, its summed steps over its time, as in camtrapDensity.

    A track within one second takes the other tracks' mean time for each step.
    """
    tracks = [_placed(event) if event.summary.individual else [] for event in events]
    spans_s = [rows[-1].start_unix_s - rows[0].start_unix_s if rows else 0 for rows in tracks]
    steps_s = [
        s / (len(rows) - 1) for s, rows in zip(spans_s, tracks, strict=True) if len(rows) > 1
    ]
    step_s = sum(steps_s) / max(len(steps_s), 1)
    return [
        sum(starmap(math.dist, pairwise(map(_ground_m, rows))))
        / (span_s or step_s * (len(rows) - 1))
        if len(rows) > 1 and step_s and math.isnan(event.summary.speed_m_s)
        else None
        for event, rows, span_s in zip(events, tracks, spans_s, strict=True)
    ]


def _movement(event: Event, *, own: bool) -> dict[str, Any]:
    placed = _placed(event)
    first = event.summary if math.isfinite(event.summary.radius_m) or not placed else placed[0]
    movement: dict[str, Any] = {
        "speed_m_s": _known(event.summary.speed_m_s),
        "first_distance_m": _known(first.radius_m),
        "first_angle_deg": _known(first.angle_deg),
    }
    if len(placed) < 2:
        return movement
    points = [(row.start_unix_s - placed[0].start_unix_s, *_ground_m(row)) for row in placed]
    movement["path"], duration_s = points, points[-1][0]
    # Without an individual's ID, the positions could belong to several animals. Our own
    # packages state all that was measured.
    is_one_track = bool(event.summary.individual) and not own
    if movement["speed_m_s"] is None and duration_s > 0 and is_one_track:
        variances_m2 = (_POSITION_RELATIVE_SE * np.array([row.radius_m for row in placed])) ** 2
        times_s, *xy_m = np.transpose(points)
        covariance_m2 = variances_m2[:, None, None] * np.eye(2)
        fitted = fit_path(times_s, np.transpose(xy_m), covariance_m2, timing=_WHOLE_SECONDS)
        movement |= {"speed_m_s": fitted.speed_m_s, "speed_se_m_s": fitted.speed_se_m_s}
    if is_one_track:
        movement |= _turns(placed)
        if any(step_m := np.subtract(points[-1][1:], points[0][1:])):
            movement["heading_deg"] = round(math.degrees(math.atan2(*step_m)), 1)
    if movement["speed_m_s"] is not None and duration_s > 0:
        movement |= {"duration_s": duration_s, "distance_m": movement["speed_m_s"] * duration_s}
    return movement


def _turns(placed: list[Observation]) -> dict[str, float]:
    """The turns between the legs of one animal's positions that are longer than their error."""
    xy_m = np.array([_ground_m(row) for row in placed])
    se_m = _POSITION_RELATIVE_SE * np.linalg.norm(xy_m, axis=1)
    legs = SmoothPath(np.arange(len(xy_m), dtype=float), xy_m, np.hypot(se_m[:-1], se_m[1:]), 0, 0)
    turns_deg = np.abs(turning_angles_deg(legs))
    return {
        "turns": int((turns_deg > TURN_DEG).sum()),
        "total_turn_deg": round(float(turns_deg.sum()), 1),
    }


def _ground_m(row: Observation) -> tuple[float, float]:
    angle_rad = math.radians(row.angle_deg)
    return row.radius_m * math.sin(angle_rad), row.radius_m * math.cos(angle_rad)


def _clock(source: str, unix_s: float, utc_offset_s: float, trusted: bool) -> Clock:
    zero_unix_s = 0.0 if math.isfinite(unix_s) else None
    return Clock(
        source=source, zero_unix_s=zero_unix_s, utc_offset_s=int(utc_offset_s), trusted=trusted
    )


def _known(number: float) -> float | None:
    return None if math.isnan(number) else float(number)


def _number_or_text(text: str) -> float | str:
    try:
        return msgspec.json.decode(text, type=float)
    except msgspec.DecodeError:
        return text


def _validated(fields: dict[str, Any], kind: type[Kind], place: str) -> Kind:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise TableError(f"{place} has an impossible value: {error}. Correct it.") from error

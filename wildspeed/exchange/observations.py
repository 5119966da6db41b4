"""The observations table, with both versions of the standard brought to one form."""

import logging
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np

from wildspeed.arrays import Floats
from wildspeed.durations import split_at_pauses
from wildspeed.errors import TableError
from wildspeed.exchange.package import AngleUnit, Package
from wildspeed.tables import Table

log = logging.getLogger(__name__)

# With no event IDs, pictures of one species this close together are one encounter, as in Agouti.
EVENT_GAP_S = 120
# No lens sees this far to the side in radians, and few animals stay this central in degrees.
_WIDEST_RAD = 1.6
_FEWEST_ANGLES_TO_TELL = 5

_OLDER_NAMES = {
    "eventStart": ["timestamp"],
    "eventID": ["sequenceID"],
    "cameraSetupType": ["cameraSetup"],
    "individualSpeed": ["speed"],
    "individualPositionRadius": ["radius"],
    "individualPositionAngle": ["angle"],
}
_KINDS_KEPT = {"animal", "human", "vehicle"}


@dataclass(frozen=True, slots=True)
class Observation:
    """One row of the table. Numbers are NaN, and text is empty, where it has none."""

    id: str
    deployment: str
    event: str
    media: str
    kind: str
    species: str
    individual: str
    sex: str
    life_stage: str
    classified_by: str
    tags: str
    at_setup: bool
    in_one_picture: bool
    start_unix_s: float
    end_unix_s: float
    utc_offset_s: float
    count: float
    speed_m_s: float
    radius_m: float
    angle_deg: float


@dataclass(frozen=True)
class Event:
    """One encounter: its own row, and the rows that place the animal in single pictures."""

    summary: Observation
    pictures: list[Observation]


def optional_text(table: Table, name: str) -> list[str]:
    cells = table.text(name) if name in table else [""] * len(table)
    return ["" if cell in {"NA", "NaN", "nan"} else cell for cell in cells]


def optional_numbers(table: Table, name: str, unreadable: list[int] | None = None) -> Floats:
    return (
        table.numbers(name, unreadable=unreadable) if name in table else np.full(len(table), np.nan)
    )


def is_true(cell: str) -> bool:
    """Whether a flag is set, also where 0.1.6 names a kind in its place, or the reverse."""
    return cell.casefold() not in {"", "false", "0", "none"}


def read_events(
    package: Package, angle_unit: AngleUnit | None, left_out: Counter[str]
) -> list[Event]:
    required = ("observationID", "deploymentID", "eventStart", "observationType")
    table = package.table("observations", required, _OLDER_NAMES)
    summaries, pictures = list[Observation](), list[Observation]()
    for row in _observations(table, angle_unit):
        if row.kind in _KINDS_KEPT:
            (pictures if row.in_one_picture else summaries).append(row)
        else:
            left_out[f"{row.kind or 'untyped'} observation"] += 1
    return _join(summaries, pictures)


def _observations(table: Table, angle_unit: AngleUnit | None) -> list[Observation]:
    starts = table.times("eventStart")
    ends = table.times("eventEnd") if "eventEnd" in table else starts
    speeds_m_s = _speeds_m_s(table)
    if "observationLevel" in table:
        in_one_picture = [level.casefold() == "media" for level in table.text("observationLevel")]
    else:
        in_one_picture = [bool(media) for media in optional_text(table, "mediaID")]
    classifiers = optional_text(table, "classifiedBy"), optional_text(table, "classificationMethod")
    numbers = (
        *(starts.unix_s, np.fmax(starts.unix_s, ends.unix_s), starts.utc_offset_s),
        *(optional_numbers(table, "count"), speeds_m_s, _radii_m(table, speeds_m_s)),
        _angles_deg(table, angle_unit),
    )
    columns = (
        *(
            optional_text(table, name)
            for name in ("observationID", "deploymentID", "eventID", "mediaID")
        ),
        [kind.casefold() for kind in optional_text(table, "observationType")],
        *(
            optional_text(table, name)
            for name in ("scientificName", "individualID", "sex", "lifeStage")
        ),
        [who or method for who, method in zip(*classifiers, strict=True)],
        optional_text(table, "observationTags"),
        map(is_true, optional_text(table, "cameraSetupType")),
        in_one_picture,
        *(column.tolist() for column in numbers),
    )
    return list(starmap(Observation, zip(*columns, strict=True)))


def _speeds_m_s(table: Table) -> Floats:
    """The stated speeds, with NaN for R's Inf: all of an animal's pictures in one second."""
    unreadable: list[int] = []
    speeds_m_s = optional_numbers(table, "individualSpeed", unreadable)
    if unreadable:
        log.warning(
            "%s: individualSpeed is not a finite number. Such cells (%d) are taken as blank.",
            *(table.place(unreadable[0]), len(unreadable)),
        )
    return speeds_m_s


def _radii_m(table: Table, speeds_m_s: Floats) -> Floats:
    if "individualPositionRadius" in table or "distance" not in table:
        return optional_numbers(table, "individualPositionRadius")
    # Some 0.1.6 exports hold the path's length under `distance`: it is speed times whole seconds.
    distances_m = table.numbers("distance")
    both = (speeds_m_s > 0) & (distances_m > 0)
    seconds = distances_m[both] / speeds_m_s[both]
    if both.any() and np.allclose(seconds, seconds.round(), atol=1e-3):
        log.warning("%s: distance holds path lengths, so is not used as a radius.", table.path)
        return np.full(len(table), np.nan)
    return distances_m


def _angles_deg(table: Table, unit: AngleUnit | None) -> Floats:
    angles = optional_numbers(table, "individualPositionAngle")
    sizes = np.unique(np.abs(angles[np.abs(angles) > 0]))
    if unit is None and len(sizes) and sizes[-1] <= _WIDEST_RAD:
        if len(sizes) < _FEWEST_ANGLES_TO_TELL:
            raise TableError(
                f"{table.path} has too few angles to tell degrees from radians. "
                "State which with --angle-unit."
            )
        log.warning("%s: the angles are all under %s, so are radians.", table.path, _WIDEST_RAD)
        unit = "radians"
    if unit == "radians" and len(sizes) and sizes[-1] > np.pi:
        raise TableError(f"{table.path} has an angle of {sizes[-1]:g}, which cannot be radians.")
    return np.degrees(angles) if unit == "radians" else angles


def _join(summaries: list[Observation], pictures: list[Observation]) -> list[Event]:
    """Events, joined by IDs and never by time: the two kinds of row can differ by whole hours."""
    by_animal = defaultdict(list)
    for row in sorted(pictures, key=lambda row: row.start_unix_s):
        by_animal[_animal(row)].append(row)
    sharing = Counter(map(_animal, summaries))
    events = [
        # Pictures cannot be shared out between rows that nothing tells apart.
        Event(
            row, by_animal.get(_animal(row), []) if row.event and sharing[_animal(row)] == 1 else []
        )
        for row in summaries
    ]
    summarised = {(row.deployment, row.event) for row in summaries}
    summarised |= {(row.deployment, "") for row in summaries}
    for (deployment, event, *_), rows in by_animal.items():
        if (deployment, event) not in summarised:
            runs = [rows] if event else split_at_pauses(rows, _moment_s, EVENT_GAP_S + 0.001)
            events += [Event(replace(run[0], count=_most_in_one_picture(run)), run) for run in runs]
    return events


def _most_in_one_picture(rows: list[Observation]) -> float:
    totals = defaultdict[str, float](float)
    for row in rows:
        totals[row.media or row.id] += row.count if row.count > 0 else 1
    return max(totals.values())


def _moment_s(row: Observation) -> tuple[float, float]:
    return row.start_unix_s, row.start_unix_s


def _animal(row: Observation) -> tuple[str, ...]:
    return row.deployment, row.event, row.kind, row.species, row.individual

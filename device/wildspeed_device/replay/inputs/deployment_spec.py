"""What the user has said of each deployment, on the command line or in a survey's table."""

import os
from dataclasses import dataclass, field, replace
from datetime import date, tzinfo
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from wildspeed.errors import TableError, WildspeedError
from wildspeed.records import Deployment, deployment_id
from wildspeed.zones import parse_zone
from wildspeed_calibration.geometry.lens import PRESETS
from wildspeed_device.cards import KnownTime
from wildspeed_device.cards.labels.sources import FOLDERS

# As a calibration: find the pole in the card's own set-up frames.
AUTO = Path("auto")


@dataclass(frozen=True, kw_only=True)
class DeploymentSpec:
    path: Path
    name: str | None = None
    # In a survey: the folder as the table names it, and what file names are relative to.
    folder: str = ""
    media_root: Path | None = None
    calibration: Path | None = None
    # For `AUTO`. A row's own lens also serves the other rows with its camera model.
    hfov: float | None = None
    lens: str | None = None
    has_own_lens: bool = False
    pole: str = "standard"
    zone: tzinfo | None = None
    fps: float | None = None
    start: date | None = None
    end: date | None = None
    labels: tuple[str, ...] = ()
    # A file of labels for the whole survey must name the camera's folder. One of its own need not.
    own_labels: tuple[str, ...] = ()
    species_tag: str | None = None
    # Which headers are which columns, in the tables of deployments, labels and tracks.
    columns: dict[str, str] = field(default_factory=dict)
    tracks: Path | None = None
    time_pattern: str | None = None
    known_times: tuple[KnownTime, ...] = ()
    # Fields of the deployment's record.
    place: dict[str, Any] = field(default_factory=dict)

    def record(self, name: str, calibration_id: str | None) -> Deployment:
        """Returns the deployment's record, or refuses a name or place that is not valid."""
        fields = {"id": deployment_id(name), "name": name, "calibration_id": calibration_id}
        try:
            return msgspec.convert({**fields, **self.place}, Deployment)
        except msgspec.ValidationError as error:
            raise WildspeedError(f"Deployment {name[:80]!r}: {error}. Correct it.") from error


def read_survey_table(defaults: DeploymentSpec) -> list[DeploymentSpec]:
    """Returns a spec for each row of the table at `defaults.path`; `defaults` fills blanks."""
    if defaults.name or defaults.known_times or defaults.tracks or defaults.place:
        raise WildspeedError(
            "--deployment, --place, --clock and --tracks are for one card. In a table, use the "
            "columns deployment, site, clock_file with clock_time, and tracks."
        )
    from wildspeed.tables.deployments import place_fields, read_card_rows

    specs = []
    for place, row in read_card_rows(defaults.path, ("folder",), defaults.columns).items():
        try:
            specs.append(_spec(row, replace(defaults, place=place_fields(row))))
        except WildspeedError as error:
            raise TableError(f"{place}: {error}") from error
    _check_distinct(specs, defaults.path)
    root = _common_root(defaults.path.parent, [spec.path for spec in specs])
    return [replace(spec, media_root=root) for spec in specs]


def _common_root(home: Path, paths: list[Path]) -> Path:
    """Returns the table's own folder or, if a card lies outside it, one that holds every card."""
    # Links are not followed, so that a linked card keeps the name that the table gives it.
    home, *parents = (Path(os.path.normpath(p.absolute())) for p in (home, *paths))
    parents = [path if path == home else path.parent for path in parents]
    if all(parent.is_relative_to(home) for parent in parents):
        return home
    if len({parent.anchor for parent in parents}) > 1:
        raise TableError("The cards are on several drives. Replay one table for each drive.")
    return Path(os.path.commonpath(parents))


def _spec(row: dict[str, Any], defaults: DeploymentSpec) -> DeploymentSpec:
    home = defaults.path.parent

    def beside_table(name: str) -> Path:
        return home / str(row[name]).replace("\\", "/")

    if "folder" not in row:
        raise WildspeedError("it names no folder. Fill it in, or delete the row.")
    if ("clock_file" in row) != ("clock_time" in row):
        raise WildspeedError("clock_file and clock_time go together. Give both.")
    if not 0.001 <= row.get("fps", 1) <= 10_000:
        raise WildspeedError("fps must be from 0.001 to 10000. Correct it.")
    path = beside_table("folder")
    folder = Path(os.path.normpath(row["folder"].replace("\\", "/"))).as_posix()
    own: dict[str, Any] = {
        name: row[name] for name in ("start", "end", "fps", "time_pattern", "pole") if name in row
    }
    own |= {name: beside_table(name) for name in ("calibration", "tracks") if name in row}
    if row.get("calibration", "").casefold() == AUTO.name:
        own["calibration"] = AUTO
    if row.keys() & {"hfov", "lens"}:
        lens = row.get("lens")
        lens = lens if lens is None or lens in PRESETS else str(beside_table("lens"))
        own |= {"hfov": row.get("hfov"), "lens": lens, "has_own_lens": True}
    if "timezone" in row:
        own["zone"] = parse_zone(row["timezone"])
    if "labels" in row:
        own["own_labels"] = (FOLDERS if row["labels"] == FOLDERS else str(beside_table("labels")),)
    if "clock_file" in row:
        own["known_times"] = (KnownTime(row["clock_file"], row["clock_time"]),)
    spec = replace(defaults, path=path, name=row.get("deployment"), folder=folder, **own)
    # A bad coordinate or name is refused now, not hours into the survey.
    spec.record(spec.name or folder, None)
    return spec


def _check_distinct(specs: list[DeploymentSpec], table: Path) -> None:
    if not specs:
        raise TableError(f"{table} has no rows. Add a row for each camera's folder.")
    for first, second in pairwise(sorted(spec.name for spec in specs if spec.name)):
        if first == second:
            raise TableError(f"{table} has two deployments named {first!r}. Rename one.")
    for outer, inner in pairwise(sorted(spec.path.resolve() for spec in specs)):
        if inner.is_relative_to(outer):
            raise TableError(
                f"{table} uses the pictures of {inner} twice. Give each deployment its own folder."
            )

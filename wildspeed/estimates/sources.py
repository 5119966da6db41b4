"""Reading a survey from wherever it is kept."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import pandas as pd

from wildspeed.errors import TableError
from wildspeed.estimates.cells import Source
from wildspeed.estimates.sheets import read_deployments, read_passages
from wildspeed.estimates.survey import Survey
from wildspeed.records.folder import RecordFolder, is_record_folder
from wildspeed.zones import parse_zone

__all__ = ["Source", "read_survey"]


def read_survey(
    source: Source,
    *,
    times: Source | None = None,
    deployments: Source | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    angle_unit: str | None = None,
) -> Survey:
    """From a DataFrame, a table, a record folder, a server's folder or a Camtrap DP package.

    `columns` maps our names to the table's headers. `timezone` is for times with no offset.
    `angle_unit` is for a Camtrap DP package whose angles could be degrees or radians.
    """
    zone = parse_zone(timezone) if timezone else None
    if isinstance(source, pd.DataFrame) or _is_table(Path(source)):
        survey = read_passages(source, columns, zone, day_first)
    else:
        survey = replace(_read_records(Path(source), angle_unit), source=str(source))
    if times is not None:
        survey = survey.with_times(read_passages(times, None, zone, day_first, times_only=True))
    if deployments is not None:
        survey = survey.with_deployments(*read_deployments(deployments, zone, day_first))
    return survey


def _is_table(path: Path) -> bool:
    return not path.exists() or not (path.is_dir() or path.suffix.lower() in {".zip", ".json"})


def _read_records(path: Path, angle_unit: str | None) -> Survey:
    if is_record_folder(path):
        folder, damaged = RecordFolder.open(path), list[str]()
        survey = Survey.from_records(folder.records(damaged))
        warnings = (
            [f"{len(damaged):,} damaged records were left out. {damaged[0]}"] if damaged else []
        )
        if folder.manifest.simulated:
            warnings.append("These data are simulated.")
        return replace(survey, warnings=tuple(warnings))
    for entry in distribution("wildspeed").entry_points.select(group="wildspeed.readers"):
        reader = entry.load()
        if reader.accepts(path):
            stored: Survey = reader.read_survey(path)
            return stored
    raise TableError(
        f"{path} is not a replay's folder, a server's data folder or a Camtrap DP package. "
        "Give one of those, or a CSV file. For a card of pictures, run `wildspeed replay` first."
    )

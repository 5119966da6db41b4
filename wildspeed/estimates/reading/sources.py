"""Reading a survey from wherever it is kept."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from wildspeed.errors import TableError
from wildspeed.estimates.reading.cells import Source
from wildspeed.estimates.reading.deployments import read_deployments
from wildspeed.estimates.reading.sheets import read_passages
from wildspeed.estimates.reading.species_tables import read_species_table
from wildspeed.estimates.survey.joining import join_surveys
from wildspeed.estimates.survey.labels import species_key, tidy_labels
from wildspeed.estimates.survey.tables import SIMULATED, Survey
from wildspeed.readers import registered_reader
from wildspeed.records.folder import RecordFolder, check_finished, is_record_folder
from wildspeed.tables.columns import NamedColumns
from wildspeed.zones import parse_zone

if TYPE_CHECKING:
    from wildspeed.exchange.package import AngleUnit

__all__ = ["Source", "as_survey", "read_survey"]


def read_survey(
    source: Source | Survey | Sequence[Source | Survey],
    *,
    times: Source | None = None,
    deployments: Source | None = None,
    traits: Source | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    angle_unit: "AngleUnit | None" = None,
) -> Survey:
    """Reads DataFrames, tables, record folders, servers' folders or Camtrap DP packages as one.

    `times`, `deployments` and `traits` are further tables. `columns` maps our names to the
    headers of any of the tables. `timezone` is for times with no offset, and `day_first` for dates
    such as 01/02/2024. `angle_unit` is for a package whose angles could be degrees or radians.
    """
    zone, named = parse_zone(timezone) if timezone else None, NamedColumns(columns)
    is_alone = isinstance(source, str | PathLike | pd.DataFrame) and all(
        other is None for other in (times, deployments, traits)
    )

    def read(one: Source | Survey) -> Survey:
        if isinstance(one, Survey):
            return one
        if isinstance(one, pd.DataFrame) or _is_table(Path(one)):
            return read_passages(one, columns if is_alone else named, zone, day_first)
        return replace(_read_records(Path(one), angle_unit), sources=(str(one),))

    if isinstance(source, Sequence) and not isinstance(source, str):
        survey = join_surveys(list(map(read, source)))
    else:
        survey = read(source)
    if times is not None:
        timed = read_passages(times, named, zone, day_first, times_only=True)
        survey = survey.with_times(_in_names_of(survey, timed))
    if deployments is not None:
        described, effort, warnings = read_deployments(deployments, named, zone, day_first)
        survey = survey.with_deployments(described, effort)
        survey = replace(survey, warnings=(*survey.warnings, *warnings))
    if traits is not None:
        survey = survey.with_traits(read_species_table(traits, named=named))
    if not is_alone:
        named.check()
    return survey


def _in_names_of(survey: Survey, times: Survey) -> Survey:
    """The times, with each species named as in the survey where a scientific name links them."""
    own, theirs = _scientific_names(survey), _scientific_names(times)
    keys = set(map(species_key, own))
    by_science = {key: name for name, key in own.items()}
    renamed = {
        name: by_science.get(key, name) if species_key(name) not in keys else name
        for name, key in theirs.items()
    }
    species = tidy_labels(times.passages["species"].map(renamed))
    return replace(times, passages=times.passages.assign(species=species))


def _scientific_names(survey: Survey) -> dict[str, str]:
    """The key of each species' scientific name, or else of its own."""
    species = survey.passages["species"]
    stated = pd.Series(survey.labels("scientific_name")).groupby(species, observed=True).first()
    stated = stated.dropna()
    return {name: species_key(stated.get(name, name)) for name in species.cat.categories}


def as_survey(survey: Survey | Source) -> Survey:
    return survey if isinstance(survey, Survey) else read_survey(survey)


def _is_table(path: Path) -> bool:
    return not path.exists() or not (path.is_dir() or path.suffix.lower() in {".zip", ".json"})


def _read_records(path: Path, angle_unit: "AngleUnit | None") -> Survey:
    if is_record_folder(path):
        return _read_folder(RecordFolder.open(path))
    from wildspeed.exchange import is_camtrap_dp, read_camtrap_dp

    if is_camtrap_dp(path):
        skipped = Counter[str]()
        survey = Survey.from_records(read_camtrap_dp(path, angle_unit, skipped))
        counts = ", ".join(f"{reason} ({rows:,})" for reason, rows in skipped.items())
        notes = (f"Left out of the package: {counts}.",) if skipped else ()
        return replace(survey, warnings=survey.warnings + notes)
    if reader := registered_reader(path):
        stored: Survey = reader.read_survey(path)
        return stored
    check_finished(path)
    tables = [name for name in ("sequences.csv", "images.csv") if (path / name).exists()]
    if tables and (path / "deployments.csv").exists():
        raise TableError(
            f"{path} looks like a download from Wildlife Insights. Give {path / tables[0]}, with "
            f"--deployments {path / 'deployments.csv'}."
        )
    raise TableError(
        f"{path} is not a replay's folder, a server's data folder or a Camtrap DP package. "
        "Give one of those, or a CSV file. For a card of pictures, run `wildspeed replay` first."
    )


def _read_folder(folder: RecordFolder) -> Survey:
    damaged: list[str] = []
    survey = Survey.from_records(folder.records(damaged))
    notes = [f"{len(damaged):,} damaged records were left out. {damaged[0]}"] if damaged else []
    notes += [SIMULATED] * folder.manifest.simulated
    return replace(survey, warnings=tuple(dict.fromkeys([*survey.warnings, *notes])))

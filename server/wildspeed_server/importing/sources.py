"""Telling what a path holds, and taking its records in."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from sqlalchemy import func, select

from wildspeed.errors import RecordError
from wildspeed.exchange import is_camtrap_dp, read_camtrap_dp
from wildspeed.records import Exclusion, Record
from wildspeed.records.folder import RecordFolder, check_finished, is_record_folder
from wildspeed_server.folder import DataFolder
from wildspeed_server.importing.folders import FolderImport
from wildspeed_server.importing.pictures import import_pictures
from wildspeed_server.importing.tables import reading_table, sources_of
from wildspeed_server.store import Store, open_store
from wildspeed_server.store.intake.runs import withdraw
from wildspeed_server.store.tables import facts

PROBLEMS_SHOWN = 10

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    # For a record folder.
    pictures: bool = True
    empty_bursts: bool = False
    # For a table.
    times: Path | None = None
    deployments: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    day_first: bool | None = None
    # For a Camtrap DP package.
    angle_unit: Literal["degrees", "radians"] | None = None
    # For both: whether it corrects an earlier one. None asks, where that is in doubt.
    replace: bool | None = None


def import_path(path: Path, data: Path, options: ImportOptions) -> Iterator[str]:
    """Imports `path` into the data folder, and yields lines that say what it has done.

    Problems that do not stop it are logged at the end.
    """
    problems: list[str] = []
    if is_record_folder(path):
        yield from _import_folder(RecordFolder.open(path), data, options, problems)
    else:
        # A file that cannot be read must not leave a new data folder behind.
        with (
            reading_table(path, _read(path, options), problems) as table,
            open_store(_folder_for(path, data, simulated=False)) as store,
        ):
            before = store.change()
            added = table.store_records(store, options.replace)
            yield from _outcome(store, before, path, len(table.rows), added)
            if table.effort_ids:
                yield f"Periods of effort: {len(table.effort_ids):,}."
    for problem in problems[:PROBLEMS_SHOWN]:
        logger.warning("%s", problem)
    if len(problems) > PROBLEMS_SHOWN:
        logger.warning("There were %s more such problems.", f"{len(problems) - PROBLEMS_SHOWN:,}")


def withdraw_path(path: Path, data: Path) -> str:
    """Takes back the import of a table, a package or a replay's folder, and says what it did."""
    if is_record_folder(path):
        sources = FolderImport(RecordFolder.open(path), []).run_ids
    else:
        with open_store(DataFolder.open(data)) as store, store.reading() as connection:
            sources = sources_of(connection, path)
    if (count := withdraw_sources(sources, data)) is None:
        raise RecordError(
            f"Nothing in {data} counts for {path}. Give the table or the replay's folder "
            "that was imported. If wildspeed 0.2 imported a folder, import it again first."
        )
    return f"Passages of {path} marked as superseded: {count:,}. To undo this, import it again."


def withdraw_sources(sources: Collection[str], data: Path) -> int | None:
    """Supersedes these runs or tables. Returns how many passages, or None if nothing counted."""
    with open_store(DataFolder.open(data)) as store:
        before = store.change()
        with store.writing() as transaction:
            counted = withdraw(transaction, sources)
        return _count_superseded(store, before) if counted else None


def _import_folder(
    results: RecordFolder, data: Path, options: ImportOptions, problems: list[str]
) -> Iterator[str]:
    found = FolderImport(results, problems)
    folder = _folder_for(results.path, data, simulated=results.manifest.simulated)
    with open_store(folder) as store:
        before = store.change()
        added = found.store_records(
            store, empty_bursts=options.empty_bursts, audit=options.pictures
        )
        yield from _outcome(store, before, results.path, found.passage_count, added)
        if options.pictures:
            root = results.media_root
            if copied := import_pictures(found.frame_lists(), root, folder, store, problems):
                yield f"Pictures copied: {copied:,}."


def _outcome(store: Store, before: int, path: Path, count: int, added: int) -> Iterator[str]:
    yield f"Passages imported from {path}: {count:,}. New: {added:,}."
    if dropped := _count_superseded(store, before):
        yield f"No longer there, so marked as superseded: {dropped:,}."


def _count_superseded(store: Store, since: int) -> int:
    superseded = facts.c.change > since, facts.c.status == Exclusion.SUPERSEDED.value
    with store.reading() as connection:
        return connection.scalar(select(func.count()).where(*superseded)) or 0


def _read(path: Path, options: ImportOptions) -> Iterator[Record]:
    if is_camtrap_dp(path):
        left_out: Counter[str] = Counter()
        yield from read_camtrap_dp(path, options.angle_unit, left_out)
        for reason, count in left_out.items():
            logger.warning("Left out %s rows: %s.", f"{count:,}", reason)
    elif path.is_dir():
        check_finished(path)
        raise RecordError(
            f"{path} is not a replay's folder, a unit's card or a Camtrap DP package. "
            "For a card of pictures, run `wildspeed replay` first and import its --out folder."
        )
    else:
        from wildspeed.estimates import table_records

        warnings: list[str] = []
        yield from table_records(
            path,
            times=options.times,
            deployments=options.deployments,
            columns=options.columns,
            timezone=options.timezone,
            day_first=options.day_first,
            warnings=warnings,
        )
        for warning in warnings:
            logger.warning("%s", warning)


def _folder_for(path: Path, data: Path, *, simulated: bool) -> DataFolder:
    if simulated != (DataFolder(data).simulation() is not None):
        given, held = ("simulated", "real") if simulated else ("real", "simulated")
        raise RecordError(
            f"{path} holds {given} records, but {data} is for {held} ones, and the two "
            "never mix. Give another data folder."
        )
    return DataFolder.create(data)

"""Imports a table or a Camtrap DP package, as a correction of an earlier one or as new data.

The last import of a table counts: what an earlier one held, and it does not, is superseded.
"""

import hashlib
import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO

import msgspec
from sqlalchemy import Connection, select

from wildspeed.errors import WildspeedError
from wildspeed.records import Effort, Passage, Record, stable_id
from wildspeed_server.importing.table_rows import (
    RowChanges,
    TableRow,
    compare,
    distinct_id,
    marks,
    runs_of_speeds,
)
from wildspeed_server.store import Store
from wildspeed_server.store.codec import tag, unpack
from wildspeed_server.store.intake.arrivals import put_records
from wildspeed_server.store.intake.runs import let_count, mark_effort, pass_edits_on
from wildspeed_server.store.survey.materialise import mark_superseded
from wildspeed_server.store.tables import context, passages, table_imports

# So many rows of each earlier table are looked for, to tell whether this one is related to it.
ROWS_SAMPLED = 50

logger = logging.getLogger(__name__)
_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


@dataclass(frozen=True)
class TableFile:
    """Where a table came from."""

    name: str
    path_hash: str
    # None for a package that is several files.
    content_hash: str | None

    @classmethod
    def at(cls, path: Path) -> "TableFile":
        content_hash = None
        if path.is_file() and path.suffix != ".json":
            with path.open("rb") as stream:
                content_hash = hashlib.file_digest(stream, "blake2b").hexdigest()[:32]
        name = path.resolve().name.encode(errors="replace").decode()
        return cls(name, stable_id(path.resolve()), content_hash)

    def is_copy_of(self, other: "TableFile") -> bool:
        return self.content_hash is not None and self.content_hash == other.content_hash

    def is_namesake_of(self, other: "TableFile") -> bool:
        return self.path_hash == other.path_hash or Path(self.name).stem == Path(other.name).stem


@dataclass(frozen=True)
class EarlierImport:
    source: str
    file: TableFile
    comparison: RowChanges


@dataclass(frozen=True)
class TableImport:
    file: TableFile
    rows: Sequence[TableRow]
    effort_ids: Sequence[str]
    # The records, a line each, as a million would not fit in memory.
    spool: IO[bytes]

    def store_records(self, store: Store, replacing: bool | None) -> int:
        """Stores the records, and returns how many passages are new.

        `replacing` says whether it corrects an earlier table; None asks, if that is in doubt.
        """
        with store.reading() as connection:
            files = _imported_files(connection)
            related = self._related(connection, files, replacing)
            if replacing and files and not related:
                logger.warning("No earlier table is like %s, so none is replaced.", self.file.name)
            if not all(
                self._replaces(each, replacing) for each in related if each.comparison.dropped
            ):
                related = []
            source = (
                related[0].source if related else stable_id(self.file.path_hash, store.change())
            )
            ids = self._distinct_ids(connection, files, source, related[0] if related else None)
        with store.writing() as transaction:
            row = {"id": source, "change": transaction.change, **asdict(self.file)}
            transaction.upsert(table_imports, [row])
        found = [each.comparison for each in related if each.comparison.dropped]
        added = put_records(store, self._records(ids), source, held=bool(found))
        self._complete(store, source, ids, found)
        return added

    def _related(
        self, connection: Connection, files: Mapping[str, TableFile], replacing: bool | None
    ) -> list[EarlierImport]:
        """The import that this one continues, then any others whose rows it takes in.

        The first has the same bytes, or most rows in common, or is the last from this path.
        """
        if not files:
            return []
        own_marks, own_runs, related = marks(self.rows), set(runs_of_speeds(self.rows)), []
        for source, file in files.items():
            sample = _stored_rows(connection, source, ROWS_SAMPLED)
            is_related = (
                file.path_hash == self.file.path_hash
                or file.is_copy_of(self.file)
                or not own_runs.isdisjoint(runs_of_speeds(sample))
            )
            is_namesake = file.is_namesake_of(self.file)
            if is_related or is_namesake or not marks(sample).isdisjoint(own_marks):
                found = compare(self.rows, _stored_rows(connection, source), source)
                if is_related or found.kept or found.corrected or (replacing and is_namesake):
                    related.append(EarlierImport(source, file, found))

        def likeness(each: EarlierImport) -> tuple[bool, int, bool]:
            rows = each.comparison.kept + len(each.comparison.corrected)
            return each.file.is_copy_of(self.file), rows, each.file.path_hash == self.file.path_hash

        related.sort(key=likeness, reverse=True)
        for at, each in enumerate(related[1:], start=1):
            before = related[at - 1].comparison
            rest = [row for row in before.added if row.id not in before.corrected]
            found = compare(rest, _stored_rows(connection, each.source), each.source)
            corrected = set(found.corrected.values())
            # One that it holds most of has been joined to it. Another has only lent some rows.
            is_joined = found.kept + 2 * len(corrected) > len(found.dropped)
            dropped = [row for row in found.dropped if is_joined or row.id in corrected]
            related[at] = replace(each, comparison=replace(found, dropped=dropped))
        return related

    def _replaces(self, earlier: EarlierImport, replacing: bool | None) -> bool:
        if replacing is not None:
            return replacing
        found, file = earlier.comparison, earlier.file
        corrects_all = len(found.corrected) == len(found.dropped)
        adds_nothing = len(found.corrected) == len(found.added)
        if (
            file.is_copy_of(self.file)
            or (corrects_all and file.is_namesake_of(self.file))
            or (adds_nothing and file.path_hash == self.file.path_hash)
        ):
            return True
        raise WildspeedError(
            f"{self.file.name} could be new data, or a correction of {file.name}, which is already "
            f"imported. It has {found.kept:,} of those {found.kept + len(found.dropped):,} rows, "
            f"and {len(found.added):,} others. Give --replace to withdraw the "
            f"{len(found.dropped):,} that it lacks, or --add to keep them. Nothing was imported."
        )

    def _distinct_ids(
        self,
        connection: Connection,
        files: Mapping[str, TableFile],
        source: str,
        earlier: EarlierImport | None,
    ) -> dict[str, str]:
        """Returns new IDs for undated rows that another table of this name has by chance."""
        others = [name for name in files.keys() - {source} if files[name].is_namesake_of(self.file)]
        taken = set(connection.scalars(select(passages.c.id).where(passages.c.source.in_(others))))
        taken |= earlier.comparison.distinct if earlier else set()
        shared = (row.id for row in self.rows if row.id in taken and not row.is_dated)
        return {name: distinct_id(name, source) for name in shared}

    def _records(self, ids: Mapping[str, str]) -> Iterator[Record]:
        self.spool.seek(0)
        for record in map(_decoder.decode, self.spool):
            is_renamed = isinstance(record, Passage) and record.id in ids
            yield msgspec.structs.replace(record, id=ids[record.id]) if is_renamed else record

    def _complete(
        self, store: Store, source: str, ids: Mapping[str, str], found: Iterable[RowChanges]
    ) -> None:
        """Supersedes the earlier rows and lets these count, in one transaction."""
        held = select(passages.c.id).where(passages.c.source == source, passages.c.superseded)
        efforts = select(context.c.id).where(context.c.kind == tag(Effort))
        with store.writing() as transaction:
            connection = transaction.connection
            waiting = set(connection.scalars(held))
            for each in found:
                corrected = {ids.get(new, new): old for new, old in each.corrected.items()}
                pass_edits_on(transaction, corrected, heirs=corrected)
                mark_superseded(transaction, [row.number for row in each.dropped])
            own = (ids.get(row.id, row.id) for row in self.rows)
            let_count(transaction, source, waiting.intersection(own))
            stored = set(connection.scalars(efforts.where(context.c.source == source)))
            mark_effort(transaction, stored.difference(self.effort_ids), None, superseded=True)
            mark_effort(transaction, self.effort_ids, source, superseded=False)


@contextmanager
def reading_table(
    path: Path, records: Iterable[Record], problems: list[str]
) -> Iterator[TableImport]:
    """Yields the table once it has been read to its end. Invalid records go to `problems`."""
    rows, effort_ids = [], []
    with tempfile.TemporaryFile() as spool:
        for record in records:
            line = msgspec.json.encode(record)
            try:
                # Only decoding validates a record, and one that cannot be read back is not stored.
                checked = _decoder.decode(line)
            except msgspec.DecodeError as error:
                problems.append(f"Left out record {record.id}: {error}.")
                continue
            spool.write(line + b"\n")
            if isinstance(checked, Passage):
                rows.append(TableRow.of(checked))
            elif isinstance(checked, Effort):
                effort_ids.append(checked.id)
        yield TableImport(TableFile.at(path), rows, effort_ids, spool)


def sources_of(connection: Connection, path: Path) -> list[str]:
    """Returns the import of this very file, or else the last from its path, if there is one."""
    own, files = TableFile.at(path), _imported_files(connection)
    copies = [source for source in files if files[source].is_copy_of(own)]
    return (copies or [source for source in files if files[source].path_hash == own.path_hash])[:1]


def _imported_files(connection: Connection) -> dict[str, TableFile]:
    """By their rows' `source`, the latest first."""
    rows = connection.execute(select(table_imports).order_by(table_imports.c.change.desc()))
    return {row.id: TableFile(row.name, row.path_hash, row.content_hash) for row in rows}


def _stored_rows(connection: Connection, source: str, limit: int | None = None) -> list[TableRow]:
    query = select(passages.c.original, passages.c.number).order_by(passages.c.number)
    own = query.where(passages.c.source == source, ~passages.c.superseded).limit(limit)
    return [TableRow.of(unpack(packed, Passage), n) for packed, n in connection.execute(own)]

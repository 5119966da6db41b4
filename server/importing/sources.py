"""Telling what a path holds, and taking its records in."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import msgspec

from server.folder import DataFolder
from server.importing.superseding import Census, earlier_import, supersede
from server.store import open_store
from server.store.intake import put_records
from wildspeed.errors import RecordError
from wildspeed.exchange import is_camtrap_dp, read_camtrap_dp
from wildspeed.records import Record, stable_id
from wildspeed.records.folder import RecordFolder, is_record_folder

PROBLEMS_SHOWN = 10

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TableOptions:
    angle_unit: Literal["degrees", "radians"] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    day_first: bool | None = None


def import_path(path: Path, data: Path, options: TableOptions, *, pictures: bool) -> str:
    """What was done, in words. Problems that did not stop it are logged."""
    card = RecordFolder.open(path) if is_record_folder(path) else None
    problems: list[str] = []
    records = card.records(problems) if card else _checked(_read(path, options), problems)
    # A file that cannot be read at all must not leave a new data folder behind.
    first = list(islice(records, 1))
    folder = DataFolder.create(data)
    _check_not_mixed(path, folder, simulated=card is not None and card.manifest.simulated)

    census, source = Census(), stable_id(path.resolve())
    with open_store(folder) as store:
        earlier = earlier_import(store, source)
        added = put_records(store, census.count(chain(first, records)), source)
        total = len(census.passage_ids)
        lines = [f"Imported {total:,} passages from {path}, of which {added:,} are new."]
        # A damaged record is not a withdrawn one.
        if not problems and (gone := supersede(store, earlier, census)):
            lines.append(
                f"{gone:,} from its last import are no longer in it, so are marked superseded."
            )
        if card and pictures:
            from server.importing.pictures import import_pictures

            lines.append(import_pictures(card, folder, store, problems))
    for problem in problems[:PROBLEMS_SHOWN]:
        logger.warning("%s", problem)
    if len(problems) > PROBLEMS_SHOWN:
        logger.warning("There were %s more such problems.", f"{len(problems) - PROBLEMS_SHOWN:,}")
    return "\n".join(filter(None, lines))


def _read(path: Path, options: TableOptions) -> Iterator[Record]:
    if is_camtrap_dp(path):
        left_out: Counter[str] = Counter()
        yield from read_camtrap_dp(path, options.angle_unit, left_out)
        for reason, count in left_out.items():
            logger.warning("Left out %s rows: %s.", f"{count:,}", reason)
    elif path.is_dir():
        raise RecordError(
            f"{path} is not a replay's folder, a unit's card or a Camtrap DP package. "
            "For a card of pictures, run `wildspeed replay` first and import its --out folder."
        )
    else:
        from wildspeed.estimates import table_records

        warnings: list[str] = []
        yield from table_records(
            path,
            columns=options.columns,
            timezone=options.timezone,
            day_first=options.day_first,
            warnings=warnings,
        )
        for warning in warnings:
            logger.warning("%s", warning)


def _checked(records: Iterable[Record], problems: list[str]) -> Iterator[Record]:
    """Only decoding validates a record, and one that could not be read back must not be stored."""
    decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)
    for record in records:
        try:
            yield decoder.decode(msgspec.json.encode(record))
        except msgspec.DecodeError as error:
            problems.append(f"Left out record {record.id}: {error}.")


def _check_not_mixed(path: Path, folder: DataFolder, *, simulated: bool) -> None:
    if simulated != (folder.simulation() is not None):
        given, held = ("simulated", "real") if simulated else ("real", "simulated")
        raise RecordError(
            f"{path} holds {given} records, but {folder.path} is for {held} ones, and the two "
            "never mix. Give another data folder."
        )

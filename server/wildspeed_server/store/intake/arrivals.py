"""Taking records in, from units and from imports alike. Doing so twice changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

from msgspec.structs import asdict, replace
from sqlalchemy import select

from wildspeed.records import (
    Burst,
    Deployment,
    Effort,
    Health,
    Passage,
    Record,
    Run,
    Thumbnail,
    deployment_id,
)
from wildspeed_server.store.codec import pack, tag, unpack
from wildspeed_server.store.database import Store, Transaction, batches_of
from wildspeed_server.store.intake.runs import begin_run, complete_runs, list_files, note_arrivals
from wildspeed_server.store.survey.edits import CameraMove
from wildspeed_server.store.survey.materialise import (
    StoredOriginal,
    derive,
    derive_again,
    find_numbers,
    next_number,
    note_calibration_uses,
)
from wildspeed_server.store.survey.measuring import Measurer
from wildspeed_server.store.survey.ownership import Ownership, claim_deployments
from wildspeed_server.store.tables import context, edits, passages
from wildspeed_server.store.units import note_health

RECORDS_AT_ONCE = 2000
# For the garbage collector of a process that takes records in. They hold no cycles, and searching
# each batch for them would take a sixth of the time.
COLLECTION_THRESHOLD = 100_000

Row = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Arrival:
    record: Record
    # None for an import, which may touch any unit's records.
    unit: str | None = None
    # The ID of the imported table that it is from.
    source: str | None = None
    # If it is new, it does not count until its run or its import is complete.
    is_held: bool = False


@dataclass(slots=True)
class Entry:
    """An arrival with the deployment that it is filed under, and its outcome."""

    arrival: Arrival
    ownership: Ownership | None
    is_held: bool = False
    refusal: str | None = None

    @property
    def key(self) -> str:
        """Its record's ID, but for a deployment that had to be filed under another name."""
        if self.ownership and isinstance(self.arrival.record, Deployment):
            return deployment_id(self.ownership.name)
        return self.arrival.record.id


def put_records(
    store: Store, records: Iterable[Record], source: str | None = None, *, held: bool = False
) -> int:
    """Imports records, and returns how many passages are new. See `Arrival` for the options.

    Its transactions are short, to leave room for the units' own.
    """
    added = 0
    for part in batches_of(records, RECORDS_AT_ONCE):
        with store.writing() as transaction:
            added -= next_number(transaction.connection)
            take_in(transaction, [Arrival(record, None, source, held) for record in part])
            added += next_number(transaction.connection)
    return added


def take_in(transaction: Transaction, arrivals: Sequence[Arrival]) -> list[str | None]:
    """Stores records, and returns for each None, or the reason that it was refused."""
    starts = [at for at, arrival in enumerate(arrivals) if isinstance(arrival.record, Run)]
    # Two runs can share IDs, so each must meet the store as the one before it left it.
    groups = (arrivals[start:end] for start, end in pairwise([0, *starts, len(arrivals)]))
    return [refusal for group in groups if group for refusal in _take_group(transaction, group)]


def _take_group(transaction: Transaction, arrivals: Sequence[Arrival]) -> list[str | None]:
    if isinstance(run := arrivals[0].record, Run):
        begin_run(transaction, run, arrivals[0].unit)
    claims = [(_deployment_name(arrival.record), arrival.unit) for arrival in arrivals]
    named = dict.fromkeys((name, unit) for name, unit in claims if name is not None)
    ownerships = claim_deployments(transaction, named)
    entries = [
        Entry(arrival, None if name is None else ownerships[name, unit])
        for arrival, (name, unit) in zip(arrivals, claims, strict=True)
    ]
    by_kind: dict[type[Record], list[Entry]] = defaultdict(list)
    for entry in entries:
        by_kind[type(entry.arrival.record)].append(entry)
    listed = [*by_kind.get(Passage, ()), *by_kind.get(Effort, ())]
    contested = note_arrivals(transaction.connection, [entry.key for entry in listed])
    for entry in listed:
        # Days without all their encounters would lower the density, even where nothing is replaced.
        is_effort = isinstance(entry.arrival.record, Effort)
        is_awaited = entry.key in contested and (is_effort or contested[entry.key])
        entry.is_held = entry.arrival.is_held or is_awaited
    # Only `import` has a use for bursts.
    by_kind.pop(Burst, None)
    by_kind.pop(Run, None)
    _take_health(transaction, by_kind.pop(Health, []))
    passage_entries = by_kind.pop(Passage, [])
    for kind, others in by_kind.items():
        _take_context(transaction, kind, others)
    if passage_entries:
        _take_passages(transaction, passage_entries)
    if contested or isinstance(run, Run):
        complete_runs(transaction)
    return [entry.refusal for entry in entries]


def _deployment_name(record: Record) -> str | None:
    if isinstance(record, Passage | Effort | Health):
        return record.deployment
    return record.name if isinstance(record, Deployment) else None


def _take_health(transaction: Transaction, entries: Sequence[Entry]) -> None:
    for entry in entries:
        health, unit = entry.arrival.record, entry.arrival.unit
        # A card's reports are history; only a unit's own say how it is now.
        if unit and entry.ownership and isinstance(health, Health):
            note_health(transaction, unit, replace(health, deployment=entry.ownership.name))


def _take_context(transaction: Transaction, kind: type[Record], entries: Sequence[Entry]) -> None:
    keys = {entry.key for entry in entries}
    query = select(context).where(context.c.kind == tag(kind), context.c.id.in_(keys))
    stored: dict[str, Row] = {
        row.id: row._asdict() for row in transaction.connection.execute(query)
    }
    winners = _winners(entries, stored)
    rows = [
        {
            **row,
            "kind": tag(kind),
            "subject": arrival.record.passage_id if isinstance(arrival.record, Thumbnail) else None,
            "change": transaction.change,
        }
        for arrival, row in winners
    ]
    transaction.upsert(context, rows)


def _take_passages(transaction: Transaction, entries: Sequence[Entry]) -> None:
    connection = transaction.connection
    query = select(passages).where(passages.c.id.in_({entry.key for entry in entries}))
    stored: dict[str, Row] = {row.id: row._asdict() for row in connection.execute(query)}
    new_numbers, measurer = count(next_number(connection)), Measurer(connection)
    rows, new, known = [], list[StoredOriginal](), list[StoredOriginal]()
    for arrival, row in _winners(entries, stored):
        passage, former = arrival.record, stored.get(row["id"], {})
        assert isinstance(passage, Passage)
        number = former["number"] if former else next(new_numbers)
        if former:
            passage = measurer.in_place_of(passage, unpack(former["original"], Passage))
            row = {**row, "original": pack(passage)}
        rows.append({**row, "number": number})
        filed = row["deployment"], row["family"], row["superseded"]
        (known if former else new).append(StoredOriginal(number, passage, *filed))
    transaction.upsert(passages, rows)
    arrived = [each.passage for each in (*new, *known)]
    list_files(transaction, {each.id: each.footage.keys for each in arrived if each.footage})
    families = note_calibration_uses(transaction, [*new, *known])
    derive(transaction, new, known)
    if families:
        # A calibration that turns out to be for the view before a move gives no speeds after it.
        moved = select(edits.c.family).where(edits.c.kind == tag(CameraMove), ~edits.c.undone)
        affected = passages.c.family.in_(moved.where(edits.c.family.in_(families)))
        derive_again(transaction, find_numbers(connection, affected))


def _winners(entries: Sequence[Entry], stored: Mapping[str, Row]) -> list[tuple[Arrival, Row]]:
    """The arrivals that change the store, with their rows. Refusals are marked on the entries."""
    winners: dict[str, tuple[Arrival, Row]] = {}
    for entry in entries:
        key, ownership, arrival = entry.key, entry.ownership, entry.arrival
        row = {
            "id": key,
            "owner": arrival.unit,
            "revision": arrival.record.revision,
            "original": pack(arrival.record),
            "deployment": ownership and ownership.name,
            "family": ownership and ownership.family,
            "source": arrival.source,
            "superseded": entry.is_held,
        }
        former = winners[key][1] if key in winners else stored.get(key)
        if former is None:
            winners[key] = arrival, row
        elif former["owner"] and arrival.unit not in (None, former["owner"]):
            # Two units can hold the very same record, such as a calibration that they share.
            if unpack(former["original"], type(arrival.record)) != arrival.record:
                entry.refusal = f"Record {key} came from another unit first."
        elif replacement := _replacement(entry, row, former):
            winners[key] = arrival, replacement
    return list(winners.values())


def _replacement(entry: Entry, row: Row, former: Row) -> Row | None:
    """The row that takes the former one's place; None where that one stands."""
    record, owner = entry.arrival.record, former["owner"] or entry.arrival.unit
    if record.revision < former["revision"] or _has_lost_track(record, former):
        return None
    changes: dict[str, Any] = {"owner": owner, "source": row["source"] or former["source"]}
    # Only a complete run or import makes it count again.
    changes["superseded"] = former["superseded"]
    if isinstance(record, Deployment):
        changes["original"] = pack(_merged(record, unpack(former["original"], Deployment)))
    if entry.ownership and former["owner"] not in (None, entry.ownership.owner):
        sent_as = _deployment_name(unpack(former["original"], type(record)))
        # The card of a unit whose deployment has had to take another name.
        if sent_as == _deployment_name(record):
            changes |= {"deployment": former["deployment"], "family": former["family"]}
    row = {**row, **changes}
    return None if all(row[name] == former[name] for name in row) else row


def _has_lost_track(record: Record, former: Row) -> bool:
    """Returns whether the record lacks the stored one's track, as after an export."""
    if not isinstance(record, Passage) or record.track or record.footage:
        return False
    stored = unpack(former["original"], Passage)
    return bool(stored.track or stored.footage)


def _merged(new: Deployment, former: Deployment) -> Deployment:
    """Returns the new deployment, with its blank fields filled from the former one."""
    blanks = {name: getattr(former, name) for name, value in asdict(new).items() if value is None}
    return replace(new, **blanks, covariates=former.covariates | new.covariates)

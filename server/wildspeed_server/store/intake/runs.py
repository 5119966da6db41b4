"""What replaces what: of the runs over a file, or the imports of a table, the last complete one.

Footage that is tracked again gives passages under new IDs. Each animal must still count once,
and its reviews pass to the passage that replaces it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from wildspeed.records import Effort, Passage, Run, stable_id
from wildspeed.records.counting import NOT_ENCOUNTERS
from wildspeed.records.matching import match_animals
from wildspeed_server.store.codec import pack, tag, unpack
from wildspeed_server.store.database import Transaction, batches_of
from wildspeed_server.store.survey.edits import Review
from wildspeed_server.store.survey.materialise import (
    StoredOriginal,
    derive_again,
    find_numbers,
    load_originals,
    mark_superseded,
)
from wildspeed_server.store.survey.measuring import Measurer
from wildspeed_server.store.tables import (
    awaited,
    context,
    edit_targets,
    edits,
    facts,
    file_keys,
    passages,
    pending_runs,
)

# Effort is listed under a sample of its card's files. Keys are hashes, so the lowest are random.
KEYS_PER_EFFORT = 64

_is_effort = context.c.kind == tag(Effort)


def list_files(transaction: Transaction, keys_of: Mapping[str, Collection[str]]) -> None:
    """Records the keys of the files behind each of these records, in place of earlier ones."""
    for ids in batches_of(keys_of):
        transaction.connection.execute(delete(file_keys).where(file_keys.c.record_id.in_(ids)))
    if rows := [{"key": key, "record_id": name} for name in keys_of for key in {*keys_of[name]}]:
        transaction.connection.execute(insert(file_keys), rows)


def begin_run(transaction: Transaction, run: Run, unit: str | None) -> None:
    """Notes a run, and which of its records are still to come."""
    connection, members = transaction.connection, set(run.records)
    is_contested = bool(_found_in(connection, run.keys) - members)
    row = {"id": run.id, "owner": unit, "contested": is_contested, "original": pack(run)}
    transaction.upsert(pending_runs, [row | {"change": transaction.change}])
    connection.execute(delete(awaited).where(awaited.c.run_id == run.id))
    if absent := members - stored_ids(connection, members):
        rows = [{"record_id": name, "run_id": run.id} for name in absent]
        connection.execute(insert(awaited), rows)


def stored_ids(connection: Connection, ids: Iterable[str]) -> set[str]:
    """Returns those of the IDs that a stored passage or effort has."""
    found: set[str] = set()
    for batch in batches_of(ids):
        found.update(connection.scalars(select(passages.c.id).where(passages.c.id.in_(batch))))
        efforts = select(context.c.id).where(_is_effort, context.c.id.in_(batch))
        found.update(connection.scalars(efforts))
    return found


def note_arrivals(connection: Connection, ids: Collection[str]) -> dict[str, bool]:
    """Returns, for each of these records that a run waits for, whether that run is contested."""
    if connection.scalar(select(pending_runs.c.id).limit(1)) is None:
        return {}
    query = select(awaited.c.record_id, pending_runs.c.contested).join(
        pending_runs, pending_runs.c.id == awaited.c.run_id
    )
    found = dict(connection.execute(query.where(awaited.c.record_id.in_(ids))).all())
    if found:
        connection.execute(delete(awaited).where(awaited.c.record_id.in_(found)))
    return found


def complete_runs(transaction: Transaction) -> None:
    """Lets each run whose records have all come replace the earlier ones."""
    is_waiting = select(awaited).where(awaited.c.run_id == pending_runs.c.id).exists()
    complete = select(pending_runs).where(~is_waiting).order_by(pending_runs.c.change)
    for row in transaction.connection.execute(complete).all():
        transaction.connection.execute(delete(pending_runs).where(pending_runs.c.id == row.id))
        _complete(transaction, unpack(row.original, Run), row.owner)


def _complete(transaction: Transaction, run: Run, unit: str | None) -> None:
    connection = transaction.connection
    earlier_ids = _found_in(connection, run.keys) - set(run.records)
    owners = select(passages.c.id, passages.c.owner)
    own_ids = {
        name
        for batch in batches_of(run.records)
        for name, owner in connection.execute(owners.where(passages.c.id.in_(batch)))
        if _may_replace(unit, owner)
    }
    earlier = _load(connection, earlier_ids, ~passages.c.superseded)
    if earlier := [each for each in earlier if not each.is_withdrawn]:
        own_ids = _replace_passages(transaction, set(run.keys), unit, own_ids, earlier)
    let_count(transaction, run.id, own_ids)
    _replace_effort(transaction, run, unit, earlier_ids)


def _replace_passages(
    transaction: Transaction,
    scope: Set[str],
    unit: str | None,
    own_ids: Set[str],
    earlier: Sequence[StoredOriginal],
) -> set[str]:
    """Supersedes earlier passages and passes their edits on. Returns the run's that may count."""
    connection = transaction.connection
    own = _load(connection, own_ids)
    keys_of = _keys_of(connection, [each.passage.id for each in earlier])
    # As with a single record, what one unit has sent no other can take away.
    foreign = [each for each in earlier if not _may_replace(unit, each.owner)]
    taken = {key for each in foreign for key in keys_of[each.passage.id]}
    earlier = [each for each in earlier if _may_replace(unit, each.owner)]
    refused = {each.number for each in own if taken.intersection(_own_keys(each.passage))}
    own = [each for each in own if each.number not in refused]

    matches = match_animals(
        [(each.passage, set(_own_keys(each.passage))) for each in own],
        [(each.passage, keys_of[each.passage.id]) for each in earlier],
    )
    replaced = [e for e in earlier if matches.replaces((e.passage, keys_of[e.passage.id]), scope)]
    _keep_calibrations(transaction, own, matches.predecessors)
    pass_edits_on(
        transaction, {heir: p.id for heir, p in matches.predecessors.items()}, matches.heirs
    )
    mark_superseded(transaction, [*refused, *(each.number for each in replaced)])
    return {each.passage.id for each in own}


def let_count(transaction: Transaction, source: str, passage_ids: Iterable[str]) -> None:
    """Makes these passages count for a run or a table, though they were held back or replaced."""
    for batch in batches_of(sorted(passage_ids)):
        own = passages.c.id.in_(batch)
        transaction.connection.execute(update(passages).where(own).values(source=source))
        waiting = select(passages.c.number).where(own, passages.c.superseded)
        numbers = transaction.connection.scalars(waiting).all()
        mark_superseded(transaction, numbers, superseded=False)


def withdraw(transaction: Transaction, sources: Collection[str]) -> bool:
    """Supersedes all that counts for these runs or tables. Returns whether anything did."""
    connection = transaction.connection
    numbers = find_numbers(connection, passages.c.source.in_(sources), ~passages.c.superseded)
    mark_superseded(transaction, numbers)
    efforts = select(context.c.id).where(_is_effort, context.c.source.in_(sources))
    effort_ids = connection.scalars(efforts).all()
    mark_effort(transaction, effort_ids, None, superseded=True)
    return bool(numbers or effort_ids)


def mark_effort(
    transaction: Transaction, ids: Iterable[str], source: str | None, *, superseded: bool
) -> None:
    """Makes effort count for a `source`, or supersedes it."""
    values = {"superseded": superseded, "source": source, "change": transaction.change}
    for batch in batches_of(ids):
        mark = update(context).where(_is_effort, context.c.id.in_(batch))
        transaction.connection.execute(mark.values(values))


def pass_edits_on(
    transaction: Transaction, predecessors: Mapping[str, str], heirs: Collection[str]
) -> None:
    """Makes each passage a target of its predecessor's edits, so that undoing reaches it too.

    Positions and a group's size are one measurement, so go only to `heirs`, not to every piece.
    """
    connection, edits_of = transaction.connection, defaultdict(set)
    query = select(edit_targets.c.passage_id, edits.c.id, edits.c.kind, edits.c.body).join(
        edits, edits.c.id == edit_targets.c.edit_id
    )
    for batch in batches_of({*predecessors, *predecessors.values()}):
        for row in connection.execute(query.where(edit_targets.c.passage_id.in_(batch))):
            is_label = row.kind == tag(Review) and "count" not in msgspec.json.decode(row.body)
            edits_of[row.passage_id].add((row.id, is_label))
    rows = [
        {"passage_id": name, "edit_id": edit_id}
        for name, former in predecessors.items()
        for edit_id, is_label in edits_of[former] - edits_of[name]
        if is_label or name in heirs
    ]
    if rows:
        connection.execute(insert(edit_targets), rows)
        changed = _load(connection, {str(row["passage_id"]) for row in rows})
        derive_again(transaction, [each.number for each in changed if not each.superseded])


def _keep_calibrations(
    transaction: Transaction, own: Iterable[StoredOriginal], predecessors: Mapping[str, Passage]
) -> None:
    measurer = Measurer(transaction.connection)
    for stored in (each for each in own if each.passage.id in predecessors):
        passage = measurer.in_place_of(stored.passage, predecessors[stored.passage.id])
        if passage is not stored.passage:
            write = update(passages).where(passages.c.number == stored.number)
            transaction.connection.execute(write.values(original=pack(passage)))
            derive_again(transaction, [stored.number])


def _replace_effort(
    transaction: Transaction, run: Run, unit: str | None, earlier: Set[str]
) -> None:
    """Supersedes the effort of replaced encounters, as it would lower every density."""
    connection = transaction.connection
    own = _efforts(connection, run.records, unit)
    stated = [effort for effort, _, _ in own if not (effort.inferred or effort.downtime)]
    replaced, downtime = [], []
    for effort, deployment, source in _efforts(connection, earlier, unit, counting=True):
        if source == run.id or (
            not _has_encounters(connection, source, deployment)
            and (stated or effort.inferred or effort.downtime)
        ):
            replaced.append(effort.id)
        elif not effort.downtime:
            # Part of the card now belongs to another deployment, and takes its time along.
            moved = (each for each, name, _ in own if name != deployment and not each.downtime)
            downtime += [_as_downtime(transaction, each, effort.id) for each in moved]
    ids = [*(effort.id for effort, _, _ in own), *downtime]
    mark_effort(transaction, replaced, None, superseded=True)
    mark_effort(transaction, ids, run.id, superseded=False)
    list_files(transaction, dict.fromkeys(ids, sorted(run.keys)[:KEYS_PER_EFFORT]))


def _as_downtime(transaction: Transaction, effort: Effort, earlier_id: str) -> str:
    """Stores the effort's interval as downtime beside an earlier effort, and returns its ID."""
    query = select(context).where(_is_effort, context.c.id == earlier_id)
    row = transaction.connection.execute(query).one()
    name = stable_id(earlier_id, effort.id)
    downtime = replace(effort, id=name, deployment=row.deployment, inferred=False, downtime=True)
    transaction.upsert(context, [row._asdict() | {"id": name, "original": pack(downtime)}])
    return name


def _efforts(
    connection: Connection, ids: Iterable[str], unit: str | None, *, counting: bool = False
) -> list[tuple[Effort, str, str | None]]:
    """Those that the unit may replace, each with its deployment and its source."""
    return [
        (unpack(row.original, Effort), row.deployment, row.source)
        for batch in batches_of(ids)
        for row in connection.execute(select(context).where(_is_effort, context.c.id.in_(batch)))
        if _may_replace(unit, row.owner) and not (counting and row.superseded)
    ]


def _has_encounters(connection: Connection, source: str | None, deployment: str) -> bool:
    query = select(passages.c.number).join(facts, facts.c.number == passages.c.number)
    own = query.where(passages.c.source == source, passages.c.deployment == deployment)
    return connection.scalar(own.where(facts.c.status.not_in(NOT_ENCOUNTERS)).limit(1)) is not None


def _may_replace(unit: str | None, owner: str | None) -> bool:
    return None in (unit, owner) or unit == owner


def _own_keys(passage: Passage) -> Sequence[str]:
    return passage.footage.keys if passage.footage else ()


def _load(
    connection: Connection, ids: Iterable[str], *conditions: ColumnElement[bool]
) -> list[StoredOriginal]:
    return [
        stored
        for batch in batches_of(sorted(ids))
        for stored in load_originals(connection, passages.c.id.in_(batch), *conditions)
    ]


def _found_in(connection: Connection, keys: Iterable[str]) -> set[str]:
    """The IDs of the passages and effort that are listed under any of these files."""
    query = select(file_keys.c.record_id)
    return {
        name
        for batch in batches_of(keys)
        for name in connection.scalars(query.where(file_keys.c.key.in_(batch)))
    }


def _keys_of(connection: Connection, ids: Iterable[str]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for batch in batches_of(ids):
        query = select(file_keys.c.key, file_keys.c.record_id)
        for key, name in connection.execute(query.where(file_keys.c.record_id.in_(batch))):
            found[name].add(key)
    return found

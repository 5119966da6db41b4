"""Materialises each passage's current form, and its index row, from its original and the edits."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, bindparam, func, select, update

from wildspeed.records import RECOGNISED, Exclusion, Label, Passage
from wildspeed.records.counting import exclusion_of, may_show
from wildspeed_server.store.codec import pack, unpack
from wildspeed_server.store.database import Store, Transaction, batches_of
from wildspeed_server.store.survey.deployment_edits import DeploymentEdits
from wildspeed_server.store.survey.frames import withhold
from wildspeed_server.store.survey.passage_edits import apply_passage_edits, linked_ids
from wildspeed_server.store.survey.passage_index import LAYOUT, index_row
from wildspeed_server.store.tables import (
    calibration_uses,
    current_form,
    facts,
    passages,
    recognitions,
    state,
)

PASSAGES_PER_REBUILD = 5000
_PEOPLE = (Exclusion.PERSON, Exclusion.VEHICLE, Exclusion.SETUP)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class StoredOriginal:
    """A passage as it arrived, with its number and the deployment that it is filed under."""

    number: int
    passage: Passage
    deployment: str
    family: str
    superseded: bool = False
    # The unit that sent it; None for an import.
    owner: str | None = None

    @property
    def is_withdrawn(self) -> bool:
        """Whether a later run has replaced it, or its sender has said so."""
        return self.superseded or self.passage.exclusion == Exclusion.SUPERSEDED


def load_originals(
    connection: Connection, *conditions: ColumnElement[bool]
) -> list[StoredOriginal]:
    columns = passages.c["number", "original", "deployment", "family", "superseded", "owner"]
    rows = connection.execute(select(*columns).where(*conditions).order_by(passages.c.number))
    return [
        StoredOriginal(number, unpack(packed, Passage), *rest) for number, packed, *rest in rows
    ]


def with_linked(
    connection: Connection, originals: Sequence[StoredOriginal]
) -> list[StoredOriginal]:
    """Returns these, and the passages that merges and splits tie to them."""
    ids = {stored.passage.id for stored in originals}
    others = linked_ids(connection, ids) - ids
    return [*originals, *(load_originals(connection, passages.c.id.in_(others)) if others else ())]


def derive(
    transaction: Transaction,
    new: Sequence[StoredOriginal] = (),
    known: Sequence[StoredOriginal] = (),
) -> None:
    """Writes the current forms of stored passages. The `new` ones can have no edits yet."""
    connection = transaction.connection
    known = with_linked(connection, known)
    labelled = _with_recognised_labels(connection, [stored.passage for stored in known])
    withdrawn = {stored.passage.id for stored in known if stored.is_withdrawn}
    edited = apply_passage_edits(connection, labelled.values(), withdrawn)
    deployment_edits = DeploymentEdits(connection)
    changed, rows, private = [], [], []
    for stored in [*new, *known]:
        name, own = stored.passage.id, edited.get(stored.passage.id)
        passage = own.passage if own else labelled.get(name, stored.passage)
        passage = deployment_edits.passage(passage, stored.deployment, own)
        is_private = name in labelled and not may_show(passage)
        if not (own.is_current if own else not stored.is_withdrawn):
            # A later run can miss the person that a reviewer saw in these frames.
            is_private = bool(own and own.is_reviewed) and exclusion_of(passage) in _PEOPLE
            passage = _withdrawn(passage)
        if is_private:
            # The part of a split passage has a list of its own frames.
            merged = own.originals[1:] if own and own.originals[0].id == name else []
            private += [(stored.number, each.id) for each in (passage, *merged)]
        packed = None if passage is stored.passage else pack(passage)
        if packed or name in labelled:
            changed.append({"which": stored.number, "current": packed})
        row = index_row(passage, reviewed=own is not None and own.is_reviewed)
        rows.append(row | {"number": stored.number, "change": transaction.change})
    if changed:
        connection.execute(update(passages).where(passages.c.number == bindparam("which")), changed)
    transaction.upsert(facts, rows)
    withhold(connection, [stored.number for stored in known], private)


def derive_again(transaction: Transaction, numbers: Iterable[int]) -> None:
    for batch in batches_of(numbers):
        known = load_originals(transaction.connection, passages.c.number.in_(batch))
        derive(transaction, known=known)


def _with_recognised_labels(
    connection: Connection, originals: Sequence[Passage]
) -> dict[str, Passage]:
    found = {passage.id: passage for passage in originals}
    unnamed = (p.id for p in originals if p.label is None or p.label.source == RECOGNISED)
    for batch in batches_of(unnamed):
        query = select(recognitions).where(recognitions.c.passage_id.in_(batch))
        for name, packed in connection.execute(query):
            found[name] = replace(found[name], label=unpack(packed, Label))
    return found


def _withdrawn(passage: Passage) -> Passage:
    """Returns the passage marked as superseded, whatever a review has said of it."""
    # One that was drawn for the audit, and held nothing, never was a finding.
    is_unlisted = passage.exclusion == Exclusion.EMPTY_BURST
    return replace(
        passage,
        exclusion=Exclusion.EMPTY_BURST if is_unlisted else Exclusion.SUPERSEDED,
        # The run that replaced it may have found a person in the same frames.
        may_show_person=True,
        audit_weight=None,
    )


def mark_superseded(
    transaction: Transaction, numbers: Iterable[int], *, superseded: bool = True
) -> None:
    for batch in batches_of(numbers):
        mark = update(passages).where(passages.c.number.in_(batch)).values(superseded=superseded)
        transaction.connection.execute(mark)
        derive_again(transaction, batch)


def note_calibration_uses(
    transaction: Transaction, originals: Iterable[StoredOriginal]
) -> set[str]:
    """Records when each camera first used each calibration. Returns the families that changed."""
    firsts_s: dict[tuple[str, str], float] = {}
    for stored in originals:
        passage = stored.passage
        unix_s = passage.clock.unix_s(passage.start_s) if passage.clock.trusted else None
        if passage.track and passage.calibration_id and unix_s is not None:
            key = stored.family, passage.calibration_id
            firsts_s[key] = min(unix_s, firsts_s.get(key, unix_s))
    if firsts_s:
        families = calibration_uses.c.family.in_({family for family, _ in firsts_s})
        uses = transaction.connection.execute(select(calibration_uses).where(families)).all()
        for family, calibration_id, first_unix_s in uses:
            if first_unix_s <= firsts_s.get((family, calibration_id), -1e99):
                del firsts_s[family, calibration_id]
    rows = [{"family": f, "calibration_id": c, "first_unix_s": s} for (f, c), s in firsts_s.items()]
    transaction.upsert(calibration_uses, rows)
    return {family for family, _ in firsts_s}


def rebuild_index(store: Store) -> None:
    """Derives every passage again if the index has another layout, as after an upgrade.

    Meanwhile the stored layout is followed by the number that is done, so that it can resume.
    """
    with store.reading() as connection:
        layout, _, done = (connection.scalar(select(state.c.index_layout)) or "").partition(" ")
    if layout == LAYOUT and not done:
        return
    count, size = count_passages(store), PASSAGES_PER_REBUILD
    if count > size:
        logger.warning("Upgrading the survey's %s passages. This happens once.", f"{count:,}")
    # Every use first, as a passage's calibration depends on those of earlier ones.
    for first in range(0, count if layout != LAYOUT else 0, size):
        among = passages.c.number.between(first, first + size - 1)
        with store.writing() as transaction:
            note_calibration_uses(transaction, load_originals(transaction.connection, among))
    for first in range(int(done) if layout == LAYOUT else 0, max(count, 1), size):
        last = min(first + size, count)
        with store.writing() as transaction:
            derive_again(transaction, range(first, last))
            progress = LAYOUT if last == count else f"{LAYOUT} {last}"
            transaction.connection.execute(update(state).values(index_layout=progress))


def find_numbers(connection: Connection, *conditions: ColumnElement[bool]) -> Sequence[int]:
    query = select(passages.c.number).where(*conditions).order_by(passages.c.number)
    return connection.execute(query).scalars().all()


def next_number(connection: Connection) -> int:
    """Returns the next passage number. They are dense, so that they can index arrays."""
    return connection.scalar(select(func.max(passages.c.number) + 1)) or 0


def count_passages(store: Store) -> int:
    with store.reading() as connection:
        return next_number(connection)


def listed_passages(store: Store) -> Iterator[Passage]:
    """Yields every passage in its current form, but for the audit's bursts that held nothing."""
    every = current_passages(store, range(count_passages(store)))
    return (passage for passage in every if passage.exclusion != Exclusion.EMPTY_BURST)


def current_passages(store: Store, numbers: Iterable[int]) -> Iterator[Passage]:
    return _read(store, numbers, current_form)


def original_passages(store: Store, numbers: Iterable[int]) -> Iterator[Passage]:
    return _read(store, numbers, passages.c.original)


def _read(store: Store, numbers: Iterable[int], form: ColumnElement[bytes]) -> Iterator[Passage]:
    """Yields passages in the order given, and holds no connection between batches."""
    for batch in batches_of(map(int, numbers)):
        with store.reading() as connection:
            query = select(passages.c.number, form).where(passages.c.number.in_(batch))
            packed = dict(connection.execute(query).all())
        yield from (unpack(packed[number], Passage) for number in batch)

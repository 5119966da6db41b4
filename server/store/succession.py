"""Footage that is tracked again gives passages under new IDs. Each animal must still count once.

Of the runs over one file, the last to arrive counts. Reviews pass to the same animal in that run.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection, select, update

from server.store.albums import FrameName, own_stills
from server.store.database import Transaction
from server.store.deriving import derive_again, mark_superseded, parts
from server.store.edits import Review
from server.store.measuring import Measurer
from server.store.packing import pack, tag, unpack
from server.store.tables import context, edit_targets, edits, passages
from wildspeed.records import Exclusion, Footage, Passage, Position, stable_id

# Its rows of `context` have a file's key as `subject`, a run as `source`, and a passage's ID.
FOOTAGE = "footage"
# An animal's size where no box gives it, as a share of the frame's width.
USUAL_SIZE_OF_WIDTH = 0.05


@dataclass(frozen=True)
class Stored:
    number: int
    passage: Passage
    # The unit that sent it; None for an import.
    unit: str | None
    superseded: bool = False

    @cached_property
    def positions(self) -> dict[FrameName, Position]:
        if (track := self.passage.track) is None:
            return {}
        return {s.name: p for s, p in zip(own_stills(track), track.positions, strict=True)}

    def may_replace(self, other: "Stored") -> bool:
        return None in (self.unit, other.unit) or self.unit == other.unit


def note_footage(transaction: Transaction, found: Iterable[tuple[str, Footage]]) -> None:
    """Keep the files in which each of these passages, given by ID, was found."""
    common = {"kind": FOOTAGE, "revision": 0, "superseded": False, "change": transaction.change}
    rows = {
        stable_id(key, name): {"subject": key, "source": footage.run, "original": name.encode()}
        for name, footage in found
        for key in footage.keys
    }
    transaction.upsert(context, [{"id": name, **row, **common} for name, row in rows.items()])


def succeed(transaction: Transaction, arrivals: Sequence[Stored], first_new: int) -> None:
    """Supersede other runs over the arrivals' files. Numbers from `first_new` on are new IDs."""
    found = [
        (arrival, arrival.passage.footage)
        for arrival in arrivals
        if arrival.passage.footage and arrival.passage.exclusion != Exclusion.SUPERSEDED
    ]
    note_footage(transaction, ((arrival.passage.id, footage) for arrival, footage in found))
    runs = {key: footage.run for _, footage in found for key in footage.keys}
    rivals = _rivals(transaction.connection, runs)
    stale, heirs = set(), []
    for arrival, footage in found:
        keys = (key for key in footage.keys if runs[key] == footage.run)
        others = {rival.number: rival for key in keys for rival in rivals[key]}.values()
        counted = [other for other in others if not other.superseded]
        if not all(map(arrival.may_replace, counted)):
            # As with a single record, what one unit has sent no other can take away.
            stale.add(arrival.number)
            continue
        stale.update(other.number for other in counted)
        if arrival.number >= first_new and (formers := _predecessors(arrival, others)):
            _inherit(transaction.connection, arrival, formers)
            heirs.append(arrival.number)
    derive_again(transaction, heirs)
    mark_superseded(transaction, sorted(stale))


def _rivals(connection: Connection, runs: Mapping[str, str]) -> dict[str, list[Stored]]:
    """For each file's key, the passages that runs other than its own have found there."""
    keys_of: dict[str, list[str]] = defaultdict(list)
    # An expression, so that SQLite uses the index on subjects and not the one on kinds.
    query = select(*context.c["subject", "source", "original"]).where(
        context.c.kind + "" == FOOTAGE
    )
    for keys in parts(runs):
        for key, run, passage_id in connection.execute(query.where(context.c.subject.in_(keys))):
            if run != runs[key]:
                keys_of[passage_id.decode()].append(key)
    rivals: dict[str, list[Stored]] = defaultdict(list)
    for ids in parts(keys_of):
        for row in connection.execute(select(passages).where(passages.c.id.in_(ids))):
            passage = unpack(row.original, Passage)
            rival = Stored(row.number, passage, row.owner, row.superseded)
            # It may since have come again, with a shorter track.
            for key in keys_of[row.id]:
                if passage.footage is None or key in passage.footage.keys:
                    rivals[key].append(rival)
    return rivals


def _predecessors(heir: Stored, others: Collection[Stored]) -> list[Stored]:
    """The same animal in each earlier run, oldest first. Of several pieces, the longest."""
    runs = defaultdict(list)
    for other in filter(heir.may_replace, others):
        runs[other.passage.footage and other.passage.footage.run].append(other)
    formers = []
    for run in runs.values():
        best = max(run, key=lambda other: _frames_together(heir, other))
        if heir.positions and best.positions:
            shorter = min(len(heir.positions), len(best.positions))
            is_same = 2 * _frames_together(heir, best) >= shorter
        else:
            is_same = len(run) == 1
        if is_same:
            formers.append(best)
    return sorted(formers, key=lambda former: former.number)


def _frames_together(one: Stored, other: Stored) -> int:
    """In how many frames the two are within half an animal of each other."""
    usual_px = USUAL_SIZE_OF_WIDTH * one.passage.track.size_px[0] if one.passage.track else 0
    shared = one.positions.keys() & other.positions.keys()
    return sum(
        2 * math.dist((a.u, a.v), (b.u, b.v)) < (max(a.box[2:]) if a.box else usual_px)
        for a, b in ((one.positions[name], other.positions[name]) for name in shared)
    )


def _inherit(connection: Connection, heir: Stored, formers: Sequence[Stored]) -> None:
    """The heir becomes a target of the same edits, so undoing one reaches it too."""
    passage = Measurer(connection).in_place_of(heir.passage, formers[-1].passage)
    if passage is not heir.passage:
        own = update(passages).where(passages.c.number == heir.number)
        connection.execute(own.values(original=pack(passage)))
    edit_ids: set[int] = set()
    for former in formers:
        query = select(edits.c.id).join(edit_targets, edits.c.id == edit_targets.c.edit_id)
        query = query.where(edit_targets.c.passage_id == former.passage.id)
        # A corrected track is one measurement, so it cannot go to each piece of a split passage.
        if 2 * _frames_together(heir, former) <= len(former.positions):
            query = query.where(edits.c.kind == tag(Review))
        edit_ids.update(connection.scalars(query))
    if edit_ids:
        targets = [{"passage_id": passage.id, "edit_id": edit_id} for edit_id in edit_ids]
        connection.execute(edit_targets.insert(), targets)

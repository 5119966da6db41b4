"""A corrected table or a new replay can name a passage differently. It must not count twice."""

import math
from collections.abc import Iterable, Iterator

from sqlalchemy import select, update

from server.store import Store
from server.store.deriving import PASSAGES_AT_ONCE, derive_again
from server.store.packing import tag, unpack
from server.store.tables import context, passages
from wildspeed.records import Effort, Passage, Record


class Census:
    """What an import holds."""

    def __init__(self) -> None:
        self.passage_ids: set[str] = set()
        self.effort_ids: set[str] = set()
        self._first_s, self._last_s = math.inf, -math.inf

    def count(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if isinstance(record, Effort):
                self.effort_ids.add(record.id)
            elif isinstance(record, Passage):
                self.passage_ids.add(record.id)
                if (unix_s := record.clock.unix_s(record.start_s)) is not None:
                    self._first_s, self._last_s = (
                        min(self._first_s, unix_s),
                        max(self._last_s, unix_s),
                    )
            yield record

    def covers(self, passage: Passage) -> bool:
        unix_s = passage.clock.unix_s(passage.start_s)
        return unix_s is None or self._first_s <= unix_s <= self._last_s


def earlier_import(store: Store, source: str) -> dict[str, int]:
    """The numbers, by ID, of the passages that came from this path. Units' own are theirs."""
    query = select(passages.c.id, passages.c.number).where(
        passages.c.source == source, passages.c.owner.is_(None), ~passages.c.superseded
    )
    with store.reading() as connection:
        return dict(connection.execute(query).all())


def supersede(store: Store, source: str, earlier: dict[str, int], census: Census) -> int:
    """Mark the earlier passages that the import has dropped, and count them.

    Only where it kept most of them: otherwise it is other data that happen to use the same path.
    """
    dropped = [earlier[passage_id] for passage_id in earlier.keys() - census.passage_ids]
    if 2 * len(dropped) >= len(earlier):
        return 0
    _supersede_effort(store, source, census)
    count = 0
    for start in range(0, len(dropped), PASSAGES_AT_ONCE):
        part = passages.c.number.in_(dropped[start : start + PASSAGES_AT_ONCE])
        with store.writing() as transaction:
            rows = transaction.connection.execute(
                select(*passages.c["number", "original"]).where(part)
            )
            numbers = [number for number, packed in rows if census.covers(unpack(packed, Passage))]
            mark = update(passages).where(passages.c.number.in_(numbers)).values(superseded=True)
            transaction.connection.execute(mark)
            derive_again(transaction, numbers)
        count += len(numbers)
    return count


def _supersede_effort(store: Store, source: str, census: Census) -> None:
    """Else a renamed deployment would leave days with no passages, and lower every density."""
    earlier = (context.c.kind == tag(Effort), context.c.source == source, context.c.owner.is_(None))
    with store.writing() as transaction:
        stored = transaction.connection.scalars(select(context.c.id).where(*earlier))
        mark = update(context).values(superseded=True, change=transaction.change)
        for effort_id in set(stored) - census.effort_ids:
            transaction.connection.execute(mark.where(*earlier, context.c.id == effort_id))

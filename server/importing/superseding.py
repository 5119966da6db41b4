"""A corrected table or a new replay can name a passage differently. It must not count twice."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import select, update

from server.store import Store
from server.store.deriving import PASSAGES_AT_ONCE, derive_again, original_passages
from server.store.packing import tag
from server.store.tables import context, passages
from wildspeed.records import Effort, Passage, Record, deployment_id

# Longer than any trail camera's clip.
SAME_FILE_S = 3600


class Census:
    """What an import holds."""

    def __init__(self) -> None:
        self.passage_ids: set[str] = set()
        self.effort_ids: set[str] = set()
        self.tracked_deployments: set[str] = set()
        self._first_s, self._last_s = math.inf, -math.inf

    def count(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if isinstance(record, Effort):
                self.effort_ids.add(record.id)
            elif isinstance(record, Passage):
                self.passage_ids.add(record.id)
                if record.track:
                    self.tracked_deployments.add(record.deployment)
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
    pairs = zip(dropped, original_passages(store, dropped), strict=True)
    return _mark(store, [number for number, passage in pairs if census.covers(passage)])


def supersede_retracked(
    store: Store, census: Census, records: Iterable[Record], before: int
) -> int:
    """Mark the passages whose footage the import has tracked anew, wherever they came from.

    `before` is how many were stored before it. Cameras reuse their file names, so a file is the
    same one only if its time agrees, or if it still gives one of its earlier passages.
    """
    query = select(passages.c.id, passages.c.number).where(
        passages.c.family.in_(map(deployment_id, census.tracked_deployments)),
        passages.c.number < before,
        ~passages.c.superseded,
    )
    with store.reading() as connection:
        earlier = dict(connection.execute(query).all())
    absent = [earlier[passage_id] for passage_id in earlier.keys() - census.passage_ids]
    starts_s: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for number, passage in zip(absent, original_passages(store, absent), strict=True):
        for file in _files(passage):
            starts_s[file][number] = passage.start_s
    stale = {
        number
        for new in (records if starts_s else ())
        if isinstance(new, Passage)
        for file in _files(new)
        for number, start_s in starts_s.get(file, {}).items()
        if new.id in earlier or (_is_dated(new) and abs(new.start_s - start_s) < SAME_FILE_S)
    }
    return _mark(store, sorted(stale))


def _files(passage: Passage) -> list[tuple[str, str]]:
    files = passage.track.files if passage.track else []
    return [(passage.deployment, file) for file in files if file]


def _is_dated(passage: Passage) -> bool:
    return passage.clock.trusted and passage.start is not None


def _mark(store: Store, numbers: Sequence[int]) -> int:
    for start in range(0, len(numbers), PASSAGES_AT_ONCE):
        part = numbers[start : start + PASSAGES_AT_ONCE]
        with store.writing() as transaction:
            mark = update(passages).where(passages.c.number.in_(part)).values(superseded=True)
            transaction.connection.execute(mark)
            derive_again(transaction, part)
    return len(numbers)


def _supersede_effort(store: Store, source: str, census: Census) -> None:
    """Else a renamed deployment would leave days with no passages, and lower every density."""
    earlier = (context.c.kind == tag(Effort), context.c.source == source, context.c.owner.is_(None))
    with store.writing() as transaction:
        stored = transaction.connection.scalars(select(context.c.id).where(*earlier))
        mark = update(context).values(superseded=True, change=transaction.change)
        for effort_id in set(stored) - census.effort_ids:
            transaction.connection.execute(mark.where(*earlier, context.c.id == effort_id))

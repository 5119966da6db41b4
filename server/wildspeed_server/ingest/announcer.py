"""Tells observers on MQTT of each passage that is committed or changed, by whatever route."""

import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from sqlalchemy import func, select, tuple_

from wildspeed.records import Exclusion, Passage
from wildspeed.records.views import passage_row
from wildspeed_server.brokers.accounts import OBSERVERS_NAME
from wildspeed_server.errors import StoreUnavailableError
from wildspeed_server.folder import DataFolder
from wildspeed_server.live.deployments import DeploymentReader
from wildspeed_server.store import Store
from wildspeed_server.store.codec import unpack
from wildspeed_server.store.tables import current_form, facts, passages

# Columns of passages.csv. They are named one by one, so that no place or picture can slip in.
COLUMNS = (
    *("passage_id", "deployment", "species", "suggested_species", "label_source", "count"),
    *("start", "end", "time_trusted", "status"),
    *("speed_m_s", "speed_se_m_s", "distance_m", "duration_s"),
)
POLL_S = 0.25
# With the poll, this holds a large import to a pace that clients can follow.
MAX_MESSAGES = 1000


class Announcer:
    """Follows the store's change counter from now on. Nothing is kept for an absent observer."""

    def __init__(self, folder: DataFolder, store: Store) -> None:
        self._folder, self._store = folder, store
        self._deployments, self._deployments_change = DeploymentReader(), 0
        self._last: tuple[int, int]
        self._newest: int
        self._skip_to_now()

    def run(self, announce: Callable[[list[bytes]], None]) -> None:
        while True:
            with suppress(StoreUnavailableError):
                if messages := self.take():
                    announce(messages)
            time.sleep(POLL_S)

    def take(self) -> list[bytes]:
        """The next messages, as JSON, in the order of their commits."""
        change = self._store.change()
        if not (self._folder.path / OBSERVERS_NAME).exists():
            self._skip_to_now()
            return []
        order = facts.c.change, facts.c.number
        query = (
            select(*order, current_form)
            .join(passages, passages.c.number == facts.c.number)
            .where(facts.c.change >= self._last[0], tuple_(*order) > self._last)
            .order_by(*order)
            .limit(MAX_MESSAGES)
        )
        with self._store.reading() as connection:
            if not (rows := connection.execute(query).all()):
                return []
            self._deployments.read_changes(connection, self._deployments_change)
        self._deployments_change, self._last = change, (rows[-1].change, rows[-1].number)
        changed = ((number, unpack(packed, Passage)) for _, number, packed in rows)
        return [self._message(n, p) for n, p in changed if p.exclusion != Exclusion.EMPTY_BURST]

    def _message(self, number: int, passage: Passage) -> bytes:
        state = self._deployments.context.deployments.get(passage.deployment)
        row = passage_row(passage, state.deployment if state else None)
        is_new, self._newest = number > self._newest, max(number, self._newest)
        return msgspec.json.encode({name: row[name] for name in COLUMNS} | {"new": is_new})

    def _skip_to_now(self) -> None:
        with self._store.reading() as connection:
            newest = select(func.coalesce(func.max(facts.c.number), -1))
            self._newest = connection.execute(newest).scalar_one()
            change = connection.scalar(select(func.max(facts.c.change))) or 0
        self._last = change + 1, -1

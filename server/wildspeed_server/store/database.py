"""Connections and transactions, the same on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any, Self, TypeVar

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, select, update
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from wildspeed.errors import WildspeedError
from wildspeed_server.errors import StoreUnavailableError
from wildspeed_server.store.tables import state

LOCK_WAIT_S = 30
CONNECT_WAIT_S = 5
ROWS_PER_QUERY = 500

Item = TypeVar("Item")


def batches_of(items: Iterable[Item], size: int = ROWS_PER_QUERY) -> Iterator[list[Item]]:
    """Yields the items in lists of `size`, by default few enough to name in one query."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


@dataclass(frozen=True)
class Transaction:
    connection: Connection
    # Rows that it writes carry this number, by which readers find what is new.
    change: int

    def upsert(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if not rows:
            return
        # Written out, as SQLAlchemy would take as long to prepare the rows as SQLite to store them.
        names, keys = list(rows[0]), table.primary_key.columns.keys()
        mark = "?" if self.connection.dialect.name == "sqlite" else "%s"
        columns, conflict = (", ".join(f'"{name}"' for name in each) for each in (names, keys))
        changes = ", ".join(f'"{name}" = excluded."{name}"' for name in names if name not in keys)
        self.connection.exec_driver_sql(
            f'INSERT INTO "{table.name}" ({columns}) VALUES ({", ".join([mark] * len(names))}) '
            f"ON CONFLICT ({conflict}) DO UPDATE SET {changes}",
            list(map(itemgetter(*names), rows)),
        )


class Store:
    def __init__(self, url: URL) -> None:
        self.engine = _sqlite(url) if url.get_backend_name() == "sqlite" else _postgresql(url)
        # For messages, so without the credentials.
        self.name = f"{url.database} on {url.host}" if url.host else str(url.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (DataError, IntegrityError):
            # The fault is in the values, so trying again would not help.
            raise
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise StoreUnavailableError(
                f"The database {self.name} cannot be used: {cause}. "
                "Check that it is running and undamaged, and that its disk has room."
            ) from error

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Opens a write transaction. Writers queue, so changes commit in numerical order."""
        count = update(state).values(change=state.c.change + 1).returning(state.c.change)
        with self.reading() as connection, connection.begin():
            yield Transaction(connection, connection.execute(count).scalar_one())

    def change(self) -> int:
        """The number of the last committed transaction."""
        with self.reading() as connection:
            return int(connection.execute(select(state.c.change)).scalar_one())


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": LOCK_WAIT_S}, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        # A unit forgets what we acknowledge, so a commit must survive a power cut.
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")
        # A fleet's batch rewrites hundreds of index pages, so by default every other commit would
        # copy the log into the database. This many pages are 40 MB.
        connection.execute("PRAGMA wal_autocheckpoint = 10000")
        connection.execute("PRAGMA journal_size_limit = 100000000")

    return engine


def _postgresql(url: URL) -> Engine:
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": CONNECT_WAIT_S},
            pool_pre_ping=True,
            max_overflow=-1,
        )
    except ModuleNotFoundError as error:
        raise WildspeedError(
            "PostgreSQL needs its driver. Install wildspeed with the `postgres` extra."
        ) from error

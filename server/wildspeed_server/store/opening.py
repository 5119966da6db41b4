"""Opening a data folder's database: finding it, migrating it, and moving to another."""

import logging
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, column, inspect, make_url, select, table, update
from sqlalchemy.exc import ArgumentError

from wildspeed.errors import WildspeedError
from wildspeed_server.folder import DataFolder, is_data_folder
from wildspeed_server.store.copying import copy_store, is_empty
from wildspeed_server.store.database import Store
from wildspeed_server.store.survey.materialise import rebuild_index
from wildspeed_server.store.tables import deployments, state

MIGRATIONS = Path(__file__).parent / "migrations"

logger = logging.getLogger(__name__)


def open_store(folder: DataFolder, database: str | None = None) -> Store:
    """The folder's store, ready for use. The folder remembers a `database` URL once given."""
    with FileLock(folder.path / ".opening.lock"):
        former = folder.settings().database
        if is_data_folder(folder.path) and not (former or folder.sqlite_file.is_file()):
            raise WildspeedError(f"{folder.sqlite_file} is missing. Put it back, or use a backup.")
        store = open_database(database_url(folder, database or former))
        if database not in (None, former):
            if is_data_folder(folder.path) and is_empty(store):
                logger.info("Copying the survey into %s.", store.name)
                with open_database(database_url(folder, former)) as source:
                    copy_store(source, store)
            elif is_data_folder(folder.path):
                logger.warning("%s holds a survey already, which is used as it is.", store.name)
            folder.remember(database=database)
        elif not is_data_folder(folder.path):
            folder.remember()
        _check_simulated(store, folder)
        rebuild_index(store)
    return store


def database_url(folder: DataFolder, database: str | None) -> URL:
    if database is None:
        return URL.create("sqlite", database=str(folder.sqlite_file))
    remedy = "Give postgresql://USER:PASSWORD@HOST:PORT/NAME or sqlite:///FILE."
    try:
        url = make_url(database.replace("postgres://", "postgresql://", 1))
    except (ArgumentError, ValueError) as error:
        raise WildspeedError(f"The database's URL cannot be read. {remedy}") from error
    if url.get_backend_name() == "postgresql":
        return url
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise WildspeedError(f"{url} is not a database that the server can use. {remedy}")
    # A relative path must not depend on where the next command is run.
    return url.set(database=str(folder.path / str(url.database)))


def open_database(url: URL) -> Store:
    if url.get_backend_name() == "sqlite" and not Path(str(url.database)).exists():
        # SQLite gives its journal files the same permissions.
        Path(str(url.database)).touch(mode=0o600)
    store = Store(url)
    # Revisions are numbered in order, which spares loading Alembic at every start.
    known = sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
    with store.reading() as connection:
        revision = _revision(connection)
        if revision not in (None, *known):
            raise WildspeedError(f"{store.name} was made by a newer wildspeed. Upgrade to open it.")
        if revision != known[-1]:
            _migrate(connection)
    return store


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(select(table("alembic_version", column("version_num")))).scalar()


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "sqlite":
        # Python's driver would otherwise commit each table alone.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
    connection.commit()


def _check_simulated(store: Store, folder: DataFolder) -> None:
    """Raises if the store holds real records and the folder is a demo's, or the reverse."""
    simulated = folder.simulation() is not None
    with store.reading() as connection:
        if connection.execute(select(state.c.simulated)).scalar_one() == simulated:
            return
    with store.writing() as transaction:
        if transaction.connection.execute(select(deployments).limit(1)).first():
            raise WildspeedError(
                f"{folder.path} would mix simulated and real records: {store.name} holds "
                f"{'real' if simulated else 'simulated'} ones. Use another data folder."
            )
        transaction.connection.execute(update(state).values(simulated=simulated))

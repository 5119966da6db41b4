"""Running the server: the ingest workers, and the web server that watches over them."""

import asyncio
import gc
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from wildspeed.errors import WildspeedError
from wildspeed.systemd import notify
from wildspeed_server.addresses import (
    BrokerAddress,
    broker_address,
    build_url,
    is_loopback,
    listen,
    public_host,
)
from wildspeed_server.cards.folders import card_roots
from wildspeed_server.folder import DataFolder
from wildspeed_server.ingest.worker import IngestJob, Worker
from wildspeed_server.store import Store, open_store
from wildspeed_server.store.units import note_online
from wildspeed_server.store.users import list_users

if TYPE_CHECKING:
    import uvicorn

BROKER_WAIT_S = 10.0
SHUTDOWN_WAIT_S = 3
# The worker of a server that was killed holds the broker's port until it notices.
ORPHAN_WAIT_S = 5.0
WATCH_INTERVAL_S = 1.0


@dataclass(frozen=True)
class Options:
    host: str
    port: int
    mqtt_host: str
    mqtt_port: int
    broker: str | None
    database: str | None
    workers: int
    # Names under which a proxy or DNS leads to this server.
    public_names: Sequence[str]
    # Where editors may choose cards.
    card_folders: Sequence[Path] = ()
    recognise: bool = True
    species_model: Path | None = None

    @property
    def is_public(self) -> bool:
        return bool(self.public_names) or not is_loopback(self.host)


def serve(folder: DataFolder, options: Options, announce: Callable[[str], None]) -> None:
    """Runs the server until SIGTERM or Ctrl-C. `announce` is given its addresses when ready."""
    with ExitStack() as stack:
        # Uvicorn raises the signal again once it has stopped, which then unwinds this stack.
        for ending in (signal.SIGTERM, signal.SIGINT):
            signal.signal(ending, lambda *_: sys.exit(0))
        stack.enter_context(_only_server(folder))
        store = stack.enter_context(open_store(folder, options.database))
        if options.is_public and not list_users(store):
            raise WildspeedError(
                "Beyond this computer the dashboard needs a login, and there are no users yet. "
                f"Add one with `wildspeed admin user NAME --role editor --data {folder.path}`."
            )
        listener = stack.enter_context(listen(options.host, options.port, "--port"))
        workers = stack.enter_context(_ingesting(folder, store, options))
        web = _web_server(folder, store, options, workers)
        deadline_s = time.monotonic() + BROKER_WAIT_S
        while not all(worker.is_healthy for worker in workers) and time.monotonic() < deadline_s:
            time.sleep(0.02)
        host = public_host(folder, options.host)
        url = build_url("http", host, listener.getsockname()[1], tls=web.config.is_ssl)
        announce(f"Dashboard: {url}\nUnits dial: {folder.settings().broker}")
        notify("READY=1")
        stack.callback(notify, "STOPPING=1")
        asyncio.run(_run(web, listener, workers))


def _only_server(folder: DataFolder) -> AbstractContextManager[object]:
    try:
        # Long enough for a predecessor that is just stopping.
        return FileLock(folder.path / ".serving.lock").acquire(timeout=SHUTDOWN_WAIT_S)
    except Timeout:
        raise WildspeedError(
            f"Another server is using {folder.path}. Stop it, or give another --data."
        ) from None


@contextmanager
def _ingesting(folder: DataFolder, store: Store, options: Options) -> Iterator[list[Worker]]:
    with ExitStack() as stack:
        broker: BrokerAddress | socket.socket
        if options.broker:
            broker = BrokerAddress.parse(options.broker)
            dialled = _outside_address(folder, broker)
        else:
            broker = stack.enter_context(
                listen(options.mqtt_host, options.mqtt_port, "--mqtt-port", ORPHAN_WAIT_S)
            )
            dialled = broker_address(folder, options.mqtt_host, broker.getsockname()[1])
        folder.remember(broker=dialled.url)
        with store.writing() as transaction:
            note_online(transaction, False, None)
        workers = []
        for index in range(options.workers):
            workers.append(Worker(IngestJob(folder, broker, index)))
            stack.callback(workers[-1].stop)
        yield workers


def _outside_address(folder: DataFolder, broker: BrokerAddress) -> BrokerAddress:
    """Returns the broker as units dial it: by its certificate's name, in place of loopback."""
    tls_host = folder.settings().tls_host
    return (
        replace(broker, host=tls_host)
        if broker.tls and tls_host and is_loopback(broker.host)
        else broker
    )


def _web_server(
    folder: DataFolder, store: Store, options: Options, workers: Sequence[Worker]
) -> "uvicorn.Server":
    # Loaded only now, while the workers start.
    import uvicorn

    from wildspeed_server.api import Access, Backend, make_app

    backend = Backend(
        folder,
        store,
        ingest_is_healthy=lambda: all(worker.is_healthy for worker in workers),
        is_stopping=lambda: web.should_exit,
        # Or each full collection would hold every page up while it searches pandas and SciPy.
        on_loaded=gc.freeze,
        card_roots=card_roots(options.card_folders, is_public=options.is_public),
        recognise=options.recognise,
        species_model=options.species_model,
    )
    tls_host = folder.settings().tls_host
    secure = tls_host is not None and not is_loopback(options.host)
    names = [*options.public_names, public_host(folder, options.host), options.host]
    config = uvicorn.Config(
        make_app(backend, Access(options.is_public, frozenset(name.lower() for name in names))),
        log_config=None,
        access_log=False,
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_WAIT_S,
        ssl_certfile=folder.tls_certificate if secure else None,
        ssl_keyfile=folder.tls_key if secure else None,
    )
    web: uvicorn.Server = uvicorn.Server(config)
    return web


async def _run(web: "uvicorn.Server", listener: socket.socket, workers: Sequence[Worker]) -> None:
    async def watch() -> None:
        while not web.should_exit:
            for worker in workers:
                worker.revive()
            notify("WATCHDOG=1")
            await asyncio.sleep(WATCH_INTERVAL_S)

    watching = asyncio.create_task(watch())
    await web.serve([listener])
    watching.cancel()

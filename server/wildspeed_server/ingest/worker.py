"""Ingest runs in processes of its own, so that no refit or download can hold it up."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import ssl
import sys
import threading
import time
from collections.abc import Sequence
from ctypes import c_bool
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess

import msgspec

from wildspeed_server.addresses import BrokerAddress
from wildspeed_server.brokers.embedded import EmbeddedBroker
from wildspeed_server.brokers.inbox import Inbox
from wildspeed_server.brokers.subscriber import Subscriber
from wildspeed_server.errors import StoreUnavailableError
from wildspeed_server.folder import DataFolder
from wildspeed_server.ingest.announcer import Announcer
from wildspeed_server.ingest.batches import Answers, DecodedMessage, commit, read_batches
from wildspeed_server.store import Store, open_store
from wildspeed_server.store.intake.arrivals import COLLECTION_THRESHOLD

RETRY_WAIT_S = 1.0
# A commit costs as much as twenty records, so a busy fleet's are left to gather for a moment.
WORTHWHILE_BATCH = 200
GATHERING_S = 0.05

logger = logging.getLogger(__name__)
# The one start method that every system has, and the only safe one beside threads.
_processes = multiprocessing.get_context("spawn")


def _shared_flag() -> c_bool:
    return _processes.RawValue(c_bool, False)


@dataclass(frozen=True)
class IngestJob:
    folder: DataFolder
    # An outside broker, or the socket on which to be the broker.
    broker: BrokerAddress | socket.socket
    index: int
    listening: c_bool = field(default_factory=_shared_flag)
    stalled: c_bool = field(default_factory=_shared_flag)


class Worker:
    """The server's handle on one ingest process."""

    def __init__(self, job: IngestJob) -> None:
        self._job = job
        self._process = self._start()

    @property
    def is_healthy(self) -> bool:
        return (
            self._process.is_alive() and self._job.listening.value and not self._job.stalled.value
        )

    def revive(self) -> None:
        if not self._process.is_alive():
            logger.warning(
                "An ingest worker ended with status %s. Restarting it.", self._process.exitcode
            )
            self._process = self._start()

    def stop(self) -> None:
        """Safe at any instant: what is not yet acknowledged will be sent again."""
        self._process.terminate()
        self._process.join()

    def _start(self) -> BaseProcess:
        self._job.listening.value = self._job.stalled.value = False
        process = _processes.Process(target=_work, args=[self._job], daemon=True)
        process.start()
        return process


def _work(job: IngestJob) -> None:
    logging.basicConfig(format="%(message)s")
    # Ctrl-C reaches every process of the group; the server stops its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(COLLECTION_THRESHOLD)
    threading.excepthook = _end_on_error
    threading.Thread(target=_end_with_server, daemon=True).start()
    try:
        store, inbox = open_store(job.folder), Inbox()
        announcer = Announcer(job.folder, store) if job.index == 0 else None
    except StoreUnavailableError as error:
        sys.exit(str(error))
    simulated = job.folder.simulation() is not None
    broker = _start_broker(job, store, inbox)
    if announcer:
        threading.Thread(target=announcer.run, args=[broker.announce], daemon=True).start()
    while True:
        messages = inbox.take()
        for batch in read_batches(messages, simulated):
            for unit, acknowledgements in _commit_patiently(job, store, batch).items():
                broker.acknowledge(unit, msgspec.json.encode(acknowledgements))
        if len(messages) < WORTHWHILE_BATCH and len({message.unit for message in messages}) > 1:
            time.sleep(GATHERING_S)


def _start_broker(job: IngestJob, store: Store, inbox: Inbox) -> Subscriber | EmbeddedBroker:
    def report_listening(listening: bool) -> None:
        job.listening.value = listening

    if isinstance(job.broker, BrokerAddress):
        subscriber = Subscriber(job.folder, job.broker, job.index, inbox, report_listening)
        subscriber.start()
        return subscriber

    tls = None
    if job.folder.settings().tls_host:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(job.folder.tls_certificate, job.folder.tls_key)
    broker = EmbeddedBroker(job.folder, store, inbox)
    broker.start(job.broker, tls)
    report_listening(True)
    return broker


def _commit_patiently(job: IngestJob, store: Store, batch: Sequence[DecodedMessage]) -> Answers:
    while True:
        try:
            answers = commit(store, batch)
        except (StoreUnavailableError, OSError) as error:
            if not job.stalled.value:
                logger.warning("%s Units will keep their records meanwhile.", error)
            job.stalled.value = True
            time.sleep(RETRY_WAIT_S)
        else:
            job.stalled.value = False
            return answers


def _end_with_server() -> None:
    """Exits when the server does, even if killed, so that a new one finds the port free."""
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    os._exit(0)


def _end_on_error(failure: threading.ExceptHookArgs) -> None:
    """Exits on a thread's exception: without its network thread a worker would seem well."""
    logger.error("Ingest failed.", exc_info=failure.exc_value)
    os._exit(1)

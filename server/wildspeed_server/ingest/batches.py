"""Committing a batch of messages, and deciding what each unit is told."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from wildspeed.errors import RecordError
from wildspeed.records import Effort, Passage, Record, wire
from wildspeed.records.clock import SIMULATED
from wildspeed.records.wire import Acknowledgement
from wildspeed_server.brokers.inbox import Message
from wildspeed_server.errors import StoreUnavailableError
from wildspeed_server.store import Store, Transaction
from wildspeed_server.store.intake.arrivals import Arrival, take_in
from wildspeed_server.store.intake.rejections import set_aside
from wildspeed_server.store.units import note_contact, note_online, password_hashes

MAX_DECODED_BYTES = 8_000_000

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class DecodedMessage:
    """A message with its record, or with the reason that it can never be stored."""

    message: Message
    record: Record | None = None
    rejection: str | None = None
    size_bytes: int = 0


Answers = dict[str, list[Acknowledgement]]


def read_message(message: Message, simulated: bool) -> DecodedMessage:
    if message.is_status:
        return DecodedMessage(message)
    try:
        record, size_bytes = wire.decode_with_size(message.payload)
    except RecordError as error:
        return DecodedMessage(message, rejection=str(error))
    if isinstance(record, Passage | Effort) and simulated != (record.clock.source == SIMULATED):
        held, sent = ("simulated", "real") if simulated else ("real", "simulated")
        return DecodedMessage(
            message, rejection=f"The record is {sent}, but this server's data are {held}."
        )
    return DecodedMessage(message, record, size_bytes=size_bytes)


def read_batches(messages: Iterable[Message], simulated: bool) -> Iterator[list[DecodedMessage]]:
    """Decodes messages in batches of bounded size, as one can expand a thousandfold."""
    batch, size_bytes = [], 0
    for message in messages:
        batch.append(read_message(message, simulated))
        size_bytes += batch[-1].size_bytes
        if size_bytes > MAX_DECODED_BYTES:
            yield batch
            batch, size_bytes = [], 0
    if batch:
        yield batch


def commit(store: Store, batch: Sequence[DecodedMessage]) -> Answers:
    """Stores a batch, and returns its acknowledgements by unit once all is on disk.

    An outage raises StoreUnavailableError and must go unanswered: the fault is not the messages'.
    """
    try:
        with store.writing() as transaction:
            return _write(transaction, batch)
    except (StoreUnavailableError, OSError, MemoryError):
        raise
    except Exception as error:
        if len(batch) == 1 and batch[0].record is None:
            raise
        cause = str(error).partition("\n")[0]
    if len(batch) == 1:
        return commit(
            store, [DecodedMessage(batch[0].message, rejection=f"It cannot be stored: {cause}")]
        )
    # Halve the batch until the one bad record is alone.
    answers = commit(store, batch[: len(batch) // 2])
    for unit, acknowledgements in commit(store, batch[len(batch) // 2 :]).items():
        answers[unit] += acknowledgements
    return answers


def _write(transaction: Transaction, batch: Sequence[DecodedMessage]) -> Answers:
    senders = {read.message.unit for read in batch}
    enrolled = password_hashes(transaction.connection, senders).keys()
    for stranger in senders - enrolled:
        # No answer, so that a unit which is enrolled again still has its records.
        logger.warning("Ignored messages from %.100r, which is not an enrolled unit.", stranger)
    batch = [read for read in batch if read.message.unit in enrolled]
    _note_presence(transaction, [read.message for read in batch])

    arrivals = [Arrival(read.record, read.message.unit) for read in batch if read.record]
    refusals = iter(take_in(transaction, arrivals))
    answers: Answers = defaultdict(list)
    for read in batch:
        message = read.message
        if message.is_status:
            continue
        rejection = next(refusals) if read.record else read.rejection
        if rejection:
            rejection = set_aside(transaction, message.unit, message.payload, rejection)
            logger.warning("Set aside a message from %s. %s", message.unit, rejection)
        answers[message.unit].append(Acknowledgement(wire.digest(message.payload), rejection))
    return answers


def _note_presence(transaction: Transaction, messages: Sequence[Message]) -> None:
    online = {each.unit: each.payload == b"online" for each in messages if each.is_status}
    for state in set(online.values()):
        note_online(transaction, state, [unit for unit in online if online[unit] == state])
    # A will, or one retained from long ago, is no sign of life.
    alive = {each.unit for each in messages if not each.is_status or each.payload == b"online"}
    note_contact(transaction, alive)

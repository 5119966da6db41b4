"""The embedded broker: MQTT between the server and each unit or observer, and nobody else.

Nothing is routed or kept here: units resend whatever the server has not acknowledged.
"""

import asyncio
import logging
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field

from paho.mqtt.client import topic_matches_sub

from wildspeed.errors import WildspeedError
from wildspeed.records import wire
from wildspeed_server.addresses import BACKLOG
from wildspeed_server.brokers import packets
from wildspeed_server.brokers.accounts import observer_hashes
from wildspeed_server.brokers.inbox import Inbox, Message
from wildspeed_server.brokers.mosquitto import MAX_PACKET_BYTES
from wildspeed_server.brokers.packets import Kind, PacketError
from wildspeed_server.errors import StoreUnavailableError
from wildspeed_server.folder import DataFolder
from wildspeed_server.store import Store
from wildspeed_server.store.units import password_hashes, password_matches

MAX_CONNECT_BYTES = 4096
# Home Assistant subscribes to hundreds of topics at once.
MAX_CONTROL_BYTES = 100_000
MAX_UNSENT_BYTES = 4_000_000
CONNECT_WAIT_S = 60
REVOCATION_POLL_S = 1.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Account:
    password_hash: str
    # The one topic that it may read.
    topic: str

    @property
    def is_unit(self) -> bool:
        return self.topic != wire.PASSAGES_TOPIC


@dataclass(eq=False)
class Client:
    name: str
    account: Account
    version: int
    writer: asyncio.StreamWriter
    # The filters that match its topic, with their numbers.
    subscriptions: dict[str, int] = field(default_factory=dict)

    def send(self, packet: bytes) -> None:
        if self.writer.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            self.writer.transport.abort()
        if not self.writer.is_closing():
            self.writer.write(packet)


class EmbeddedBroker:
    def __init__(self, folder: DataFolder, store: Store, inbox: Inbox) -> None:
        self._folder, self._store, self._inbox = folder, store, inbox
        self._clients: dict[str, set[Client]] = {}  # by the topic that they may read
        self._loop = asyncio.new_event_loop()

    def start(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        serving = self._serve(listener, tls)
        threading.Thread(target=self._loop.run_until_complete, args=[serving], daemon=True).start()

    def acknowledge(self, unit: str, payload: bytes) -> None:
        """Send a unit its acknowledgements, from any thread."""
        self._loop.call_soon_threadsafe(self._publish, wire.acknowledgements_topic(unit), [payload])

    def announce(self, payloads: list[bytes]) -> None:
        """Send the observers these messages, from any thread."""
        self._loop.call_soon_threadsafe(self._publish, wire.PASSAGES_TOPIC, payloads)

    def _publish(self, topic: str, payloads: list[bytes]) -> None:
        for client in self._clients.get(topic, ()):
            if numbers := list(client.subscriptions.values()):
                messages = (packets.publish(topic, p, numbers, client.version) for p in payloads)
                client.send(b"".join(messages))

    async def _serve(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        async with await asyncio.start_server(
            self._handle_connection, sock=listener, ssl=tls, backlog=BACKLOG
        ):
            while True:
                await asyncio.sleep(REVOCATION_POLL_S)
                with suppress(StoreUnavailableError):
                    await self._drop_revoked()

    async def _drop_revoked(self) -> None:
        clients = [client for clients in self._clients.values() for client in clients]
        accounts = await asyncio.to_thread(self._accounts, None) if clients else {}
        for client in clients:
            if accounts.get(client.name) != client.account:
                client.writer.transport.abort()

    def _accounts(self, units: list[str] | None) -> dict[str, Account]:
        """Returns the accounts of every observer, and of the named units or all."""
        with self._store.reading() as connection:
            accounts = {
                name: Account(hashed, wire.acknowledgements_topic(name))
                for name, hashed in password_hashes(connection, units).items()
            }
        # A fault in the observers' file must not shut the units out.
        with suppress(WildspeedError, OSError):
            for name, hashed in observer_hashes(self._folder).items():
                accounts.setdefault(name, Account(hashed, wire.PASSAGES_TOPIC))
        return accounts

    async def _handle_connection(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        try:
            first, body = await _read_packet(reader, CONNECT_WAIT_S, authenticated=False)
            if first >> 4 != Kind.CONNECT:
                raise PacketError("it did not begin with CONNECT")
            connect = packets.read_connect(body)
            code, client = await self._authenticate(connect, writer)
            writer.write(packets.connack(code, connect))
            if client:
                await self._serve_client(client, reader, 1.5 * connect.keep_alive_s or None)
        except PacketError as error:
            logger.warning("Closed the MQTT connection from %s: %s.", _peer(writer), error)
        except (OSError, EOFError):
            pass  # Field links drop all the time.
        finally:
            writer.close()

    async def _authenticate(
        self, connect: packets.Connect, writer: asyncio.StreamWriter
    ) -> tuple[packets.Code, Client | None]:
        if connect.version is None:
            return packets.UNSUPPORTED_VERSION, None
        name = connect.user
        try:
            names = [name] if name.isprintable() else []
            account = (await asyncio.to_thread(self._accounts, names)).get(name)
        except StoreUnavailableError:
            return packets.SERVER_UNAVAILABLE, None
        if account is None or not password_matches(connect.password, account.password_hash):
            logger.warning(
                "Refused %r from %s: not enrolled with that password.", name, _peer(writer)
            )
            return packets.NOT_AUTHORISED, None
        return packets.SUCCESS, Client(name, account, connect.version, writer)

    async def _serve_client(
        self, client: Client, reader: asyncio.StreamReader, silence_s: float | None
    ) -> None:
        clients = self._clients.setdefault(client.account.topic, set())
        clients.add(client)
        try:
            while True:
                first, body = await _read_packet(reader, silence_s, authenticated=True)
                if first >> 4 == Kind.DISCONNECT:
                    return
                client.send(self._answer(client, first, body))
                while self._inbox.is_full:
                    await asyncio.sleep(0.05)
        finally:
            clients.remove(client)
            if client.account.is_unit and not clients:
                # In place of its will, which could only say the same.
                self._inbox.put(Message(client.name, b"offline", is_status=True))

    def _answer(self, client: Client, first: int, body: bytes) -> bytes:
        match kind := first >> 4:
            case Kind.PUBLISH:
                message = packets.read_publish(first, body, client.version)
                code = self._receive(client, message)
                return packets.receipt(message, code, client.version) if message.qos else b""
            case Kind.PUBREL:
                return packets.packet(Kind.PUBCOMP, body[:2])
            case Kind.PINGREQ:
                return packets.packet(Kind.PINGRESP)
            case Kind.SUBSCRIBE:
                request = packets.read_subscribe(kind, body, client.version)
                codes = [_subscribe(client, wanted, request.number) for wanted in request.filters]
                return packets.suback(Kind.SUBACK, request, codes, client.version)
            case Kind.UNSUBSCRIBE:
                request = packets.read_subscribe(kind, body, client.version)
                for unwanted in request.filters:
                    client.subscriptions.pop(unwanted, None)
                codes = [packets.SUCCESS] * len(request.filters)
                return packets.suback(Kind.UNSUBACK, request, codes, client.version)
        raise PacketError(f"it sent an unexpected packet of type {kind}")

    def _receive(self, client: Client, message: packets.Publish) -> packets.Code:
        if not client.account.is_unit:
            # Not logged, as Home Assistant announces itself at every start.
            return packets.NOT_AUTHORISED
        is_status = message.topic == wire.status_topic(client.name)
        if not is_status and message.topic != wire.records_topic(client.name):
            logger.warning("Ignored %s's message to %.100r.", client.name, message.topic)
            return packets.NOT_AUTHORISED
        self._inbox.put(Message(client.name, message.payload, is_status))
        return packets.SUCCESS


def _subscribe(client: Client, wanted: str, number: int) -> packets.Code:
    """Grant a filter, at QoS 0, if it matches the client's own topic."""
    if not topic_matches_sub(wanted, client.account.topic):
        return packets.SUBSCRIPTION_REFUSED
    client.subscriptions[wanted] = number
    return packets.SUCCESS


async def _read_packet(
    reader: asyncio.StreamReader, wait_s: float | None, authenticated: bool
) -> tuple[int, bytes]:
    """A packet's first byte, which holds its type and flags, and its body."""
    async with asyncio.timeout(wait_s):
        header = await reader.readexactly(2)
        while header[-1] >= 0x80 and len(header) < 5:
            header += await reader.readexactly(1)
    unread = packets.read_length(header[1:])
    limit = MAX_CONTROL_BYTES if authenticated else MAX_CONNECT_BYTES
    if unread > limit and not (authenticated and header[0] >> 4 == Kind.PUBLISH):
        raise PacketError(f"its packet is over the limit of {limit:,} bytes")
    body = bytearray()
    while unread:
        # The deadline is for silence: a long message on a slow link may take far longer.
        async with asyncio.timeout(wait_s):
            part = await reader.read(unread)
        if not part:
            raise EOFError
        unread -= len(part)
        # What is kept of a huge message is still oversized, so is set aside. Hanging up would
        # only make its sender try again, ahead of its good records.
        body += part[: MAX_PACKET_BYTES - len(body)]
    return header[0], bytes(body)


def _peer(writer: asyncio.StreamWriter) -> str:
    return str((writer.get_extra_info("peername") or ["an unknown address"])[0])

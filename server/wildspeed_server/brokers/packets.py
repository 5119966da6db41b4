"""The MQTT packets that the embedded broker reads and writes, in versions 3.1, 3.1.1 and 5."""

from dataclasses import dataclass
from enum import IntEnum

MQTT_5 = 5
VERSIONS = {("MQIsdp", 3), ("MQTT", 4), ("MQTT", MQTT_5)}
_SUBSCRIPTION_ID, _USER_PROPERTY = 0x0B, 0x26


class PacketError(Exception):
    """The client has broken the protocol."""


class Kind(IntEnum):
    CONNECT = 1
    CONNACK = 2
    PUBLISH = 3
    PUBACK = 4
    PUBREC = 5
    PUBREL = 6
    PUBCOMP = 7
    SUBSCRIBE = 8
    SUBACK = 9
    UNSUBSCRIBE = 10
    UNSUBACK = 11
    PINGREQ = 12
    PINGRESP = 13
    DISCONNECT = 14


@dataclass(frozen=True)
class Code:
    """An outcome, as MQTT 3 and MQTT 5 number it."""

    in_3: int
    in_5: int

    def to_bytes(self, version: int) -> bytes:
        return bytes([self.in_5 if version == MQTT_5 else self.in_3])


SUCCESS = Code(0, 0)
UNSUPPORTED_VERSION = Code(1, 0x84)
SERVER_UNAVAILABLE = Code(3, 0x88)
NOT_AUTHORISED = Code(5, 0x87)
SUBSCRIPTION_REFUSED = Code(0x80, 0x87)


@dataclass(frozen=True)
class Connect:
    # None for one that we do not speak.
    version: int | None
    keep_alive_s: int = 0
    client_id: str = ""
    user: str = ""
    password: str = ""


@dataclass(frozen=True)
class Publish:
    topic: str
    qos: int
    packet_id: bytes
    payload: bytes


@dataclass(frozen=True)
class Subscribe:
    """Also UNSUBSCRIBE. MQTT 5 lets a client number a subscription; 0 is no number."""

    packet_id: bytes
    filters: list[str]
    number: int


class _Fields:
    """Reads a packet's body from its start."""

    def __init__(self, body: bytes, version: int = 0) -> None:
        self._body, self._at, self.version = body, 0, version

    def __bool__(self) -> bool:
        return self._at < len(self._body)

    def take(self, count: int) -> bytes:
        self._at += count
        if self._at > len(self._body):
            raise PacketError("its packet is cut short")
        return self._body[self._at - count : self._at]

    def rest(self) -> bytes:
        return self._body[self._at :]

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def varint(self) -> int:
        value = 0
        for shift in (0, 7, 14, 21):
            byte = self.integer(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise PacketError("a length is over four bytes long")

    def text(self) -> str:
        return self.take(self.integer(2)).decode(errors="replace")

    def properties(self) -> "_Fields":
        return _Fields(self.take(self.varint()) if self.version == MQTT_5 else b"")


def read_length(encoded: bytes) -> int:
    """A packet's remaining length, from the bytes that follow its first."""
    return _Fields(encoded).varint()


def read_connect(body: bytes) -> Connect:
    fields = _Fields(body)
    protocol, fields.version = fields.text(), fields.integer(1)
    if (protocol, fields.version) not in VERSIONS:
        return Connect(None)
    flags, keep_alive_s = fields.integer(1), fields.integer(2)
    fields.properties()
    client_id = fields.text()
    if flags & 0x04:  # a will, which is not kept
        fields.properties(), fields.text(), fields.text()
    user = fields.text() if flags & 0x80 else ""
    password = fields.text() if flags & 0x40 else ""
    return Connect(fields.version, keep_alive_s, client_id, user, password)


def read_publish(flags: int, body: bytes, version: int) -> Publish:
    fields, qos = _Fields(body, version), flags >> 1 & 3
    topic, packet_id = fields.text(), fields.take(2 if qos else 0)
    fields.properties()
    return Publish(topic, qos, packet_id, fields.rest())


def read_subscribe(kind: int, body: bytes, version: int) -> Subscribe:
    fields = _Fields(body, version)
    packet_id, properties, number, filters = fields.take(2), fields.properties(), 0, []
    while properties:
        if (name := properties.integer(1)) == _SUBSCRIPTION_ID:
            number = properties.varint()
        elif name == _USER_PROPERTY:
            properties.text(), properties.text()
        else:
            raise PacketError(f"its subscription has the unknown property {name}")
    while fields:
        filters.append(fields.text())
        fields.take(kind == Kind.SUBSCRIBE)  # its options
    return Subscribe(packet_id, filters, number)


def packet(kind: Kind, body: bytes = b"", flags: int = 0) -> bytes:
    return bytes([kind << 4 | flags]) + _varint(len(body)) + body


def connack(code: Code, connect: Connect) -> bytes:
    version = connect.version or 0
    # No session outlasts its connection. A client with no ID must be given one.
    properties = b"\x11\0\0\0\0" + (
        b"" if connect.client_id else b"\x12" + encode_text("wildspeed")
    )
    return packet(Kind.CONNACK, b"\0" + code.to_bytes(version) + _properties(properties, version))


def publish(topic: str, payload: bytes, numbers: list[int], version: int) -> bytes:
    """Returns a PUBLISH at QoS 0, for the subscriptions with these numbers."""
    ids = b"".join(bytes([_SUBSCRIPTION_ID]) + _varint(number) for number in numbers if number)
    return packet(Kind.PUBLISH, encode_text(topic) + _properties(ids, version) + payload)


def receipt(message: Publish, code: Code, version: int) -> bytes:
    """The answer to a message at QoS 1 or 2. MQTT 3 has no way to refuse one."""
    reason = code.to_bytes(version) if version == MQTT_5 else b""
    return packet(Kind.PUBACK if message.qos == 1 else Kind.PUBREC, message.packet_id + reason)


def suback(kind: Kind, request: Subscribe, codes: list[Code], version: int) -> bytes:
    """SUBACK, or UNSUBACK, which has codes only in MQTT 5."""
    has_codes = kind == Kind.SUBACK or version == MQTT_5
    listed = b"".join(code.to_bytes(version) for code in codes if has_codes)
    return packet(kind, request.packet_id + _properties(b"", version) + listed)


def _properties(content: bytes, version: int) -> bytes:
    return _varint(len(content)) + content if version == MQTT_5 else b""


def encode_text(text: str) -> bytes:
    return len(encoded := text.encode()).to_bytes(2) + encoded


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)

"""Records as MQTT messages, and the topics that carry them."""

import hashlib
import lzma
from urllib.parse import urlsplit

import msgspec

from wildspeed.errors import RecordError
from wildspeed.records import FORMAT_VERSION, Record

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
# Where the server tells observers of each passage, in plain JSON.
PASSAGES_TOPIC = "wildspeed/passages"
MAX_MESSAGE_BYTES = 2_000_000
MAX_EXPANDED_BYTES = 16_000_000
# A fifth smaller than zlib on tracks. The short dictionary keeps it quick to set up.
_FILTERS = [{"id": lzma.FILTER_LZMA2, "dict_size": 16_384, "pb": 0}]

_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


class Acknowledgement(msgspec.Struct, frozen=True, omit_defaults=True):
    """Sent, in JSON lists, only after the server has committed the message or set it aside."""

    digest: str
    rejection: str | None = None


def broker_endpoint(url: str) -> tuple[str, int, bool]:
    """Its host, its port, and whether it uses TLS. Raises ValueError where it cannot be dialled."""
    parts = urlsplit(url.strip())
    if parts.scheme not in DEFAULT_PORTS or not parts.hostname:
        raise ValueError("it should look like mqtt://HOST:1883 or mqtts://HOST:8883")
    host = parts.hostname.encode("idna").decode()
    return host, parts.port or DEFAULT_PORTS[parts.scheme], parts.scheme == "mqtts"


def records_topic(unit: str) -> str:
    return f"wildspeed/{unit}/records"


def acknowledgements_topic(unit: str) -> str:
    return f"wildspeed/{unit}/acks"


def status_topic(unit: str) -> str:
    """Retained `online`, or `offline` as the unit's last will."""
    return f"wildspeed/{unit}/status"


def digest(message: bytes) -> str:
    """Names one message exactly: also a malformed one, or one revision of a record."""
    return hashlib.blake2b(message, digest_size=12).hexdigest()


def encode(record: Record) -> bytes:
    """One byte of format version, then the record as JSON in an xz stream."""
    packed = lzma.compress(msgspec.json.encode(record), check=lzma.CHECK_CRC32, filters=_FILTERS)
    return bytes([FORMAT_VERSION]) + packed


def decode(message: bytes) -> Record:
    return decode_with_size(message)[0]


def decode_with_size(message: bytes) -> tuple[Record, int]:
    """Returns the record, and the number of bytes that it expanded to."""
    if len(message) > MAX_MESSAGE_BYTES:
        raise RecordError(f"The message is over the limit of {MAX_MESSAGE_BYTES:,} bytes.")
    if not (message and 1 <= message[0] <= FORMAT_VERSION):
        raise RecordError(
            f"The message is not a wildspeed record of format {FORMAT_VERSION} or earlier. "
            "If the unit is newer than the server, upgrade the server."
        )
    expander = lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=MAX_EXPANDED_BYTES)
    try:
        body = expander.decompress(message[1:], MAX_EXPANDED_BYTES)
        if not expander.eof:
            raise RecordError(
                f"The message is cut short, or expands past {MAX_EXPANDED_BYTES:,} bytes."
            )
        return _decoder.decode(body), len(body)
    except (lzma.LZMAError, msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise RecordError(f"The message is not a valid record: {error}.") from error

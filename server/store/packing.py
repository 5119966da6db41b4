"""Records as the bytes that the tables hold."""

import zlib
from typing import TypeVar

import msgspec

from wildspeed.records.base import BaseRecord

Kind = TypeVar("Kind", bound=BaseRecord)


def pack(record: BaseRecord) -> bytes:
    return zlib.compress(msgspec.json.encode(record), 1)


def unpack(packed: bytes, kind: type[Kind]) -> Kind:
    return msgspec.json.decode(zlib.decompress(packed), type=kind)


def tag(kind: type[msgspec.Struct]) -> str:
    """The `kind` of a record or an edit, as in its JSON."""
    return str(kind.__struct_config__.tag)

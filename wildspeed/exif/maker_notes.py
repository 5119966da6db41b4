"""What camera makers write in their own notes: a frame's place in its burst, and its time."""

import re
import struct
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import Struct


class Trigger(Struct, frozen=True):
    """What a maker's own notes say of a still."""

    sequence: int | None = None  # from 1 within the burst
    event: int | None = None
    time_lapse: bool = False


class _Layout(NamedTuple):
    """Where a Reconyx note has its fields, as ExifTool's tables give them."""

    offset: int
    # The trigger's letter, the frame's place, the burst's length, the event, and six of the time.
    fields: struct.Struct
    month_first: bool = False


# The event's upper half is skipped where it is stored as two words.
_WORDS, _BYTES = struct.Struct("<cxHHxxH6H"), struct.Struct("<cBBI5BH")
_RECONYX_NOTES = {
    b"\x01\xf1": _Layout(0x0C, _WORDS, month_first=True),  # HyperFire
    b"RECONYXUF": _Layout(0x34, _BYTES),  # UltraFire
    b"RECONYXH2": _Layout(0x34, _WORDS),  # HyperFire 2
    b"RECONYXMF": _Layout(0x44, _WORDS, month_first=True),  # MicroFire
    b"RECONYXHF4K": _Layout(0x28, _BYTES),  # HyperFire 4K
}
# The timer, and a cellular camera's status picture and live view.
_UNTRIGGERED = b"TSL"
_RAPIDFIRE_TRIGGER = re.compile(rb"Trg: *(\w) *(\d{1,4})/(\d{1,4})\s+Evt: *(\d{1,9})")
_CUDDEBACK_TIME_LAPSE = re.compile(r"\bCM=Time", re.IGNORECASE)


def read_notes(
    maker_note: object, jpeg_comment: bytes, user_comment: object
) -> tuple[Trigger, datetime | None]:
    """A still's trigger, and its wall clock if the note has one."""
    note = maker_note if isinstance(maker_note, bytes) else b""
    for prefix, layout in _RECONYX_NOTES.items():
        if note.startswith(prefix) and len(note) > layout.offset:
            whole = note.ljust(layout.offset + layout.fields.size, b"\0")
            letter, place, length, event, *time = layout.fields.unpack_from(whole, layout.offset)
            return _reconyx_trigger(letter, place, length, event), _reconyx_time(time, layout)
    if match := _RAPIDFIRE_TRIGGER.match(jpeg_comment):
        return _reconyx_trigger(match[1], *map(int, match.groups()[1:])), None
    return Trigger(time_lapse=bool(_CUDDEBACK_TIME_LAPSE.search(str(user_comment)[:200]))), None


def _reconyx_trigger(letter: bytes, place: int, length: int, event: int) -> Trigger:
    return Trigger(place if 1 <= place <= length else None, event, letter in _UNTRIGGERED)


def _reconyx_time(values: list[int], layout: _Layout) -> datetime | None:
    # Some firmware writes these words big-endian, unlike the rest of the note.
    if max(values[:5]) > 0xFF:
        values = [(value >> 8) | (value & 0xFF) << 8 for value in values]
    second, minute, hour, day, month, year = values
    if layout.month_first:
        day, month = month, day
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None

"""Reads a still's EXIF tags and maker's notes."""

import re
import struct
import warnings
from datetime import UTC, datetime
from typing import Any, NamedTuple

from PIL import ExifTags
from PIL import Image as Pillow

from wildspeed.exif.maker_notes import Trigger, read_notes

_Tag = ExifTags.Base
_TIME_TAGS = (
    (_Tag.DateTimeOriginal, _Tag.SubsecTimeOriginal, _Tag.OffsetTimeOriginal),
    (_Tag.DateTimeDigitized, _Tag.SubsecTimeDigitized, _Tag.OffsetTimeDigitized),
    (_Tag.DateTime, _Tag.SubsecTime, _Tag.OffsetTime),
)
_STAMP = re.compile(r"(\d{4})\D(\d\d?)\D(\d\d?)\D+(\d\d?)\D ?(\d\d?)\D ?(\d\d?)(?:\.(\d+))?(.*)")
_OFFSET = re.compile(r"([+-])(0\d|1[0-4]):?([0-5]\d)")
_YEARS = range(1900, 2200)
_NO_FLASH = 0x20
PILLOW_ERRORS = (OSError, SyntaxError, ValueError, EOFError, LookupError, TypeError, struct.error)

# Pillow warns of oddities in metadata that real cameras write in every file.
warnings.filterwarnings("ignore", module="PIL")


class StillTags(NamedTuple):
    orientation: int  # as EXIF numbers them
    model: str  # with the make
    camera: str  # the model, and any serial number
    # The camera's wall clock, in seconds since 1970 on that clock.
    stamp_s: float | None
    utc_offset_s: int | None
    # The standard tag's stamp. Some HyperFires have their time only in the maker's notes.
    tagged_s: float | None
    time_source: str
    trigger: Trigger
    infrared: bool | None


def read_tags(image: Pillow.Image) -> StillTags:
    """Returns what an opened still's metadata say, without decoding it."""
    tags = _tags(image)
    # Pillow turns a TIFF upright by itself.
    is_turned = tags.get(_Tag.Orientation) in range(2, 9) and image.format != "TIFF"
    orientation = int(tags[_Tag.Orientation]) if is_turned else 1
    tagged_s, utc_offset_s = _stamp(tags)
    comment = image.info.get("comment")
    trigger, noted = read_notes(
        tags.get(_Tag.MakerNote),
        comment if isinstance(comment, bytes) else b"",
        tags.get(_Tag.UserComment),
    )
    stamp_s, time_source = tagged_s, "none" if tagged_s is None else "exif"
    if stamp_s is None and noted and noted.year in _YEARS:
        stamp_s, time_source = noted.timestamp(), "maker_note"
    flash = tags.get(_Tag.Flash)
    # Of the makes that we know, only Reconyx reports its illuminator as a flash.
    knows_light = trigger.event is not None and isinstance(flash, int) and not flash & _NO_FLASH
    model = f"{_text(tags.get(_Tag.Make))} {_text(tags.get(_Tag.Model))}".strip()
    camera = f"{model} {_text(tags.get(_Tag.BodySerialNumber))}".strip()
    infrared = bool(tags[_Tag.Flash] & 1) if knows_light else None
    return StillTags(
        orientation, model, camera, stamp_s, utc_offset_s, tagged_s, time_source, trigger, infrared
    )


def _tags(image: Pillow.Image) -> dict[int, Any]:
    """The EXIF tags, or none if they are damaged: that loses the time, not the picture."""
    try:
        # Pillow would decode a whole PNG to look for metadata after its pixels.
        exif = Pillow.Image.getexif(image)
        return {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    except PILLOW_ERRORS:
        return {}


def _text(value: object) -> str:
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value or "")
    return text.partition("\0")[0].strip()[:100]


def _stamp(tags: dict[int, Any]) -> tuple[float | None, int | None]:
    for time_tag, fraction_tag, offset_tag in _TIME_TAGS:
        match = _STAMP.match(_text(tags.get(time_tag)))
        if match is None or int(match[1]) not in _YEARS:
            continue
        try:
            year, month, day, hour, minute, second = map(int, match.groups()[:6])
            stamp_s = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
        except ValueError:
            continue
        digits = match[7] or _text(tags.get(fraction_tag))
        stamp_s += float(f"0.{digits}") if digits.isdecimal() else 0.0
        offset = _OFFSET.match(_text(tags.get(offset_tag)) or match[8])
        if offset is None:
            return stamp_s, None
        offset_s = 3600 * int(offset[2]) + 60 * int(offset[3])
        return stamp_s, -offset_s if offset[1] == "-" else offset_s
    return None, None

"""One still: its header, and its pixels in reduced grey."""

import io
import re
import struct
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import simplejpeg
from PIL import ExifTags, ImageFile
from PIL import Image as Pillow

from device.cards.keywords import iptc_keywords, xmp_keywords
from device.cards.makers import read_trigger
from device.cards.media import (
    BadFileError,
    FileStatus,
    Header,
    check_size,
    wall_seconds,
)
from device.cards.pixels import fingerprint, is_colourless, reduce, upright, upright_size
from device.tracking import WORKING_WIDTH_PX
from wildspeed.arrays import Image
from wildspeed.videos import MAX_PIXELS

MAX_STILL_BYTES = 200_000_000

_Tag = ExifTags.Base
_TIME_TAGS = (
    (_Tag.DateTimeOriginal, _Tag.SubsecTimeOriginal, _Tag.OffsetTimeOriginal),
    (_Tag.DateTimeDigitized, _Tag.SubsecTimeDigitized, _Tag.OffsetTimeDigitized),
    (_Tag.DateTime, _Tag.SubsecTime, _Tag.OffsetTime),
)
_STAMP = re.compile(r"(\d{4})\D(\d\d?)\D(\d\d?)\D+(\d\d?)\D ?(\d\d?)\D ?(\d\d?)(?:\.(\d+))?(.*)")
_OFFSET = re.compile(r"([+-])(0\d|1[0-4]):?([0-5]\d)")
_YEARS = range(1900, 2200)
_BRIGHT_GREY = 140
_NO_FLASH = 0x20
_JPEG_START = b"\xff\xd8"
_PILLOW_ERRORS = (OSError, SyntaxError, ValueError, EOFError, struct.error)


def read_header(path: Path) -> Header:
    with path.open("rb") as stream:
        image = _open(stream)
        check_size(*image.size)
        # Pillow has read as far as the pixels, which editing keywords does not touch.
        mark = fingerprint(stream, stream.tell())
        tags = _tags(image)
        keywords = xmp_keywords(image.info.get("xmp", b"")) or iptc_keywords(image)
    # Pillow turns a TIFF upright by itself.
    is_turned = tags.get(_Tag.Orientation) in range(2, 9) and image.format != "TIFF"
    orientation = int(tags[_Tag.Orientation]) if is_turned else 1
    stamp_s, utc_offset_s = _stamp(tags)
    comment = image.info.get("comment")
    trigger = read_trigger(
        tags.get(_Tag.MakerNote),
        comment if isinstance(comment, bytes) else b"",
        tags.get(_Tag.UserComment),
    )
    flash = tags.get(_Tag.Flash)
    # Of the makes that we know, only Reconyx reports its illuminator as a flash.
    knows_light = trigger.event is not None and isinstance(flash, int) and not flash & _NO_FLASH
    names = (_text(tags.get(tag)) for tag in (_Tag.Make, _Tag.Model, _Tag.BodySerialNumber))
    return Header(
        fingerprint=mark,
        size_px=upright_size(image.size, orientation),
        orientation=orientation,
        camera=" ".join(filter(None, names)),
        stamp_s=stamp_s,
        utc_offset_s=utc_offset_s,
        time_source="none" if stamp_s is None else "exif",
        trigger=trigger,
        infrared=bool(tags[_Tag.Flash] & 1) if knows_light else None,
        keywords=keywords,
    )


def read_grey(path: Path, header: Header) -> Image:
    data = path.read_bytes()
    width, height = upright_size(header.size_px, header.orientation)
    if not data.startswith(_JPEG_START):
        return upright(reduce(_decode_other(data, "L")), header.orientation)
    # The decoder has fast paths for these reductions only.
    shrink = next((by for by in (8, 4, 2) if max(width, height) >= by * WORKING_WIDTH_PX), 1)
    grey = _decode_jpeg(data, min_width=width // shrink, min_height=height // shrink)
    return upright(grey, header.orientation)


def looks_infrared(path: Path) -> bool | None:
    """Judged from the top third of the picture, at a third of the cost of decoding it."""
    try:
        data = path.read_bytes()
        if not data.startswith(_JPEG_START):
            return is_colourless(_decode_other(data, "RGB")[::8, ::8])
        smallest = {"min_width": 1, "min_height": 1, "strict": False}
        head = io.BytesIO(data)
        _open(head)
        top = data[: head.tell() + (len(data) - head.tell()) // 3]
        rgb = simplejpeg.decode_jpeg(top, **smallest)
        rgb = rgb[: len(rgb) // 3 + 1]
        # A white sky has no colour either.
        if is_colourless(rgb) and np.median(rgb) > _BRIGHT_GREY:
            rgb = simplejpeg.decode_jpeg(data, **smallest)
    except (BadFileError, OSError, ValueError):
        return None
    return is_colourless(rgb)


def _open(stream: BinaryIO) -> ImageFile.ImageFile:
    try:
        return Pillow.open(stream, formats=("JPEG", "PNG", "BMP", "TIFF", "WEBP"))
    except Pillow.DecompressionBombError as error:
        cause = f"it claims more than the limit of {MAX_PIXELS // 10**6} megapixels"
        raise BadFileError(FileStatus.TOO_LARGE, cause) from error
    except _PILLOW_ERRORS as error:
        raise BadFileError(FileStatus.CORRUPT, "its header is not that of a picture") from error


def _tags(image: ImageFile.ImageFile) -> dict[int, Any]:
    """Damaged metadata loses the time, not the picture."""
    try:
        # Pillow would decode a whole PNG to look for metadata after its pixels.
        exif = Pillow.Image.getexif(image)
        return {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    except (*_PILLOW_ERRORS, TypeError):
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
            stamp_s = wall_seconds(datetime(year, month, day, hour, minute, second))  # noqa: DTZ001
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


def _decode_jpeg(data: bytes, **size: int) -> Image:
    try:
        return np.asarray(simplejpeg.decode_jpeg(data, "GRAY", **size)[..., 0])
    except ValueError as error:
        complaint = str(error)
    try:
        grey = np.asarray(simplejpeg.decode_jpeg(data, "GRAY", strict=False, **size)[..., 0])
    except ValueError as error:
        raise BadFileError(FileStatus.CORRUPT, str(error)) from error
    # Some cameras end every picture untidily. Lost data shows as flat grey at the bottom.
    lost_rows = bool((grey[-max(4, len(grey) // 100) :] == 128).all())
    if "Premature end" in complaint and (lost_rows or not any(data[-len(data) // 50 :])):
        raise BadFileError(FileStatus.TRUNCATED, "the file ends before the picture does")
    if lost_rows:
        raise BadFileError(FileStatus.CORRUPT, complaint)
    return grey


def _decode_other(data: bytes, mode: str) -> Image:
    try:
        image = _open(io.BytesIO(data))
        if image.mode.startswith("I;16"):
            return np.asarray(Pillow.fromarray((np.asarray(image) >> 8).astype("u1")).convert(mode))
        return np.asarray(image.convert(mode))
    except _PILLOW_ERRORS as error:
        raise BadFileError(FileStatus.CORRUPT, str(error)) from error

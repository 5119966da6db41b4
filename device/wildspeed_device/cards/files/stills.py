"""Reads one still: its header, its pixels reduced, and whether they are infrared."""

import io
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image as Pillow
from PIL import ImageFile

from wildspeed.arrays import Image
from wildspeed.exif.tags import PILLOW_ERRORS, read_tags
from wildspeed.fingerprints import fingerprint
from wildspeed.suffixes import STILL_FORMATS
from wildspeed.videos import MAX_PIXELS
from wildspeed_device.cards.files.pixels import Decoded, is_colourless, reduce, upright_size
from wildspeed_device.cards.labels.keywords import iptc_keywords, xmp_keywords
from wildspeed_device.cards.media import BadFileError, FileStatus, MediaHeader, check_size
from wildspeed_device.tracking import WORKING_WIDTH_PX

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
# What the decoder fills in where a JPEG's data have run out.
_FILL_GREY = 128
_BRIGHT_GREY = 140
MAX_STILL_BYTES = 200_000_000


def read_header(path: Path) -> MediaHeader:
    with path.open("rb") as stream:
        image = open_still(stream)
        check_size(*image.size)
        # Pillow has read as far as the pixels, which editing keywords does not touch.
        mark = fingerprint(stream, stream.tell())
        tags = read_tags(image)
        keywords = xmp_keywords(image.info.get("xmp", b"")) or iptc_keywords(image)
    size_px = upright_size(image.size, tags.orientation)
    return MediaHeader(fingerprint=mark, size_px=size_px, keywords=keywords, **tags._asdict())


def open_still(stream: BinaryIO) -> ImageFile.ImageFile:
    try:
        return Pillow.open(stream, formats=STILL_FORMATS)
    except Pillow.DecompressionBombError as error:
        cause = f"it claims more than the limit of {MAX_PIXELS // 10**6} megapixels"
        raise BadFileError(FileStatus.TOO_LARGE, cause) from error
    except PILLOW_ERRORS as error:
        raise BadFileError(FileStatus.CORRUPT, "its header is not that of a picture") from error


def read_pixels(path: Path, header: MediaHeader) -> Decoded:
    """Returns the upright picture, with its colour unless that is of an infrared lamp."""
    return _read(path.read_bytes(), header).upright(header.orientation)


def _read(data: bytes, header: MediaHeader) -> Decoded:
    mode = "L" if header.infrared else "RGB"
    if not data.startswith(_JPEG_START):
        return Decoded.of(reduce(_decode(data, mode)))
    # These are the reductions that a JPEG can be decoded at.
    shrink = next((by for by in (8, 4, 2) if max(header.size_px) >= by * WORKING_WIDTH_PX), 1)
    width, height = upright_size(header.size_px, header.orientation)
    # It is not built for every Python.
    with suppress(ImportError, ValueError):
        import simplejpeg

        # The same pixels as Pillow's, without its second reading of the header and its copies.
        pixels = simplejpeg.decode_jpeg(
            data,
            "GRAY" if header.infrared else mode,
            min_width=width // shrink,
            min_height=height // shrink,
            strict=False,
        )
        if not _ends_in_fill(pixels):
            return Decoded.of(pixels[..., 0] if header.infrared else pixels)
    # A card that lost power may have zeros for the rest of a file.
    return Decoded.of(_whole_jpeg(data.rstrip(b"\0"), mode, shrink))


def _ends_in_fill(pixels: Image) -> bool:
    return bool((pixels[-max(4, len(pixels) // 100) :] == _FILL_GREY).all())


def looks_infrared(path: Path) -> bool | None:
    """Whether a still is colourless, from a JPEG's top third, at half a decoding's cost."""
    try:
        data = path.read_bytes()
        if not data.startswith(_JPEG_START):
            return is_colourless(_decode(data, "RGB")[::8, ::8])
        head = io.BytesIO(data)
        open_still(head)
        top = data[: head.tell() + (len(data) - head.tell()) // 3]
        rgb = _decode(top + _JPEG_END, "RGB", 8)
        rgb = rgb[: len(rgb) // 3 + 1]
        # A white sky has no colour either.
        if is_colourless(rgb) and np.median(rgb) > _BRIGHT_GREY:
            rgb = _decode(data + _JPEG_END, "RGB", 8)
    except (BadFileError, OSError):
        return None
    return is_colourless(rgb)


def _whole_jpeg(data: bytes, mode: str, shrink: int) -> Image:
    """Decodes a JPEG. Some cameras end every file untidily, so only lost rows are damage."""
    try:
        pixels, has_end = _decode(data, mode, shrink), True
    except BadFileError:
        pixels, has_end = _decode(data + _JPEG_END, mode, shrink), False
    ends_in_fill = _ends_in_fill(pixels)
    if ends_in_fill and not has_end:
        raise BadFileError(FileStatus.TRUNCATED, "the file ends before the picture does")
    if ends_in_fill and _has_errors(data):
        raise BadFileError(FileStatus.CORRUPT, "part of the picture is lost")
    return pixels


def _has_errors(jpeg: bytes) -> bool:
    """Whether a strict decoder fails. Pillow fills in silently, and a scene may be grey."""
    import av

    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode"}
    try:
        decoder.decode(av.Packet(jpeg))
    except av.FFmpegError:
        return True
    return False


def _decode(data: bytes, mode: str, shrink: int = 1) -> Image:
    try:
        image = open_still(io.BytesIO(data))
        image.draft(mode, (image.width // shrink, image.height // shrink))
        # In one call, during which other threads can run.
        image.decodermaxblock = len(data)
        if image.mode.startswith("I;16"):
            return np.asarray(Pillow.fromarray((np.asarray(image) >> 8).astype("u1")).convert(mode))
        return np.asarray(image if image.mode == mode else image.convert(mode))
    except PILLOW_ERRORS as error:
        raise BadFileError(FileStatus.CORRUPT, str(error)) from error

"""A shot as a JPEG that says when and how it was taken."""

import io
from datetime import datetime

from PIL import ExifTags
from PIL import Image as Pillow

from device.unit.camera import Shot
from device.unit.view import View

JPEG_QUALITY = 85


def encode_picture(shot: Shot, view: View, date: datetime) -> bytes:
    """picamera2's own `save` hides write errors, and stamps the whole second of saving."""
    assert shot.picture is not None
    width, height = size_px = view.picture_size_px
    image = Pillow.fromarray(shot.picture[:height, :width])
    # Colours mean nothing under the lamp.
    if not shot.infrared:
        chroma = shot.picture[height:].reshape(2, height // 2, -1)[..., : width // 2]
        planes = [Pillow.fromarray(c).resize(size_px, Pillow.Resampling.NEAREST) for c in chroma]
        image = Pillow.merge("YCbCr", [image, *planes])
    stream = io.BytesIO()
    exif, comment = _exif(view, date), view.binding.to_comment()
    image.save(stream, "JPEG", quality=JPEG_QUALITY, exif=exif, comment=comment)
    return stream.getvalue()


def _exif(view: View, date: datetime) -> Pillow.Exif:
    tag = ExifTags.Base
    exif = Pillow.Exif()
    exif.update({tag.Make: "wildspeed", tag.Model: view.model})
    offset = f"{date:%z}"
    exif[tag.ExifOffset] = {
        tag.DateTimeOriginal: f"{date:%Y:%m:%d %H:%M:%S}",
        tag.SubsecTimeOriginal: f"{date.microsecond // 1000:03d}",
        tag.OffsetTimeOriginal: f"{offset[:3]}:{offset[3:5]}",
    }
    return exif

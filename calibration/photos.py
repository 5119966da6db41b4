"""Photos and videos of the view, and the small reference frame that a calibration keeps."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PIL import Image as Pillow
from PIL import ImageOps

from calibration.binding import Binding
from calibration.document import REFERENCE_WIDTH_PX
from calibration.model import Calibration
from wildspeed.arrays import Image
from wildspeed.errors import MediaError


@dataclass(frozen=True)
class Photo:
    name: str
    pixels: Image  # upright; RGB or grey
    binding: Binding | None = None

    @property
    def size_px(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]


def read_photo(source: Path | bytes, mode: str = "RGB") -> Photo:
    name = "The photo" if isinstance(source, bytes) else str(source)
    try:
        with Pillow.open(io.BytesIO(source) if isinstance(source, bytes) else source) as image:
            image.draft(mode, None)
            binding = (
                Binding.from_comment(image.app.get("COM", b"")) if hasattr(image, "app") else None
            )
            return Photo(name, np.asarray(ImageOps.exif_transpose(image).convert(mode)), binding)
    except (OSError, ValueError, Pillow.DecompressionBombError) as error:
        raise MediaError(f"{name} cannot be read as a picture: {error}.") from error


def with_reference(calibration: Calibration, photo: Photo) -> Calibration:
    """The calibration with this view to detect knocks against, and with the photo's binding."""
    calibration.for_size(photo.size_px)
    if photo.binding:
        calibration.check_binding(photo.binding)
    width, height = photo.size_px
    size_px = REFERENCE_WIDTH_PX, max(round(REFERENCE_WIDTH_PX * height / width), 1)
    jpeg = io.BytesIO()
    small = Pillow.fromarray(photo.pixels).resize(size_px, Pillow.Resampling.BOX)
    small.convert("L").save(jpeg, "JPEG", quality=90)
    colourless = np.median(np.ptp(np.asarray(small.convert("RGB")), axis=2)) < 3
    document = replace(
        calibration.document,
        reference_jpeg=jpeg.getvalue(),
        reference_infrared=bool(colourless) if photo.pixels.ndim == 3 else None,
        binding=photo.binding or calibration.document.binding,
    )
    return Calibration.from_document(document)

"""Photos of the view, and the small reference frame that a calibration keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace
from PIL import Image as Pillow
from PIL import ImageOps

from wildspeed.arrays import Image, ranked_picture
from wildspeed.errors import MediaError
from wildspeed.suffixes import STILL_FORMATS
from wildspeed.videos import MAX_PIXELS
from wildspeed_calibration.bystanders import hide_people
from wildspeed_calibration.geometry.document import REFERENCE_WIDTH_PX
from wildspeed_calibration.geometry.model import Calibration
from wildspeed_calibration.geometry.sensor_settings import SensorSettings

# Enough to judge an overlay by.
SHOWN_WIDTH_PX = 1600
# Photos of a person in different places that are merged into a view without them.
FEWEST_VIEW_PHOTOS, MOST_VIEW_PHOTOS = 3, 13
# Registration needs detail across half of the view.
_MOST_HIDDEN = 0.5


@dataclass(frozen=True)
class Photo:
    name: str
    pixels: Image  # upright RGB
    sensor_settings: SensorSettings | None = None
    # The size in its file, if it was decoded smaller.
    full_size_px: tuple[int, int] | None = None
    # How much `without_people` has blurred; None before that.
    hidden_share: float | None = None

    @classmethod
    def blank(cls, size_px: tuple[int, int]) -> "Photo":
        return cls("", np.full((size_px[1], size_px[0], 3), 70, np.uint8))

    @property
    def is_infrared(self) -> bool:
        return bool(np.median(np.ptp(self.pixels[::4, ::4], axis=2)) < 3)

    @property
    def size_px(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def grey(self) -> Image:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    def at_width(self, width_px: int) -> "Photo":
        width, height = self.size_px
        size_px = width_px, max(round(width_px * height / width), 1)
        pixels = cv2.resize(self.pixels, size_px, interpolation=cv2.INTER_AREA)
        return Photo(self.name, pixels, self.sensor_settings)

    def without_people(self) -> "Photo":
        """Returns the photo as it may be kept or shown."""
        if self.hidden_share is not None:
            return self
        pixels, share = hide_people(self.pixels)
        return Photo(self.name, pixels, self.sensor_settings, self.full_size_px, share)


def read_photo(path: Path, least_side_px: int | None = None) -> Photo:
    """Returns a photo. A JPEG may be decoded smaller, down to `least_side_px` on its long side."""
    try:
        with Pillow.open(path, formats=STILL_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise MediaError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels.")
            comment = image.info.get("comment")
            settings = SensorSettings.from_comment(comment) if isinstance(comment, bytes) else None
            width, height = image.size
            if (shrink := max(image.size) // (least_side_px or max(image.size))) > 1:
                image.draft("RGB", (max(width // shrink, 1), max(height // shrink, 1)))
            stored_px = image.size
            ImageOps.exif_transpose(image, in_place=True)
            full_size_px = (width, height) if image.size == stored_px else (height, width)
            pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
            return Photo(str(path), pixels, settings, full_size_px)
    except (OSError, ValueError, Pillow.DecompressionBombError) as error:
        raise MediaError(f"{path} cannot be read as a picture: {error}.") from error


def median_photo(photos: Sequence[Photo]) -> Photo:
    """Returns the view without passers-by: each pixel's median, or in infrared a low quantile."""
    frames, rank = [photo.pixels for photo in photos], len(photos) // 2
    if all(photo.is_infrared for photo in photos):
        # Whatever is nearer the lamp is brighter, once changes of exposure are undone.
        samples = np.array([frame[::16, ::16, 0].ravel() for frame in frames]) + 1.0
        gains = np.median(np.median(samples, axis=0) / samples, axis=1)
        frames = [cv2.convertScaleAbs(f, alpha=g) for f, g in zip(frames, gains, strict=True)]
        rank = len(photos) // 9
    return Photo(photos[0].name, ranked_picture(frames, rank), photos[0].sensor_settings)


def with_reference(calibration: Calibration, photo: Photo) -> Calibration:
    """Returns the calibration with this photo, less any people, as its reference frame.

    It also takes the photo's sensor settings.
    """
    calibration.for_size(photo.size_px)
    if photo.sensor_settings:
        calibration.check_binding(photo.sensor_settings)
    photo = photo.without_people()
    small = photo.at_width(REFERENCE_WIDTH_PX)
    jpeg = cv2.imencode(".jpg", small.grey, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
    document = replace(
        calibration.document,
        reference_jpeg=jpeg.tobytes() if (photo.hidden_share or 0) < _MOST_HIDDEN else None,
        reference_infrared=small.is_infrared,
        binding=photo.sensor_settings or calibration.document.binding,
    )
    return Calibration.from_document(document)

"""A passage's thumbnail: one whole frame, small enough to send over a slow link."""

from collections.abc import Iterable

import cv2

from wildspeed.arrays import Image
from wildspeed.records import Passage, Thumbnail, stable_id
from wildspeed.records.context import MAX_THUMBNAIL_BYTES

THUMBNAIL_SIDE_PX = 480
JPEG_QUALITY = 60
# The rest of the limit is left for the message around the picture.
MAX_JPEG_BYTES = MAX_THUMBNAIL_BYTES - 1000


def best_position(passage: Passage, among: Iterable[int] | None = None) -> int:
    """Returns the index of the position with the largest box that is clear of edges and cover."""
    assert passage.track is not None
    positions = passage.track.positions

    def merit(index: int) -> tuple[bool, int]:
        _, _, width, height = positions[index].box or (0, 0, 0, 0)
        return not positions[index].flags, width * height

    return max(range(len(positions)) if among is None else among, key=merit)


def make_thumbnail(passage: Passage, position: int, image: Image) -> Thumbnail:
    """Returns the thumbnail of `image`: that position's frame, grey or BGR, at any size."""
    height, width = image.shape[:2]
    scale = min(1.0, THUMBNAIL_SIDE_PX / max(height, width))
    while True:
        size_px = max(1, round(width * scale)), max(1, round(height * scale))
        # Averaging areas is slow, and only a large reduction would alias without it.
        method = cv2.INTER_LINEAR if scale > 2 / 3 else cv2.INTER_AREA
        small = cv2.resize(image, size_px, interpolation=method)
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
        if len(jpeg) <= MAX_JPEG_BYTES:
            return Thumbnail(
                id=stable_id("thumbnail", passage.id),
                passage_id=passage.id,
                position=position,
                jpeg=jpeg,
            )
        scale *= 0.95 * (MAX_JPEG_BYTES / len(jpeg)) ** 0.5

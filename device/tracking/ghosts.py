"""Where two pictures of a view differ, which of them holds the object?"""

import cv2

from device.tracking.blobs import Blob, square
from device.tracking.pictures import whole
from wildspeed.arrays import Image


def outline_share(blob: Blob, first: Image, second: Image) -> float:
    """The first picture's share of the edges along a blob's outline.

    An object has an outline and the place that it left has none, so this is above a half if the
    object is in the first picture.
    """
    box = blob.box.grown(3).within(whole(first))
    mask = blob.mask_over(box)
    # Blobs are found in blurred pictures, so the true outline lies a little inside theirs.
    rim = cv2.subtract(mask, cv2.erode(mask, square(9)))
    edges = [
        cv2.morphologyEx(cv2.blur(picture[box.slices], (3, 3)), cv2.MORPH_GRADIENT, square(3))
        for picture in (first, second)
    ]
    own, other = (cv2.mean(cv2.subtract(*pair), rim)[0] for pair in (edges, edges[::-1]))
    return (own + 0.1) / (own + other + 0.2)

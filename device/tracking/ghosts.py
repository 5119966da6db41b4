"""Where two pictures of a view differ, which of them holds the object?"""

import cv2
import numpy as np

from device.tracking.blobs import Blob, square
from device.tracking.pictures import whole
from wildspeed.arrays import Image


def outline_share(blob: Blob, first: Image, second: Image) -> float:
    """The first picture's share of the step in shade along a blob's outline.

    An object has an outline and the place that it left has none, so this is near 1 if the object
    is in the first picture, and near 0 if it is in the second.
    """
    box = blob.box.grown(4).within(whole(first))
    mask = blob.mask_over(box)
    # Blobs are found in blurred pictures, so the true outline lies a little inside theirs.
    rim = cv2.subtract(mask, cv2.erode(mask, square(11))) > 0
    own, other = (cv2.blur(each[box.slices].astype(np.float32), (3, 3)) for each in (first, second))
    # The direction of the step comes from a wider blur, in which texture cancels.
    step = _slopes(cv2.blur(own - other, (5, 5)))[:, rim]
    own_step, other_step = (float(np.vdot(_slopes(each)[:, rim], step)) for each in (own, other))
    return own_step / max(own_step - other_step, 1e-6)


def _slopes(image: Image) -> Image:
    return np.array([cv2.Sobel(image, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1))])

"""Names for the array types used throughout, and order statistics of pictures."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
# OpenCV's stubs do not keep an image's element type.
Image = NDArray[Any]


def ranked_picture(pictures: Iterable[Image], rank: int) -> Image:
    """Each pixel's value of this rank, from 0, by a sorting network: far faster than np.sort."""
    rest = list(pictures)
    for _ in range(rank + 1):
        least = rest.pop()
        for index, other in enumerate(rest):
            least, rest[index] = np.minimum(least, other), np.maximum(least, other)
    return least

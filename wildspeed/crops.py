"""Square pictures of an animal, cut from its frames for an image model.

OpenCV is imported late here and in `wildspeed.species`, to spare a server that has no pictures.
"""

from collections.abc import Iterable

import numpy as np

from wildspeed.arrays import Floats, Image
from wildspeed.records import PixelTrack, Sighting

# Left, top, width and height, as fractions of the frame.
Box = tuple[float, float, float, float]
WHOLE_FRAME: Box = (0, 0, 1, 1)
# Rows and columns of a frame.
Window = tuple[slice, slice]

# Stretching less contrast than this would show only noise.
_LEAST_RANGE = 16
_LEAST_SIDE_PX = 8
_POOR_VIEW = Sighting.CUT_BY_EDGE | Sighting.INTERPOLATED


def boxes(track: PixelTrack) -> dict[int, Box]:
    """The box of each position that has one, by the position's index."""
    width, height = track.size_px
    return {
        index: (box[0] / width, box[1] / height, box[2] / width, box[3] / height)
        for index, position in enumerate(track.positions)
        if (box := position.box)
    }


def clearest_first(track: PixelTrack, among: Iterable[int]) -> list[int]:
    """Indices of positions with a box: those that show the whole animal, and large, come first."""

    def merit(index: int) -> tuple[bool, int]:
        position = track.positions[index]
        _, _, width, height = position.box or (0, 0, 0, 0)
        return not position.flags & _POOR_VIEW, width * height

    return sorted((index for index in among if track.positions[index].box), key=merit, reverse=True)


def square_around(grey: Image, box: Box, margin: float, least_share: float) -> Window:
    """A square around a box, which is moved, and if need be squeezed, to lie within the frame.

    Args:
        grey: The frame, at any size.
        box: Where the animal is.
        margin: The square's side over the box's longer side.
        least_share: The square's least side, as a share of the frame's height.
    """
    size_px = np.array(grey.shape[::-1])
    corner_px, box_px = np.reshape(box, (2, 2)) * size_px
    wanted_px = max(margin * box_px.max(), least_share * size_px[1], _LEAST_SIDE_PX)
    width, height = window_px = np.minimum(round(wanted_px), size_px)
    left, top = (corner_px + (box_px - window_px) / 2).clip(0, size_px - window_px).astype(int)
    return slice(top, top + height), slice(left, left + width)


def normalised(picture: Image, side_px: int) -> Floats:
    """A picture resized to a square, with its grey levels stretched to run from 0 to 1."""
    import cv2

    method = cv2.INTER_AREA if len(picture) > side_px else cv2.INTER_CUBIC
    crop = cv2.resize(picture.astype(np.float32), (side_px, side_px), interpolation=method)
    levels = np.sort(crop[::2, ::2], axis=None)
    low, high = levels[len(levels) // 100], levels[-1 - len(levels) // 200]
    return np.asarray(((crop - low) / max(high - low, _LEAST_RANGE)).clip(0, 1))

"""A passage's description: what the image model makes of two crops of the animal."""

from collections.abc import Iterable, Sequence

import numpy as np

from wildspeed.arrays import Floats, Image
from wildspeed.crops import Box, boxes, clearest_first, normalised, square_around
from wildspeed.records import PixelTrack
from wildspeed.species.model import DIMENSIONS, GRID, SIDE_PX, ImageModel

# Stored descriptions are made again when this changes.
VERSION = "dinov2-small-2"
STORED_TYPE = np.dtype("<f2")
SHAPE = 2, DIMENSIONS
SIZE_BYTES = 2 * DIMENSIONS * STORED_TYPE.itemsize

# A crop's side over the box's, and its least side as a share of the frame's height.
_MARGIN, _LEAST_SHARE = 1.2, 0.1
_LEAST_AREA_SHARE = 0.5


def best_positions(track: PixelTrack, among: Iterable[int]) -> dict[int, Box]:
    """The one or two positions to describe, with their boxes, the better first."""
    places = boxes(track)
    areas = {i: places[i][2] * places[i][3] for i in clearest_first(track, among)[:2]}
    # A second look at the best frame tells more than a glimpse of a tail.
    least = _LEAST_AREA_SHARE * next(iter(areas.values()), 0)
    return {index: places[index] for index, area in areas.items() if area >= least}


def decoded(picture: bytes) -> Image | None:
    """A picture file's grey levels, upright and at full size, or None if it is damaged."""
    import cv2

    return cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_GRAYSCALE) if picture else None


def describe(model: ImageModel, views: Sequence[tuple[Image, Box]]) -> bytes:
    """The description of an animal, from one or two grey frames with its box in each."""
    mirrored = (each[:, ::-1] for each in _crop(*views[-1]))
    return np.array([model.embed(*_crop(*views[0])), model.embed(*mirrored)], STORED_TYPE).tobytes()


def _crop(grey: Image, box: Box) -> tuple[Floats, Floats]:
    """The model's input, and the share of each of its patches that the box covers."""
    window = square_around(grey, box, _MARGIN, _LEAST_SHARE)
    left, top, width, height = box
    shares = []
    for part, side_px, start, size in zip(
        window, grey.shape, (top, left), (height, width), strict=True
    ):
        edges = np.linspace(part.start, part.stop, GRID + 1) / side_px
        shares.append(np.diff(edges.clip(start, start + size)) / np.diff(edges))
    return normalised(grey[window], SIDE_PX), np.outer(*shares)


def as_array(descriptions: Iterable[bytes]) -> Floats:
    """Descriptions as (passages, crops, dimensions)."""
    return np.frombuffer(b"".join(descriptions), STORED_TYPE).reshape(-1, *SHAPE)

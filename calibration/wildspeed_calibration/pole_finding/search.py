"""Finds and reads the pole in each frame of a visit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain as joined

import cv2
import numpy as np

from wildspeed.arrays import Floats, Image
from wildspeed_calibration.geometry.sensor_settings import SensorSettings
from wildspeed_calibration.photos import Photo
from wildspeed_calibration.pole_finding.detector import Chain, Pyramid, find_chains, static_edges
from wildspeed_calibration.pole_finding.pattern import PolePattern
from wildspeed_calibration.pole_finding.reading import (
    LEAST_SCORE,
    BandReading,
    best_possible_score,
    described_lengths,
    fit_band_model,
    read_chains,
)
from wildspeed_calibration.targets.images import SourceImage

# Larger photos are reduced: they hold no more detail than their lenses give.
WIDEST_PX = 2800
_BLOCK_BYTES = 150e6
_FEWEST_IN_BLOCK, _BACKGROUND_FRAMES = 12, 9
_VIEW_WIDTH_PX = 1024
# A strip shows the pole and no more, as the photos show people.
STRIP_ROWS, _STRIP_WIDTHS = 100, 4  # in each spacing, and in diameters of the pole


@dataclass(frozen=True)
class PoleSighting:
    """The pole in one frame."""

    frame: int
    ends_px: Floats  # the top edges of its lowest and highest visible groups
    span_m: float  # between those
    # The height of the lower one; several, where the bands do not tell.
    lower_heights_m: list[float]
    is_sure: bool
    # The pole stood upright, down to a spacing below its lowest group, and each top edge's row.
    strip: Image
    strip_rows: tuple[float, float]

    @property
    def scale_px_m(self) -> float:
        return float(np.hypot(*(self.ends_px[1] - self.ends_px[0])) / self.span_m)

    def at_px(self, height_m: float) -> Floats:
        """Returns the pixel at this height on the pole, ignoring perspective."""
        share = (height_m - self.lower_heights_m[0]) / self.span_m
        return np.asarray(self.ends_px[0] + share * (self.ends_px[1] - self.ends_px[0]))


@dataclass(frozen=True)
class VisitFrame:
    name: str
    from_video: bool
    time_s: float | None
    jpeg: bytes  # reduced
    sensor_settings: SensorSettings | None

    @classmethod
    def of(cls, image: SourceImage) -> "VisitFrame":
        photo, quality = image.photo, [cv2.IMWRITE_JPEG_QUALITY, 85]
        jpeg = cv2.imencode(".jpg", _reduced(photo.pixels, _VIEW_WIDTH_PX), quality)[1].tobytes()
        return cls(photo.name, image.from_video, image.time_s, jpeg, photo.sensor_settings)

    def photo(self) -> Photo:
        pixels = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
        return Photo(self.name, np.asarray(pixels), self.sensor_settings)


@dataclass(frozen=True)
class PoleSearch:
    """A visit's frames, and the pole in those that show it."""

    pattern: PolePattern
    size_px: tuple[int, int]
    frames: list[VisitFrame]
    sightings: list[PoleSighting]
    # The longest group's length, over the described pole's.
    band_ratio: float


def search_frames(
    images: Iterable[SourceImage], pattern: PolePattern, *, is_probe: bool = False
) -> PoleSearch:
    """Returns the pole's sightings in the consecutive frames of one visit, all of one size.

    A probe keeps no frames.
    """
    frames: list[VisitFrame] = []
    sizes_px = [(0, 0)]

    def pyramids() -> Iterator[Pyramid]:
        for image in images:
            photo = image.photo
            sizes_px[0] = photo.full_size_px or photo.size_px
            yield Pyramid(_reduced(photo.grey, WIDEST_PX))
            if not is_probe:
                frames.append(VisitFrame.of(image))

    found: list[list[tuple[Chain, Image]]] = []
    for block, background in _with_backgrounds(pyramids()):
        searched_px = block[0].levels[0].shape[::-1]
        for frame in block:
            chains = find_chains(frame, background, pattern)
            likely = (chain for chain in chains if best_possible_score(chain) >= LEAST_SCORE)
            found.append([(chain, _strip(frame, chain, pattern)) for chain in likely])
    model = fit_band_model([[chain for chain, _ in pairs] for pairs in found], pattern)
    sightings = []
    for index, pairs in enumerate(found):
        read = [(r, *pair) for pair in pairs if (r := read_chains([pair[0]], model, pattern))]
        if read:
            best = max(read, key=lambda each: each[0].score)
            sightings.append(_sighting(index, *best, np.divide(sizes_px[0], searched_px), pattern))
    band_ratio = float(model.lengths[-1] / described_lengths(pattern)[-1])
    return PoleSearch(pattern, sizes_px[0], frames, sightings, band_ratio)


def _reduced(pixels: Image, widest_px: int) -> Image:
    factor = -(-max(pixels.shape) // widest_px)
    if factor == 1:
        return pixels
    size_px = pixels.shape[1] // factor, pixels.shape[0] // factor
    return cv2.resize(pixels, size_px, interpolation=cv2.INTER_AREA)


def _with_backgrounds(
    frames: Iterator[Pyramid],
) -> Iterator[tuple[list[Pyramid], list[Image] | None]]:
    """Yields blocks of frames that fit in memory, each with its static edges."""
    block: list[Pyramid] = []
    background = None
    for frame in joined(frames, [None]):
        if frame:
            block.append(frame)
            if len(block) < max(_BLOCK_BYTES / frame.levels[0].size / 1.7, _FEWEST_IN_BLOCK):
                continue
        # The last few frames may all show the pole in one place.
        if len(block) >= (_FEWEST_IN_BLOCK if background else 3):
            background = static_edges(block[:: -(-len(block) // _BACKGROUND_FRAMES)])
        if block:
            yield block, background
        block = []


def _strip_axes(chain: Chain, pattern: PolePattern) -> tuple[Floats, Floats]:
    """Returns the pixel at the middle of a strip's first row, and the step to its next row."""
    rise_px = (chain.tops_px[-1] - chain.tops_px[0]) / chain.steps[-1]
    return chain.tops_px[-1] + 0.2 * rise_px, -rise_px / STRIP_ROWS


def _strip(frame: Pyramid, chain: Chain, pattern: PolePattern) -> Image:
    top_px, down_px = _strip_axes(chain, pattern)
    right_px = np.array([down_px[1], -down_px[0]])
    half = round(_STRIP_WIDTHS * pattern.width * STRIP_ROWS / 2)
    size = 2 * half + 1, round((chain.steps[-1] + 1.3) * STRIP_ROWS)
    return frame.patch(top_px - half * right_px, right_px, down_px, size)


def _sighting(
    frame: int, reading: BandReading, whole: Chain, strip: Image, zoom: Floats, pattern: PolePattern
) -> PoleSighting:
    ends_px = reading.chain.tops_px[[0, -1]]
    top_px, down_px = _strip_axes(whole, pattern)
    lower_row, upper_row = ((ends_px - top_px) @ down_px / (down_px @ down_px)).tolist()
    return PoleSighting(
        frame=frame,
        ends_px=ends_px * zoom,
        span_m=reading.chain.steps[-1] * pattern.spacing_m,
        lower_heights_m=[pattern.top_m(group) for group in reading.lowest],
        is_sure=reading.is_sure,
        strip=strip,
        strip_rows=(lower_row, upper_row),
    )

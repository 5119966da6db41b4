"""What a block's frames are compared with: each other, their median, and another time's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from wildspeed.arrays import Image
from wildspeed_device.tracking.background.lighting import at_gain_of, relit
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.preprocess import Picture, Pixels, median_picture

_MOST_SAMPLES = 7
# In fewer frames than this, the median says less than the frames themselves.
_LEAST_FRAMES_FOR_MEDIAN = 5
# So many references outvote an animal in any one of them.
REFERENCES_FOR_CONSENSUS = 3


def median_pixels(pictures: Sequence[Pixels]) -> Pixels:
    """Returns the median of pictures of one view, at the exposure of the middle one."""
    middle = pictures[len(pictures) // 2]
    if len(pictures) < 3:
        return middle
    levels = [
        each.levels if each is middle else at_gain_of(each.levels, middle.levels)
        for each in pictures
    ]
    redness = [each.redness for each in pictures if each.redness is not None]
    return Pixels(median_picture(levels), median_picture(redness) if redness else None)


def samples_of(pictures: Sequence[Picture]) -> list[Picture]:
    """Returns a few pictures, spread through a block."""
    chosen = np.linspace(0, len(pictures) - 1, min(len(pictures), _MOST_SAMPLES)).round()
    return [pictures[int(index)] for index in chosen]


@dataclass(frozen=True)
class Backgrounds:
    """A slow animal stays in its block's median, so only a reference shows the ground behind it."""

    samples: list[Picture]
    median: Pixels
    # Of the same view under like light at other times, the most alike first.
    references: list[Pixels]
    # The picture without its information strips.
    scene: Box

    def of(self, picture: Picture) -> list[Pixels]:
        """Returns three backgrounds: the block's best, its furthest frame, and a reference."""
        others = [each for each in self.samples if each is not picture]
        others.sort(key=lambda each: abs(each.time_s - picture.time_s), reverse=True)
        within = [each.pixels for each in others[:2]] or [self._reference or picture.pixels]
        if len(self.samples) >= _LEAST_FRAMES_FOR_MEDIAN:
            within = [self.median, within[0]]
        return [within[0], within[-1], self._reference or within[0]]

    def cleared(self, animals: Sequence[Iterable[Box]]) -> Pixels:
        """Returns the median without lingering animals, given their boxes in each sample."""
        covers = np.zeros((len(animals), *self.median.levels.shape), np.uint8)
        for cover, boxes in zip(covers, animals, strict=True):
            for box in boxes:
                cover[box.grown(2 + box.height // 6).within(self.scene).slices] = 1
        lingered = (2 * covers.sum(axis=0, dtype=np.uint8) >= len(covers)).view(np.uint8)
        # In a lone frame nothing tells an animal from a leaf that has come to stay.
        if len(covers) == 1 or not cv2.countNonZero(lingered):
            return self.median
        levels, redness = (None if each is None else each.copy() for each in self.median)
        assert levels is not None
        sources = [(self._reference, lingered)] if self._reference else []
        sources += [
            (each.pixels, lingered * (1 - cover))
            for each, cover in zip(self.samples, covers, strict=True)
        ]
        for source, mask in sources:
            cv2.copyTo(at_gain_of(source.levels, self.median.levels), mask, levels)
            if redness is not None and source.redness is not None:
                cv2.copyTo(source.redness, mask[::2, ::2], redness)
        return Pixels(levels, redness)

    @cached_property
    def _reference(self) -> Pixels | None:
        if not self.references:
            return None
        enough = len(self.references) >= REFERENCES_FOR_CONSENSUS
        best = self.references[: REFERENCES_FOR_CONSENSUS if enough else 1]
        levels: list[Image] = [relit(each.levels, self.median.levels, self.scene) for each in best]
        usual = median_pixels(
            [Pixels(one, each.redness) for one, each in zip(levels, best, strict=True)]
        )
        if len(self.samples) > 1:
            return usual
        return Pixels(_explained(usual.levels, levels, self.median.levels), usual.redness)


def _explained(usual: Image, others: list[Image], like: Image) -> Image:
    """Returns the usual view, with whatever else in `like` one of the others shows too."""
    usual, change = usual.copy(), cv2.blur(cv2.absdiff(usual, like), (7, 7))
    for other in others:
        left = cv2.blur(cv2.absdiff(other, like), (7, 7))
        cv2.copyTo(other, cv2.compare(left, change // 3, cv2.CMP_LT), usual)
    return usual

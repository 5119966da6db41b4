"""A trail's silhouettes as arrays in full-size pixels, and how far each can be trusted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from device.tracking.silhouettes import BOTTOM, LEFT, RIGHT, TOP
from device.tracking.trails import Trail
from wildspeed.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Landmarks:
    times_s: Floats
    seen_core_u: Floats
    left: Floats
    right: Floats
    size_px: Floats
    rows_v: Floats  # of foot, core and back
    faintness: Floats
    solidity: Floats
    box_fill: Floats
    cut: Ints
    merged: Bools
    pixel_px: float  # the side of a working pixel

    @classmethod
    def of(cls, trail: Trail) -> "Landmarks":
        across, down = np.divide(trail.last.frame.full_size_px, trail.working_size_px)
        seen = [glimpse.silhouette for glimpse in trail.glimpses]
        columns = across * np.array([(s.core_u, s.box.left, s.box.right, s.size_px) for s in seen])
        return cls(
            times_s=np.array([glimpse.time_s for glimpse in trail.glimpses]),
            seen_core_u=columns[:, 0],
            left=columns[:, 1],
            right=columns[:, 2],
            size_px=columns[:, 3],
            rows_v=down * np.array([(s.foot_v, s.core_v, s.back_v) for s in seen]),
            faintness=np.array([s.looks.faintness for s in seen]),
            solidity=np.array([s.looks.solidity for s in seen]),
            box_fill=np.array([s.area_px / s.box.area for s in seen]),
            cut=np.array([s.cut for s in seen]),
            merged=np.array([glimpse.merged for glimpse in trail.glimpses]),
            pixel_px=float(down),
        )

    @cached_property
    def clear(self) -> Bools:
        return np.asarray((self.cut == 0) & ~self.merged)

    @cached_property
    def typical(self) -> Bools:
        """The frames from which to learn the animal's shape."""
        return self.clear if self.clear.any() else np.ones_like(self.clear)

    @cached_property
    def height_px(self) -> Floats:
        return np.maximum(self.usual(self.rows_v[:, 0] - self.rows_v[:, 2], 5), self.pixel_px)

    def usual(self, values: Floats, count: int) -> Floats:
        """For each frame, the median of so many typical frames' values nearest to it."""
        typical = values[self.typical]
        count = min(count, len(typical))
        nearest = np.searchsorted(self.times_s[self.typical], self.times_s)
        firsts = (nearest - count // 2).clip(0, len(typical) - count)
        return np.asarray(np.median(typical[firsts[:, None] + np.arange(count)], axis=1))

    @cached_property
    def _reaches_px(self) -> Floats:
        """From the core to the left end and to the right end of the whole animal."""
        ends = np.column_stack([self.seen_core_u - self.left, self.right - self.seen_core_u])
        return self.usual(ends, 3).T

    @cached_property
    def visible_share(self) -> Floats:
        """Of its length, where a side of the frame cuts it."""
        share = (self.right - self.left) / self._reaches_px.sum(axis=0)
        return np.where(self.cut & (LEFT | RIGHT), share, 1.0)

    @cached_property
    def core_u(self) -> Floats:
        """Reckoned from the visible end where the frame cuts the other one off."""
        at_left, at_right = self.cut & LEFT > 0, self.cut & RIGHT > 0
        to_left, to_right = self._reaches_px
        from_end = np.where(at_left, self.right - to_right, self.left + to_left)
        return np.where(
            (self.visible_share < 0.9) & (at_left ^ at_right), from_end, self.seen_core_u
        )

    @cached_property
    def growth(self) -> Floats:
        """The log of each size over the usual size, apart from a steady approach or retreat."""
        sizes, times_s = np.log(self.size_px), self.times_s - self.times_s[0]
        half = int(self.typical.sum()) // 2
        if half and self.typical.sum() > 2:
            grown, taken_s = (
                each[self.typical][half:] - each[self.typical][:-half] for each in (sizes, times_s)
            )
            sizes -= np.median(grown / taken_s.clip(0.1)).clip(-0.4, 0.4) * times_s
        return np.asarray(sizes - self.usual(sizes, 15))

    @cached_property
    def doubt(self) -> Floats:
        """How many times its usual error each landmark has in each frame."""
        # A silhouette that has lost a part, or gained one, has the wrong centre.
        common = np.hypot(1, (np.abs(self.growth) - 0.03).clip(0) / 0.04)
        common *= 1 + 10 * (1 - self.visible_share).clip(0)
        common[self.cut & (LEFT | RIGHT) > 0] *= 2
        common[self.merged] *= 4
        common *= 1 + self.is_in_cover
        doubt = np.outer(common * (1 + self.faintness), np.ones(3))
        doubt[self.cut & BOTTOM > 0] *= (100, 6, 1)
        doubt[self.cut & TOP > 0] *= (1, 6, 100)
        return doubt

    @cached_property
    def is_in_cover(self) -> bool:
        """Through stems an animal is a ragged shape, strewn about with the stems that it moves."""
        return bool(np.median(self.box_fill) < 0.29 and np.median(self.solidity) < 0.9)

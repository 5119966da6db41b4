"""Holds frames back in blocks until each can be given a background."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from wildspeed.arrays import Floats, Image
from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.background.lighting import relit
from wildspeed_device.tracking.background.references import (
    REFERENCES_FOR_CONSENSUS,
    Backgrounds,
    median_pixels,
    samples_of,
)
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.preprocess import Picture, Pixels, halved, scene_box, whole


@dataclass
class FrameBlock:
    """Successive frames under one light."""

    pictures: list[Picture]
    # Counts the runs of frames between long gaps. One run is a visit.
    visit: int
    is_open: bool = True

    @property
    def size_bytes(self) -> int:
        return len(self.pictures) * sum(x.size for x in self.pictures[0].pixels if x is not None)

    @property
    def max_held_bytes(self) -> int:
        return parameters.MOST_HELD_BYTES[bool(self.pictures[0].frame.clock.boot_id)]

    def accepts(self, picture: Picture) -> bool:
        return self.is_open and picture.frame.infrared == self.pictures[0].frame.infrared

    def is_long_enough(self, has_help: bool) -> bool:
        """True if it should end. With no reference, it grows so that more ground shows."""
        lasts_s = self.pictures[-1].time_s - self.pictures[0].time_s
        enough = (
            has_help
            and len(self.pictures) >= parameters.BLOCK_FRAMES
            and lasts_s >= parameters.BLOCK_S
        )
        return enough or self.size_bytes >= self.max_held_bytes

    @cached_property
    def known(self) -> "_Reference":
        """Its median."""
        median = median_pixels([each.pixels for each in samples_of(self.pictures)])
        return _Reference(median, self.pictures[0].frame.infrared, self.visit)


@dataclass(eq=False)
class _Reference:
    pixels: Pixels
    infrared: bool | None
    visit: int

    @cached_property
    def pattern(self) -> Floats:
        return _pattern(self.pixels.levels)

    @cached_property
    def scene(self) -> Box:
        return scene_box(self.pixels.levels)

    def likeness(self, other: "_Reference") -> float:
        flags = {self.infrared, other.infrared}
        if self.pixels.levels.shape != other.pixels.levels.shape or flags == {True, False}:
            return 0.0
        return float(np.vdot(self.pattern, other.pattern))


class FrameBuffer:
    def __init__(self) -> None:
        self._held: deque[FrameBlock] = deque()
        self._kept: list[_Reference] = []
        self._visit = 0
        self._last: Picture | None = None
        # The first picture of the latest video.
        self._earlier: Picture | None = None

    def add(self, picture: Picture, idle: Pixels | None) -> None:
        """Holds a picture. `idle` is what a live camera saw just before, while nothing moved."""
        last, self._last = self._last, picture
        continues = last is not None and _same_visit(last, picture)
        if last and continues and picture.frame.index < last.frame.index:
            continues = not _is_scene_cut(self._earlier or last, last, picture)
        if picture.frame.index == 1:
            self._earlier = last
        self._visit += not continues
        if idle and not continues:
            self._keep(_Reference(idle, picture.frame.infrared, self._visit))
        if continues and self._held and self._held[-1].accepts(picture):
            self._held[-1].pictures.append(picture)
        else:
            self.close()
            self._held.append(FrameBlock([picture], self._visit))
        has_help = any(kept.infrared == picture.frame.infrared for kept in self._kept)
        if self._held[-1].is_long_enough(has_help):
            self.close()

    def close(self) -> None:
        if self._held:
            self._held[-1].is_open = False

    def ready(self, flush: bool) -> Iterator[tuple[FrameBlock, Backgrounds]]:
        """Yields the blocks that need wait for no more references, each with its backgrounds."""
        while self._held and not (block := self._held[0]).is_open:
            alike = self._alike(block.known)
            # The background from moments before is a better guide than any number of others.
            just_before = [each for each in alike if each.visit == block.visit][:1]
            if not (
                just_before or len(alike) >= REFERENCES_FOR_CONSENSUS or flush or self._is_full()
            ):
                return
            references = [each.pixels for each in just_before or alike]
            samples = samples_of(self._held.popleft().pictures)
            scene = _scene(block.known, alike[:REFERENCES_FOR_CONSENSUS])
            yield block, Backgrounds(samples, block.known.pixels, references, scene)

    def keep(self, block: FrameBlock, background: Pixels) -> None:
        """Remembers a block's background, as a reference for later blocks."""
        self._keep(replace(block.known, pixels=background))

    def _keep(self, known: _Reference) -> None:
        """The light that is best represented gives way, so that day and night both last."""
        alike = [
            kept
            for kept in self._kept
            if known.likeness(kept) > parameters.LEAST_REFERENCE_LIKENESS
        ]
        same_visit = [kept for kept in alike if kept.visit == known.visit]
        if (
            same_visit
            or len(alike) >= parameters.KEPT_REFERENCES // 2
            or len(self._kept) >= parameters.KEPT_REFERENCES
        ):
            dropped = (
                same_visit
                or (alike if len(alike) >= parameters.KEPT_REFERENCES // 2 else self._kept)
            )[0]
            self._kept = [kept for kept in self._kept if kept is not dropped]
        self._kept.append(known)

    def _alike(self, own: _Reference) -> list[_Reference]:
        """Returns the kept and waiting references that are like one, the most alike first."""
        waiting = [held for held in self._held if not held.is_open and held.visit != own.visit]
        later = {held.visit: held.known for held in waiting}
        likeness = {each: own.likeness(each) for each in (*self._kept, *later.values())}
        alike = (each for each in likeness if likeness[each] > parameters.LEAST_REFERENCE_LIKENESS)
        return sorted(alike, key=likeness.__getitem__, reverse=True)

    def _is_full(self) -> bool:
        held_bytes = sum(held.size_bytes for held in self._held)
        return (
            held_bytes >= self._held[0].max_held_bytes
            or len(self._held) > parameters.MOST_HELD_BLOCKS
        )


def _scene(own: _Reference, alike: list[_Reference]) -> Box:
    """A black strip can vanish against a night sky, and is then known from other visits."""
    top = own.scene.top or max((each.scene.top for each in alike), default=0)
    return own.scene._replace(top=top)


def _same_visit(last: Picture, picture: Picture) -> bool:
    # Times estimated from whole-second stamps can overlap a little between bursts.
    overlap_s = 0.0 if picture.frame.clock.zero_unix_s is None else 1.0
    return (
        -overlap_s <= picture.time_s - last.time_s <= parameters.LONGEST_GAP_S
        and last.frame.full_size_px == picture.frame.full_size_px
        and last.levels.shape == picture.levels.shape
        and last.frame.clock.boot_id == picture.frame.clock.boot_id
        and not (last.frame.time_lapse or picture.frame.time_lapse)
    )


def _is_scene_cut(start: Picture, end: Picture, picture: Picture) -> bool:
    """True if a video starts far less like the last one's end than that was like its own start.

    Then much time has passed, whatever the files say: a converted video has its conversion's time.
    """
    if start.levels.shape != end.levels.shape:
        return False
    within, between = (
        np.median(
            halved(cv2.absdiff(relit(each.levels, end.levels, whole(end.levels)), end.levels), 3)
        )
        for each in (start, picture)
    )
    return bool(between > parameters.SCENE_CUT_RATIO * max(within, 1))


def _pattern(levels: Image) -> Floats:
    """Returns the picture's detail as a unit vector, clipped so that no object dominates."""
    small = halved(levels[len(levels) // 8 : len(levels) * 7 // 8 + 1], 3).astype(np.float32)
    detail = np.clip(small - cv2.blur(small, (7, 7)), -2, 2)
    return np.asarray(detail / (np.linalg.norm(detail) + 1e-6))

"""A detection with its frame and its appearance: all that the tracker is given."""

import msgspec

from wildspeed.arrays import Floats
from wildspeed_device.frames import DetectorBox, Frame
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.detection.detector import AnimalDetection
from wildspeed_device.tracking.detection.foreground import Foreground


class TrackObservation(msgspec.Struct, frozen=True):
    frame: Frame
    time_s: float
    detection: AnimalDetection
    # The working picture's size, and the part of it that is no information strip.
    size_px: tuple[int, int]
    scene: Box
    shades: Floats
    detector_box: DetectorBox | None = None

    # The tracker fills these in. It overlaps another animal, or the place where one is predicted.
    merged: bool = False
    # It may be the tail, the shadow or one half of an animal that was there first.
    may_be_part: bool = False
    # A look-alike is within one step of it, in line, so either may be the last frame's animal.
    in_file: bool = False

    @property
    def share_in_view(self) -> float:
        return self.detection.box.share_in(self.scene.grown(-1))

    @property
    def is_cut(self) -> bool:
        return self.share_in_view < 1


def observe(found: list[AnimalDetection], foreground: Foreground) -> list[TrackObservation]:
    """Returns an observation for each of a frame's detections."""
    picture = foreground.picture
    given = picture.detector_boxes()
    return [
        TrackObservation(
            picture.frame,
            picture.time_s,
            each,
            picture.size_px,
            foreground.scene,
            foreground.shades(each.box),
            _best_match(each.box, given),
        )
        for each in found
    ]


def _best_match(box: Box, given: list[tuple[Box, DetectorBox]]) -> DetectorBox | None:
    overlapping = [pair for pair in given if box.overlap(pair[0]) > 0.1]
    return max(overlapping, key=lambda pair: box.overlap(pair[0]))[1] if overlapping else None

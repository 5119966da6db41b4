"""What every frame source yields: a card, a video, the Pi camera or the virtual unit."""

from dataclasses import dataclass, field

from wildspeed.arrays import Image
from wildspeed.records import Clock, Label, Timing


@dataclass(frozen=True, slots=True)
class DetectorBox:
    """A box from a detector such as MegaDetector, in fractions of the frame."""

    left: float
    top: float
    width: float
    height: float
    category: str  # animal, person or vehicle
    confidence: float
    label: Label | None = None


@dataclass(frozen=True, slots=True)
class Frame:
    # Upright 8-bit grey, reduced by the source as far as is cheap. The pipeline may reduce it more.
    grey: Image
    full_size_px: tuple[int, int]
    # The best estimate of mid-exposure, on the source's own clock. It never runs backwards within
    # a burst.
    time_s: float
    clock: Clock
    # Names this frame wherever its file is copied. Passage IDs are derived from it.
    key: str
    # Changes at each trigger.
    burst: int
    file: str = ""
    index: int = 0  # within a video
    timing: Timing = field(default_factory=Timing)
    # None where the source cannot tell.
    infrared: bool | None = None
    label: Label | None = None
    # None where no detector has seen the frame.
    detections: tuple[DetectorBox, ...] | None = None
    # Taken by the timer, not a trigger: good as background, never an encounter.
    time_lapse: bool = False
    # The red difference (Cr, with 128 for grey), upright, at any size. None if it has no colour.
    redness: Image | None = None

"""What a calibration file holds."""

from typing import Annotated

from msgspec import Meta, Struct

from calibration.camera import Camera
from calibration.relief import BUMPS, Relief
from wildspeed.records.track import Side

FORMAT_VERSION = 1

Positive = Annotated[float, Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, Meta(ge=0, le=1e9)]


class Binding(Struct, frozen=True):
    """The settings of a Pi camera that decide what it sees."""

    sensor_size_px: tuple[int, int]  # of the sensor mode
    crop_px: tuple[int, int, int, int]  # ScalerCrop
    lens_position: float | None = None  # dioptres; None for a fixed lens


class GroundError(Struct, frozen=True):
    """How far the real ground strays from the fitted one, as error in a ray's drop."""

    roughness: NonNegative  # a share of the drop, and so of the distance
    drop_se: NonNegative = 0.0  # a constant, which matters towards the horizon
    horizon_blur: NonNegative = 0.0  # doubt about where the ground ends


class Document(Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: int
    method: str  # points, poles, markers or pose
    size_px: tuple[Side, Side]
    camera: dict[str, float]
    # Control points only: the user's axes may be left-handed, and far from their origin.
    mirrored: bool = False
    origin_m: tuple[float, float] = (0.0, 0.0)
    relief: Relief | None = None
    relief_weights: list[float] = []
    # Independent errors of one standard deviation, each over the camera's fields and the weights.
    error_modes: list[list[float]]
    ground_error: GroundError
    scale_relative_se: NonNegative
    farthest_mark_m: Positive
    rough: bool = False
    binding: Binding | None = None
    reference_jpeg: bytes | None = None

    def __post_init__(self) -> None:
        if set(self.camera) != set(Camera._fields):
            raise ValueError(f"the camera needs exactly {', '.join(Camera._fields)}")
        if len(self.relief_weights) != (BUMPS if self.relief else 0):
            raise ValueError("the relief does not match its weights")
        parameters = len(self.camera) + len(self.relief_weights)
        if {len(mode) for mode in self.error_modes} != {parameters}:
            raise ValueError("the error modes do not match the parameters")
        if len(self.error_modes) > parameters:
            raise ValueError("there are more error modes than parameters")

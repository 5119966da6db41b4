"""What fits from poles and from control points share: the prior, the checks and the result."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from calibration.camera import Camera, dot, length
from calibration.document import FORMAT_VERSION, Document, GroundError
from calibration.lens import Lens
from calibration.model import Calibration
from calibration.relief import BUMPS, Relief, typical_modes
from calibration.solver import Solution
from wildspeed.arrays import Floats
from wildspeed.errors import CalibrationError

MAX_MARKS = 2000
# A fit that had to drop more than this share of its marks has not understood them.
MAX_SHARE_LEFT_OUT = 0.4
# Every mark shares the error of the tape, the pole's bands or the printer.
RULER_RELATIVE_SE = 0.005
# The typical size of relief, which each fit adjusts to its own marks.
RELIEF_M = 0.08
CAMERA_FIELDS = len(Camera._fields)


class Mark(msgspec.Struct, frozen=True, kw_only=True):
    """How one control point or pole fared."""

    name: str
    # Where it was marked; for a pole, its lower then its upper mark.
    pixels_px: list[tuple[float, float]]
    # Where it meets the ground in the picture, and where the calibration expects that.
    foot_px: tuple[float, float] | None = None
    expected_px: tuple[float, float] | None = None
    # Its position's error in a fit without it, as a share of its distance.
    relative_error: float | None = None
    # Why it was left out.
    fault: str | None = None


@dataclass(frozen=True)
class Fit:
    calibration: Calibration
    marks: list[Mark]
    warnings: Sequence[str] = ()


def with_relief(camera_modes: Floats) -> Floats:
    """Errors of the camera alone, as errors over the camera and the relief's weights."""
    return np.pad(camera_modes, ((0, 0), (0, BUMPS)))


def relief_modes(camera: Camera) -> Floats:
    """The same hummocks matter more to a lower camera."""
    share = min(RELIEF_M / camera.height_m, 0.15)
    return np.pad(typical_modes() * share, ((0, 0), (CAMERA_FIELDS, 0)))


def relief_over(camera: Camera, depths_m: Floats) -> Relief:
    """Bumps that span the marks' depths."""
    corners = np.array([[-0.3, 0.0], [0.3, 0.0], [-0.3, 0.3], [0.3, 0.3]])
    design = np.c_[corners, np.ones(4)]
    a, b, c = np.linalg.lstsq(design, -camera.rays(corners)[:, 2], rcond=None)[0].tolist()
    far_drop = float(camera.height_m / depths_m.max())
    return Relief((a, b, c), far_drop, max(float(camera.height_m / depths_m.min()), 2 * far_drop))


def relief_height_m(relief: Relief, vectors: Floats, picture: Floats, points_m: Floats) -> Floats:
    """For each parameter vector, the ground's height above the plane where these points are."""
    bumps = relief.bumps(np.nan_to_num(picture))
    drop = dot(bumps, vectors[:, None, CAMERA_FIELDS:])
    return drop * Camera.from_vectors(vectors).depth_m(points_m)


def caution(solution: Solution) -> float:
    """Noise learnt from few marks is itself uncertain, so errors widen much as Student's t does."""
    return float(1 + 3 / solution.used.sum())


def fitted_camera(solution: Solution) -> Camera:
    return Camera(*solution.vector[:CAMERA_FIELDS].tolist())


def with_ruler_error(modes: Floats, effect: Camera) -> Floats:
    """Add the error that all marks share, given its effect on the camera."""
    ruler = np.pad(effect, (0, modes.shape[1] - CAMERA_FIELDS)) * RULER_RELATIVE_SE
    return np.asarray(np.linalg.qr(np.vstack([modes, ruler]), "r"))


def check_count(count: int, fewest: int, noun: str, unusable: Sequence[Mark] = ()) -> None:
    if count < fewest:
        causes = "".join(f" {mark.name} is unusable: {mark.fault}." for mark in unusable[:3])
        raise CalibrationError(
            f"Too few {noun}: {count} usable, and a calibration needs at least {fewest}. "
            f"Add more, spread near and far, left and right.{causes}"
        )
    if count > MAX_MARKS:
        raise CalibrationError(f"{count:,} {noun} are over the limit of {MAX_MARKS:,}. Use fewer.")


def check_in_frame(pixels_px: Floats, size_px: tuple[int, int]) -> None:
    outside = np.any(np.abs(pixels_px / size_px - 0.5) > 0.6, axis=1)
    if outside.sum() > 0.3 * len(outside):
        raise CalibrationError(
            f"{outside.sum()} of {len(outside)} marks lie well outside a picture of "
            f"{size_px[0]}x{size_px[1]}. Give the size of the pictures that were marked, "
            "as width x height."
        )
    if len(pixels_px) and np.abs(pixels_px).max() <= 2:
        raise CalibrationError("The marks look like fractions of the picture. Give pixels.")


def thinness(points: Floats) -> float:
    """The width of a set of points over its length: zero along a line."""
    long, short = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[:2]
    return float(short / long) if long > 0 else 0.0


def collinear(noun: str) -> CalibrationError:
    return CalibrationError(
        f"The {noun} are collinear: they lie along one line, which leaves the ground's slope "
        f"across it unknown. Add {noun} well to each side of that line."
    )


def check_agreement(marks: Sequence[Mark], noun: str) -> None:
    faulty = [mark for mark in marks if mark.fault]
    if len(faulty) > MAX_SHARE_LEFT_OUT * len(marks):
        raise CalibrationError(
            f"{len(faulty)} of {len(marks)} {noun} cannot be used; for example {faulty[0].name}: "
            f"{faulty[0].fault}. Check that all are from one camera position, and in metres."
        )


def marks(
    names: Sequence[str],
    pixels_px: Floats,
    feet_px: Floats,
    expected_px: Floats,
    errors: Floats,
    faults: Sequence[str | None],
) -> list[Mark]:
    return [
        Mark(
            name=names[index],
            pixels_px=pixels_px[index].tolist(),
            foot_px=_pixel(feet_px[index]),
            expected_px=_pixel(expected_px[index]),
            relative_error=round(float(error), 4) if np.isfinite(error) else None,
            fault=faults[index],
        )
        for index, error in enumerate(errors)
    ]


def _pixel(pixel_px: Floats) -> tuple[float, float] | None:
    u, v = pixel_px.round(2).tolist()
    return (u, v) if np.isfinite(u + v) else None


def calibration_from(
    solution: Solution,
    relief: Relief,
    ground_error: GroundError,
    feet_m: Floats,
    lens: Lens,
    **identity: object,
) -> Calibration:
    """`feet_m` are the used marks in local axes; `identity` holds further document fields."""
    camera = fitted_camera(solution)
    scaling = Camera(log_height=1.0, x_m=camera.x_m, y_m=camera.y_m)
    modes = with_ruler_error(solution.error_modes * caution(solution), scaling)
    document = Document(
        format=FORMAT_VERSION,
        camera=camera._asdict(),
        relief=relief,
        relief_weights=solution.vector[CAMERA_FIELDS:].tolist(),
        error_modes=[[float(f"{value:.5g}") for value in mode] for mode in modes.tolist()],
        ground_error=ground_error,
        farthest_mark_m=float(length(feet_m[:, :2]).max()),
        binding=lens.binding,
        **identity,  # type: ignore[arg-type]
    )
    return Calibration.with_scale_error(document, feet_m[:, :2])

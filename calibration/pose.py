"""A rough calibration from the camera's height and tilt alone."""

import numpy as np

from calibration.camera import Camera, log_focal
from calibration.document import FORMAT_VERSION, Document, GroundError
from calibration.model import Calibration


def from_pose(
    size_px: tuple[int, int],
    hfov_deg: float,
    height_m: float,
    tilt_deg: float,
    roll_deg: float = 0.0,
    *,
    k1: float = 0.0,
    exact: bool = False,
) -> Calibration:
    """Tilt is downwards from the ground, and roll clockwise as seen from behind the camera.

    `exact` is for a rendered scene, whose pose is known and whose ground is flat.
    """
    camera = Camera(
        log_focal=log_focal(hfov_deg) - np.log1p(k1 * 0.64),
        k1=k1,
        tilt_rad=np.radians(tilt_deg),
        roll_rad=np.radians(roll_deg),
        log_height=np.log(height_m),
    )
    doubt = 0.01 if exact else 1.0
    errors = Camera(log_focal=0.03, k1=0.03, tilt_rad=0.0175, roll_rad=0.0175, log_height=0.04)
    return Calibration.from_document(
        Document(
            format=FORMAT_VERSION,
            method="pose",
            size_px=size_px,
            camera={name: float(value) for name, value in camera._asdict().items()},
            error_modes=(doubt * np.diag(errors)[np.flatnonzero(errors)]).tolist(),
            ground_error=GroundError(roughness=0.05 * doubt),
            scale_relative_se=0.15 * doubt,
            farthest_mark_m=max(10.0, 10.0 * height_m),
            rough=not exact,
        )
    )

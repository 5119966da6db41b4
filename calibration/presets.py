"""The lenses of the Raspberry Pi camera modules, from their data sheets."""

import numpy as np
from msgspec.structs import replace

from calibration.binding import Binding
from calibration.document import check_aspect
from calibration.lens import Lens, lens_from_hfov

# The sensor's size in pixels, and the horizontal field of view across all of it.
PRESETS = {
    "pi-module-1": ((2592, 1944), 53.5),
    "pi-module-2": ((3280, 2464), 62.2),
    "pi-module-3": ((4608, 2592), 66.0),
    "pi-module-3-wide": ((4608, 2592), 102.0),
}
# Modules of one kind differ, and focusing changes the focal length.
_FOCAL_RELATIVE_SE = 0.025


def preset_lens(name: str, size_px: tuple[int, int], binding: Binding | None = None) -> Lens:
    """Without a binding, the pictures must show the whole sensor, and the unit will check that."""
    sensor_px, hfov_deg = PRESETS[name]
    binding = binding or Binding(crop_px=(0, 0, *sensor_px))
    left, top, width, height = binding.crop_px
    check_aspect(f"{name} lens", (width, height), size_px)
    half_angle = np.arctan(np.tan(np.radians(hfov_deg) / 2) * width / sensor_px[0])
    lens = lens_from_hfov(size_px, float(2 * np.degrees(half_angle)), focal_se=_FOCAL_RELATIVE_SE)
    centre = {
        "centre_u": (sensor_px[0] / 2 - left - width / 2) / width,
        "centre_v": (sensor_px[1] / 2 - top - height / 2) / width,
    }
    return replace(lens, source=name, values=lens.values | centre, binding=binding)

"""A skeleton as a camera sees it: its outline, its shadow and its true landmarks."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from device.training.backdrops import FRACTION_BITS, SIZE_PX, WHOLE, cover_and_shade
from device.training.skeletons import Skeleton, random_skeleton
from wildspeed.arrays import Floats, Image

_HALF_TURN = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 7))


@dataclass(frozen=True)
class Figure:
    """Places in the picture are complex: u + iv."""

    shape_seed: int
    phase: float
    heading_rad: float  # 0 is to the right
    pitch_rad: float  # how steeply the camera looks down on it
    unit_px: float
    ground_px: complex

    @cached_property
    def _skeleton(self) -> Skeleton:
        return random_skeleton(self.shape_seed, self.phase)

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        """Each capsule's ends: over the ground, as right + i away, and their heights."""
        ends = self._skeleton[:, :6].reshape(-1, 2, 3)
        return (ends[..., 0] - 1j * ends[..., 1]) * np.exp(1j * self.heading_rad), ends[..., 2]

    def _on_ground_px(self, places: Floats) -> Floats:
        flattened = places.real - 1j * places.imag * np.sin(self.pitch_rad)
        return np.asarray(self.ground_px + self.unit_px * flattened)

    @cached_property
    def _ends_px(self) -> Floats:
        places, heights = self._ends
        rises_px: Floats = heights * self.unit_px * np.cos(self.pitch_rad)
        return np.asarray(self._on_ground_px(places) - 1j * rises_px)

    @cached_property
    def _outlines_px(self) -> Floats:
        return _capsules(self._ends_px, self.unit_px * self._skeleton[:, 6:8])

    @property
    def eye_px(self) -> complex:
        return complex(self._ends_px[1].mean())

    @property
    def landmarks_px(self) -> list[float]:
        """Its box, the ground beneath it, and the rows of its trunk's centre and of its back."""
        solid = self._outlines_px[self._skeleton[:, 6] > 0]
        u, v = solid.real, solid.imag
        core_v, back_v = self._ends_px[0].imag.mean(), self._outlines_px[0].imag.min()
        ground = self.ground_px
        return [u.min(), v.min(), u.max(), v.max(), ground.real, ground.imag, core_v, back_v]

    def drawn(self) -> tuple[Image, Image]:
        """How much of each pixel it covers, and that times its shade."""
        far_first = np.argsort(-self._ends[0].imag.mean(axis=1))
        return _filled(self._outlines_px[far_first], self._skeleton[far_first, 8])

    def shadow(self, fall: complex, least_radius: float) -> Image:
        """`fall` is where the shadow of a point one unit high lies, as right + i away."""
        places, heights = self._ends
        radii = self._skeleton[:, 6:8]
        outlines = _capsules(places + heights * fall, radii)[radii.min(axis=1) >= least_radius]
        return _filled(self._on_ground_px(outlines), np.ones(len(outlines)))[0]


def _capsules(ends: Floats, radii: Floats) -> Floats:
    along = np.exp(1j * np.angle(ends[:, 1:] - ends[:, :1])) * _HALF_TURN
    return np.hstack([ends[:, :1] - radii[:, :1] * along, ends[:, 1:] + radii[:, 1:] * along])


def _filled(outlines_px: Floats, shades: Floats) -> tuple[Image, Image]:
    """Drawn at four times the size, as OpenCV's polygons are half a pixel too fat."""
    width, height = SIZE_PX
    canvas = np.zeros((4 * height, 4 * width), np.uint8)
    corners = np.stack([outlines_px.real, outlines_px.imag], axis=2)
    fixed = np.rint((4 * corners - 0.5) * 2**FRACTION_BITS).astype(np.int32)
    for outline, shade in zip(fixed, shades.tolist(), strict=True):
        cv2.fillConvexPoly(canvas, outline, (WHOLE * shade,), shift=FRACTION_BITS)
    return cover_and_shade(canvas, halvings=2)

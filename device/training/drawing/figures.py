"""A skeleton as a camera sees it: its outline, coat, shadow and true keypoints."""

from dataclasses import dataclass
from functools import cached_property
from math import cos, sin

import cv2
import numpy as np
from numpy.random import Generator

from device.training.drawing.skeletons import Skeleton, random_skeleton
from device.training.drawing.textures import (
    CANVAS,
    COLUMNS,
    FRACTION_BITS,
    ROWS,
    UNIT_SHADE,
    blotches,
    coverage_and_shade,
    log_uniform,
    one_of,
    texture,
)
from wildspeed.arrays import Floats, Image
from wildspeed_device.tracking.boxes import Box

_HALF_TURN = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 7))


@dataclass(frozen=True)
class Figure:
    """Places in the picture are complex: u + iv."""

    shape_seed: int
    coat_seed: int
    phase: float
    pose: float
    heading_rad: float  # 0 is to the right
    pitch_rad: float  # how steeply the camera looks down on it
    distance_units: float
    slope: float  # of the ground, up to the right
    unit_px: float
    ground_px: complex
    # How far it moves across the picture during the exposure.
    smear_px: int = 0

    @cached_property
    def keypoints_px(self) -> list[float]:
        """Its box, the ground beneath it, and the rows of its trunk's centre and of its back."""
        solid = self._outlines_px[self._capsules[:, 9] > 0]
        heights = np.array([self._skeleton.trunk_height, self._skeleton.back_height])
        rows_v = self._projected(np.zeros(2, complex), heights)[0].imag
        u, v, ground = solid.real, solid.imag, self.ground_px
        return [u.min(), v.min(), u.max(), v.max(), ground.real, ground.imag, *rows_v]

    @property
    def eye_px(self) -> complex:
        forward, right, up = self._skeleton.eye
        place = np.array([(forward - 1j * right) * np.exp(1j * self.heading_rad)])
        return complex(self._projected(place, np.array([up]))[0][0])

    @cached_property
    def area(self) -> Box:
        """The part of the canvas that it may touch."""
        return _area(self._outlines_px, 0.1 * self.unit_px + self.smear_px / 2 + 3)

    def drawn(self, eyeshine: float = 0) -> tuple[Image, Image]:
        """Returns how much of each pixel of its area it covers, and that times its shade."""
        rng = np.random.default_rng(self.coat_seed)
        depths = self._projected(*self._ends)[1].mean(axis=1) - self._capsules[:, 10]
        far_first = np.argsort(-depths)
        # A white stripe is as likely to lie on a black coat as to shine from a grey one.
        shades = self._capsules[far_first, 8]
        shades = shades / max(shades.max() ** rng.uniform(0.4, 0.9), 1)
        layers = _filled(self._outlines_px[far_first], shades, self.area)
        # Glare, mist or a dark night leaves only a silhouette.
        detail = rng.random()
        if detail > 0.25:
            layers = self._furred(rng, layers)
        coverage, shade = layers
        if detail > 0.1:
            shade *= np.exp(self._markings(rng) + self._shading(rng, coverage))
        radius_px = 0.3 + self.unit_px * rng.uniform(0.005, 0.03)
        for side in (-1, 1)[: rng.integers(1, 3)] if eyeshine else ():
            eye_px = self.eye_px + side * 0.04 * self.unit_px * sin(self.heading_rad)
            across, down = (
                COLUMNS[self.area.slices] - eye_px.real,
                ROWS[self.area.slices] - eye_px.imag,
            )
            shade += eyeshine * (radius_px + 0.5 - cv2.magnitude(across, down)).clip(0, 1)
        smear = (self.smear_px | 1, 1)
        return cv2.blur(coverage, smear), cv2.blur(shade, smear)

    def shadow(self, fall: complex, least_radius: float) -> tuple[Box, Image] | None:
        """`fall` is where the shadow of a point one unit high lies, as right + i away."""
        places, heights = self._ends
        radii = self._capsules[:, 6:8]
        outlines = _outlines(places + heights * fall, radii)[radii.min(axis=1) >= least_radius]
        on_ground_px = self._projected(outlines, np.zeros(outlines.shape))[0]
        if not (len(outlines) and (area := _area(on_ground_px, 8)).area):
            return None
        return area, _filled(on_ground_px, np.ones(len(outlines)), area)[0]

    @cached_property
    def _skeleton(self) -> Skeleton:
        return random_skeleton(self.shape_seed, self.phase, self.pose)

    @cached_property
    def _capsules(self) -> Floats:
        return np.array(self._skeleton.capsules)

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        """Each capsule's ends: over the ground, as right + i away, and their heights."""
        ends = self._capsules[:, :6].reshape(-1, 2, 3)
        return (ends[..., 0] - 1j * ends[..., 1]) * np.exp(1j * self.heading_rad), ends[..., 2]

    @cached_property
    def _outlines_px(self) -> Floats:
        ends_px, depths = self._projected(*self._ends)
        return _outlines(ends_px, self._scale_px(depths) * self._capsules[:, 6:8])

    def _projected(self, places: Floats, heights: Floats) -> tuple[Floats, Floats]:
        """Returns the pixels, and the depths beyond the ground point's."""
        heights = heights + self.slope * places.real
        depths = places.imag * cos(self.pitch_rad) - heights * sin(self.pitch_rad)
        rises = places.imag * sin(self.pitch_rad) + heights * cos(self.pitch_rad)
        pixels = self.ground_px + self._scale_px(depths) * (places.real - 1j * rises)
        return np.asarray(pixels), depths

    def _scale_px(self, depths: Floats) -> Floats:
        return np.asarray(self.unit_px / (1 + depths / self.distance_units).clip(0.3))

    def _furred(self, rng: Generator, layers: tuple[Image, Image]) -> tuple[Image, Image]:
        """Warps the outline at two scales, for muscle and for hair."""
        coarse_px, fine_px = 0.3 * self.unit_px, max(0.025 * self.unit_px, 1.5)
        muscle_px, hair_px = self.unit_px * rng.uniform(0, (0.022, 0.014)) * (1, rng.random())
        warp = np.float32(muscle_px) * self._blotches(rng, coarse_px, coarse_px)
        hair = np.float32(hair_px) * self._blotches(rng, fine_px, fine_px)
        part = np.s_[: self.area.height, : self.area.width]
        columns, rows = COLUMNS[part] - 0.5 + warp - hair, ROWS[part] - 0.5 + warp + hair
        coverage, shade = (
            cv2.remap(each, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            for each in layers
        )
        return coverage, shade

    def _blotches(self, rng: Generator, across_px: float, down_px: float) -> Image:
        return blotches(rng, across_px, down_px, self.ground_px, self.area)

    def _markings(self, rng: Generator) -> Image:
        """In log brightness: grizzling, and often spots, rosettes, stripes or patches."""
        rise = ((self.ground_px.imag - ROWS[self.area.slices]) / self.unit_px).clip(0, 1) - 0.4
        shade = rng.normal(0.05, 0.3) * rise
        shade += log_uniform(rng, 0.008, 0.25) * texture(rng, 1, self.ground_px, self.area)
        if (kind := rng.random()) < 0.36:
            size, stretch = log_uniform(rng, 0.02, 0.09), 1.0
            if kind < 0.07:
                stretch = log_uniform(rng, 3, 12) ** one_of(rng, 1, 1, -0.6)
            elif kind < 0.15:
                size = log_uniform(rng, 0.12, 0.6)
            size_px = max(size * self.unit_px, 1.3)
            field = self._blotches(rng, size_px, size_px * stretch)
            if kind > 0.3:
                field = 1 - 2 * np.abs(field - 0.8)
            marks = np.tanh(log_uniform(rng, 1, 5) * (field - rng.uniform(0, 0.9) * (kind > 0.15)))
            shade += one_of(rng, -1, -1, 1) * log_uniform(rng, 0.1, 0.9) * (marks + 0.4)
        return np.asarray(shade, np.float32)

    def _shading(self, rng: Generator, coverage: Image) -> Image:
        """In log brightness: a rounded body is lit from one side, and dims or glows at its rim."""
        reach_px = int(self.unit_px * rng.uniform(0.08, 0.25)) | 1
        relief = cv2.blur(cv2.blur(coverage, (reach_px, reach_px)), (reach_px, reach_px))
        across, down = (cv2.Sobel(relief, -1, *order, ksize=1) for order in ((1, 0), (0, 1)))
        lit = rng.normal(0, 0.25) * across + rng.normal(0.15, 0.3) * down
        strength = one_of(rng, 0, 0.5, 1, 1)
        return np.asarray(strength * (reach_px / 2 * lit + rng.normal(0.3, 0.4) * (relief - 0.8)))


def _outlines(ends: Floats, radii: Floats) -> Floats:
    along = np.exp(1j * np.angle(ends[:, 1:] - ends[:, :1])) * _HALF_TURN
    return np.hstack([ends[:, :1] - radii[:, :1] * along, ends[:, 1:] + radii[:, 1:] * along])


def _area(places_px: Floats, margin_px: float) -> Box:
    u, v = places_px.real, places_px.imag
    box = Box(round(u.min()), round(v.min()), round(u.max()), round(v.max()))
    return box.grown(round(margin_px)).within(CANVAS)


def _filled(outlines_px: Floats, shades: Floats, area: Box) -> tuple[Image, Image]:
    """Drawn larger, as OpenCV's polygons are half a pixel too fat."""
    halvings = 1 + (area.area < 10_000)
    canvas = np.zeros((area.height << halvings, area.width << halvings), np.uint8)
    corners = np.stack([outlines_px.real - area.left, outlines_px.imag - area.top], axis=2)
    fixed = np.rint((2**halvings * corners - 0.5) * 2**FRACTION_BITS).astype(np.int32)
    for outline, shade in zip(fixed, (UNIT_SHADE * shades).clip(4, 255).tolist(), strict=True):
        cv2.fillConvexPoly(canvas, outline, (shade,), shift=FRACTION_BITS)
    return coverage_and_shade(canvas, halvings)

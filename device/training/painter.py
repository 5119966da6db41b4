"""Paints a figure into a picture, with its coat, its shadow and its shining eyes."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from device.training.backdrops import COLUMNS, ROWS, SIZE_PX, clouds, log_uniform, texture
from device.training.figures import Figure
from wildspeed.arrays import Image


@dataclass(frozen=True)
class Light:
    night: bool
    shadow_fall: complex
    shadow_depth: float
    shadow_blur_px: float

    @classmethod
    def random(cls, rng: Generator) -> "Light":
        night = rng.random() < 0.45
        return cls(
            night,
            shadow_fall=complex(0, rng.uniform(0, 3)) if night else complex(*rng.normal(0, 0.7, 2)),
            shadow_depth=rng.uniform(0, 0.25 if night else 0.55) * (rng.random() < 0.75),
            shadow_blur_px=log_uniform(rng, 0.4, 3),
        )


@dataclass(frozen=True)
class Painter:
    ground: Image
    light: Light
    # How much of each pixel is cover that stands in front.
    hidden: Image

    def add_body(self, picture: Image, figure: Figure, coat_seed: int) -> Image:
        """Returns how much of each pixel it would cover, but for what hides it."""
        rng = np.random.default_rng(coat_seed)
        cover, shade = figure.drawn()
        if rng.random() < 0.3:
            smear = (int(log_uniform(rng, 0.02, 0.2) * figure.unit_px) | 1, 1)
            cover, shade = cv2.blur(cover, smear), cv2.blur(shade, smear)
        if self.light.shadow_depth:
            # In soft light, thin legs cast no shadow, so the body's need not touch the feet.
            shadow = figure.shadow(
                self.light.shadow_fall, least_radius=0.05 * (rng.random() < 0.32)
            )
            if self.light.night and rng.random() < 0.7:
                # A lamp beside the lens leaves only a dark rim to one side.
                rim_px = figure.unit_px * rng.normal(0, 0.035, 2)
                shadow = cv2.warpAffine(cover, np.column_stack([np.eye(2), rim_px]), SIZE_PX)
            blurred = cv2.GaussianBlur(shadow, (0, 0), self.light.shadow_blur_px)
            picture *= 1 - self.light.shadow_depth * blurred * (1 - self.hidden)
        around = cv2.mean(self.ground, (cover > 0.5).astype(np.uint8))[0] or float(
            self.ground.mean()
        )
        contrast = rng.normal(0.12 if self.light.night else -0.1, rng.choice([0.15, 0.35, 0.7]))
        coat = around * np.exp(contrast + _markings(rng, figure))
        picture += (1 - self.hidden) * (shade * coat - cover * picture)
        if self.light.night and rng.random() < 0.5:
            radius_px = 0.5 + figure.unit_px * rng.uniform(0.005, 0.03)
            for side in (-1, 1)[: rng.integers(1, 3)]:
                eye_px = figure.eye_px + side * 0.04 * figure.unit_px * np.sin(figure.heading_rad)
                glow = radius_px + 0.5 - np.hypot(COLUMNS - eye_px.real, ROWS - eye_px.imag)
                picture += rng.uniform(60, 400) * glow.clip(0, 1)
        return cover

    def add_ghost(
        self, rng: Generator, empty: Image, figure: Figure, coat_seed: int, is_whole: bool
    ) -> None:
        """An animal that lingered stays in a median of frames: whole, in part, or in rags."""
        haunted = empty.copy()
        self.add_body(haunted, figure, coat_seed)
        kind, share = 0.0 if is_whole else rng.random(), np.ones_like(empty)
        if kind > 0.7:
            share = (3 * clouds(rng, figure.unit_px / 2, figure.unit_px / 2) + 0.5).clip(0, 1)
        elif kind > 0.4:
            middle = rng.uniform(0.1, 0.5) * figure.unit_px - np.abs(
                COLUMNS - figure.ground_px.real
            )
            share = (middle + 3 * clouds(rng, 40, 8)).clip(0, 1)
        elif kind > 0.3:
            share *= rng.uniform(0.15, 0.6)
        empty += share * (haunted - empty)


def _markings(rng: Generator, figure: Figure) -> Image:
    rise = ((figure.ground_px.imag - ROWS) / figure.unit_px).clip(0, 1) - 0.4
    shade = rng.normal(0.1, 0.3) * rise + log_uniform(rng, 0.005, 0.25) * texture(rng)
    if rng.random() < 0.3:
        grain_px = max(figure.unit_px * log_uniform(rng, 0.02, 0.4), 1.2)
        blotches = clouds(rng, grain_px, grain_px * log_uniform(rng, 0.7, 10))
        shade += log_uniform(rng, 0.07, 1.0) * np.tanh(log_uniform(rng, 0.5, 5) * blotches)
    return np.asarray(shade, np.float32)

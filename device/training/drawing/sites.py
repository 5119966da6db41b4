"""A place and its light, which can be seen at any number of visits and moments."""

from dataclasses import dataclass
from math import exp

import cv2
import numpy as np
from numpy.random import Generator

from device.training.drawing import textures
from device.training.drawing.figures import Figure
from device.training.drawing.plants import Grass, add_fronds, add_litter, overlay, still_cover
from device.training.drawing.textures import (
    CANVAS,
    COLUMNS,
    ROWS,
    SIZE_PX,
    clouds,
    log_uniform,
    one_of,
    patches,
    texture,
)
from wildspeed.arrays import Floats, Image


@dataclass(frozen=True)
class Moment:
    # The light that reaches the lens, in grey values that may pass 255, and its redness.
    view: Image
    # How much of each pixel of its area each figure would cover, and how much of that is seen.
    coverages: list[Image]
    visible: list[Image]


class DrawnSite:
    def __init__(self, rng: Generator, unit_px: float) -> None:
        """Plants are scaled to an animal of `unit_px`."""
        self.is_night = night = rng.random() < 0.5
        ground = textures.ground(rng)
        self._usual_redness = rng.normal(0.01, 0.05)
        redness = log_uniform(rng, 0.004, 0.07) * (texture(rng, 2) + clouds(rng, 50, 20) / 2)
        self._lasting = np.stack([ground, self._usual_redness + redness])
        for _ in range(int(one_of(rng, 0, 0, 2, 5))):
            add_litter(rng, self._lasting)
        light = _fall_off(rng, night)
        usual_grey = log_uniform(
            rng, one_of(rng, 8, 30, 60) if night else 35, 230 if night else 170
        )
        self._usual_light = light * (usual_grey / float((light * ground).mean()))
        tufts = int(log_uniform(rng, 2, 150)) if rng.random() < 0.45 else 0
        grass_px = min(log_uniform(rng, 0.1, 1.1) * unit_px, 70)
        if rng.random() < 0.09:  # a thicket, above which only a head or a back may show
            tufts, grass_px = int(rng.uniform(120, 350)), min(rng.uniform(0.3, 0.8) * unit_px, 90)
        self._grass = Grass(rng, grass_px, tufts) if tufts else None
        self._fronds_seeds = rng.integers(2**32, size=int(one_of(rng, 0, 0, 0, 0, 1, 3))).tolist()
        self._sway_px = None
        if rng.random() < 0.35:
            where = (clouds(rng, 35, 35) - rng.uniform(-1, 1.6)).clip(0, 1)
            self._sway_px = where * log_uniform(rng, 0.3, one_of(rng, 3, 9))
        self._is_dappled = rng.random() < (0.1 if night else 0.55)
        self._covers: dict[int, Image | None] = {}
        self.revisit(rng, 0)

    def revisit(self, rng: Generator, staleness: float) -> None:
        """Moves on to another visit, with other litter and light, the more so up to 1."""
        self._ground = self._lasting.copy()
        self._light = self._usual_light
        if staleness > rng.uniform(0, 3 if self.is_night else 1.4):
            # Light from another side, or rain, changes the look of every leaf.
            relief = np.log(self._ground[0].clip(0.02))
            detail = relief - cv2.blur(relief, (9, 9))
            other = np.roll(detail, rng.integers(-2, 3, 2), (0, 1)) * rng.normal(0, 0.5)
            other += rng.uniform(0, 0.8) * float(detail.std()) * texture(rng, 2)
            self._ground[0] *= np.exp((other - rng.uniform(0, 0.8) * detail).clip(-2, 2))
            self._ground[1] += log_uniform(rng, 0.003, 0.04) * texture(rng, 2)
        if staleness:
            worn = log_uniform(rng, 0.03, 0.5) * patches(rng, 8, 90, rng.uniform(-1.5, 1.8))
            self._ground[0] *= np.exp(staleness * worn * texture(rng, 2))
            self._light = self._light * np.exp(
                staleness * rng.uniform(0, 0.3) * clouds(rng, 120, 60)
            )
        for _ in range(int(one_of(rng, 0, 0, 1, 3))):
            add_litter(rng, self._ground)
        self._sun = None
        if self._is_dappled and rng.random() < 0.8:
            strength = rng.normal(0.1, 0.55 if self.is_night else one_of(rng, 0.5, 1))
            self._sun = strength * patches(rng, one_of(rng, 6, 30), 200, rng.uniform(-0.5, 1.8))
        self._fleck_share = one_of(rng, 0, 0, 0, 0, 0.1 if self.is_night else 0.6)
        # Thin cloud dims the sun from one frame to the next.
        self._dimming = one_of(rng, 0, 0, 0.15, 1)
        self._shadow_fall = complex(*rng.normal(0, one_of(rng, 0.6, 0.6, 1.6), 2))
        if self.is_night:
            self._shadow_fall = complex(0, rng.uniform(0, 3))
        self._shadow_depth = rng.uniform(0, 0.5 if self.is_night else 0.75) * (rng.random() < 0.75)
        self._shadow_blur_px = log_uniform(rng, 0.4, 3)

    def moment(self, rng: Generator, figures: list[Figure]) -> Moment:
        """Returns the view with these figures, each of which must touch the canvas."""
        view = self._swayed(rng, self._ground)
        for seed in self._fronds_seeds:
            add_fronds(seed, rng, view)
        blades: Floats = np.empty((0, 2, 2))
        if self._grass:
            blades = self._grass.blown(rng)
            overlay(view, CANVAS, *self._grass.drawn(blades, CANVAS, -np.inf), self._grass.redness)
        sun = np.zeros_like(ROWS) if self._sun is None else self._swayed(rng, self._sun[None])[0]
        sun *= 1 - self._dimming * rng.random()
        if rng.random() < self._fleck_share:
            sun += rng.normal(0.05, one_of(rng, 0.2, 0.5)) * patches(
                rng, 6, 100, rng.uniform(0, 2.3)
            )
        view[0] *= self._light * np.exp(sun)
        view[1] += 0.04 * sun
        coverages: dict[int, Image] = {}
        seen = np.full(ROWS.shape, -1, np.int8)
        for index in sorted(range(len(figures)), key=lambda n: figures[n].ground_px.imag):
            coverages[index], shown = self._paint(view, figures[index], blades, sun)
            seen[figures[index].area.slices][shown > 0.4] = index
        in_order = [coverages[index] for index in range(len(figures))]
        visible = [
            coverage * (seen[figure.area.slices] == index)
            for index, (figure, coverage) in enumerate(zip(figures, in_order, strict=True))
        ]
        return Moment(view, in_order, visible)

    def _paint(
        self, view: Image, figure: Figure, blades: Floats, sun: Image
    ) -> tuple[Image, Image]:
        """Adds a figure and its shadow, and returns its coverage with and without the plants'."""
        rng, part = np.random.default_rng(figure.coat_seed + 1), figure.area.slices
        contrast = rng.normal(0.1 if self.is_night else -0.1, one_of(rng, 0.15, 0.35, 0.7))
        # Near the lamp a coat burns out, and lights the ground and the air about it.
        is_burnt = self.is_night and rng.random() < 0.15
        contrast = rng.uniform(0.5, 1.8) if is_burnt else contrast
        u, v = np.clip([figure.ground_px.real, figure.ground_px.imag], 0, np.subtract(SIZE_PX, 1))
        coat = float(self._light[int(v), int(u)]) * exp(contrast)
        has_eyeshine = self.is_night and rng.random() < 0.45
        coverage, shade = figure.drawn(has_eyeshine * log_uniform(rng, 60, 900) / coat)
        if self._shadow_depth:
            self._add_shadow(rng, view[0], figure, coverage)
        if is_burnt:
            reach = (int(figure.unit_px * rng.uniform(0.05, 0.15)) | 1,) * 2
            view[0][part] *= 1 + rng.uniform(0, 0.5) * cv2.blur(coverage, reach)
        open_share = np.ones_like(coverage)
        if figure.shape_seed not in self._covers:
            site_rng, height_px = np.random.default_rng(figure.coat_seed), 0.7 * figure.unit_px
            self._covers[figure.shape_seed] = still_cover(site_rng, float(v), height_px)
        if (cover := self._covers[figure.shape_seed]) is not None:
            open_share -= cover[part]
        if self._grass:
            open_share *= 1 - self._grass.drawn(blades, figure.area, figure.ground_px.imag)[0]
        shade *= coat * open_share * np.exp(rng.random() * sun[part])
        redness = one_of(rng, self._usual_redness, 0.03, 0.08) + rng.normal(0, 0.04)
        overlay(view, figure.area, coverage * open_share, shade, redness)
        return coverage, coverage * open_share

    def _add_shadow(self, rng: Generator, light: Image, figure: Figure, coverage: Image) -> None:
        if self.is_night and rng.random() < 0.7:
            # A lamp beside the lens leaves only a dark rim to one side.
            shift = np.column_stack([np.eye(2), figure.unit_px * rng.normal(0, 0.035, 2)])
            area, shadow = figure.area, cv2.warpAffine(coverage, shift, coverage.shape[::-1])
        # In soft light, thin legs cast no shadow, so the body's need not touch the feet.
        elif cast := figure.shadow(self._shadow_fall, 0.045 * (rng.random() < 0.32)):
            area, shadow = cast
        else:
            return
        blurred = cv2.GaussianBlur(shadow, (0, 0), self._shadow_blur_px)
        light[area.slices] *= 1 - self._shadow_depth * blurred

    def _swayed(self, rng: Generator, layers: Image) -> Image:
        """Foliage shifts by a pixel or a few, in part of the view or all of it."""
        if self._sway_px is None:
            return layers.copy()
        grain_px = log_uniform(rng, 4, 40)
        du, dv = (self._sway_px * clouds(rng, grain_px, grain_px) for _ in range(2))
        places = COLUMNS - 0.5 + du, ROWS - 0.5 + dv / 2
        return np.stack(
            [
                cv2.remap(each, *places, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
                for each in layers
            ]
        )


def _fall_off(rng: Generator, is_night: bool) -> Image:
    """Returns the light across the view. A lamp's falls with distance and towards the sides."""
    across, down = 2 * COLUMNS / SIZE_PX[0] - 1, 2 * ROWS / SIZE_PX[1] - 1
    if not is_night:
        return np.asarray(np.exp(rng.normal(0, 0.25) * down + rng.normal(0, 0.15) * across))
    far = (rng.uniform(-0.6, 0.8) - down).clip(0, rng.uniform(0.5, 2))
    sides = (across - rng.normal(0, 0.2)) ** 2
    return np.asarray(np.exp(0.2 - rng.uniform(0, 2) * far - rng.uniform(0, 1) * sides))

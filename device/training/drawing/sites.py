"""A place, its light and its camera, which can be photographed at any number of moments."""

from dataclasses import dataclass
from math import exp, sin

import cv2
import numpy as np
from numpy.random import Generator

from device.training.drawing import textures
from device.training.drawing.figures import Figure
from device.training.drawing.plants import Grass, add_fronds, still_cover
from device.training.drawing.textures import COLUMNS, ROWS, SIZE_PX, clouds, log_uniform, one_of
from wildspeed.arrays import Image


@dataclass(frozen=True)
class Moment:
    """The light that reaches the lens, in grey values that may pass 255."""

    radiance: Image
    # How much of each pixel each figure would cover, and how much of that is seen.
    coverages: list[Image]
    visible: list[Image]


class DrawnSite:
    def __init__(self, rng: Generator, unit_px: float, ground_v: float) -> None:
        """Plants are scaled to an animal of `unit_px` that stands at the row `ground_v`."""
        self.is_night = night = rng.random() < 0.5
        self._ground = textures.ground(rng)
        self._usual_grey = float(self._ground.mean())
        self._cover = still_cover(rng, ground_v, 0.7 * unit_px)
        tufts = int(log_uniform(rng, 1, 60)) if rng.random() < 0.5 else 0
        grass_px = min(log_uniform(rng, 0.1, 1.1) * unit_px, 60)
        if rng.random() < 0.09:  # a thicket, above which only a head or a back may show
            tufts, grass_px = int(rng.uniform(60, 160)), min(rng.uniform(0.3, 0.8) * unit_px, 90)
        self._grass = Grass(rng, grass_px, tufts)
        self._grass_light = cv2.blur(self._ground, (31, 9))
        self._fronds_seed = int(rng.integers(1, 2**32)) * (rng.random() < 0.15)
        self._sway_px = None
        if rng.random() < 0.3:
            where = (clouds(rng, 25, 25) - rng.uniform(-1, 1.6)).clip(0, 1)
            self._sway_px = where * log_uniform(rng, 0.4, 5)
        self._fleck_share = one_of(rng, 0, 0, 0, 0.1) if night else one_of(rng, 0, 0, 0.2, 0.8)
        self._speck_share = one_of(rng, 0, 0, 0, 0.15, 0.6 if night else 0)
        self._shadow_fall = complex(*rng.normal(0, one_of(rng, 0.6, 0.6, 1.6), 2))
        if night:
            self._shadow_fall = complex(0, rng.uniform(0, 3))
        self._shadow_depth = rng.uniform(0, 0.4 if night else 0.7) * (rng.random() < 0.75)
        self._shadow_blur_px = log_uniform(rng, 0.4, 3)

    def moment(self, rng: Generator, figures: list[Figure]) -> Moment:
        """Returns the view with these figures, which come in order from far to near."""
        picture = self._swayed(rng)
        if rng.random() < self._fleck_share:
            picture *= _sun_flecks(rng)
        if self._fronds_seed:
            add_fronds(self._fronds_seed, rng, picture, self._usual_grey)
        blades, behind_v, coverages = self._grass.blown(rng), -np.inf, []
        for figure in figures:
            self._grass.draw(picture, self._grass_light, blades, (behind_v, figure.ground_px.imag))
            behind_v = figure.ground_px.imag
            coverages.append(self.paint(picture, figure))
        hidden = self._grass.draw(picture, self._grass_light, blades, (behind_v, np.inf))
        hidden, visible = np.maximum(hidden, self._cover), []
        for coverage in reversed(coverages):
            visible.append(coverage * (1 - hidden))
            hidden = np.maximum(hidden, coverage)
        if rng.random() < self._speck_share:
            _add_specks(rng, picture)
        return Moment(picture, coverages, visible[::-1])

    def paint(self, picture: Image, figure: Figure) -> Image:
        """Adds a figure with its shadow and eyeshine, and returns how much it covers."""
        rng = np.random.default_rng(figure.coat_seed + 1)
        coverage, shade = figure.drawn()
        if rng.random() < 0.3:
            smear = (int(log_uniform(rng, 0.02, 0.25) * figure.unit_px) | 1, 1)
            coverage, shade = cv2.blur(coverage, smear), cv2.blur(shade, smear)
        if self._shadow_depth:
            picture *= 1 - self._shadow_depth * self._shadow(rng, figure, coverage)
        around = cv2.mean(self._grass_light, (coverage > 0.5).astype(np.uint8))[0]
        contrast = rng.normal(0.15 if self.is_night else -0.1, one_of(rng, 0.15, 0.35, 0.7))
        if self.is_night and rng.random() < 0.2:
            # Near the lamp a coat burns out, and lights the ground and the air about it.
            contrast = rng.uniform(0.6, 2)
            reach = (int(figure.unit_px * rng.uniform(0.15, 0.8)) | 1,) * 2
            picture *= 1 + rng.uniform(0, 0.5) * cv2.blur(cv2.blur(coverage, reach), reach)
        coat = (around or self._usual_grey) * exp(contrast)
        picture += (1 - self._cover) * (shade * coat - coverage * picture)
        if self.is_night and rng.random() < 0.45:
            radius_px = 0.3 + figure.unit_px * rng.uniform(0.005, 0.03)
            for side in (-1, 1)[: rng.integers(1, 3)]:
                eye_px = figure.eye_px + side * 0.04 * figure.unit_px * sin(figure.heading_rad)
                glow = radius_px + 0.5 - cv2.magnitude(COLUMNS - eye_px.real, ROWS - eye_px.imag)
                picture += rng.uniform(60, 400) * glow.clip(0, 1)
        return coverage

    def _shadow(self, rng: Generator, figure: Figure, coverage: Image) -> Image:
        if self.is_night and rng.random() < 0.7:
            # A lamp beside the lens leaves only a dark rim to one side.
            rim_px = figure.unit_px * rng.normal(0, 0.035, 2)
            shadow = cv2.warpAffine(coverage, np.column_stack([np.eye(2), rim_px]), SIZE_PX)
        else:
            # In soft light, thin legs cast no shadow, so the body's need not touch the feet.
            shadow = figure.shadow(self._shadow_fall, least_radius=0.045 * (rng.random() < 0.32))
        return np.asarray(
            cv2.GaussianBlur(shadow, (0, 0), self._shadow_blur_px) * (1 - self._cover)
        )

    def _swayed(self, rng: Generator) -> Image:
        """Foliage shifts by a pixel or a few, in part of the view or all of it."""
        if self._sway_px is None:
            return self._ground.copy()
        grain_px = log_uniform(rng, 4, 40)
        du, dv = (self._sway_px * clouds(rng, grain_px, grain_px) for _ in range(2))
        columns, rows = COLUMNS - 0.5 + du, ROWS - 0.5 + dv / 2
        return cv2.remap(self._ground, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)


class DrawnCamera:
    """A lens, a sensor, a sharpening filter and a JPEG encoder."""

    def __init__(self, rng: Generator, is_night: bool) -> None:
        self._blur_px = log_uniform(rng, 0.25, one_of(rng, 0.7, 1.1, 1.8))
        self._noise = log_uniform(rng, 0.3, 7 if is_night else 4)
        self._grain_px = one_of(rng, 0, 0, 0.6, 1)
        self._sharpening = rng.uniform(0.3, 1.5) * (rng.random() < 0.35)
        self._quality = int(rng.uniform(35, 92)) * (rng.random() < 0.35)
        self._haze = rng.uniform(0.3, 0.88) * (rng.random() < 0.12)
        self._haze_grey = rng.uniform(50, 240)
        self._shake_px = log_uniform(rng, 0.1, 1) * (rng.random() < 0.12)
        self._flare_share = one_of(rng, 0, 0, 0, 0, 0, 0.6)

    def record(self, rng: Generator, radiance: Image, noise_share: float = 1) -> Image:
        """Returns an 8-bit grey picture. A median of several has a smaller share of the noise."""
        light: Image = radiance.astype(np.float32)
        if self._shake_px:
            shift = np.column_stack([np.eye(2), rng.normal(0, self._shake_px, 2)])
            light = cv2.warpAffine(light, shift, SIZE_PX, borderMode=cv2.BORDER_REFLECT)
        if rng.random() < self._flare_share:
            light += _flare(rng) * float(light.mean())
        light += self._haze * (self._haze_grey - light)
        light = cv2.GaussianBlur(light, (7, 7), self._blur_px)
        # Highlights roll off before they clip.
        light = np.minimum(light, 0.4 * light + 120).clip(0, 255)
        noise = textures.white_noise(rng)
        if self._grain_px:
            noise = 2 * cv2.GaussianBlur(noise, (5, 5), self._grain_px)
        light += self._noise * noise_share * noise
        if self._sharpening:
            light += self._sharpening * (light - cv2.GaussianBlur(light, (5, 5), 1))
        grey = cv2.convertScaleAbs(light.clip(0))
        if not self._quality:
            return grey
        coded = cv2.imencode(".jpg", grey, (cv2.IMWRITE_JPEG_QUALITY, self._quality))[1]
        return np.asarray(cv2.imdecode(coded, cv2.IMREAD_GRAYSCALE))


def _sun_flecks(rng: Generator) -> Image:
    """A patchy change of light, to multiply a picture by."""
    size_px = log_uniform(rng, 6, 80)
    patches = clouds(rng, size_px, size_px / log_uniform(rng, 1, 5))
    patches += rng.uniform(0, 0.5) * textures.texture(rng, 2)
    edged = ((patches - rng.uniform(0, 1.9)) * log_uniform(rng, 0.7, 10)).clip(0, 1)
    return np.asarray(np.exp(rng.normal(0.05, one_of(rng, 0.2, 0.5)) * edged))


def _flare(rng: Generator) -> Image:
    """Discs and glows from drops on the lens or a light in view, in shares of the mean light."""
    flare: Image = np.zeros_like(ROWS)
    for _ in range(rng.integers(1, 4)):
        u, v = rng.uniform(0, SIZE_PX).tolist()
        radius_px = log_uniform(rng, 5, 60)
        inside = 1 - cv2.magnitude(COLUMNS - u, (ROWS - v) * rng.uniform(0.8, 1.3)) / radius_px
        flare += log_uniform(rng, 0.08, 1.5) * (inside * log_uniform(rng, 1, 15)).clip(0, 1) ** 2
    return flare


def _add_specks(rng: Generator, picture: Image) -> None:
    """Rain, snow, insects and spiders' threads, mostly too near to be in focus."""
    specks = np.zeros_like(picture)
    for _ in range(int(log_uniform(rng, 1, 12))):
        start = rng.uniform(0, SIZE_PX)
        end = start + log_uniform(rng, 1, one_of(rng, 30, 30, 200)) * rng.normal((0, 0.8), 0.6)
        ends = start.astype(int).tolist(), end.astype(int).tolist()
        cv2.line(specks, *ends, (rng.uniform(0.2, 1),), int(log_uniform(rng, 1, 7)))
    blurred = cv2.GaussianBlur(specks, (0, 0), log_uniform(rng, 0.4, 3))
    picture += blurred * (rng.uniform(130, 270) - picture)

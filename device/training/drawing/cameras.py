"""The air, a lens, a sensor, a sharpening filter and a JPEG encoder."""

from math import exp

import cv2
import numpy as np
from numpy.random import Generator

from device.training.drawing import textures
from device.training.drawing.textures import COLUMNS, ROWS, SIZE_PX, clouds, log_uniform, one_of
from wildspeed.arrays import Image
from wildspeed_device.tracking.preprocess import NEUTRAL, halved


class DrawnCamera:
    def __init__(self, rng: Generator, is_night: bool) -> None:
        self._is_night = is_night
        self._blur_px = log_uniform(rng, 0.25, one_of(rng, 0.5, 0.9, 1.7))
        self._noise = log_uniform(rng, 0.15, 5 if is_night else 3)
        self._grain_px = one_of(rng, 0, 0, 0.6, 1)
        self._sharpening = rng.uniform(0.3, 1.5) * (rng.random() < 0.35)
        self._quality = int(rng.uniform(35, 92)) * (rng.random() < 0.35)
        self._knee, self._roll_off = rng.uniform(130, 220), log_uniform(rng, 0.1, 0.6)
        self._black = one_of(rng, 0, 0, 0, -3, 10, 25)
        self._saturation, self._colour_noise = rng.uniform(0.3, 1.4), log_uniform(rng, 0.1, 1.5)
        self._shake_px = log_uniform(rng, 0.1, 1) * (rng.random() < 0.1)
        self._gain_spread = one_of(rng, 0.005, 0.02, 0.06, 0.3)
        self._is_misty, self._is_flared = rng.random(2) < 0.14
        self._caption_px = rng.integers((200, 8)).tolist() if rng.random() < 0.08 else None
        self.revisit(rng, 0)

    def revisit(self, rng: Generator, staleness: float) -> None:
        """Moves on to another visit, with other weather and exposure, the more so up to 1."""
        self._gain = exp(rng.normal(0, 0.25 * staleness))
        self._sag_px = rng.normal(0, 0.7 * staleness, 2) * (rng.random() < 0.3)
        self._haze = rng.uniform(0.3, 0.95) * (self._is_misty and rng.random() < 0.75)
        self._haze_grey, self._drift = rng.uniform(40, 240), log_uniform(rng, 0.002, 0.08)
        self._flare = _flare(rng) if self._is_flared and rng.random() < 0.7 else None
        # The sun's lasts, and that of another camera's lamp comes and goes.
        self._flare_share = one_of(rng, 0.5, 1)
        self.speck_share = one_of(rng, 0, 0, 0, 0.15, 0.7 if self._is_night else 0)

    def record(self, rng: Generator, view: Image, noise_share: float = 1) -> tuple[Image, Image]:
        """Returns a view's 8-bit grey and its half-size redness. A median has less of the noise."""
        relit = log_uniform(rng, 0.001, 0.05) * clouds(rng, 100, 50)
        light: Image = view[0] * (self._gain * exp(rng.normal(0, self._gain_spread)) * (1 + relit))
        shift_px = self._sag_px + rng.normal(0, self._shake_px, 2)
        if shift_px.any():
            shift = np.column_stack([np.eye(2), shift_px])
            light = cv2.warpAffine(light, shift, SIZE_PX, borderMode=cv2.BORDER_REFLECT)
        colour = halved((1 - self._haze) * light.clip(max=180) * view[1])
        if self._haze:
            mist = self._haze_grey * (1 + self._drift * clouds(rng, 60, 40))
            light += self._haze * (mist - light)
        if self._flare is not None and rng.random() < self._flare_share:
            light += self._flare * float(light.mean()) * rng.uniform(0.85, 1.15)
        if noise_share == 1 and rng.random() < self.speck_share:
            _add_specks(rng, light)
        light = cv2.GaussianBlur(light, (7, 7), self._blur_px)
        # Highlights roll off before they clip.
        light = np.minimum(light, self._knee + self._roll_off * (light - self._knee))
        noise = textures.white_noise(rng)
        if self._grain_px:
            noise = 2 * cv2.GaussianBlur(noise, (5, 5), self._grain_px)
        light = light.clip(max=260) + self._black + self._noise * noise_share * noise
        if self._sharpening:
            light += self._sharpening * (light - cv2.GaussianBlur(light, (5, 5), 1))
        colour = self._saturation * colour + self._colour_noise * halved(clouds(rng, 5, 5))
        colour = NEUTRAL + (not self._is_night) * cv2.GaussianBlur(colour, (5, 5), self._blur_px)
        grey = cv2.convertScaleAbs(light.clip(0))
        if self._caption_px:
            # Some cameras write the time across the picture, with no strip behind it.
            u, v = self._caption_px
            place_px = u, (v + 10, SIZE_PX[1] - v)[u % 2]
            cv2.putText(grey, f"14-07 21:{rng.integers(10, 60)}", place_px, 0, 0.3 + v / 30, (255,))
        return self._encoded(grey), cv2.convertScaleAbs(colour.clip(0))

    def _encoded(self, grey: Image) -> Image:
        if not self._quality:
            return grey
        coded = cv2.imencode(".jpg", grey, (cv2.IMWRITE_JPEG_QUALITY, self._quality))[1]
        return np.asarray(cv2.imdecode(coded, cv2.IMREAD_GRAYSCALE))


def _flare(rng: Generator) -> Image:
    """Discs and glows from drops on the lens or a light in view, in shares of the mean light."""
    flare: Image = np.zeros_like(ROWS)
    for _ in range(rng.integers(1, 6)):
        u, v = rng.uniform(0, SIZE_PX).tolist()
        radius_px = log_uniform(rng, 6, 110)
        inside = 1 - cv2.magnitude(COLUMNS - u, (ROWS - v) * rng.uniform(0.8, 1.8)) / radius_px
        flare += log_uniform(rng, 0.08, 1.8) * (inside * log_uniform(rng, 0.8, 20)).clip(0, 1) ** 2
    return flare


def _add_specks(rng: Generator, light: Image) -> None:
    """Rain, snow, insects and spiders' threads, mostly too near to be in focus."""
    specks = np.zeros_like(light)
    for _ in range(int(log_uniform(rng, 1, 25))):
        start = rng.uniform(0, SIZE_PX)
        end = start + log_uniform(rng, 1, one_of(rng, 30, 30, 200)) * rng.normal((0, 0.8), 0.6)
        ends = start.astype(int).tolist(), end.astype(int).tolist()
        cv2.line(specks, *ends, (rng.uniform(0.1, 1),), int(log_uniform(rng, 1, 10)))
    blurred = cv2.GaussianBlur(specks, (0, 0), log_uniform(rng, 0.4, 3))
    light += blurred * (rng.uniform(130, 300) - light).clip(0)

"""Automatic exposure and lamp switching. The camera's own would smear, and drift in a burst."""

import math
from dataclasses import dataclass

import cv2

from wildspeed.arrays import Image

# Mean grey levels of the ground. The lamp lights only the near part of it.
TARGET_LEVEL = {False: 105.0, True: 70.0}
GAMMA = 2.0
MAX_STEP = 8.0
# Smaller errors are left alone, so that the background stays steady.
TOLERANCE = 1.25
TOLERANCE_IN_BURST = 6.0
INTERVAL_S = 1.0
# Wind can chain bursts for hours, and dusk does not wait.
LONGEST_HOLD_S = 120.0
LAMP_SETTLE_S = 5.0
LAMP_LEAST_ON_S = 300.0
# In units of the light that the longest exposure at the highest gain needs.
LAMP_ON_BELOW = 0.5
LAMP_OFF_ABOVE = 2.0


@dataclass(frozen=True)
class Exposure:
    time_us: int
    gain: float

    @property
    def amount(self) -> float:
        return self.time_us * self.gain


def ground_level(grey: Image) -> float:
    """The mean grey level below the top third, which is mostly sky."""
    return max(cv2.mean(grey[len(grey) // 3 :: 8])[0], 1.0)


class AutoExposure:
    """Keeps one exposure for the lit scene and one for the unlit."""

    def __init__(self, least: Exposure, most: Exposure, *, has_lamp: bool) -> None:
        self._least, self._most, self._has_lamp = least, most, has_lamp
        self._exposures: dict[bool, Exposure | None] = {False: None, True: most}
        self._metered_s = self._free_s = self._switched_s = -math.inf
        self._lamp_light = math.inf
        self.lit = False

    @property
    def exposure(self) -> Exposure | None:
        """None until the first frame, which the camera exposes by itself."""
        return self._exposures[self.lit]

    def update(self, grey: Image, actual: Exposure, time_s: float, *, in_burst: bool) -> None:
        """Adjust to a frame that was exposed with `actual`, which lags what was asked for."""
        if time_s - self._metered_s < INTERVAL_S:
            return
        self._metered_s = time_s
        held = in_burst and time_s - self._free_s < LONGEST_HOLD_S
        if not held:
            self._free_s = time_s
        level = ground_level(grey)
        step = (TARGET_LEVEL[self.lit] / level) ** GAMMA
        wanted = self._split(actual.amount * min(step, MAX_STEP))
        tolerance = TOLERANCE_IN_BURST if held else TOLERANCE
        current = self.exposure
        if current is None or not 1 / tolerance < wanted.amount / current.amount < tolerance:
            self._exposures[self.lit] = wanted
        if self._has_lamp and not held:
            light = (level / TARGET_LEVEL[False]) ** GAMMA * self._most.amount / actual.amount
            self._choose_lamp(light, time_s)

    def _split(self, amount: float) -> Exposure:
        """The exposure time and gain with this product. Time goes first, as gain adds noise."""
        least, most = self._least, self._most
        time_us = round(min(max(amount / least.gain, least.time_us), most.time_us))
        return Exposure(time_us, min(max(amount / time_us, least.gain), most.gain))

    def _choose_lamp(self, light: float, time_s: float) -> None:
        steady_s = time_s - self._switched_s
        if not self.lit:
            switch = light < LAMP_ON_BELOW
        elif steady_s < LAMP_SETTLE_S:
            switch = False
        else:
            # The darkest hour shows what the lamp alone gives; the rest is daylight.
            self._lamp_light = min(self._lamp_light, light)
            switch = steady_s > LAMP_LEAST_ON_S and light - self._lamp_light > LAMP_OFF_ABOVE
        if switch:
            self.lit, self._switched_s, self._lamp_light = not self.lit, time_s, math.inf

"""Density from a unit that animals of known density walk past, in straight lines.

The pins, the trigger, the measurement and the estimate are the real ones. In place of pictures,
a perfect tracker reports where an animal is whenever the lens can see it.
"""

import math
from contextlib import closing
from types import SimpleNamespace

import numpy as np
from gpiozero import Device
from msgspec.structs import replace

from tests.device.unit.fake_pi import PIR_PIN, SITE
from wildspeed.estimates import Estimate, Survey, estimate
from wildspeed.records import Clock, Effort, Passage, PixelTrack, Position
from wildspeed_calibration.measure import measure
from wildspeed_device.unit.capture.trigger import BurstTrigger, with_detection
from wildspeed_device.unit.hardware.camera import CameraFrame
from wildspeed_device.unit.hardware.pins import Pir
from wildspeed_device.virtual.encounters import in_view

FPS = 10
CAMERA = SITE.calibration()
CLOCK = Clock(source="sensor", zero_unix_s=1.8e9)
TRACKER_REACH_M = 9.0
SENSOR_HOLD_S = 2.0
WAKING_S = 0.7
SPEED_LOG_SD = 0.2
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


def sharp_sector(_number):
    """A sensor's reach in metres and its full angle in degrees: the default of `plan`."""
    return 5.0, 40.0


def varying_reach(number):
    return 6 * np.random.default_rng(number).lognormal(0, 0.15), 40.0


def varying_sector(number):
    """Animals differ in warmth and size, so each sets the sensor off within its own sector."""
    rng = np.random.default_rng(number)
    return min(rng.lognormal(math.log(4), 0.3), TRACKER_REACH_M), rng.uniform(20, 60)


class PerfectTracker:
    def __init__(self, pixels):
        self._pixels, self._seen, self.animal_in_view = pixels, [], False

    def watch(self, frame):
        return frame.time_s in self._pixels

    def push(self, frame):
        self.animal_in_view = self.watch(frame)
        self._seen += [frame.time_s] * self.animal_in_view
        return []

    def advance(self, _time_s):
        return []

    def finish(self):
        if not (seen := self._seen):
            return []
        positions = [Position(t - seen[0], *self._pixels[t], 0.5, 0.5) for t in seen]
        track = PixelTrack(size_px=SITE.size_px, positions=positions)
        fields = {"id": "a", "deployment": "a", "status": "not_measured", "track": track}
        passage = Passage(clock=CLOCK, start_s=seen[0], end_s=seen[-1], **fields)
        return [measure(passage, CAMERA)]


def passages_of(xy_m, start_s, sector, mode):
    """What a unit makes of one animal, which is at these places in successive frames."""
    distance_m, angle_deg = np.hypot(*xy_m.T), np.degrees(np.arctan2(*xy_m.T))
    times_s = start_s + np.arange(len(xy_m)) / FPS
    seen = in_view(CAMERA, xy_m) & (distance_m < TRACKER_REACH_M) & (xy_m[:, 1] > 0)
    sensed_s = times_s[(distance_m < sector[0]) & (abs(angle_deg) < sector[1] / 2)]
    if not seen.any() or not (len(sensed_s) or mode == "vision"):
        return []
    pixels = dict(zip(times_s[seen].tolist(), CAMERA.project(xy_m[seen]).tolist(), strict=True))
    now_s, pin = start_s - 100, Device.pin_factory.pin(PIR_PIN)
    with closing(Pir(PIR_PIN, lambda: now_s)) as sensor:
        pir, awake_s = None if mode == "vision" else sensor, times_s[seen][0] - 2
        if pir:
            now_s = sensed_s[0] - 0.5 / FPS
            pin.drive_high()
            awake_s = now_s + WAKING_S if mode == "asleep" else min(awake_s, now_s - 2)
            now_s = sensed_s[-1] + SENSOR_HOLD_S
            pin.drive_low()
        frames = SimpleNamespace(add=lambda _: None)
        trigger = BurstTrigger(PerfectTracker(pixels), pir, SITE.size_px, "", lambda *_: "", frames)
        for time_s in times_s[(times_s >= awake_s) & (times_s <= times_s[seen][-1])].tolist():
            trigger.take(CameraFrame(None, time_s, infrared=False))
        return [with_detection(each, pir, CAMERA) for each in trigger.finish()]


def density_ratios(speed_m_s, lines, mode="pir", sector=sharp_sector):
    """Estimated over true density: by default, and with a point transect for the radius.

    The lines are spread evenly in heading and in their offset from the camera.
    """
    # Animals cross any line in proportion to their speed, so the true mean is the harmonic one.
    speeds_m_s = np.random.default_rng(0).lognormal(0, SPEED_LOG_SD, lines)
    speeds_m_s *= speed_m_s * np.mean(1 / speeds_m_s)
    found = []
    for number in range(lines):
        along_m = np.arange(-TRACKER_REACH_M - 1, TRACKER_REACH_M + 1, speeds_m_s[number] / FPS)
        heading = np.exp(2j * math.pi * number * GOLDEN_RATIO)
        offset_m = TRACKER_REACH_M * (2 * (number + 0.5) / lines - 1)
        places = (along_m + 1j * offset_m) * heading
        found += passages_of(np.column_stack([places.real, places.imag]), 1e3, sector(number), mode)
    # At one animal a square kilometre, always active, a second brings this many lines.
    duration_s = lines / (2 * TRACKER_REACH_M * speed_m_s / 1e6)
    effort = Effort(id="a", deployment="a", clock=CLOCK, start_s=0, end_s=duration_s)
    passages = (replace(each, id=str(number)) for number, each in enumerate(found))
    survey = Survey.from_records([effort, *passages])
    settings = {"activity_levels": {"unlabelled": Estimate.from_se(1, 0.001)}, "replicates": 20}
    return [
        estimate(survey, cosines=cosines, **settings)["unlabelled"].density.value
        for cosines in (None, 0)
    ]

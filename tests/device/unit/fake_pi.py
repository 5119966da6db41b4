"""`wildspeed` on an imitated Pi, whose clock slows down on a busy computer.

Run `python -m tests.device.unit.fake_pi PLAN ARGUMENTS`, where PLAN is a `Plan` in JSON.
"""

import json
import math
import sys
import threading
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from tests.device.unit.fake_libcamera import Module, plug_in
from wildspeed import cli
from wildspeed_device.virtual.animals import Animal, Body
from wildspeed_device.virtual.renderer import Renderer
from wildspeed_device.virtual.scenery import Site
from wildspeed_device.virtual.walks import walk_through

SITE = Site(size_px=(640, 360), information_strip=False, flicker=0.005)
DISTANCE_M = 3.5
SPEED_M_S = 1.2
# From the edge of the view to its middle.
HALF_CROSSING_S = 1.9
PIR_PIN = 17


class Stage:
    """A fox crosses the view, from left to right, passing the middle at each of these times."""

    def __init__(self, middles_s=(), speed_m_s=SPEED_M_S, site=SITE):
        self._renderer = Renderer(site)
        self._reach_s = HALF_CROSSING_S * SPEED_M_S / speed_m_s
        self._speed_m_s = speed_m_s
        self._foxes = {}
        for middle_s in middles_s:
            self.add_fox(middle_s)

    def add_fox(self, middle_s):
        walk = walk_through(
            np.random.default_rng(0),
            (0, DISTANCE_M),
            time_s=middle_s,
            heading_rad=math.pi / 2,
            speed_m_s=self._speed_m_s,
        )
        self._foxes[middle_s] = Animal(Body(coat=0.35), walk)

    def grey(self, time_s):
        foxes = [fox for at_s, fox in self._foxes.items() if abs(time_s - at_s) < self._reach_s]
        return self._renderer.render(time_s, foxes)


@dataclass(frozen=True)
class Plan:
    """Times count from the camera's first frame."""

    fox_at_s: float | None = None
    pulses_s: tuple[float, ...] = ()
    stall_at_s: float | None = None
    stop_hangs: bool = False
    has_camera: bool = True
    # Stands for timesyncd's folder.
    timesyncd: str = "/nonexistent"
    # Shorter waits, by their dotted names.
    constants: tuple = ()


class SteppedClock:
    """Counts its own steps, so a process that gets no CPU misses no frame, and no event is late."""

    STEP_S = 0.02

    def __init__(self):
        self.held = threading.Lock()
        self._now_s, self._real_sleep, self._events = time.monotonic(), time.sleep, []
        self._stepped = threading.Condition()
        threading.Thread(target=self._run, daemon=True).start()

    def monotonic(self):
        return self._now_s

    def sleep(self, duration_s):
        end_s = self._now_s + duration_s
        with self._stepped:
            self._stepped.wait_for(lambda: self._now_s >= end_s)

    def later(self, delay_s, action):
        self._events.append((self._now_s + delay_s, action))

    def _run(self):
        while True:
            self._real_sleep(self.STEP_S)
            with self.held, self._stepped:
                self._now_s += self.STEP_S
                self._stepped.notify_all()
            for event in [each for each in self._events if each[0] <= self._now_s]:
                self._events.remove(event)
                event[1]()


def main():
    plan = Plan(**json.loads(sys.argv.pop(1)))
    Device.pin_factory = MockFactory()
    stage, started, clock = Stage(), threading.Event(), SteppedClock()
    time.monotonic, time.sleep = clock.monotonic, clock.sleep

    def pulse():
        pin = Device.pin_factory.pin(PIR_PIN)
        pin.drive_high()
        pin.drive_low()

    def scene(time_s, amount):
        if not started.is_set():
            started.set()
            for pulse_s in plan.pulses_s:
                clock.later(pulse_s, pulse)
            if plan.fox_at_s:
                stage.add_fox(time_s + plan.fox_at_s)
            if plan.stall_at_s:
                clock.later(plan.stall_at_s, lambda: setattr(module, "stalled", True))
        with clock.held:
            return stage.grey(time_s)

    module = Module(scene=scene, paced=True, stop_hangs=plan.stop_hangs)
    plug_in(*[module] * plan.has_camera)
    timesyncd = ("wildspeed_device.unit.hardware.clock.TIMESYNCD_FOLDER", Path(plan.timesyncd))
    for name, value in [
        timesyncd,
        ("wildspeed_device.unit.hardware.pins.WARM_UP_S", 0),
        *plan.constants,
    ]:
        owner, _, constant = name.rpartition(".")
        assert hasattr(import_module(owner), constant)
        setattr(import_module(owner), constant, value)
    cli.main()


if __name__ == "__main__":
    main()

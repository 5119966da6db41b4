"""Bursts, on gpiozero's mock pins and the real pipeline."""

import math
from functools import cache

import pytest

from tests.device.unit.fake_pi import DISTANCE_M, PIR_PIN, SITE, SPEED_M_S, Stage
from tests.device.unit.simulated_survey import density_ratios
from wildspeed.records import Exclusion, wire
from wildspeed_device.unit.capture.fault_isolation import IsolatedPipeline
from wildspeed_device.unit.capture.recent_frames import RecentFrames
from wildspeed_device.unit.capture.trigger import MAX_BURST_S, BurstTrigger, with_detection
from wildspeed_device.unit.hardware import pins as pir_limits
from wildspeed_device.unit.hardware.camera import CameraFrame
from wildspeed_device.unit.hardware.pins import Pir

# The fox enters about 1.9 s before this, and leaves as long after.
MIDDLE_S = 8.0


@cache
def stage():
    return Stage([MIDDLE_S])


@cache
def grey(tenth):
    return stage().grey(tenth / 10)


class Rig:
    """A trigger, its sensor and a clock. Times count from `boot_s`."""

    def __init__(self, pins, boot_s=1000.0, has_pir=True):
        self.now_s = self.boot_s = boot_s
        self.pin = pins.pin(PIR_PIN)
        self.pir = Pir(PIR_PIN, lambda: self.now_s) if has_pir else None
        self.bursts, self.passages, self.recent = {}, [], RecentFrames()
        self.pipeline = pipeline = IsolatedPipeline("ridge", SITE.calibration())
        self.trigger = BurstTrigger(
            pipeline, self.pir, (1280, 720), "boot", self._save, self.recent
        )

    def _save(self, frame, burst):
        self.bursts.setdefault(burst, []).append(round(frame.time_s - self.boot_s, 1))
        return ""

    def watch(self, from_s, until_s, empty=False):
        for tenth in range(round(from_s * 10), round(until_s * 10)):
            self.now_s = self.boot_s + tenth / 10
            frame = CameraFrame(grey(0 if empty else tenth), self.now_s, infrared=False)
            self.passages += self.trigger.take(frame)

    def pulse(self):
        self.pin.drive_high()
        self.pin.drive_low()

    def fox(self):
        (passage,) = self.passages + self.trigger.finish()
        assert passage.measurement.speed_m_s == pytest.approx(SPEED_M_S, rel=0.1)
        return with_detection(passage, self.pir, SITE.calibration())


def test_a_late_short_pulse_still_gives_the_whole_passage_with_no_lag(pins):
    rig = Rig(pins)
    rig.watch(0, 7)
    assert not rig.bursts
    rig.pulse()
    rig.watch(7, 18)
    (burst,) = rig.bursts.values()
    assert burst[0] == 5.5 and len(burst) == round(10 * (burst[-1] - burst[0])) + 1
    assert 10 < burst[-1] < 16
    passage = rig.fox()
    assert passage.start_s - rig.boot_s < 6.6 and passage.trigger_lag_s == 0
    assert rig.recent.thumbnail(passage).passage_id == passage.id
    # At the pulse it was a second short of the middle, well inside the lens's edge at -30°.
    assert passage.trigger_s == rig.boot_s + 6.9 and passage.exclusion is None
    angle_deg = math.degrees(math.atan(-1.1 * SPEED_M_S / DISTANCE_M))
    assert passage.measurement.first_angle_deg == pytest.approx(angle_deg, abs=2.5)


def test_an_animal_that_only_the_lens_saw_keeps_its_speed_but_is_no_encounter(pins):
    rig = Rig(pins)
    rig.watch(0, 1)
    rig.pulse()
    rig.watch(1, 2.9)
    # Wind keeps the burst going until the fox comes.
    rig.trigger._burst.until_s = rig.boot_s + 8
    rig.watch(2.9, 13)
    assert rig.fox().exclusion == Exclusion.UNTRIGGERED


@pytest.mark.parametrize(
    ("high_s", "detected_s"),
    [
        ([], None),
        ([(103, 105), (107, 108)], 103),
        # Already on for the animal ahead of it, or blind after that one.
        ([(90, 103)], 100),
        ([(90, 97)], 100),
        ([(90, 95)], None),
        ([(110.3, 112)], 110),
        ([(112, 114)], None),
    ],
)
def test_the_time_of_detection_of_an_animal_in_view_from_100_to_110_s(pins, high_s, detected_s):
    rig = Rig(pins, boot_s=70)
    for times_s in high_s:
        rig.now_s = times_s[0]
        rig.pin.drive_high()
        rig.now_s = times_s[1]
        rig.pin.drive_low()
    assert rig.pir.detection_s(100, 110) == detected_s


def test_the_first_pulse_after_days_of_silence_still_gives_its_time(pins):
    rig = Rig(pins)
    rig.now_s += 2 * pir_limits.SILENT_S
    rig.pulse()
    assert rig.pir.detection_s(rig.now_s - 1, rig.now_s + 3) == rig.now_s


def test_movement_alone_does_not_trigger_a_working_sensor(pins):
    rig = Rig(pins)
    rig.watch(0, 9)
    assert not rig.bursts


def test_vision_ends_the_burst_while_the_sensor_still_holds(pins):
    rig = Rig(pins)
    rig.watch(0, 5)
    rig.pin.drive_high()
    rig.watch(5, 15, empty=True)
    assert [(burst[0], burst[-1]) for burst in rig.bursts.values()] == [(3.5, 7.1)]


@pytest.mark.parametrize("sensor", ["absent", "warming up", "stuck on", "dead", "in use"])
def test_vision_stands_in_for_the_sensor(pins, sensor):
    rival = Pir(PIR_PIN) if sensor == "in use" else None
    rig = Rig(pins, boot_s=20 if sensor == "warming up" else 1000, has_pir=sensor != "absent")
    if sensor == "warming up":
        rig.pulse()
    if sensor == "stuck on":
        rig.pin.drive_high()
        rig.pir.take_edge(rig.now_s)
        rig.boot_s += pir_limits.STUCK_S
    if sensor == "dead":
        rig.boot_s += pir_limits.SILENT_S
    rig.watch(0, 13)
    (burst,) = rig.bursts.values()
    assert 4 < burst[0] < 6
    passage = rig.fox()
    assert passage.exclusion is None and passage.trigger_s is None
    if rig.pir:
        assert bool(rig.pir.fault(rig.now_s)) == (sensor != "warming up")
    if rival:
        rival.close()
        rig.pir.connect()
        assert rig.pir.fault(rig.now_s) is None and not rig.pir.is_blind(rig.now_s + 5)


def test_a_chattering_sensor_is_ignored_for_a_while_and_reported(pins):
    rig = Rig(pins)
    rig.watch(0, 2)
    for start_s in range(2, 80, 3):
        rig.pulse()
        rig.watch(start_s, start_s + 0.1, empty=True)
        rig.watch(start_s + 2.2, start_s + 2.3, empty=True)
    assert len(rig.bursts) == pir_limits.CHATTER_ALARMS
    assert "Wi-Fi" in rig.pir.fault(rig.now_s)
    assert rig.pir.fault(rig.now_s + pir_limits.CHATTER_S) is None


def test_a_pulse_waits_for_its_own_frame_when_tracking_is_behind(pins):
    rig = Rig(pins)
    rig.now_s += 4
    rig.pulse()
    rig.watch(0, 5)
    assert rig.bursts[1][0] == 2.5


def test_a_camera_that_was_asleep_records_its_lag(pins):
    rig = Rig(pins)
    rig.watch(0, 5)
    rig.now_s = rig.boot_s + 6.3
    rig.pulse()
    rig.watch(7, 12)
    passage = rig.fox()
    assert passage.trigger_lag_s == pytest.approx(0.7) and passage.trigger_s == rig.boot_s + 6.3
    # It is traced back from -19° at the first frame to the edge of the view.
    assert passage.measurement.first_angle_deg == pytest.approx(-25, abs=1.5)


def test_an_animal_that_comes_out_of_cover_needs_no_second_pulse(pins):
    rig = Rig(pins)
    rig.watch(0, 7)
    rig.pulse()
    rig.watch(7, 8)
    while rig.trigger.in_burst:
        rig.watch(rig.now_s - rig.boot_s + 0.1, rig.now_s - rig.boot_s + 0.2, empty=True)
    rig.trigger.take(CameraFrame(grey(81), rig.now_s + 2, infrared=False))
    assert len(rig.bursts) == 2


def test_a_fault_in_tracking_is_reported_and_the_burst_goes_on(pins, monkeypatch, caplog):
    rig = Rig(pins)
    rig.watch(0, 2)
    with monkeypatch.context() as broken:
        broken.setattr("wildspeed_device.tracking.Pipeline.push", lambda *_: 1 / 0)
        rig.pulse()
        rig.watch(2, 2.5)
    assert len(rig.bursts[1]) == 20 and caplog.text.count("Tracking failed") == 1
    assert "ZeroDivisionError" in rig.pipeline.fault(rig.now_s)
    rig.watch(2.5, 7)
    rig.pulse()
    rig.watch(7, 13)
    rig.fox()


def test_no_burst_lasts_for_ever(pins):
    rig = Rig(pins)
    for time_s in range(round(MAX_BURST_S) + 5):
        rig.pulse()
        rig.watch(time_s, time_s + 0.1, empty=True)
    assert len(rig.bursts) == 2


def test_a_stall_ends_the_burst_and_hands_over_its_passage(pins):
    rig = Rig(pins, has_pir=False)
    rig.watch(0, 9)
    assert rig.trigger.in_burst
    rig.passages += rig.trigger.wait(rig.now_s + 30)
    assert not rig.trigger.in_burst and len(rig.passages) == 1


def test_ten_seconds_of_track_cost_under_4_5_kb_at_the_highest_frame_rate():
    fps = 15
    slow = Stage([12.0], speed_m_s=0.4)

    def name(frame, _):
        is_saved = round(frame.time_s * fps) % (fps // 2) == 0
        return f"pictures/00001234-a1b2c3/{round(frame.time_s * 1000):011d}.jpg" * is_saved

    pipeline = IsolatedPipeline("north ridge", SITE.calibration())
    trigger = BurstTrigger(pipeline, None, (1280, 720), "boot", name, RecentFrames())
    frames = (CameraFrame(slow.grey(n / fps), n / fps, infrared=False) for n in range(18 * fps))
    (passage,) = [passage for frame in frames for passage in trigger.take(frame)] + trigger.finish()
    duration_s = passage.end_s - passage.start_s
    assert duration_s > 9 and passage.status == "ok"
    assert len(wire.encode(passage)) * 10 / duration_s < 4500


@pytest.mark.parametrize("mode", ["pir", "asleep"])
def test_density_from_a_unit_is_near_the_truth(pins, mode):
    """benchmarks/unit_density.py has more animals, and so a closer answer."""
    ratio, _ = density_ratios(1.0, 1000, mode)
    assert ratio == pytest.approx(1, abs=0.1)

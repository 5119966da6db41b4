import io
import sys
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.device.unit.fake_libcamera import MODULE_2, Module, plug_in
from wildspeed.errors import MediaError
from wildspeed_calibration.geometry.sensor_settings import SensorSettings
from wildspeed_device.unit.hardware import camera as camera_module
from wildspeed_device.unit.hardware.camera import CameraFrame, PiCamera, SensorMode
from wildspeed_device.unit.hardware.jpeg import encode_picture
from wildspeed_device.unit.settings import UnitSettings

pytestmark = [
    pytest.mark.usefixtures("needs_picamera2"),
    pytest.mark.filterwarnings("ignore:setDaemon"),
]


@pytest.fixture
def opened(pins, stack):
    def open_camera(module, **settings):
        plug_in(module)
        camera = PiCamera(UnitSettings(name="ridge", **settings))
        stack.callback(camera.close)
        camera.open()
        return camera

    return open_camera


def lit_by(light):
    """A grey card that needs 1,000 microseconds at unit gain in a light of 1."""
    return lambda _, amount: np.full((9, 16), min(105 * (light() * amount / 1000) ** 0.5, 255), "B")


def read_frame(camera, count, in_burst=False):
    return [camera.read_frame(in_burst=in_burst) for _ in range(count)]


@pytest.mark.parametrize("is_pi_5", [False, True])
def test_module_3_is_pinned_to_its_full_field_and_one_focus(opened, is_pi_5):
    module = Module(is_pi_5=is_pi_5)
    camera = opened(module)
    (frame,) = read_frame(camera, 1)
    assert camera.mode.settings == SensorSettings((0, 0, 4608, 2592), (2304, 1296), 0.25)
    assert camera.mode.picture_size_px == (1280, 720)
    assert (module.state["AfMode"], module.state["LensPosition"]) == (0, 0.25)
    assert module.state["FrameDurationLimits"] == (100_000, 100_000)
    # The padding beside each row is white.
    assert frame.grey.shape == (360, 640) and (frame.grey == 105).all()


def test_a_frame_has_its_redness_by_day(opened):
    (frame,) = read_frame(opened(Module(redness=140)), 1)
    assert frame.redness.shape == (180, 320) and (frame.redness == 140).all()


def test_module_2_keeps_its_own_shape_and_has_no_focus_to_set(opened):
    camera = opened(Module(model="imx219", modes=MODULE_2), upside_down=True)
    assert camera.mode.settings == SensorSettings((0, 0, 3280, 2464), (1640, 1232), None)
    assert read_frame(camera, 1)[0].grey.shape == (480, 640)


def test_frames_with_another_crop_never_reach_the_tracker(opened, monkeypatch):
    camera = opened(Module(ignores_crop=True))
    monkeypatch.setattr(camera_module, "STALL_S", 0.2)
    with pytest.raises(MediaError):
        read_frame(camera, 1)


def test_time_is_the_middle_of_the_exposure(opened):
    camera = opened(Module(time_s=50.0))
    assert read_frame(camera, 1)[0].time_s == pytest.approx(50.1 - 0.033, abs=1e-9)


def test_gaps_in_the_timestamps_are_counted_but_sleep_is_not(opened):
    module = Module()
    camera = opened(module)
    read_frame(camera, 3)
    module.time_s += 0.3
    read_frame(camera, 3)
    camera.sleep()
    assert not module.streaming
    module.time_s += 100
    camera.wake()
    read_frame(camera, 3)
    assert camera.dropped_frames == 3


def test_two_frames_a_second_carry_a_picture(opened):
    frames = read_frame(opened(Module()), 21)
    assert [i for i, frame in enumerate(frames) if frame.picture is not None] == [0, 5, 10, 15, 20]


def test_dusk_raises_the_gain_and_never_smears(opened):
    module = Module(scene=lit_by(lambda: 0.025))
    frames = read_frame(opened(module), 30)
    assert module.state["ExposureTime"] == 10_000
    assert module.state["AnalogueGain"] == pytest.approx(4, rel=0.05)
    assert frames[-1].grey[0, 0] == pytest.approx(105, abs=3)


def test_exposure_and_colour_are_held_in_a_burst_and_metered_after_it(opened):
    light = [0.025]
    module = Module(scene=lit_by(lambda: light[0]))
    camera = opened(module)
    read_frame(camera, 15)
    before = module.state["AnalogueGain"]
    light[0] *= 2
    read_frame(camera, 25, in_burst=True)
    assert module.state["AnalogueGain"] == before
    assert (module.state["AwbEnable"], module.state["ColourGains"]) == (False, (1.9, 1.6))
    read_frame(camera, 20)
    assert module.state["AnalogueGain"] == pytest.approx(before / 2, rel=0.05)
    assert module.state["AwbEnable"]


def test_the_lamp_lights_the_dark_and_is_off_in_sleep(opened, pins):
    lamp = pins.pin(27)
    camera = opened(Module(scene=lit_by(lambda: 0.003 * lamp.state)), lamp_pin=27)
    frames = read_frame(camera, 8)
    # No frame from the change-over is passed on, and none counts as dropped.
    assert [(frame.infrared, frame.grey[0, 0]) for frame in frames] == [(False, 0)] + [
        (True, 72)
    ] * 7
    assert camera.dropped_frames == 0
    camera.sleep()
    assert not lamp.state
    camera.wake()
    assert lamp.state
    camera.close()
    assert not lamp.state


def test_a_stall_is_noticed_and_the_camera_opens_again(opened, monkeypatch):
    module = Module()
    camera = opened(module)
    read_frame(camera, 6)
    module.stalled = True
    with monkeypatch.context() as patch, pytest.raises(MediaError, match="stalled"):
        patch.setattr(camera_module, "STALL_S", 0.2)
        read_frame(camera, 2)
    camera.close()
    camera.open()
    assert len(read_frame(camera, 20)) == 20
    assert module.openings == 2 and module.state["ExposureTime"] == 10_000


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([], "ribbon cable"),
        ([Module(modes={(4608, 2592): (5, (0, 0, 4608, 2592))})], "full-field"),
    ],
)
def test_an_unusable_camera_is_explained(stack, modules, message):
    plug_in(*modules)
    camera = PiCamera(UnitSettings(name="ridge"))
    with pytest.raises(MediaError, match=message):
        camera.open()
    assert not any(module.acquired for module in modules)


def test_another_computer_is_told_to_give_a_source(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(MediaError, match="--source"):
        PiCamera(UnitSettings(name="ridge")).open()


@pytest.mark.parametrize(("infrared", "colour"), [(False, (200, 60, 30)), (True, (98, 98, 98))])
def test_a_picture_has_its_colours_its_time_to_the_millisecond_and_its_view(infrared, colour):
    width, height, stride = 48, 32, 64
    yuv = np.zeros((height * 3 // 2, stride), np.uint8)
    y, u, v = Image.new("RGB", (1, 1), (200, 60, 30)).convert("YCbCr").getpixel((0, 0))
    yuv[:height, :width] = y
    yuv[height:].reshape(2, -1, stride // 2)[..., : width // 2] = [[[u]], [[v]]]
    mode = SensorMode(
        "imx708", SensorSettings((0, 0, 4608, 2592), (2304, 1296), 0.25), (width, height)
    )
    date = datetime(2027, 3, 4, 5, 6, 7, 89_000, timezone(-timedelta(hours=3, minutes=30)))

    image = Image.open(io.BytesIO(encode_picture(CameraFrame(yuv, 0.0, infrared, yuv), mode, date)))

    assert image.size == (width, height)
    assert np.abs(np.asarray(image.convert("RGB"), int) - colour).max() <= 3
    assert set(image.getexif().get_ifd(ExifTags.IFD.Exif).values()) == {
        "2027:03:04 05:06:07",
        "089",
        "-03:30",
    }
    assert SensorSettings.from_comment(image.info["comment"]) == mode.settings

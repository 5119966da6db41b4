"""The Raspberry Pi camera, through picamera2."""

import math
import time
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from wildspeed.arrays import Image
from wildspeed.errors import MediaError
from wildspeed_calibration.geometry.model import Calibration
from wildspeed_calibration.geometry.sensor_settings import CROP_TOLERANCE_PX, SensorSettings
from wildspeed_device.unit.hardware.exposure import AutoExposure, Exposure
from wildspeed_device.unit.hardware.pins import Lamp
from wildspeed_device.unit.settings import UnitSettings

# libcamera gives up after five frames without data, and tells Python nothing.
STALL_S = 4.0
# New controls take a few frames to reach the sensor.
SETTLING_FRAMES = 6
MAX_GAIN = 16.0
MANUAL_FOCUS = 0
# Multiples of 128, so that rows need no padding.
PICTURE_WIDTH_PX = 1280
TRACKING_WIDTH_PX = 640
# Binning trims a few pixels from a mode that is full-field in every other way.
FULL_FIELD_SHARE = 0.98


@dataclass(frozen=True)
class SensorMode:
    """The camera's mode, crop and focus. A calibration holds for one such setting only."""

    model: str
    settings: SensorSettings
    picture_size_px: tuple[int, int]

    def check(self, calibration: Calibration) -> None:
        """Raises CalibrationError if the calibration is for another view."""
        calibration.check_binding(self.settings)
        calibration.for_size(self.picture_size_px)


def full_field_mode(modes: list[dict[str, Any]], fps: float) -> dict[str, Any]:
    """The smallest sensor mode that sees the whole field. Left alone, picamera2 takes a crop."""

    def area(mode: dict[str, Any]) -> int:
        return int(mode["crop_limits"][2] * mode["crop_limits"][3])

    raw = [mode for mode in modes if "crop_limits" in mode]
    whole = FULL_FIELD_SHARE * max(map(area, raw), default=0)
    fit = [m for m in raw if area(m) >= whole and m["size"][0] >= PICTURE_WIDTH_PX]
    if not any(mode["fps"] >= fps for mode in fit):
        raise MediaError(
            f"The camera has no full-field mode at {fps:g} fps. "
            "Use a Raspberry Pi camera module, or lower fps in the unit file."
        )
    return min((m for m in fit if m["fps"] >= fps), key=lambda m: (m["size"], -m["bit_depth"]))


def stream_size_px(width_px: int, crop_px: tuple[int, int, int, int]) -> tuple[int, int]:
    """Width and height with the crop's aspect ratio, since any other would be cropped again."""
    return width_px, 4 * round(width_px * crop_px[3] / crop_px[2] / 4)


@dataclass(frozen=True, slots=True)
class CameraFrame:
    grey: Image
    # Mid-exposure, in seconds since boot.
    time_s: float
    infrared: bool
    # Full-size YUV420 with its row padding, for the frames that may be saved.
    picture: Image | None = None
    # The grey picture's red difference, by day.
    redness: Image | None = None


class PiCamera:
    """Streams from `open` to `close`. Every failure is a MediaError; the cure is to open again."""

    mode: SensorMode

    def __init__(self, settings: UnitSettings) -> None:
        self._settings = settings
        self.lamp = Lamp(settings.lamp_pin) if settings.lamp_pin else None
        self._driver: Any = None
        self._auto_exposure: AutoExposure | None = None
        self._applied: tuple[Exposure | None, bool] = (None, False)
        self._colour_held = False
        self._settling = 0
        self._last_readout_s: float | None = None
        self._pictured_s = -math.inf
        self.dropped_frames = 0

    def open(self) -> None:
        try:
            from picamera2 import Picamera2

            tuning = self._settings.tuning
            self._driver = Picamera2(tuning=Picamera2.load_tuning_file(tuning) if tuning else None)
            with ExitStack() as on_failure:
                on_failure.callback(self.close)
                self._configure()
                self.wake()
                on_failure.pop_all()
        # NumPy's binary mismatch is a ValueError; old releases show no camera as an IndexError.
        except (ImportError, ValueError) as error:
            raise MediaError(
                f"picamera2 cannot be loaded: {error}. On a Pi, run systemd/install.sh. "
                "On another computer, give --source."
            ) from error
        except (RuntimeError, IndexError, OSError) as error:
            raise MediaError(
                f"The camera cannot be opened: {error}. Check its ribbon cable, and stop any other "
                "program that uses it (sudo systemctl stop wildspeed-unit)."
            ) from error

    def read_frame(self, *, in_burst: bool) -> CameraFrame:
        """The next frame. Exposure, colour and the lamp are held while `in_burst`."""
        deadline_s = time.monotonic() + STALL_S
        try:
            while True:
                request = self._driver.capture_request(wait=STALL_S)
                try:
                    metadata = request.get_metadata()
                    self._count_gap(metadata)
                    self._settling = max(self._settling - 1, 0)
                    if self._has_pinned_crop(metadata):
                        if not self._settling:
                            return self._to_frame(request, metadata, in_burst)
                    elif time.monotonic() > deadline_s:
                        raise RuntimeError(f"it crops the view to {metadata['ScalerCrop']}")
                finally:
                    request.release()
        except (TimeoutError, RuntimeError) as error:
            raise MediaError(
                f"The camera has stalled: {str(error) or 'no frames come'}. If this goes on, "
                "check its ribbon cable and switch the unit off and on."
            ) from error

    def sleep(self) -> None:
        self._driver.stop()
        if self.lamp:
            self.lamp.switch(on=False)

    def wake(self) -> None:
        self._last_readout_s = None
        self._apply_exposure()
        self._driver.start()

    def close(self) -> None:
        if self.lamp:
            self.lamp.switch(on=False)
        driver, self._driver = self._driver, None
        if driver:
            # A capture that timed out is still queued, and `stop` would wait behind it.
            driver.cancel_all_and_flush()
            driver.stop()
            driver.close()

    def _configure(self) -> None:
        import libcamera

        settings, driver = self._settings, self._driver
        # Reading the modes reconfigures the camera, so it comes first.
        mode = full_field_mode(driver.sensor_modes, settings.fps)
        crop_px = tuple(mode["crop_limits"])
        frame_us = round(1e6 / settings.fps)
        controls: dict[str, Any] = {"FrameDurationLimits": (frame_us,) * 2, "ScalerCrop": crop_px}
        focus_dioptres = None
        if "LensPosition" in driver.camera_controls:
            focus_dioptres = round(1 / settings.focus_m, 3)
            controls |= {"AfMode": MANUAL_FOCUS, "LensPosition": focus_dioptres}
        flip = int(settings.upside_down)
        driver.configure(
            driver.create_video_configuration(
                main={"size": stream_size_px(PICTURE_WIDTH_PX, crop_px), "format": "YUV420"},
                lores={"size": stream_size_px(TRACKING_WIDTH_PX, crop_px), "format": "YUV420"},
                sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
                # JPEG's own full range, where video's would lose the darkest and brightest levels.
                colour_space=libcamera.ColorSpace.Sycc(),
                transform=libcamera.Transform(hflip=flip, vflip=flip),
                controls=controls,
                display=None,
            )
        )
        if "ScalerCrops" in driver.camera_controls:
            # A Pi 5 crops each stream by itself.
            driver.set_controls({"ScalerCrops": [crop_px, crop_px]})
        granted = driver.camera_configuration()
        self._grey_size_px = granted["lores"]["size"]
        self._has_colour = "ColourGains" in driver.camera_controls
        self._colour_held = False
        self.mode = SensorMode(
            model=driver.camera_properties["Model"],
            settings=SensorSettings(
                crop_px, tuple(granted["sensor"]["output_size"]), focus_dioptres
            ),
            picture_size_px=tuple(granted["main"]["size"]),
        )
        self._auto_exposure = self._auto_exposure or self._make_auto_exposure()

    def _make_auto_exposure(self) -> AutoExposure:
        limits = self._driver.camera_controls
        least_gain, most_gain, _ = limits["AnalogueGain"]
        return AutoExposure(
            least=Exposure(max(limits["ExposureTime"][0], 1), max(least_gain, 1.0)),
            most=Exposure(round(1000 * self._settings.max_exposure_ms), min(most_gain, MAX_GAIN)),
            has_lamp=bool(self.lamp),
        )

    def _count_gap(self, metadata: dict[str, Any]) -> None:
        """Only one finished frame is queued, so a late reader loses frames without being told."""
        readout_s = metadata["SensorTimestamp"] / 1e9
        if self._last_readout_s is not None:
            frames = (readout_s - self._last_readout_s) / (metadata["FrameDuration"] / 1e6)
            self.dropped_frames += max(round(frames) - 1, 0)
        self._last_readout_s = readout_s

    def _has_pinned_crop(self, metadata: dict[str, Any]) -> bool:
        return math.dist(metadata["ScalerCrop"], self.mode.settings.crop_px) <= CROP_TOLERANCE_PX

    def _to_frame(self, request: Any, metadata: dict[str, Any], in_burst: bool) -> CameraFrame:
        assert self._auto_exposure is not None
        actual = Exposure(metadata["ExposureTime"], metadata["AnalogueGain"])
        # The stamp marks the end of the first row's exposure.
        time_s = metadata["SensorTimestamp"] / 1e9 - actual.time_us / 2e6
        width, height = self._grey_size_px
        lores = request.make_array("lores")
        # Copies, or each waiting frame would hold all three planes.
        grey, picture, redness = lores[:height, :width].copy(), None, None
        if self._has_colour and not self._auto_exposure.lit:
            # The two colour planes follow, with half the rows and half the stride.
            redness = lores[height:].reshape(2, height // 2, -1)[1, :, : width // 2].copy()
        # Half a frame early, so that jitter never skips a turn.
        due_s = self._pictured_s + 1 / self._settings.pictures_per_s - 0.5 / self._settings.fps
        if time_s >= due_s:
            picture, self._pictured_s = request.make_array("main"), time_s
        frame = CameraFrame(grey, time_s, self._auto_exposure.lit, picture, redness)
        self._auto_exposure.update(grey, actual, time_s, in_burst=in_burst)
        if (self._auto_exposure.exposure, self._auto_exposure.lit) != self._applied:
            self._settling = SETTLING_FRAMES if self._auto_exposure.lit != frame.infrared else 0
            self._apply_exposure()
        if self._has_colour and in_burst != self._colour_held:
            self._colour_held = in_burst
            held = {"ColourGains": metadata["ColourGains"]} if in_burst else {}
            self._driver.set_controls({"AwbEnable": not in_burst, **held})
        return frame

    def _apply_exposure(self) -> None:
        assert self._auto_exposure is not None
        exposure, lit = self._applied = self._auto_exposure.exposure, self._auto_exposure.lit
        if exposure:
            controls = {"ExposureTime": exposure.time_us, "AnalogueGain": exposure.gain}
            self._driver.set_controls(controls)
        if self.lamp:
            self.lamp.switch(on=lit)

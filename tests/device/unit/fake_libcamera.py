"""libcamera and a camera module, imitated beneath the real picamera2 package.

picamera2's own configuration, control checks, job queue and array shapes all run. The module
behaves as the real ones are documented to: cropped modes, padded rows, controls that lag, an
automatic exposure that smears, and stalls that raise nothing.
"""

import enum
import os
import sys
import threading
import time
from collections import deque, namedtuple
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest.mock import MagicMock

import cv2
import numpy as np

CONTROL_LAG_FRAMES = 3
AUTO_EXPOSURE_US = 66_000
# Each mode's size, highest frame rate and crop of the sensor.
MODULE_3 = {
    (1536, 864): (120, (768, 432, 3072, 1728)),
    (2304, 1296): (56, (0, 0, 4608, 2592)),
    (4608, 2592): (14, (0, 0, 4608, 2592)),
}
MODULE_2 = {
    (640, 480): (206, (1000, 752, 1280, 960)),
    (1640, 1232): (41, (0, 0, 3280, 2464)),
    (1920, 1080): (47, (680, 692, 1920, 1080)),
    (3280, 2464): (21, (0, 0, 3280, 2464)),
}


class Size:
    def __init__(self, width, height):
        self.width, self.height = width, height


class Rectangle:
    def __init__(self, x, y, width, height):
        self.x, self.y, self.width, self.height = x, y, width, height


class Transform:
    __hash__ = object.__hash__

    def __init__(self, other=None, hflip=0, vflip=0, transpose=0):
        self.hflip, self.vflip, self.transpose = (
            (other.hflip, other.vflip, other.transpose) if other else (hflip, vflip, transpose)
        )

    def __str__(self):
        return "Transform"


class ColorSpace:
    __hash__ = object.__hash__
    YcbcrEncoding = Range = MagicMock()

    def __init__(self, name):
        self.primaries = self.transferFunction = self.ycbcrEncoding = self.range = str(name)

    def __str__(self):
        return self.primaries


for _name in ("Sycc", "Smpte170m", "Rec709", "Raw"):
    setattr(ColorSpace, _name, staticmethod(lambda name=_name: ColorSpace(name)))

ControlType = enum.Enum("ControlType", "Number Rectangle Size")
ControlId = namedtuple("ControlId", "name type")
Limits = namedtuple("Limits", "min max default")


def control(name):
    return ControlId(name, ControlType.Rectangle if "Crop" in name else ControlType.Number)


class Configuration(list):
    sensor_config = None
    at = list.__getitem__

    def validate(self):
        for stream in self:
            stream.stride = -(-stream.size.width // 256) * 256
            stream.frame_size = stream.stride * stream.size.height * 3 // 2


class Stream:
    def __init__(self, modes):
        self.stream = self
        sizes = [Size(*size) for size in modes]
        self.formats = SimpleNamespace(pixel_formats=["SBGGR10_CSI2P"], sizes=lambda _: sizes)


class Buffer:
    def __init__(self, stream):
        is_raw = stream.pixel_format.startswith("S")
        self.memory = np.full(1 if is_raw else stream.frame_size, 128, np.uint8)
        self.metadata = SimpleNamespace(status="Success")


class Request:
    Status = SimpleNamespace(Complete="Complete")
    status = "Complete"

    def __init__(self, cookie):
        self.cookie, self.buffers, self.controls, self.metadata = cookie, {}, {}, {}

    def add_buffer(self, stream, buffer):
        self.buffers[stream] = buffer

    def set_control(self, name, value):
        self.controls[name] = value

    def reuse(self):
        self.controls = {}


class Allocator:
    needs_sync = True

    class sync:  # noqa: N801
        def __init__(self, _allocator, buffer, _write):
            self._buffer = buffer

        def __enter__(self):
            return self._buffer.memory

        def __exit__(self, *_):
            pass

    def allocate(self, configuration, _use_case):
        self._buffers = {s: [Buffer(s) for _ in range(s.buffer_count)] for s in configuration}

    def buffers(self, stream):
        return self._buffers[stream]

    def acquire(self, _buffers):
        pass

    release = acquire


@dataclass
class Module:
    """A camera module. Unless `paced`, each frame comes as soon as the last is released."""

    # From the frame's time and its exposure in microseconds times gain, to a grey picture.
    scene: object = lambda time_s, amount: np.full((36, 64), 105, np.uint8)
    model: str = "imx708_noir"
    modes: dict = field(default_factory=lambda: MODULE_3)
    paced: bool = False
    is_pi_5: bool = False
    stalled: bool = False
    stop_hangs: bool = False
    ignores_crop: bool = False
    redness: int = 128
    time_s: float = 1000.0
    id = "/base/soc/i2c0mux/i2c@1/camera@1a"

    def __post_init__(self):
        self.mode = max(self.modes)
        self.state = {}  # the controls in force
        self.openings = 0
        self.streaming = self.acquired = False
        self._queued, self._lagging = deque(), deque()

    @property
    def properties(self):
        return {control("Model"): self.model, control("ColorFilterArrangement"): 0}

    @property
    def controls(self):
        fps, crop = self.modes[self.mode]
        limits = {
            "FrameDurationLimits": (1e6 / fps, 1e8, 33_333),
            "ExposureTime": (26, 1e8, 20_000),
            "AnalogueGain": (1.12, 16.0, 1.0),
            "ScalerCrop": (Rectangle(0, 0, 64, 64), Rectangle(*crop), Rectangle(*crop)),
            **dict.fromkeys(["NoiseReductionMode", "AwbEnable", "ColourGains"], (0, 32, 0)),
        }
        if self.model.startswith("imx708"):
            limits |= dict.fromkeys(["AfMode", "LensPosition"], (0, 32, 0))
        if self.is_pi_5:
            limits["ScalerCrops"] = (Rectangle(crop[0] + 99, *crop[1:]),) * 3
        return {control(name): Limits(*values) for name, values in limits.items()}

    def acquire(self):
        if self.acquired:
            raise RuntimeError("Failed to acquire camera: Device or resource busy")
        self.acquired, self.stalled, self.state = True, self.stop_hangs and self.stalled, {}
        self.openings += 1

    def release(self):
        self.acquired = False

    def generate_configuration(self, roles):
        return Configuration(Stream(self.modes) for _ in roles)

    def configure(self, configuration):
        self.configuration = configuration
        self.mode = configuration.sensor_config.output_size.to_tuple()

    def create_request(self, cookie):
        return Request(cookie)

    def start(self, controls):
        self.state |= {name.name: value for name, value in controls.items()}
        self.streaming = True
        if self.paced:
            self._pacer = threading.Thread(target=self._pace, daemon=True)
            self._pacer.start()

    def stop(self):
        if self.stop_hangs:
            threading.Event().wait()
        self.streaming = False
        if self.paced:
            self._pacer.join()
        self._queued.clear()

    def queue_request(self, request):
        self._queued.append(request)
        if not self.paced and len(self._queued) == self.configuration[0].buffer_count:
            self.time_s += self._frame_s
            self._complete(request.controls)

    @property
    def _frame_s(self):
        return self.state["FrameDurationLimits"][0] / 1e6

    def _pace(self):
        while self.streaming:
            time.sleep(self._frame_s - time.monotonic() % self._frame_s)
            self.time_s = time.monotonic() // self._frame_s * self._frame_s
            if self._queued:
                self._complete(self._queued[0].controls)

    def _complete(self, controls):
        if self.stalled:
            return
        self._lagging.append(controls)
        if len(self._lagging) > CONTROL_LAG_FRAMES:
            self.state |= {name.name: value for name, value in self._lagging.popleft().items()}
        exposure_us = self.state.get("ExposureTime", AUTO_EXPOSURE_US)
        gain = self.state.get("AnalogueGain", 1.12)
        crop = self.state.get("ScalerCrops", [self.state.get("ScalerCrop")])[0]
        metadata = {
            "SensorTimestamp": round(self.time_s * 1e9),
            "FrameDuration": round(self._frame_s * 1e6),
            "ExposureTime": exposure_us,
            "AnalogueGain": gain,
            "ColourGains": (1.9, 1.6),
            "ScalerCrop": Rectangle(768, 432, 3072, 1728) if self.ignores_crop else crop,
        }
        request = self._queued.popleft()
        request.metadata = {control(name): value for name, value in metadata.items()}
        grey = self.scene(self.time_s - exposure_us / 2e6, exposure_us * gain)
        for stream in self.configuration[:2] if grey is not None else ():
            width, height = stream.size.to_tuple()
            rows = request.buffers[stream].memory.reshape(-1, stream.stride)
            rows[:height, :width] = cv2.resize(grey, (width, height))
            rows[:height, width:] = 255
            rows[height:].reshape(2, height // 2, -1)[1, :, : width // 2] = self.redness
        MANAGER.ready.append(request)
        os.write(MANAGER.wake_fd, b"\0")


class Manager:
    def __init__(self):
        self.cameras, self.ready = [], deque()
        self.event_fd, self.wake_fd = os.pipe2(os.O_NONBLOCK)

    def get_ready_requests(self):
        try:
            os.read(self.event_fd, 4096)
        except BlockingIOError:
            return []
        return [self.ready.popleft() for _ in range(len(self.ready))]


MANAGER = Manager()


def plug_in(*modules):
    """Make these the computer's cameras."""
    MANAGER.cameras = list(modules)
    MANAGER.ready.clear()
    if "libcamera" in sys.modules:
        return
    libcamera = MagicMock(
        **{kind.__name__: kind for kind in (Size, Rectangle, Transform, ColorSpace, Request)},
        ControlType=ControlType,
        PixelFormat=str,
        SensorConfiguration=SimpleNamespace,
        FrameMetadata=SimpleNamespace(Status=SimpleNamespace(Success="Success")),
        CameraManager=SimpleNamespace(singleton=lambda: MANAGER),
    )
    for name in ("ExposureTime", "ExposureTimeMode", "AnalogueGain", "AnalogueGainMode"):
        setattr(libcamera.controls, name, control(name))
    libcamera._libcamera = sys.modules["libcamera"] = libcamera
    absent = "videodev2 prctl piexif pidng pidng.camdefs pidng.core pykms"
    sys.modules.update({name: MagicMock() for name in absent.split()})
    import picamera2.picamera2

    picamera2.picamera2.DmaAllocator = Allocator

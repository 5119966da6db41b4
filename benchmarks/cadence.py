"""How well frame times are recovered from whole-second stamps, on cameras with known habits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from benchmarks.harness import Figure
from wildspeed.exif.maker_notes import Trigger
from wildspeed_device.cards.media import FoundFile, MediaFile, MediaHeader
from wildspeed_device.cards.timing.bursts import time_stamped

CARDS = 20


@dataclass(frozen=True)
class Camera:
    interval_s: float
    burst_frames: tuple[int, int]  # least and most
    retrigger_s: tuple[float, float] = (1.0, 3.0)
    most_bursts: int = 3
    jitter_s: float = 0.0
    visits: int = 30
    numbered: bool = False
    kept_share: float = 1.0


@dataclass(frozen=True)
class Still:
    item: MediaFile
    true_s: float
    visit: int
    burst: int


CAMERAS = {
    "3 frames at 1.5 fps": Camera(1 / 1.5, (3, 3)),
    "3 frames at 1.7 fps, numbered": Camera(1 / 1.7, (3, 3), numbered=True),
    "3 frames at 2 fps, one burst a visit": Camera(0.5, (3, 3), most_bursts=1),
    "3 frames at 1.7 fps, quick retrigger": Camera(1 / 1.7, (3, 3), (0.9, 1.1)),
    "5 frames at 1.8 fps, jitter": Camera(1 / 1.8, (5, 5), jitter_s=0.04),
    "10 frames at 1.5 fps, 8 visits": Camera(1 / 1.5, (10, 10), visits=8),
    "10 frames at 1.6 fps, a fifth deleted": Camera(1 / 1.6, (10, 10), kept_share=0.8),
    "4 to 15 frames at 1.7 fps, retriggers": Camera(1 / 1.7, (4, 15)),
    "4 to 15 frames at 2 fps, 10 visits": Camera(0.5, (4, 15), most_bursts=1, visits=10),
    "one burst of 12 at 1.7 fps": Camera(1 / 1.7, (12, 12), most_bursts=1, visits=1),
    "one burst of 40 at 1.5 fps": Camera(1 / 1.5, (40, 40), most_bursts=1, visits=1),
    "3 frames at 0.55 fps, jitter": Camera(1.8, (3, 3), (4.0, 9.0), jitter_s=0.2),
    "8 frames at 5 fps": Camera(0.2, (8, 8)),
}


def simulate(
    camera: Camera, seed: int, *, infrared: bool = False, start_s: float = 1.7e9
) -> list[Still]:
    random = np.random.default_rng(seed)
    stills, number, burst = [], 0, 0
    for visit in range(camera.visits):
        time_s = start_s + 600 * visit + random.uniform(0, 100)
        for _ in range(random.integers(1, camera.most_bursts + 1)):
            burst += 1
            for place in range(random.integers(*camera.burst_frames, endpoint=True)):
                number += 1
                time_s += random.normal(camera.interval_s, camera.jitter_s) if place else 0
                trigger = Trigger(place + 1, burst) if camera.numbered else Trigger()
                header = MediaHeader(
                    fingerprint="", size_px=(64, 48), trigger=trigger, infrared=infrared
                )
                media, stamp_s = FoundFile(b"IMG_%04d.JPG" % number), math.floor(time_s)
                item = MediaFile(
                    media=media, header=header, key="", stamp_s=stamp_s, time_s=stamp_s
                )
                if random.random() < camera.kept_share:
                    stills.append(Still(item, time_s, visit, burst))
            time_s += random.uniform(*camera.retrigger_s)
    return stills


def duration_se_s(items: list[MediaFile]) -> float:
    """What `Timing` says of the time from the first item to the last."""
    first, last = items[0].timing, items[-1].timing
    starts = [at for at, item in enumerate(items) if at and item.starts_burst]
    within_s = items[-1].time_s - items[0].time_s
    placing_s = 0.0
    if starts:
        within_s = (within_s - (items[starts[-1]].time_s - items[starts[0] - 1].time_s)) / 2
        placing_s = math.hypot(first.burst_start_se_s, last.burst_start_se_s)
    scale_s = within_s * first.interval_relative_se
    return math.hypot(scale_s, placing_s, first.frame_se_s, last.frame_se_s)


def duration_errors(camera: Camera, span: str, cards: int = CARDS) -> np.ndarray:
    """For each `burst` or `visit`: our relative error, that of its bare stamps, and our z score."""
    rows = []
    for seed in range(cards):
        stills = simulate(camera, seed)
        timed = zip(stills, time_stamped([[still.item for still in stills]], None), strict=True)
        for _, group in groupby(timed, lambda pair: getattr(pair[0], span)):
            truth, items = zip(*group, strict=True)
            if true_s := truth[-1].true_s - truth[0].true_s:
                error_s = items[-1].time_s - items[0].time_s - true_s
                stamps_error_s = items[-1].stamp_s - items[0].stamp_s - true_s
                rows.append(
                    (error_s / true_s, stamps_error_s / true_s, error_s / duration_se_s(items))
                )
    return np.array(rows)


def run() -> Iterator[Figure]:
    for name, camera in CAMERAS.items():
        for span in ("burst", "visit")[: 1 + (camera.most_bursts > 1)]:
            ours, stamps, scores = np.abs(duration_errors(camera, span)).T
            work = f"{name}: a {span}'s duration"
            yield Figure(
                f"{work}, median error", 100 * np.median(ours), "%", 100 * np.median(stamps)
            )
            yield Figure(f"{work}, within 2 se", 100 * np.mean(scores < 2), "%", target="95")

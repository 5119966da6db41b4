"""Observations and tracklets made by hand, in a picture of 640 × 480."""

import numpy as np

from wildspeed_device.tracking.association.tracker import Tracker
from wildspeed_device.tracking.association.tracklets import Tracklet
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.detection.detector import AnimalDetection
from wildspeed_device.tracking.detection.observations import TrackObservation

SIZE_PX = (640, 480)


def observation(time_s, u, v=300, height_px=30, logit=7.0, facing=0.0, shade=100, **others):
    box = Box(round(u - height_px), round(v - height_px), round(u + height_px), round(v))
    moved_logit = others.pop("moved_logit", 4.0)
    seen = AnimalDetection(
        box, u, v, v - 0.6 * height_px, box.top, (1, 1, 1, 1), logit, -5, facing, moved_logit
    )
    shades = np.full(4, float(shade))
    return TrackObservation(None, time_s, seen, SIZE_PX, Box(0, 0, *SIZE_PX), shades, **others)


def tracklet(first, *rest):
    made = Tracklet(first, 0)
    for each in rest:
        made.predict(each.time_s, each.time_s - made.last.time_s)
        made.update(each)
    return made


def tracked(frames):
    """Takes each frame's time and observations, and returns the tracklets in order."""
    tracker, ended = Tracker(), []
    for time_s, seen in frames:
        tracker.predict(time_s)
        ended += tracker.update(seen)
    return sorted(ended + tracker.end_all(), key=lambda each: each.observations[0].time_s)

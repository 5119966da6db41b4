"""The one path from frames to passages, for cards, videos and live cameras alike."""

from dataclasses import replace

from calibration.model import Calibration
from device.frames import Frame
from device.tracking.background import View, build_background
from device.tracking.passages import to_passage
from device.tracking.pictures import Picture
from device.tracking.silhouettes import Foreground
from device.tracking.stretches import KnownView, Stretch, Stretches
from device.tracking.tracker import Tracker
from device.tracking.trails import Trail
from device.tracking.verdict import evidence
from wildspeed.records import Passage


class Pipeline:
    def __init__(self, deployment: str, calibration: Calibration | None) -> None:
        self._deployment = deployment
        self._calibration = calibration
        self._stretches = Stretches()
        self._tracker = Tracker()
        self._event = 0

    @property
    def animal_in_view(self) -> bool:
        return bool(self._tracker.trails)

    def push(self, frame: Frame) -> list[Passage]:
        self._stretches.add(Picture.from_frame(frame))
        return self._drain(flush=False)

    def watch(self, frame: Frame) -> bool:
        return False

    def advance(self, time_s: float) -> list[Passage]:
        return []

    def finish(self) -> list[Passage]:
        self._stretches.close()
        return self._drain(flush=True) + self._passages(self._tracker.end_all())

    def _drain(self, flush: bool) -> list[Passage]:
        ended = []
        for stretch, others in self._stretches.ready(flush):
            ended += self._follow(stretch, others)
        return self._passages(ended)

    def _follow(self, stretch: Stretch, others: list[View]) -> list[Trail]:
        ended = self._tracker.end_all() if stretch.event != self._event else []
        self._event = stretch.event
        occupied = [
            trail.last.silhouette.box for trail in self._tracker.trails if evidence(trail) > 1
        ]
        background = build_background(stretch.summary, others, occupied)
        view = replace(stretch.summary.view, levels=background.levels)
        self._stretches.keep(KnownView(view, stretch.event, is_empty=True))
        for picture in stretch.pictures:
            ended += self._tracker.update(Foreground(picture, background))
        return ended

    def _passages(self, trails: list[Trail]) -> list[Passage]:
        return [
            to_passage(trail, self._deployment, self._calibration)
            for trail in trails
            if evidence(trail) > 1
        ]

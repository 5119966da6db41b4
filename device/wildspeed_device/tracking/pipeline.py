"""The one path from frames to passages, for cards, videos and live cameras alike."""

import math
from collections import deque
from collections.abc import Callable, Iterator

from wildspeed.records import Passage, Status
from wildspeed_calibration.camera_shift.monitor import Alignment, CameraShiftMonitor
from wildspeed_calibration.geometry.model import Calibration
from wildspeed_calibration.measure import measure
from wildspeed_device.frames import Frame
from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.association.track_filter import TrackFilter
from wildspeed_device.tracking.association.track_score import is_credible
from wildspeed_device.tracking.association.tracker import Tracker
from wildspeed_device.tracking.association.tracklets import Tracklet
from wildspeed_device.tracking.background.frame_buffer import FrameBlock, FrameBuffer
from wildspeed_device.tracking.background.motion_detector import MotionDetector
from wildspeed_device.tracking.background.references import Backgrounds
from wildspeed_device.tracking.detection.foreground import Foreground
from wildspeed_device.tracking.detection.observations import observe
from wildspeed_device.tracking.detection.search import detect
from wildspeed_device.tracking.passages import tracklet_passage, unseen_passage
from wildspeed_device.tracking.preprocess import Picture, Pixels, to_grey

# Frames stop arriving for this long before those that are held back are dealt with.
_LULL_S = 3.0
_SHIFT_CHECK_INTERVAL_S = 60.0


class Pipeline:
    """Takes one deployment's frames in time order, and returns measured passages as they finish.

    Frames are held back until they have a background, so a passage can come some frames late.
    """

    def __init__(
        self,
        deployment: str,
        calibration: Calibration | None,
        shift_monitor: CameraShiftMonitor | None = None,
        on_tracklet: Callable[[Tracklet], object] = lambda _: None,
    ) -> None:
        """`shift_monitor` is one that has followed the deployment's earlier frames, if any has.

        `on_tracklet` is shown every finished tracklet, animal or not, for fitting and tuning.
        """
        self._on_tracklet = on_tracklet
        self._deployment = deployment
        self._calibration = calibration
        self._shift_monitor = shift_monitor or (
            CameraShiftMonitor(calibration) if calibration else None
        )
        self._alignment = Alignment()
        self._aligned_s = 0.0
        self._motion = MotionDetector()
        self._buffer = FrameBuffer()
        self._tracker = Tracker()
        self._filter = TrackFilter()
        # The visit's first and last pictures that have a species label.
        self._labelled: tuple[Picture, Picture] | None = None
        self._pushed: Picture | None = None
        self._followed: Picture | None = None
        self._foreground: Foreground | None = None
        self._searched_s = -math.inf
        self._tracks_animal = False
        self._visit = 0

    @property
    def animal_in_view(self) -> bool:
        """True if there may be one. Until a new burst is tracked, anything new counts."""
        if self._pushed is None:
            return False
        frame = self._pushed.frame
        if not (self._followed and self._followed.frame.burst == frame.burst):
            return not self._motion.rules_out(self._pushed.levels, frame.infrared)
        return self._tracks_animal or self._motion.sees_change(
            self._followed.levels, self._pushed.levels
        )

    @property
    def camera_moved(self) -> bool:
        return self._alignment.moved

    def push(self, frame: Frame) -> list[Passage]:
        """Takes a triggered or time-lapse frame, and returns the passages that are now finished."""
        self._pushed = Picture.from_frame(frame)
        self._buffer.add(self._pushed, self._motion.take_reference())
        return self._follow_ready(flush=False)

    def watch(self, frame: Frame) -> bool:
        """Takes an idle frame, and returns whether anything moves in it."""
        return self._motion.watch(frame)

    def advance(self, time_s: float) -> list[Passage]:
        """Returns the passages that are finished because no frame has come by `time_s`."""
        idle_s = time_s - self._pushed.frame.time_s if self._pushed else 0.0
        if idle_s < _LULL_S:
            return []
        if idle_s > parameters.LONGEST_GAP_S:
            return self.finish()
        self._buffer.close()
        passages = self._follow_ready(flush=True)
        return (
            passages
            if any(map(is_credible, self._tracker.tracklets))
            else passages + self._end_visit()
        )

    def finish(self) -> list[Passage]:
        """Returns every passage that is still open."""
        self._buffer.close()
        self._pushed = None
        return self._follow_ready(flush=True) + self._end_visit()

    def _follow_ready(self, flush: bool) -> list[Passage]:
        passages = []
        for block, backgrounds in self._buffer.ready(flush):
            if block.visit != self._visit:
                passages += self._end_visit()
            passages += self._follow(block, backgrounds)
        return passages

    def _follow(self, block: FrameBlock, backgrounds: Backgrounds) -> list[Passage]:
        first, self._followed = block.pictures[0], block.pictures[-1]
        is_new_visit, self._visit = block.visit != self._visit, block.visit
        if first.frame.time_lapse:
            self._buffer.keep(block, backgrounds.median)
            return []
        animals, tracklets = [], []
        for picture, is_empty in self._screened(block.pictures, backgrounds):
            if picture.frame.label:
                self._labelled = (self._labelled[0] if self._labelled else picture), picture
            tracklets += (ended := [] if is_empty else self._track(picture, backgrounds))
            animals += self._accepted(ended, picture.time_s)
        self._foreground = None
        tracklets += self._tracker.tracklets
        credible = list(filter(is_credible, tracklets))
        self._tracks_animal = any(x.unseen_s < 1 and x in self._tracker.tracklets for x in credible)
        background = backgrounds.cleared(
            [
                [box for each in credible if (box := each.box_at(sample.time_s))]
                for sample in backgrounds.samples
            ]
        )
        self._buffer.keep(block, background)
        self._align(first, background, is_new_visit)
        for tracklet in tracklets:
            if tracklet.last.time_s >= first.time_s and not tracklet.alignment.moved:
                tracklet.alignment = self._alignment
        return self._measured(animals)

    def _screened(
        self, pictures: list[Picture], backgrounds: Backgrounds
    ) -> Iterator[tuple[Picture, bool]]:
        """Yields each picture, and whether it is empty or lies shortly between two that are."""
        ahead = deque(pictures)
        while ahead:
            run = [ahead.popleft()]
            while ahead and not self._tracker.tracklets and self._is_soon(ahead[0]):
                run.append(ahead.popleft())
            is_empty = False
            if len(run) > 1 and not any(each.frame.detections for each in run):
                last = self._foreground = Foreground(run[-1], backgrounds, self._foreground)
                if is_empty := not detect(last, last.proposals(), []):
                    self._searched_s = run[-1].time_s
                    # Or the tracker's next step would span all the frames that were skipped.
                    self._tracker.predict(self._searched_s)
            yield from ((each, is_empty) for each in run)

    def _is_soon(self, picture: Picture) -> bool:
        return 0 < picture.time_s - self._searched_s < parameters.EMPTY_INTERVAL_S

    def _track(self, picture: Picture, backgrounds: Backgrounds) -> list[Tracklet]:
        """Detects and tracks in one frame, and returns the tracklets that end with it.

        In video, known animals are sought in every frame, and new ones a few times a second.
        """
        is_following, waited_s = self._tracker.is_following, picture.time_s - self._searched_s
        is_due = not 0 < waited_s < parameters.SEARCH_INTERVAL_S[is_following]
        if not (is_due or is_following or picture.frame.detections):
            return []
        foreground = self._foreground = Foreground(picture, backgrounds, self._foreground)
        predicted = self._tracker.predict(picture.time_s)
        found = [] if is_due else detect(foreground, None, predicted)
        if not found:
            # Where frames come quickly, they average each other's errors.
            refine = not is_following or self._tracker.step_s > parameters.UNREFINED_STEP_S
            self._searched_s = picture.time_s
            found = detect(foreground, foreground.proposals(), predicted if is_due else [], refine)
        return self._tracker.update(observe(found, foreground))

    def _accepted(self, ended: list[Tracklet], time_s: float) -> list[Tracklet]:
        for tracklet in ended:
            self._on_tracklet(tracklet)
        return self._filter.accept(ended, self._tracker.tracklets, time_s)

    def _align(self, first: Picture, background: Pixels, is_new_visit: bool) -> None:
        """Relates the working picture to the calibration."""
        frame = first.frame
        if self._shift_monitor and (
            is_new_visit or first.time_s > self._aligned_s + _SHIFT_CHECK_INTERVAL_S
        ):
            self._alignment = self._shift_monitor.check(
                to_grey(background.levels), frame.full_size_px, frame.infrared
            )
            self._aligned_s = first.time_s

    def _end_visit(self) -> list[Passage]:
        """A species label proves an encounter, so it gives a passage even if nothing was found."""
        animals = self._accepted(self._tracker.end_all(), math.inf)
        track_filter, labelled = self._filter, self._labelled
        self._filter, self._labelled, self._searched_s = TrackFilter(), None, -math.inf
        if track_filter.accepted or not labelled:
            return self._measured(animals)
        if track_filter.best:
            return self._measured([track_filter.best], Status.POOR_TRACK)
        first, last = labelled
        return [unseen_passage(first.frame, max(last.time_s - first.time_s, 0), self._deployment)]

    def _measured(self, tracklets: list[Tracklet], fault: Status | None = None) -> list[Passage]:
        passages = (tracklet_passage(each, self._deployment, fault) for each in tracklets)
        return [measure(passage, self._calibration) for passage in passages]

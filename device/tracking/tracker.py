"""Follows each animal from frame to frame, through groups, crossings and brief cover."""

from dataclasses import replace

from calibration.knock import Alignment
from device.tracking.detections import detection_of, guided
from device.tracking.foreground import Foreground
from device.tracking.groups import share_out
from device.tracking.matching import assign, rejoined
from device.tracking.silhouettes import Silhouette
from device.tracking.trails import Glimpse, Trail
from wildspeed.arrays import Image

MAX_PASSAGE_S = 600.0
MAX_GLIMPSES = 10_000
MAX_TRAILS = 40
# How long an animal may go unseen in the frames that are taken.
_HIDDEN_S = 4.0


class Tracker:
    def __init__(self) -> None:
        self.trails: list[Trail] = []
        self._time_s = 0.0

    def update(self, foreground: Foreground, alignment: Alignment) -> list[Trail]:
        """Takes the next frame, and returns the trails that it ends."""
        picture = foreground.picture
        time_s = max(picture.time_s, self._time_s) if self.trails else picture.time_s
        for trail in self.trails:
            trail.look_ahead(time_s, time_s - self._time_s)
        self._time_s = time_s
        detections = picture.detections()
        blobs = guided(rejoined(foreground.blobs, self.trails), detections)
        outlines = [outline for blob in blobs for outline in foreground.outlines(blob)]
        silhouettes = [silhouette for silhouette, _ in outlines]
        owners = assign(self.trails, silhouettes, time_s)
        total = sum(each.weight for each in silhouettes)
        for index, (found, mask) in enumerate(outlines):
            detection = detection_of(found.box, detections)
            glimpse = Glimpse(
                picture.frame,
                time_s,
                found,
                found.weight / total,
                _is_beside_larger(found, silhouettes[:index]),
                detection=detection,
            )
            if index in owners:
                _extend(owners[index], glimpse, mask, picture.levels)
            elif len(self.trails) < MAX_TRAILS:
                height, width = picture.levels.shape
                self.trails.append(Trail(glimpse, mask, index, foreground.scene, (width, height)))
        for trail in self.trails:
            if not trail.missed_frames and not trail.alignment.moved:
                trail.alignment = alignment
        ended = [trail for trail in self.trails if _is_over(trail, time_s)]
        self.trails = [trail for trail in self.trails if trail not in ended]
        return ended

    def end_all(self) -> list[Trail]:
        ended, self.trails = self.trails, []
        return ended


def _is_beside_larger(found: Silhouette, others: list[Silhouette]) -> bool:
    return any(
        other.area_px > 2 * found.area_px and max(found.box.gaps(other.box)) < 0.8 * other.size_px
        for other in others
    )


def _extend(trails: list[Trail], glimpse: Glimpse, mask: Image, levels: Image) -> None:
    if len(trails) == 1:
        trails[0].extend(glimpse, mask)
        return
    shares = share_out(glimpse.silhouette.box, mask, levels, trails, glimpse.time_s)
    for trail, silhouette in zip(trails, shares, strict=True):
        trail.extend(replace(glimpse, silhouette=silhouette, merged=True), None)


def _is_over(trail: Trail, time_s: float) -> bool:
    started_s = trail.glimpses[0].time_s
    if time_s - started_s >= MAX_PASSAGE_S or len(trail.glimpses) >= MAX_GLIMPSES:
        return True
    if not trail.missed_frames:
        return False
    if trail.last.silhouette.cut and trail.expected_box.share_in(trail.scene) < 0.3:
        return True
    patience_s = min(_HIDDEN_S, 0.3 + 2 * (trail.last.time_s - started_s))
    return trail.missed_frames > 2 and trail.unseen_s > patience_s

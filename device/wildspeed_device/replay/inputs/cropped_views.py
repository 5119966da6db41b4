"""Finds views that are cropped from the calibrated one, as many cameras' videos are."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from wildspeed.arrays import Image
from wildspeed_calibration.geometry.model import Calibration
from wildspeed_device.cards.files.decoding import first_frames
from wildspeed_device.cards.media import MediaFile

_WIDTH_PX = 480
_MOST_PAIRS = 4
_FEWEST_MATCHES = 25
# Matches give the scale to about a hundredth.
_LEAST_CROP = 0.03


def cropped_views(
    root: Path, media_files: Sequence[MediaFile], calibration: Calibration
) -> Iterator[tuple[list[MediaFile], float]]:
    """Yields the files of each size and kind that is magnified or reduced, with that factor.

    The calibrated view is that of the reference frame, or else of the files of its own size.
    """
    views: dict[tuple[bool, bool, tuple[int, int]], list[MediaFile]] = {}
    for each in media_files:
        size_px = each.header.size_px
        key = size_px != calibration.document.size_px, each.header.video is not None, size_px
        views.setdefault(key, []).append(each)
    own = views[min(views)]
    reference = calibration.document.reference_jpeg
    for (is_resized, *_), files in views.items():
        if files is own and not (reference and is_resized):
            continue
        for file in files[:: -(-len(files) // _MOST_PAIRS)]:
            nearest = min(own, key=lambda each: abs(each.true_start_s - file.true_start_s))
            known = [cv2.imdecode(np.frombuffer(reference, np.uint8), 0)] if reference else []
            if files is not own:
                known += [frame.grey for frame in first_frames(root, [nearest])]
            seen = first_frames(root, [file])
            zooms = (_zoom(old, new.grey) for new in seen for old in known if old is not None)
            if zoom := next(filter(None, zooms), None):
                if abs(zoom - 1) > _LEAST_CROP:
                    yield files, zoom
                break


def _zoom(old: Image, new: Image) -> float | None:
    """How much larger the scene is in `new`, by ORB features; None if too few of them match."""
    found = []
    for grey in (old, new):
        height = round(_WIDTH_PX * grey.shape[0] / grey.shape[1])
        small = cv2.resize(grey, (_WIDTH_PX, height), interpolation=cv2.INTER_AREA)
        # Without the strips that cameras print, which are never cropped.
        scene = cv2.equalizeHist(small[height // 12 : height - height // 12])
        found.append(cv2.ORB.create(800).detectAndCompute(scene, None))
    (old_points, old_codes), (new_points, new_codes) = found
    if min(len(old_points), len(new_points)) < _FEWEST_MATCHES:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(old_codes, new_codes)
    old_px = np.array([old_points[pair.queryIdx].pt for pair in pairs])
    new_px = np.array([new_points[pair.trainIdx].pt for pair in pairs])
    if len(pairs) < _FEWEST_MATCHES:
        return None
    similarity, agree = cv2.estimateAffinePartial2D(old_px, new_px)
    if similarity is None or agree.sum() < _FEWEST_MATCHES:
        return None
    return float(np.hypot(*similarity[0, :2]))

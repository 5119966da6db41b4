"""A detector's boxes say where the animals are. The silhouettes still say exactly where."""

import numpy as np

from device.frames import Detection
from device.tracking.blobs import Blob, joined
from device.tracking.boxes import Box

_LEAST_SIDE_PX = 5


def guided(blobs: list[Blob], detections: list[tuple[Box, Detection]]) -> list[Blob]:
    """One blob for each box, cut to it, and then the blobs that meet no box."""
    if not detections:
        return blobs
    boxes = [box for box, _ in detections if min(box.width, box.height) >= _LEAST_SIDE_PX]
    inside = []
    for box in boxes:
        loose = box.grown(2 + box.height // 10)
        parts = [part for blob in blobs if (part := blob.within(loose))]
        if sum(part.area_px for part in parts) > 0.1 * box.area:
            inside.append(joined(parts))
        else:
            inside.append(Blob(box, np.full((box.height, box.width), 255, np.uint8), box.area))
    return inside + [blob for blob in blobs if not any(blob.box.share_in(box) for box in boxes)]


def detection_of(box: Box, detections: list[tuple[Box, Detection]]) -> Detection | None:
    best, best_overlap = None, 0.1
    for other, detection in detections:
        if (overlap := box.share_in(other) * other.share_in(box)) > best_overlap:
            best, best_overlap = detection, overlap
    return best

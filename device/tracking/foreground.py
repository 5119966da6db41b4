"""What one frame shows that its background does not."""

import cv2
import numpy as np

from device.tracking import comparison
from device.tracking.background import Background
from device.tracking.blobs import Blob, find_blobs, grouped
from device.tracking.outlines import made_whole, sharpened
from device.tracking.pictures import Picture
from device.tracking.shadows import Texture
from device.tracking.silhouettes import Looks, Silhouette, silhouette_of
from wildspeed.arrays import Image

# Stirring is judged against a frame about this much earlier, whatever the frame rate.
_STIR_S = 0.4


class Foreground:
    def __init__(self, picture: Picture, background: Background, last: "Foreground | None") -> None:
        self.picture = picture
        self.scene = background.scene
        self._faint, self._wind = background.faint_threshold, background.wind_threshold
        self._empty = comparison.relit(background.levels, picture.levels, self.scene)
        self._change = comparison.change(picture.levels, self._empty)
        self._earlier: list[tuple[float, Image]] = last._earlier if last else []
        if len(self._earlier) > 1 and picture.time_s - self._earlier[1][0] >= _STIR_S:
            self._earlier = self._earlier[1:]
        self._last_change = self._earlier[0][1] if self._earlier else np.zeros_like(self._change)
        self._earlier = [*self._earlier, (picture.time_s, self._change)][:2]
        self.blobs = grouped(find_blobs(self._change, self._faint, self._wind, self.scene))

    def outline(self, blob: Blob) -> tuple[Silhouette, Image]:
        """A blob's sharp silhouette without its shadow, and the mask over the silhouette's box."""
        part = blob.box.slices
        levels, empty = self.picture.levels[part], self._empty[part]
        change = cv2.mean(self._change[part], blob.mask)[0]
        # In front of plants, a plain animal need not change more than the plants do.
        threshold = np.maximum(self._faint[part], np.minimum(self._wind[part], int(0.7 * change)))
        texture = Texture(levels, empty)
        seen, shadow_row = texture.without_shadow(sharpened(blob, levels, empty, threshold, change))
        mask = made_whole(seen, blob.faintness)
        left, top, width, height = cv2.boundingRect(mask)
        looks = self._looks(blob, seen & mask, texture, width * height)
        mask = mask[top : top + height, left : left + width]
        corner = blob.box.left + left, blob.box.top + top
        return silhouette_of(mask, corner, self.scene, looks, blob.box.top + shadow_row), mask

    def _looks(self, blob: Blob, mask: Image, texture: Texture, box_area_px: int) -> Looks:
        part = blob.box.slices
        levels, empty, change = self.picture.levels[part], self._empty[part], self._change[part]
        shade = cv2.mean(levels, mask)[0]
        contrast = cv2.mean(cv2.absdiff(levels, empty), mask)[0]
        news = cv2.norm(change, self._last_change[part], cv2.NORM_L1, blob.mask)
        return Looks(
            shade=shade,
            strength=cv2.mean(change, mask)[0] / max(cv2.mean(self._wind[part], mask)[0], 1),
            faintness=blob.faintness,
            evenness=abs(shade - cv2.mean(empty, mask)[0]) / max(contrast, 1),
            fill=cv2.countNonZero(mask) / box_area_px,
            sheerness=texture.sheerness(mask),
            stir=news / max(cv2.norm(change, cv2.NORM_L1, blob.mask), 1),
        )

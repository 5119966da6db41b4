"""What one frame shows that its background does not."""

import cv2
import numpy as np

from device.tracking import comparison
from device.tracking.background import Background
from device.tracking.blobs import Blob, find_blobs, grouped
from device.tracking.outlines import bodies_in, sharpened
from device.tracking.pictures import Picture
from device.tracking.shadows import Texture
from device.tracking.silhouettes import Looks, Silhouette, density, silhouette_of
from wildspeed.arrays import Image

# Stirring is judged against a frame about this much earlier, whatever the frame rate.
_STIR_S = 0.4
# Blurred, a stem is thinner than this.
_LEAST_THICKNESS_PX = 8


class Foreground:
    def __init__(self, picture: Picture, background: Background, last: "Foreground | None") -> None:
        self.picture = picture
        self.scene = background.scene
        self._faint, self._wind = background.faint_threshold, background.wind_threshold
        self._empty = comparison.relit(background.levels, picture.levels, self.scene)
        self._change = comparison.change(picture.levels, self._empty)
        earlier: list[tuple[float, Image]] = last._earlier if last else []
        if len(earlier) > 1 and picture.time_s - earlier[1][0] >= _STIR_S:
            earlier = earlier[1:]
        self._change_before = earlier[0][1] if earlier else np.zeros_like(self._change)
        self._earlier: list[tuple[float, Image]] = [*earlier, (picture.time_s, self._change)][:2]
        blobs = grouped(find_blobs(self._change, self._faint, self._wind, self.scene))
        self.blobs = [blob for blob in blobs if blob.thick_part(_LEAST_THICKNESS_PX).any()]

    def outlines(self, blob: Blob) -> list[tuple[Silhouette, Image]]:
        """The sharp silhouettes in a blob, without shadows, each with its mask over its own box."""
        part = blob.box.slices
        levels, empty = self.picture.levels[part], self._empty[part]
        change = cv2.mean(self._change[part], blob.mask)[0]
        # In front of plants, a plain animal need not change more than the plants do.
        threshold = np.maximum(self._faint[part], np.minimum(self._wind[part], int(0.7 * change)))
        texture = Texture(levels, empty)
        seen, shadow_row = texture.without_shadow(sharpened(blob, levels, empty, threshold, change))
        outlines = []
        for body in bodies_in(seen, blob.faintness):
            left, top, width, height = cv2.boundingRect(body)
            mask = body[top : top + height, left : left + width]
            corner = blob.box.left + left, blob.box.top + top
            looks = self._looks(blob, seen & body, texture)
            silhouette = silhouette_of(mask, corner, self.scene, looks, blob.box.top + shadow_row)
            outlines.append((silhouette, mask))
        return outlines

    def _looks(self, blob: Blob, mask: Image, texture: Texture) -> Looks:
        part = blob.box.slices
        levels, empty, change = self.picture.levels[part], self._empty[part], self._change[part]
        shade = cv2.mean(levels, mask)[0]
        area_px = max(cv2.countNonZero(mask), 1)
        contrast = cv2.norm(levels, empty, cv2.NORM_L1, mask) / area_px
        news = cv2.norm(change, self._change_before[part], cv2.NORM_L1, blob.mask)
        return Looks(
            shade=shade,
            strength=cv2.mean(change, mask)[0] / max(cv2.mean(self._wind[part], mask)[0], 1),
            faintness=blob.faintness,
            evenness=abs(shade - cv2.mean(empty, mask)[0]) / max(contrast, 1),
            solidity=int(density(mask, area_px).max()) / 255,
            sheerness=texture.sheerness(mask),
            stir=news / max(cv2.norm(change, cv2.NORM_L1, blob.mask), 1),
        )

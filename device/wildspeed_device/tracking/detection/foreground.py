"""What one frame shows that its backgrounds do not."""

import cv2

from wildspeed.arrays import Floats
from wildspeed_device.tracking.background.references import Backgrounds
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.detection.detector import CROP_PX, AnimalDetection, detect_in_crop
from wildspeed_device.tracking.detection.planes import cropped, input_planes
from wildspeed_device.tracking.detection.proposals import VIEW_PX, Proposals
from wildspeed_device.tracking.preprocess import Picture, Pixels


class Foreground:
    def __init__(
        self, picture: Picture, backgrounds: Backgrounds, last: "Foreground | None"
    ) -> None:
        """`last` is the block's previous one, whose resampled backgrounds serve again."""
        self.picture, self.scene = picture, backgrounds.scene
        self._pictures = [picture.pixels, *backgrounds.of(picture)]
        self._views: dict[int, Pixels] = last._views if last else {}

    def proposals(self) -> Proposals:
        known = self._views
        self._views = {
            id(each): known.get(id(each)) or cropped([each], self.scene, self.scene, VIEW_PX)[0]
            for each in self._pictures
        }
        return Proposals(input_planes([self._views[id(x)] for x in self._pictures]), self.scene)

    def animals_in(self, window: Box, mirror: bool = False) -> list[AnimalDetection]:
        """Returns the detector's answer for one window."""
        if not window.share_in(self.scene):
            return []
        planes = input_planes(cropped(self._pictures, window, self.scene, (CROP_PX, CROP_PX)))
        found = detect_in_crop(planes, window, mirror)
        return [each for each in found if each.box.within(self.scene).area]

    def shades(self, box: Box) -> Floats:
        """Returns a box's mean level in four bands, from top to bottom."""
        left, top, right, bottom = box.within(self.scene)
        third = (right - left) // 3
        middle = self.picture.levels[top:bottom, left + third : right - third]
        return cv2.resize(middle, (1, 4), interpolation=cv2.INTER_AREA).astype(float)

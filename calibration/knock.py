"""Has the camera moved since it was calibrated?

A view that cannot be matched is no evidence of a knock: it may be night, fog or an animal's
flank. So the watch keeps several anchors, views whose alignment it knows, and changes its
answer only when a frame matches one of them at another angle, or when a different scene stays.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration.model import Calibration
from calibration.registration import Registrar, turn_deg
from calibration.views import View
from wildspeed.arrays import Floats, Image

# Past this, the mount has given way, and the camera's height can no longer be trusted.
LARGEST_CORRECTED_DEG = 3.0
# A turn that moves nothing by this share of the frame's width may be grass bending in the wind.
SMALLEST_SHIFT = 0.0025
MAX_ANCHORS = 6
# An anchor is renewed as the scene changes, before it stops matching altogether.
_RENEWAL_SHARE = 0.6


@dataclass(frozen=True)
class Alignment:
    # Maps this frame's full-size pixels to the calibration's: a homography, row by row.
    realignment: list[float] | None = None
    moved: bool = False


@dataclass(frozen=True, eq=False)
class _Anchor:
    view: View
    turn: Floats  # from its rays to the calibration's


class KnockWatch:
    """Without a reference frame, the first view that is seen twice takes its place."""

    def __init__(self, calibration: Calibration) -> None:
        document = calibration.document
        self._registrar = Registrar.of(calibration)
        self._turn: Floats = np.eye(3)
        self._lost = False
        self._stranger: View | None = None  # the last view that matched no anchor
        self._anchors: list[_Anchor] = []  # the first is the reference
        if document.reference_jpeg:
            grey = cv2.imdecode(np.frombuffer(document.reference_jpeg, np.uint8), 0)
            if grey is not None:
                self._anchors.append(_Anchor(View(grey, document.reference_infrared), self._turn))

    def check(
        self, grey: Image, full_size_px: tuple[int, int], infrared: bool | None = None
    ) -> Alignment:
        """Call about once a burst, with a background where there is one."""
        self._observe(View(grey, infrared))
        if self._lost or turn_deg(self._turn) > LARGEST_CORRECTED_DEG:
            return Alignment(moved=True)
        if not self._is_noticeable(self._turn):
            return Alignment()
        return Alignment(self._registrar.homography(self._turn, full_size_px).ravel().tolist())

    def _observe(self, view: View) -> None:
        # The newest anchor in the same light is the likeliest to match.
        anchors = sorted(self._anchors, key=lambda anchor: anchor.view.lit_like(view))[::-1]
        familiar = False
        for anchor in anchors:
            match = self._registrar.match(anchor.view, view, anchor.turn.T @ self._turn)
            if match.turn is not None:
                return self._settle(anchor, view, match.turn, match.share)
            familiar |= match.familiar
        comparable = [anchor for anchor in anchors if anchor.view.lit_like(view)]
        for anchor in (comparable or anchors)[:2]:
            rough = self._registrar.search(anchor.view, view)
            if rough is not None:
                match = self._registrar.match(anchor.view, view, rough)
                if match.turn is not None:
                    return self._settle(anchor, view, match.turn, match.share)
        return self._meet_stranger(view, is_suspect=bool(comparable) and not familiar)

    def _settle(self, anchor: _Anchor, view: View, turn: Floats, share: float) -> None:
        turn = anchor.turn @ turn
        knocked = self._is_noticeable(self._turn.T @ turn)
        if knocked:
            # Other anchors may have been adopted after the knock, under the old alignment.
            self._anchors = list(dict.fromkeys([self._anchors[0], anchor]))
            self._turn = turn
        if knocked or share < _RENEWAL_SHARE:
            self._adopt(view, turn)
        self._lost, self._stranger = False, None

    def _meet_stranger(self, view: View, is_suspect: bool) -> None:
        if view.detailed_tiles.mean() < 0.3:
            return
        previous, self._stranger = self._stranger, view
        turn = self._registrar.match(previous, view, np.eye(3)).turn if previous else None
        if turn is None or self._is_noticeable(turn):
            return
        # A steady scene: either the old one in a new light, or another scene.
        self._lost |= is_suspect
        if not self._lost:
            self._adopt(view, self._turn)

    def _adopt(self, view: View, turn: Floats) -> None:
        self._anchors.append(_Anchor(view, turn))
        if len(self._anchors) > MAX_ANCHORS:
            alike = [anchor for anchor in self._anchors[1:-1] if anchor.view.lit_like(view)]
            self._anchors.remove((alike or self._anchors[1:])[0])

    def _is_noticeable(self, turn: Floats) -> bool:
        rays = self._registrar.lens.rays(np.array([[-0.4, 0.1], [0.4, 0.1]]))
        shift = np.abs(rays @ turn.T - rays).max() * np.exp(self._registrar.lens.log_focal)
        return bool(shift > SMALLEST_SHIFT)

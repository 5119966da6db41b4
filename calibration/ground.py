"""Where a camera's rays meet the ground: the plane, with any relief."""

from dataclasses import dataclass

import numpy as np

from calibration.camera import Camera, dot, stack
from calibration.relief import Relief
from wildspeed.arrays import Floats

_LEAST_DROP = 1e-9


@dataclass(frozen=True)
class Ground:
    """Like a `Camera`, it may stand for many at once."""

    camera: Camera
    relief: Relief | None
    weights: Floats
    horizon_blur: float = 0.0

    @classmethod
    def from_vectors(
        cls, vectors: Floats, relief: Relief | None, horizon_blur: float = 0.0
    ) -> "Ground":
        """Each row holds a camera's fields, then the relief's weights."""
        weights = vectors[:, None, len(Camera._fields) :]
        return cls(Camera.from_vectors(vectors), relief, weights, horizon_blur)

    def drop(self, picture: Floats) -> Floats:
        """The camera's height over each ray's depth. It is negative above the horizon."""
        return self._drop(self.camera.rays(picture), picture)

    def likely_drop(self, drop: Floats) -> Floats:
        """Given that the ray does meet the ground, as it must under an animal."""
        if not self.horizon_blur:
            return drop
        return np.asarray(
            self.horizon_blur * np.logaddexp(0, np.nan_to_num(drop) / self.horizon_blur)
        )

    def meet(self, picture: Floats) -> tuple[Floats, Floats]:
        """Each ray's position on the ground in local axes, and its drop."""
        rays = self.camera.rays(picture)
        drop = self._drop(rays, picture)
        depth_m = self.camera.height_m / np.maximum(self.likely_drop(drop), _LEAST_DROP)
        return self.camera.position_m[..., :2] + rays[..., :2] * depth_m[..., None], drop

    def clearance_m(self, points_m: Floats) -> Floats:
        """How far these points are above the ground."""
        drop = self.likely_drop(self.drop(self.camera.picture(points_m)))
        return np.asarray(self.camera.height_m - drop * self.camera.depth_m(points_m))

    def lift(self, local_m: Floats) -> Floats:
        """The points of the ground over these places in its plane, by Newton's method."""
        points_m = stack(local_m[..., 0], local_m[..., 1], 0.0)
        if self.relief is None:
            return points_m
        for _ in range(12):
            clearance_m = self.clearance_m(points_m)
            slope = (self.clearance_m(points_m + stack(0, 0, 1e-5)) - clearance_m) / 1e-5
            points_m[..., 2] -= clearance_m / np.maximum(slope, 0.1)
            if not np.any(np.abs(clearance_m) > 1e-5):
                break
        return points_m

    def _drop(self, rays: Floats, picture: Floats) -> Floats:
        if self.relief is None:
            return -rays[..., 2]
        return dot(self.relief.bumps(picture), self.weights) - rays[..., 2]

"""A calibration: pixels to metres and back, with errors. It needs NumPy alone."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from calibration.binding import Binding
from calibration.camera import Camera, length, stack, to_picture, to_pixels
from calibration.document import Document, check_aspect, convert_versioned, read_versioned
from wildspeed.arrays import Floats
from wildspeed.errors import CalibrationError
from wildspeed.files import write_whole
from wildspeed.records import CalibrationRecord, stable_id

ABOVE_HORIZON = "above_horizon"
BEYOND_CALIBRATION = "far_beyond_calibrated_ground"
OUTSIDE_FRAME = "far_outside_frame"
NO_PIXEL = "no_pixel"

MAX_WIDTHS_FROM_CENTRE = 2.0
MAX_TIMES_FARTHEST_MARK = 10.0

_NUDGE = 1e-4  # of a standard error or a pixel, for derivatives
_CHUNK = 2048  # pixels at a time, to bound memory


@dataclass(frozen=True)
class Located:
    """Ground positions; NaN, with a reason, where there is none."""

    xy_m: Floats
    jacobian_m_px: Floats  # d(x, y) / d(u, v)
    covariance_m2: Floats  # the calibration's own error, for an exact pixel
    distance_m: Floats
    distance_se_m: Floats
    angle_deg: Floats
    reason: list[str | None]


@dataclass(frozen=True)
class Calibration:
    id: str
    document: Document
    size_px: tuple[int, int]

    @classmethod
    def from_document(cls, document: Document) -> "Calibration":
        content = msgspec.json.encode(document, order="sorted").decode()
        return cls(stable_id("calibration", content), document, document.size_px)

    @classmethod
    def with_scale_error(cls, document: Document, local_m: Floats) -> "Calibration":
        """Fill in the error that is shared by the lengths measured around these places."""
        scale_se = cls("draft", document, document.size_px)._shared_relative_se(local_m)
        return cls.from_document(msgspec.structs.replace(document, scale_relative_se=scale_se))

    @classmethod
    def from_record(cls, record: CalibrationRecord) -> "Calibration":
        try:
            document = convert_versioned(record.document, Document, f"Calibration {record.id}")
        except msgspec.ValidationError as error:
            raise CalibrationError(f"Calibration {record.id} is not valid: {error}.") from error
        return cls(record.id, document, document.size_px)

    def to_record(self) -> CalibrationRecord:
        content = msgspec.json.decode(msgspec.json.encode(self.document))
        return CalibrationRecord(id=self.id, document=content)

    @cached_property
    def camera(self) -> Camera:
        return Camera(**self.document.camera)

    @property
    def scale_relative_se(self) -> float:
        """The error shared by all lengths, which does not average out over passages."""
        return self.document.scale_relative_se

    @property
    def camera_xy_m(self) -> tuple[float, float]:
        x_m, y_m = self.from_local_m(np.zeros(2)).tolist()
        return x_m, y_m

    @property
    def camera_height_m(self) -> float:
        return float(length(self.camera.position_m))

    def for_size(self, size_px: tuple[int, int]) -> "Calibration":
        """The same view at another resolution, under the same ID."""
        check_aspect("calibration", self.document.size_px, size_px)
        return self if size_px == self.size_px else replace(self, size_px=size_px)

    def check_binding(self, actual: Binding) -> None:
        """Refuse a Pi camera whose settings give another view than the calibrated one."""
        if self.document.binding:
            self.document.binding.check(actual)

    def to_local_m(self, xy_m: ArrayLike) -> Floats:
        """From the user's axes to the camera's own: x right, y ahead."""
        centred_m = np.subtract(xy_m, self.document.origin_m)
        return self.camera.to_local(centred_m, self.document.mirrored)

    def from_local_m(self, local_m: Floats) -> Floats:
        centred_m = self.camera.to_user(local_m, self.document.mirrored)
        return np.asarray(centred_m + self.document.origin_m)

    def horizon_v(self, u: ArrayLike) -> Floats:
        """The row above which there is no ground. It may lie outside the frame."""
        columns = to_picture(stack(u, 0.0), self.size_px)[..., 0]
        top = np.full(columns.shape, -MAX_WIDTHS_FROM_CENTRE)
        for step in MAX_WIDTHS_FROM_CENTRE / 2.0 ** np.arange(20):
            picture = stack(columns, top + step)
            sky = self._drop(self.camera.rays(picture), picture, self._weights) < self._least_drop
            top = top + step * sky
        return to_pixels(stack(columns, top), self.size_px)[..., 1]

    def ground_m(self, pixels_px: ArrayLike) -> Floats:
        """Positions alone, cheaply; NaN where there is none."""
        local_m, faults = self._checked_local_m(self._picture(pixels_px))
        local_m[np.any(faults, axis=0)] = np.nan
        return self.from_local_m(local_m)

    def locate(self, pixels_px: ArrayLike) -> Located:
        picture = self._picture(pixels_px)
        starts = range(0, max(len(picture), 1), _CHUNK)
        parts = [self._locate(picture[start : start + _CHUNK]) for start in starts]
        arrays = [
            np.concatenate([getattr(part, field.name) for part in parts])
            for field in fields(Located)[:-1]
        ]
        return Located(*arrays, reason=[reason for part in parts for reason in part.reason])  # type: ignore[misc]

    def project(self, xy_m: ArrayLike, height_m: ArrayLike = 0.0) -> Floats:
        """The pixels of points plumb above the local ground; NaN behind the camera."""
        feet_m = self._surface_m(self.to_local_m(np.reshape(xy_m, (-1, 2))))
        points_m = feet_m + np.reshape(height_m, (-1, 1)) * self.camera.up
        return to_pixels(self.camera.picture(points_m), self.size_px)

    def path_relative_se(self, path_xy_m: ArrayLike) -> float:
        """The calibration's error in the length of a path of two or more points, as a share."""
        picture = self._picture(self.project(path_xy_m))
        steps_m = np.diff(self._varied_local_m(picture), axis=1)
        lengths_m = length(steps_m).sum(axis=1)
        if not lengths_m[0] > 1e-6:
            return self.scale_relative_se
        # Unmodelled ground lifts or lowers the path as a whole, which scales it.
        ground = np.mean(self._ground_relative_se(picture))
        return float(np.hypot(length(lengths_m[1:] / lengths_m[0] - 1) / _NUDGE, ground))

    def _shared_relative_se(self, local_m: Floats) -> float:
        """The error in the mean length of short steps, in every direction, at these places."""
        pixels_px = self.project(self.from_local_m(local_m))
        picture = self._picture(pixels_px[np.isfinite(pixels_px[:, 0])])
        here_m = self._varied_local_m(picture)
        across_m, down_m = (
            self._varied_local_m(picture + step) - here_m for step in np.eye(2) * 1e-3
        )
        areas_m2 = np.abs(np.linalg.det(np.stack([across_m, down_m], axis=-1)))
        errors = np.mean(np.log(areas_m2[1:] / areas_m2[0]) / 2, axis=1) / _NUDGE
        # Animals keep to a few routes, so roughness averages out only in part.
        return float(np.hypot(length(errors), self.document.ground_error.roughness / 3))

    def _picture(self, pixels_px: ArrayLike) -> Floats:
        pixels = np.asarray(pixels_px, dtype=float).reshape(-1, 2)
        return to_picture(np.clip(pixels, -1e9, 1e9), self.size_px)

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.document.relief_weights)

    @property
    def _least_drop(self) -> float:
        return -3 * self.document.ground_error.horizon_blur

    def _drop(self, rays: Floats, picture: Floats, weights: Floats) -> Floats:
        if self.document.relief is None:
            return -rays[..., 2]
        return np.asarray(np.inner(weights, self.document.relief.bumps(picture)) - rays[..., 2])

    def _on_ground(self, drop: Floats) -> Floats:
        """The likely drop of a ray that is known to meet the ground, so is not negative."""
        blur = max(self.document.ground_error.horizon_blur, 1e-9)
        return np.asarray(np.maximum(blur * np.logaddexp(0, np.nan_to_num(drop) / blur), 1e-9))

    def _local_m(self, camera: Camera, rays: Floats, drop: Floats) -> Floats:
        depth_m = camera.height_m / self._on_ground(drop)
        return camera.position_m[..., :2] + rays[..., :2] * depth_m[..., None]  # type: ignore[no-any-return]

    def _checked_local_m(self, picture: Floats) -> tuple[Floats, list[Any]]:
        rays = self.camera.rays(picture)
        drop = self._drop(rays, picture, self._weights)
        local_m = self._local_m(self.camera, rays, drop)
        return local_m, [
            np.isnan(drop),
            length(picture) > MAX_WIDTHS_FROM_CENTRE,
            drop <= self._least_drop,
            length(local_m) > MAX_TIMES_FARTHEST_MARK * self.document.farthest_mark_m,
        ]

    @cached_property
    def _varied(self) -> tuple[Camera, Floats]:
        """This camera and relief, then one nudged along each error mode."""
        modes = np.array(self.document.error_modes)
        vectors = np.r_[self.camera, self._weights] + _NUDGE * np.vstack([0 * modes[0], modes])
        return Camera.from_vectors(vectors), vectors[:, len(self.camera) :]

    def _varied_local_m(self, picture: Floats) -> Floats:
        cameras, weights = self._varied
        rays = cameras.rays(picture)
        return self._local_m(cameras, rays, self._drop(rays, picture, weights))

    def _ground_relative_se(self, picture: Floats) -> Floats:
        error, rays = self.document.ground_error, self.camera.rays(picture)
        drop = self._on_ground(self._drop(rays, picture, self._weights))
        # Beyond the marks nobody has looked at the ground, so its error grows with distance.
        beyond = self.camera.height_m / drop / self.document.farthest_mark_m
        return np.asarray(np.hypot(error.roughness * np.maximum(beyond, 1), error.drop_se / drop))

    def _locate(self, picture: Floats) -> Located:
        local_m, faults = self._checked_local_m(picture)
        local_m[np.any(faults, axis=0)] = np.nan
        names = [NO_PIXEL, OUTSIDE_FRAME, ABOVE_HORIZON, BEYOND_CALIBRATION]
        mirrored = self.document.mirrored
        centred_m = self.camera.to_user(local_m, mirrored)

        nudges = np.eye(2) * _NUDGE / self.size_px[0]
        moved_m = [self._checked_local_m(picture + nudge)[0] for nudge in nudges]
        jacobian = (self.camera.to_user(np.array(moved_m), mirrored) - centred_m) / _NUDGE

        varied_m = self._varied_local_m(picture)[1:]
        ground = self._ground_relative_se(picture)
        cameras = Camera(*(field[1:] for field in self._varied[0]))
        errors_m = (cameras.to_user(varied_m, mirrored) - centred_m) / _NUDGE
        along_ray_m = (centred_m - (self.camera.x_m, self.camera.y_m)) * ground[:, None]
        errors_m = np.concatenate([errors_m, along_ray_m[None]])
        distance_m = length(local_m)
        distance_errors_m = ((length(varied_m) - distance_m) / _NUDGE).T
        return Located(
            xy_m=centred_m + self.document.origin_m,
            jacobian_m_px=jacobian.transpose(1, 2, 0),
            covariance_m2=errors_m.transpose(1, 2, 0) @ errors_m.transpose(1, 0, 2),
            distance_m=distance_m,
            distance_se_m=np.hypot(length(distance_errors_m), distance_m * ground),
            angle_deg=np.degrees(np.arctan2(local_m[:, 0], local_m[:, 1])),
            reason=[name or None for name in np.select(faults, names, "").tolist()],
        )

    def _surface_m(self, local_m: Floats) -> Floats:
        """Lift points from the plane to the ground that `locate` sees, by Newton's method."""
        points_m = stack(local_m[:, 0], local_m[:, 1], 0.0)
        if self.document.relief is None and not self.document.ground_error.horizon_blur:
            return points_m
        for _ in range(12):
            gap_m = self._height_above_ground_m(points_m)
            if not np.any(np.abs(gap_m) > 1e-7):
                break
            slope = (self._height_above_ground_m(points_m + np.array([0, 0, 1e-6])) - gap_m) / 1e-6
            points_m[:, 2] -= gap_m / np.maximum(slope, 0.05)
        return points_m

    def _height_above_ground_m(self, points_m: Floats) -> Floats:
        picture = self.camera.picture(points_m)
        drop = self._on_ground(self._drop(self.camera.rays(picture), picture, self._weights))
        return np.asarray(self.camera.height_m - drop * self.camera.depth_m(points_m))


def load_calibration(path: Path) -> Calibration:
    document = read_versioned(path, Document, "calibration", "wildspeed calibrate")
    return Calibration.from_document(document)


def save_calibration(calibration: Calibration, path: Path) -> None:
    write_whole(path, msgspec.json.encode(calibration.document) + b"\n")

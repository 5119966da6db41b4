"""Smooth departures of the ground from its plane.

A ray that drops by s per metre of depth meets a plane h metres below at depth h / s. Relief is
a smooth correction to s across the picture. Unlike a height map, that gives each pixel exactly
one position however low the camera, so a track never jumps behind a hummock.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from wildspeed.arrays import Floats

COLUMNS, ROWS = 5, 6
BUMPS = COLUMNS * ROWS


class Relief(Struct, frozen=True):
    """A grid of Gaussian bumps, evenly spaced across the view and in log distance."""

    # The plane's drop is about a·u + b·v + c.
    drop_plane: tuple[float, float, float]
    far_drop: Annotated[float, Meta(ge=1e-9)]
    near_drop: Annotated[float, Meta(ge=1e-9)]

    def bumps(self, picture: Floats) -> Floats:
        """Each bump's share of the drop at these places, for a weight of one."""
        drop = picture @ self.drop_plane[:2] + self.drop_plane[2]
        row = np.arcsinh(drop / self.far_drop) / np.arcsinh(self.near_drop / self.far_drop)
        rows = _gaussians(row, ROWS) * np.hypot(drop, self.far_drop)[..., None]
        columns = _gaussians(picture[..., 0] + 0.5, COLUMNS)
        return (rows[..., :, None] * columns[..., None, :]).reshape(*drop.shape, BUMPS)


def typical_modes() -> Floats:
    """Independent errors of the weights, for relief of the camera's height at mid distance."""
    rows, columns = np.divmod(np.arange(BUMPS), COLUMNS)
    apart = np.hypot((rows - rows[:, None]) / 0.7, (columns - columns[:, None]) / 1.5)
    # Farther bumps are wider on the ground, and wide bumps are higher.
    heights = 3 ** (0.5 - rows / (ROWS - 1))
    return np.asarray(np.linalg.cholesky(np.exp(-apart)).T * heights / 2)


def _gaussians(fraction: Floats, count: int) -> Floats:
    """Scaled so that independent weights give the same variance everywhere, outside too."""
    steps = np.clip(fraction * (count - 1), -3, count + 2)[..., None] - np.arange(count)
    values = np.exp(-(steps**2) / 2)
    return np.asarray(values / np.linalg.norm(values, axis=-1, keepdims=True))

"""Places descriptions so that the dot product of two says how alike their animals are."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wildspeed.arrays import Floats, Ints
from wildspeed.species.descriptions import STORED_TYPE
from wildspeed.species.model import DIMENSIONS

MOST_REFERENCES = 1000
ROWS_AT_ONCE = 4096

# Added to each direction's share of the variance between crops, before dividing by it.
_SHRINKAGE = 0.005
_NEIGHBOURS = 3
# A passage is moved towards each of its reciprocal neighbours by this times their likeness squared.
_PULL = 0.5
# A passage this near in time, at the same camera, may be the same animal in the same light.
_SAME_OCCASION_S = 1800.0

# One for each passage. `crowding` is its mean likeness to its nearest neighbours in the survey.
POINT = np.dtype(
    [("vector", STORED_TYPE, DIMENSIONS), ("crowding", "f4"), ("camera", "u4"), ("time_s", "f8")]
)
Points = NDArray[np.void]


@dataclass(frozen=True)
class Described:
    """Passages' descriptions, with a number for the camera of each and its time on that clock."""

    descriptions: Floats
    cameras: Ints
    times_s: Floats

    def __getitem__(self, rows: Ints | slice) -> "Described":
        return Described(self.descriptions[rows], self.cameras[rows], self.times_s[rows])


class Space:
    """Within-class covariance normalisation (Hatch et al. 2006), learned without labels.

    What differs between two crops of one animal, such as pose and framing, is played down.
    Passages that are among each other's nearest neighbours are then drawn together (k-reciprocal
    query expansion, Zhong et al. 2017), so that unlabelled ones bridge a species' poses and lights.
    """

    def __init__(self, references: Described) -> None:
        """`references` is a sample of the survey, as `spread` picks it."""
        crops = references.descriptions.astype(np.float64)
        differences = crops[:, 0] - crops[:, 1]
        variances, axes = np.linalg.eigh(differences.T @ differences)
        shares = variances / max(variances.sum(), 1e-9)
        self._whitening = (axes / np.sqrt(shares + _SHRINKAGE)).astype(np.float32)
        self._references = references
        self._reference_vectors = self._vectors(references.descriptions)
        _, likeness = self._neighbours(self._reference_vectors, references)
        # How like each reference a passage must be, to be among its neighbours, but for rounding.
        self._least_likeness = likeness.min(axis=1) - 1e-5

    def place(self, passages: Described) -> Points:
        points = np.empty(len(passages.cameras), POINT)
        points["camera"], points["time_s"] = passages.cameras, passages.times_s
        for start in range(0, len(points), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            vectors = self._vectors(passages.descriptions[rows])
            nearest, likeness = self._neighbours(vectors, passages[rows])
            pulls = _PULL * likeness**2 * (likeness >= self._least_likeness[nearest])
            vectors += np.einsum("pn,pnd->pd", pulls, self._reference_vectors[nearest])
            points["vector"][rows], points["crowding"][rows] = _unit(vectors), likeness.mean(axis=1)
        return points

    def _vectors(self, descriptions: Floats) -> Floats:
        return _unit(descriptions.astype(np.float32).sum(axis=1) @ self._whitening)

    def _neighbours(self, vectors: Floats, passages: Described) -> tuple[Ints, Floats]:
        """Each passage's nearest references from other occasions, and its likeness to them."""
        likeness = vectors @ self._reference_vectors.T
        whereabouts = ((each.cameras, each.times_s) for each in (passages, self._references))
        likeness[same_occasion(*whereabouts)] = 0
        count = min(_NEIGHBOURS, likeness.shape[1])
        nearest = likeness.argpartition(-count, axis=1)[:, -count:]
        return nearest, np.take_along_axis(likeness, nearest, axis=1).clip(min=0)


def same_occasion(some: tuple[Ints, Floats], others: tuple[Ints, Floats]) -> tuple[Ints, Ints]:
    """The rows and columns of the pairs that were near in time at one camera.

    Each argument holds passages' cameras and times.
    """
    rows, columns = np.nonzero(some[0][:, None] == others[0])
    is_near = np.abs(some[1][rows] - others[1][columns]) < _SAME_OCCASION_S
    return rows[is_near], columns[is_near]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def camera_numbers(sites: Iterable[str]) -> Ints:
    """A lasting number for each site. Successive cards of one site show the same view."""
    return np.array([zlib.crc32(site.encode()) for site in sites], np.uint32)


def spread(count: int, most: int = MOST_REFERENCES) -> Ints:
    """At most `most` indices, evenly spread among `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def vectors_of(points: Points) -> Floats:
    return points["vector"].astype(np.float32)

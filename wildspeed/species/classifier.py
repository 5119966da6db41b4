"""Ridge regression from labelled passages to their species, with a score that falls for novelty."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.species.space import ROWS_AT_ONCE, Points, spread, vectors_of

# From one passage's start to the next.
_INDEPENDENCE_GAP_S = 300.0

_RIDGE = 0.3
_NOVELTY_WEIGHT = 1.5
# Any picture of an animal gets about this much from some species.
_LEAST_OUTPUT = 0.28
# More of one species add time, and outweigh the rare ones.
_MOST_EXAMPLES, _MOST_WEIGHT = 1000, 100


@dataclass(frozen=True)
class Examples:
    """Labelled passages. Each visit weighs one, however many passages it has."""

    points: Points
    classes: Ints
    visits: Ints
    weights: Floats

    @classmethod
    def among(cls, points: Points, classes: Ints) -> "Examples":
        """`classes` numbers each point's species from 0, and is -1 where it has no label."""
        members = [np.flatnonzero(classes == each) for each in range(classes.max() + 1)]
        chosen = np.concatenate([own[spread(len(own), _MOST_EXAMPLES)] for own in members])
        chosen = chosen[np.lexsort((points["time_s"][chosen], points["camera"][chosen]))]
        points, classes = points[chosen], classes[chosen]
        starts = (np.diff(points["time_s"]) > _INDEPENDENCE_GAP_S) | (
            np.diff(points["camera"]) != 0
        )
        visits = np.r_[0, np.cumsum(starts)]
        _, own, sizes = np.unique(
            visits * len(members) + classes, return_inverse=True, return_counts=True
        )
        weights = 1 / sizes[own]
        weights *= np.minimum(1, _MOST_WEIGHT / np.bincount(classes, weights))[classes]
        return cls(points, classes, visits, weights.astype(np.float32))

    @cached_property
    def vectors(self) -> Floats:
        return vectors_of(self.points)

    @cached_property
    def class_count(self) -> int:
        return int(self.classes.max()) + 1

    @cached_property
    def moments(self) -> Floats:
        return self.moments_of(np.ones(len(self.classes), bool))

    def moments_of(self, chosen: Bools) -> Floats:
        """The normal equations of some examples: both sides, side by side."""
        vectors, targets = self.vectors[chosen], np.eye(self.class_count)[self.classes[chosen]]
        weighted = vectors.T * self.weights[chosen]
        return np.hstack([weighted @ vectors, weighted @ targets])


class Classifier:
    """Has no intercept, so every output shrinks for a passage that is like no example."""

    def __init__(self, examples: Examples, held_out: Bools | None = None) -> None:
        held_out = np.zeros(len(examples.classes), bool) if held_out is None else held_out
        moments = examples.moments - examples.moments_of(held_out)
        gram, sums = np.hsplit(moments, [len(moments)])
        self._weights = np.linalg.solve(gram + _RIDGE * np.eye(len(gram)), sums).astype(np.float32)
        self._vectors, self._classes = examples.vectors, np.where(held_out, -1, examples.classes)
        self._is_known = np.isin(np.arange(examples.class_count), self._classes)

    def predict(self, points: Points) -> tuple[Ints, Floats]:
        """Each point's likeliest class, and its score: near 1 if typical, near 0 if novel.

        The score is the regression's output, less a penalty where the passage is more like its
        neighbours in the survey than like any example. So a species that is common, but has no
        label yet, scores low.
        """
        classes, scores = np.empty(len(points), int), np.empty(len(points), np.float32)
        for start in range(0, len(points), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            classes[rows], scores[rows] = self._predict(points[rows])
        return classes, scores

    def _predict(self, points: Points) -> tuple[Ints, Floats]:
        vectors = vectors_of(points)
        outputs = np.where(self._is_known, vectors @ self._weights, -1)
        classes, likeness = outputs.argmax(axis=1), np.zeros(len(points), np.float32)
        for each in np.unique(classes):
            examples = self._vectors[self._classes == each]
            likeness[classes == each] = (vectors[classes == each] @ examples.T).max(1, initial=0)
        novelty = _NOVELTY_WEIGHT * np.maximum(points["crowding"] - likeness, 0)
        best = outputs.max(axis=1)
        return classes, np.where(best > _LEAST_OUTPUT, best - novelty, 0)

"""Cross-validation, which sets the score above which each species is accepted unasked."""

from dataclasses import dataclass

import numpy as np

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.species.classifier import Classifier, Examples

# Of accepted visits, the share that may be wrong.
MOST_WRONG = 0.03
# Of the visits of a species that has no labels, the share that may be accepted as another.
MOST_MISTAKEN = 0.05
# Labels can lack any look-alike, so no threshold is lower than the first. One pair of look-alikes
# raises its own thresholds freely, but the others' only to the second.
_LEAST_THRESHOLD, _MOST_SHARED_THRESHOLD = 0.4, 0.43
# Nor is one lower than this share of the lower quartile of the species' own held-out scores. That
# keeps out a look-alike that no label shows, such as a coyote among foxes.
_TYPICAL_SHARE = 0.8

_MOST_FOLDS = 20
# Labelled visits of a species; and held-out visits that must have been accepted, in all.
_LEAST_VISITS, _LEAST_CHECKED = 3, 4


@dataclass(frozen=True)
class Validation:
    """Each class's threshold, infinite where unsupported; and how held-out visits fared."""

    thresholds: Floats
    wrong: int = 0
    checked: int = 0


@dataclass(frozen=True)
class _Outcomes:
    """Predictions for held-out examples: the highest scoring of each visit and true class."""

    truth: Ints
    predicted: Ints
    scores: Floats


def validate(examples: Examples) -> tuple[Validation, Validation]:
    """With whole visits held out, and with whole cameras.

    The first holds for a species at a camera where it has been labelled, the second elsewhere.
    """
    never = Validation(np.full(examples.class_count, np.inf))
    if examples.class_count < 2:
        return never, never
    floors = _novelty_thresholds(examples)
    _, cameras = np.unique(examples.points["camera"], return_inverse=True)
    by_visit = _validation(_held_out(examples, examples.visits % _MOST_FOLDS), floors) or never
    if not cameras.any():
        return by_visit, never
    by_camera = _validation(_held_out(examples, cameras % _MOST_FOLDS), by_visit.thresholds)
    return by_visit, by_camera or never


def _novelty_thresholds(examples: Examples) -> Floats:
    """Scores that a species rarely reaches as another, when its own labels are left out."""
    outcomes = _held_out(examples, examples.classes)
    reached = np.quantile(outcomes.scores, 1 - MOST_MISTAKEN)
    shared = np.clip(reached, _LEAST_THRESHOLD, _MOST_SHARED_THRESHOLD)
    thresholds = np.full(examples.class_count, shared)
    for species in range(examples.class_count):
        own = outcomes.truth == species
        for other in np.unique(outcomes.predicted[own]):
            scores = np.where(outcomes.predicted[own] == other, outcomes.scores[own], 0)
            thresholds[other] = max(thresholds[other], np.quantile(scores, 1 - MOST_MISTAKEN))
    return thresholds


def _held_out(examples: Examples, folds: Ints) -> _Outcomes:
    predicted, scores = np.empty(len(folds), int), np.empty(len(folds))
    for fold in np.unique(folds):
        out = folds == fold
        predicted[out], scores[out] = Classifier(examples, out).predict(examples.points[out])
    order = np.argsort(-scores)
    visits = examples.visits * examples.class_count + examples.classes
    best = order[np.unique(visits[order], return_index=True)[1]]
    return _Outcomes(examples.classes[best], predicted[best], scores[best])


def _validation(outcomes: _Outcomes, floors: Floats) -> Validation | None:
    is_right, thresholds = outcomes.predicted == outcomes.truth, np.full(len(floors), np.inf)
    for species, floor in enumerate(floors):
        named, visits = outcomes.predicted == species, np.sum(outcomes.truth == species)
        if visits >= _LEAST_VISITS and np.any(is_right & named):
            typical = _TYPICAL_SHARE * np.quantile(outcomes.scores[is_right & named], 0.25)
            above = named & (outcomes.scores > (least := max(floor, typical)))
            thresholds[species] = _raised(least, outcomes.scores[above], is_right[above])
    accepted = outcomes.scores > thresholds[outcomes.predicted]
    if accepted.sum() < _LEAST_CHECKED:
        return None
    return Validation(thresholds, int(np.sum(accepted & ~is_right)), int(accepted.sum()))


def _raised(floor: float, scores: Floats, is_right: Bools) -> float:
    """The least threshold, from `floor` up, above which few enough are wrong."""
    order = np.argsort(-scores)
    wrong_shares = np.cumsum(~is_right[order]) / np.arange(1, len(order) + 1)
    kept = np.flatnonzero(wrong_shares <= MOST_WRONG).max(initial=-1) + 1
    return floor if kept == len(order) else float(scores[order[kept]])

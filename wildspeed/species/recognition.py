"""Suggests a species for every passage of a survey, and says which suggestions to accept."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.records import RECOGNISED, Label
from wildspeed.records.counting import exclusion_named
from wildspeed.species.classifier import Classifier, Examples
from wildspeed.species.labels import UNKNOWN
from wildspeed.species.space import Points, spread, vectors_of
from wildspeed.species.validation import Validation, validate

# A score below this is like no labelled species.
_UNKNOWN_SCORE = 0.14
# Worth offering among others, for a person to accept at once. With fewer labelled visits than
# this, everything in one light scores high.
_SURE_SCORE, _LEAST_VISITS = 0.45, 9
# A logistic curve turns scores into confidences.
_EVEN_SCORE, _SCORE_SCALE = 0.2, 0.08
_MOST_CANDIDATES, _MOST_QUESTIONS = 600, 30


@dataclass(frozen=True)
class Suggestions:
    """Arrays with an entry for each passage."""

    names: Sequence[str]
    # Indexes `names`; -1 for a passage that is like none of them.
    classes: Ints
    confidences: Floats
    is_sure: Bools
    accepted: Bools
    # Whether its species has been labelled at its camera.
    is_familiar: Bools
    by_visit: Validation
    by_camera: Validation

    def label(self, index: int) -> Label:
        """The suggestion for a passage. If accepted, it states how cross-validation fared."""
        each = self.classes[index]
        check = self.by_visit if self.is_familiar[index] else self.by_camera
        return Label(
            species=self.names[each] if each >= 0 else UNKNOWN,
            source=RECOGNISED,
            confidence=round(float(self.confidences[index]), 3),
            validation=(check.wrong, check.checked) if self.accepted[index] else None,
        )


class Recogniser:
    """A classifier, with the thresholds that cross-validation on its labels supports."""

    def __init__(self, points: Points, species: Sequence[str | None]) -> None:
        """`species` is what a person has called each point, or None. At least one is named."""
        self.names, classes = _classes(species)
        examples = Examples.among(points, classes)
        self._classifier = Classifier(examples)
        self._visit_count = int(examples.visits.max()) + 1
        self._familiar = np.unique(self._pairs(examples.points, examples.classes))
        self.by_visit, self.by_camera = validate(examples)

    def suggest(self, points: Points) -> Suggestions:
        classes, scores = self._classifier.predict(points)
        is_familiar = np.isin(self._pairs(points, classes), self._familiar)
        thresholds = np.where(
            is_familiar, self.by_visit.thresholds[classes], self.by_camera.thresholds[classes]
        )
        confidences = 1 / (1 + np.exp((_EVEN_SCORE - scores) / _SCORE_SCALE))
        is_known = scores >= _UNKNOWN_SCORE
        return Suggestions(
            self.names,
            np.where(is_known, classes, -1),
            confidences,
            (scores > _SURE_SCORE) & (self._visit_count >= _LEAST_VISITS),
            scores > thresholds,
            is_familiar,
            self.by_visit,
            self.by_camera,
        )

    def _pairs(self, points: Points, classes: Ints) -> Ints:
        return np.asarray(points["camera"].astype(int) * len(self.names) + classes)


def priorities(points: Points, labelled: Points, suggestions: Suggestions | None) -> Floats:
    """How much a label for each of the unlabelled `points` would teach: higher is more.

    The first few are picked in turn, each to be like as many unaccepted passages as possible that
    nothing labelled or picked is like (greedy facility location). The rest follow by doubt.
    """
    ranks = 1 - suggestions.confidences if suggestions else np.zeros(len(points))
    candidates = np.flatnonzero(~suggestions.accepted) if suggestions else np.arange(len(points))
    candidates = candidates[spread(len(candidates), _MOST_CANDIDATES)]
    vectors = vectors_of(points[candidates])
    known = vectors_of(labelled[spread(len(labelled), 10 * _MOST_CANDIDATES)])
    likeness, covered = vectors @ vectors.T, (vectors @ known.T).max(axis=1, initial=0)
    for turn in range(min(_MOST_QUESTIONS, len(candidates))):
        best = np.maximum(likeness - covered, 0).sum(axis=1).argmax()
        ranks[candidates[best]] = max(ranks[candidates[best]], 1 + _MOST_QUESTIONS - turn)
        covered = np.maximum(covered, likeness[best])
    return np.asarray(ranks)


def outcome(recognised: int, unlabelled: int, suggestions: Suggestions) -> str:
    """Says how many passages were recognised, and what cross-validation measured."""
    checks = {"visits": suggestions.by_visit, "visits at other cameras": suggestions.by_camera}
    errors = [f"{c.wrong:,} of {c.checked:,} {name}" for name, c in checks.items() if c.checked]
    if not errors:
        return (
            "No suggestion is accepted unasked, as cross-validation does not support it yet. "
            "Label three or more visits of each species."
        )
    return (
        f"Recognised {recognised:,} of {unlabelled:,} unlabelled passages. "
        f"Wrong in cross-validation: {', and '.join(errors)}."
    )


def _classes(species: Sequence[str | None]) -> tuple[list[str], Ints]:
    """The commonest spelling of each class, and each passage's class or -1."""
    keys = {
        name: exclusion_named(name) or name.casefold()
        for name, _ in Counter(species).most_common()
        if name
    }
    names = {key: name for name, key in reversed(keys.items())}
    order = sorted(names)
    numbers: dict[str | None, int] = {name: order.index(key) for name, key in keys.items()}
    return [names[key] for key in order], np.array([numbers.get(name, -1) for name in species])

"""Finds people and vehicles that the screen missed, by their likeness to those that it found."""

import numpy as np

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.species.space import ROWS_AT_ONCE, Points, same_occasion, spread, vectors_of

_MOST_PEOPLE, _MOST_OTHERS = 500, 2000
# A passage must be so like one of them, and so much more than like anything else.
_LEAST_LIKENESS, _LEAST_LEAD = 0.5, 0.1


def people_alike(points: Points, is_person: Bools, in_doubt: Bools, asked: Ints) -> Ints:
    """For each `asked` point, the index of the person or vehicle that it is taken for, or -1.

    This is a nearest-neighbour rule, so an animal is safe if its species shows on another occasion.

    Args:
        points: The survey's passages.
        is_person: Which are known people or vehicles.
        in_doubt: Which the screen suspects. Those need only the lead.
        asked: Indices of passages with no label.
    """
    people, others = np.flatnonzero(is_person), np.flatnonzero(~is_person & ~in_doubt)
    if not (len(people) and len(others) and len(asked)):
        return np.full(len(asked), -1)
    people = people[spread(len(people), _MOST_PEOPLE)]
    nearest, likeness = _nearest(points[asked], points[people])
    lead = likeness - _nearest(points[asked], points[others[spread(len(others), _MOST_OTHERS)]])[1]
    is_taken = (lead > _LEAST_LEAD) & (in_doubt[asked] | (likeness > _LEAST_LIKENESS))
    return np.where(is_taken, people[nearest], -1)


def _nearest(points: Points, references: Points) -> tuple[Ints, Floats]:
    nearest, best = np.empty(len(points), int), np.empty(len(points))
    for start in range(0, len(points), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        likeness = vectors_of(points[rows]) @ vectors_of(references).T
        whereabouts = ((each["camera"], each["time_s"]) for each in (points[rows], references))
        likeness[same_occasion(*whereabouts)] = 0
        nearest[rows], best[rows] = likeness.argmax(axis=1), likeness.max(axis=1)
    return nearest, best

"""Which of the server's passages teach a species, and which await one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wildspeed.arrays import Bools, Ints
from wildspeed.records import DETECTED, RECOGNISED, UNLABELLED, Label
from wildspeed.species.labels import LEAST_CONFIDENCE, WITHDRAWN, taught_species
from wildspeed_server.live.columns import Snapshot

# The first stands for any label from outside.
_SOURCES = ["", RECOGNISED, DETECTED]


@dataclass(frozen=True)
class SurveyLabels:
    """Arrays by passage number."""

    index: Snapshot
    # A species, or None.
    taught: NDArray[np.object_]
    teaches: Bools
    is_open: Bools

    @classmethod
    def of(cls, index: Snapshot) -> "SurveyLabels":
        # The rule is applied once to each combination of values. A code of -1 is no value.
        words = [[*index.labels("species"), ""], [*index.labels("status"), ""], _SOURCES]
        sources = [_SOURCES.index(s) if s in _SOURCES else 0 for s in index.labels("label_source")]
        columns = index["species"], index["status"], np.array([*sources, 0])[index["label_source"]]
        sizes = [len(each) for each in words]
        codes = 2 * np.ravel_multi_index(columns, sizes, mode="wrap")
        codes += index["label_confidence"] < LEAST_CONFIDENCE
        counts = np.bincount(codes)
        taught, is_open = np.full(len(counts), None), np.zeros(len(counts), bool)
        for kind in np.flatnonzero(counts):
            places, is_unsure = np.unravel_index(kind // 2, sizes), kind % 2
            species, status, source = (each[n] for each, n in zip(words, places, strict=True))
            if status in WITHDRAWN:
                continue
            label = Label(species=species, source=source, confidence=0 if is_unsure else None)
            taught[kind] = taught_species(None if species == UNLABELLED else label, status)
            is_open[kind] = not taught[kind] and (species == UNLABELLED or source == RECOGNISED)
        return cls(index, taught[codes], taught.astype(bool)[codes], is_open[codes])

    def differs(self, other: "SurveyLabels", numbers: Ints) -> bool:
        """Whether a person has changed the label of any of these passages."""
        is_same = np.array_equal(self.taught[numbers], other.taught[numbers])
        return not (is_same and np.array_equal(self.is_open[numbers], other.is_open[numbers]))

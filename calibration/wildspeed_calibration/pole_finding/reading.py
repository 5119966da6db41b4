"""Reads the height of each group in a chain from its length, and scores the reading.

Tape differs from pole to pole, so the groups' lengths are first fitted to all of a visit's frames.
A reading then has to suit the pole that the other frames show.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wildspeed.arrays import Floats, Ints
from wildspeed_calibration.pole_finding.detector import Chain
from wildspeed_calibration.pole_finding.pattern import PolePattern

# A sharp group adds about 2 to a reading's score, and the best foliage about 1.
LEAST_SCORE, SURE_SCORE = 2.0, 4.0
_FIT_OFFSET = 1.1
_COUNT_BONUS = 0.7
# Another reading within this of the best leaves the heights in doubt.
_MARGIN = 1.0
# From one band to the next over the described band, and the gap's share of that. Glare can close
# the gap. The range of gaps is under one, so no two models differ by a whole band.
_PITCHES, _GAPS = np.geomspace(0.72, 1.6, 33), np.linspace(-0.25, 0.55, 17)
_USUAL_PITCH = 1.15
_MOST_CHAINS_FITTED = 150


@dataclass(frozen=True)
class BandModel:
    """The pole as it appears in one visit. Lengths are shares of the spacing."""

    lengths: Floats  # of each group, from the lowest
    width: float


@dataclass(frozen=True)
class BandReading:
    chain: Chain
    # Which of the pole's groups is the chain's lowest. More than one, if that cannot be told.
    lowest: list[int]
    score: float

    @property
    def is_sure(self) -> bool:
        return self.score >= SURE_SCORE and len(self.lowest) == 1


def best_possible_score(chain: Chain) -> float:
    return float(np.sum(_sharpness(chain) + _COUNT_BONUS))


def fit_band_model(frames: Sequence[Sequence[Chain]], pattern: PolePattern) -> BandModel:
    """Returns the group lengths and width that best explain the chains of each frame."""
    models = _candidate_lengths(pattern)
    ranked = sorted((c for chains in frames for c in chains), key=best_possible_score, reverse=True)
    chains = ranked[:_MOST_CHAINS_FITTED]
    scores = np.array([_scores(chain, models, pattern).max(axis=1) for chain in chains])
    scores = np.maximum(scores.reshape(-1, len(models)) - LEAST_SCORE, 0)
    # Among equals, the described pole.
    unusual = np.abs(models[:, -1] / described_lengths(pattern)[-1] - 1)
    best = int(np.argmax(scores.sum(axis=0) - unusual))
    widths = [_width(c) for c, score in zip(chains, scores[:, best], strict=True) if score > 0]
    return BandModel(models[best], float(np.median(widths)) if widths else pattern.width)


def read_chains(
    chains: Sequence[Chain], model: BandModel, pattern: PolePattern
) -> BandReading | None:
    """Returns the best reading of one frame's chains, or None if none is like the pole."""
    readings = []
    for part in (part for chain in chains for part in chain.parts()):
        # Every other group of a nearer pole can read as a chain, but it is twice too wide.
        blurred_width = np.hypot(model.width, 2.5 / part.spacings_px.mean())
        if not 0.6 * model.width < _width(part) < 1.45 * blurred_width:
            continue
        scores = _scores(part, model.lengths[None], pattern)[0]
        ends_suit = _likeness(part, model.lengths[None])[0][:, [0, -1]].min(axis=1) > 0
        if (best := scores[ends_suit].max(initial=0)) >= LEAST_SCORE:
            lowest = np.flatnonzero(scores > best - _MARGIN).tolist()
            readings.append(BandReading(part, lowest, float(best)))
    return max(readings, key=lambda reading: reading.score, default=None)


def described_lengths(pattern: PolePattern) -> Floats:
    """Returns the groups' lengths on the pole as described, as shares of the spacing."""
    bands = np.arange(pattern.count) * pattern.counted
    return np.asarray(pattern.band_m / pattern.spacing_m * (1 + _USUAL_PITCH * bands))


def _candidate_lengths(pattern: PolePattern) -> Floats:
    band = pattern.band_m / pattern.spacing_m
    if not pattern.counted:
        return np.outer(np.linspace(0.8, 1.25, 19), described_lengths(pattern))
    counts = np.arange(1, pattern.count + 1)
    return np.reshape(band * _PITCHES[:, None, None] * (counts - _GAPS[:, None]), (-1, len(counts)))


def _width(chain: Chain) -> float:
    return float(np.median([group.width_px for group in chain.groups] / chain.spacings_px))


def _sharpness(chain: Chain) -> Floats:
    return np.asarray(-np.log([1.005 - group.fit for group in chain.groups]) - _FIT_OFFSET)


def _groups(chain: Chain, count: int) -> Ints:
    """Returns the pole's group for [choice of the lowest, group of the chain]."""
    return np.arange(count - chain.steps[-1])[:, None] + chain.steps


def _likeness(chain: Chain, models: Floats) -> Floats:
    """Returns 1 for an exact length, down to 0, for [model, choice of the lowest, group]."""
    expected = models[:, _groups(chain, models.shape[1])]
    tolerance = 0.02 + 0.04 * expected + 0.6 / chain.spacings_px
    return np.asarray(np.maximum(1 - ((chain.lengths - expected) / tolerance) ** 2, 0))


def _scores(chain: Chain, models: Floats, pattern: PolePattern) -> Floats:
    """Returns the score of each [model, choice of the chain's lowest group]."""
    bands = np.array([group.bands for group in chain.groups])
    counts = _groups(chain, pattern.count) * pattern.counted + 1
    merits = _sharpness(chain) + _COUNT_BONUS * ((bands == counts) & (bands > 1))
    hidden = chain.steps[-1] + 1 - len(chain.steps)
    return np.asarray(np.sum(_likeness(chain, models) * merits, axis=2) - 0.5 * hidden)

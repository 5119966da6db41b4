"""A hidden Markov model of the fraction of a second that whole-second stamps leave out.

A stamp is the floor of the true time. The hidden fraction, its phase, moves on by one interval
at each frame. With no jitter, the likelihood is the measure of the start times that would give
those stamps.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wildspeed.arrays import Floats

_BINS = 40
_PHASES_S = (np.arange(_BINS) + 0.5) / _BINS
_SHIFTS_S = np.arange(1 - _BINS, _BINS) / _BINS
_SHIFT_INDEX = np.arange(_BINS) - np.arange(_BINS)[:, None] + _BINS - 1
# Any narrower, and intervals that fall on the grid of phases would be favoured.
LEAST_JITTER_S = 0.7 / _BINS
_MEAN_STRAY_DELAY_S = 1.5


class Step(NamedTuple):
    """From one still to the next."""

    seconds: int  # between their stamps
    slots: int = 1  # more where frames between them were deleted
    retrigger: bool = False


Steps = tuple[Step, ...]
Transitions = Callable[[Step], Floats]


@dataclass(frozen=True)
class StepModels:
    """Candidate distributions of a step's length: normal, with a share of late outliers."""

    mean_s: Floats
    jitter_s: Floats
    stray_share: Floats

    def transitions(self, step: Step) -> Floats:
        """Each model's transition matrix between phases, for this step."""
        late_s = step.seconds + _SHIFTS_S - step.slots * self.mean_s[:, None]
        variance = (step.slots * self.jitter_s**2 + LEAST_JITTER_S**2)[:, None]
        usual = np.exp(-0.5 * late_s**2 / variance) / np.sqrt(2 * np.pi * variance)
        stray = np.exp(-np.abs(late_s) / _MEAN_STRAY_DELAY_S) / _MEAN_STRAY_DELAY_S * (late_s > 0)
        density = usual + self.stray_share[:, None] * (stray - usual) + 1e-7
        # Each row is the one above, shifted along by a bin.
        rows = sliding_window_view((density / _BINS).astype(np.float32), _BINS, axis=1)
        return rows[:, ::-1].copy()


def log_likelihoods(visits: Counter[Steps], transitions: Transitions, models: int) -> Floats:
    """The log likelihood of all the visits under each model, by the forward algorithm."""
    distinct, counts = list(visits), np.array(list(visits.values()))
    forward = np.full((models, len(distinct), _BINS), 1 / _BINS, np.float32)
    total = np.zeros(models)
    for place in range(max(map(len, distinct), default=0)):
        taking: dict[Step, list[int]] = defaultdict(list)
        for index, visit in enumerate(distinct):
            if place < len(visit):
                taking[visit[place]].append(index)
        for step, indices in taking.items():
            moved = forward[:, indices] @ transitions(step)
            chance = moved.sum(axis=2)
            forward[:, indices] = moved / chance[..., None]
            total += np.log(chance) @ counts[indices]
    return total


@dataclass(frozen=True)
class Phases:
    phase_s: Floats
    phase_variance_s2: Floats
    step_variance_s2: Floats


def smooth_phases(visit: Steps, transitions: Transitions) -> Phases:
    """Each frame's posterior phase, by the forward-backward algorithm."""
    before, after = np.ones((2, len(visit) + 1, _BINS))
    for index, step in enumerate(visit):
        moved = before[index] @ transitions(step)
        before[index + 1] = moved / moved.sum()
    step_variance_s2 = np.empty(len(visit))
    shifts_s = _SHIFTS_S[_SHIFT_INDEX].ravel()
    for index in reversed(range(len(visit))):
        onward = transitions(visit[index]) * after[index + 1]
        after[index] = onward.sum(axis=1) / onward.sum()
        pairs = (before[index, :, None] * onward).ravel()
        pairs /= pairs.sum()
        step_variance_s2[index] = pairs @ shifts_s**2 - (pairs @ shifts_s) ** 2
    posterior = before * after
    posterior /= posterior.sum(axis=1, keepdims=True)
    phase_s = posterior @ _PHASES_S
    phase_variance_s2 = np.maximum(posterior @ _PHASES_S**2 - phase_s**2, 0)
    return Phases(phase_s, phase_variance_s2, np.maximum(step_variance_s2, 0))

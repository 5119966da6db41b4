"""Sampling effort: each deployment's camera-days, and their spread over the day."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np
import pandas as pd

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.durations import DAY_S
from wildspeed.effort import watched_time
from wildspeed.estimates.models.activity import MINUTES_PER_DAY
from wildspeed.estimates.survey.tables import Survey

# Field notes often give the dates of a deployment but not its hours.
_TOLERANCE_S = DAY_S
# So that one encounter in a barely watched hour cannot become the peak.
_MAX_WEIGHT = 10
_MIN_MISDATED = 5
_LONGEST_S = 1e11


def is_dated(local_s: Floats) -> Bools:
    return np.asarray((local_s < 0) | (local_s >= DAY_S))


@dataclass(frozen=True)
class SurveyEffort:
    """Effort by deployment. Arrays follow `names`, with a last value for rows with none."""

    names: pd.Index
    # Of each passage.
    deployment: Ints
    days: Floats
    sites: Ints
    site_names: pd.Index
    # Dated intervals, with overlaps removed: `deployment` (as a number), `start_s` and `end_s`.
    intervals: pd.DataFrame
    downtime: pd.DataFrame

    @classmethod
    def of(cls, survey: Survey, period_s: tuple[float, float] = (-inf, inf)) -> "SurveyEffort":
        """The effort within a period of `local_s`. Undated effort falls in no bounded period."""
        labels = survey.deployment_labels
        effort = survey.effort.reindex(columns=["deployment", "local_s", "duration_s", "downtime"])
        effort = effort[(effort["duration_s"] > 0) & effort["deployment"].notna()]
        names = labels.categories.union(pd.Index(effort["deployment"].unique(), dtype=str))
        number, size = names.get_indexer(effort["deployment"].astype(str)), len(names) + 1
        rows = effort.iloc[:, 1:].to_numpy(float, na_value=np.nan)
        seconds, *spans = watched_time(number, rows, size, period_s)
        intervals, down = (pd.DataFrame(each._asdict()) for each in spans)
        deployment = np.append(names.get_indexer(labels.categories), len(names))[labels.codes]
        stated = survey.deployments.reindex(index=names, columns=["site"])["site"].astype(object)
        sites, site_names = pd.factorize(stated.fillna(names.to_series()))
        return cls(
            names, deployment, seconds / DAY_S, np.append(sites, -1), site_names, intervals, down
        )

    def outside(self, local_s: Floats) -> Bools:
        """Whether each passage is dated well outside its deployment's intervals, or in downtime."""
        lengths_s = self.intervals["end_s"] - self.intervals["start_s"]
        dated_s = np.bincount(self.intervals["deployment"], lengths_s, len(self.days))
        # Undated effort could hold any passage.
        has_intervals = (dated_s > 0) & (self.days * DAY_S < dated_s + 1)
        beyond = has_intervals[self.deployment] & ~self._within(
            self.intervals, local_s, _TOLERANCE_S
        )
        # Downtime begins and ends at pictures that were read.
        return np.asarray(beyond | self._within(self.downtime, local_s, -1)) & is_dated(local_s)

    def _within(self, intervals: pd.DataFrame, local_s: Floats, margin_s: float) -> Bools:
        """Whether each passage lies in one of these sorted intervals, widened by the margin."""
        if intervals.empty:
            return np.zeros(len(local_s), bool)
        # Each deployment gets its own part of one time line.
        shift_s = intervals["deployment"].to_numpy() * _LONGEST_S
        starts_s, ends_s = (intervals[name].to_numpy() + shift_s for name in ("start_s", "end_s"))
        times_s = local_s + self.deployment * _LONGEST_S
        last = np.searchsorted(starts_s - margin_s, times_s, side="right") - 1
        return np.asarray((last >= 0) & (times_s <= ends_s[last] + margin_s))

    def misdated(self, local_s: Floats, is_outside: Bools) -> Bools:
        """The deployments whose passages mostly lie outside their effort, but would fit inside it.

        Either the clock or the stated dates are wrong. A part of a longer record is not so.
        `is_outside` is what `outside` gives for these times.
        """
        size, dated = len(self.days), np.isfinite(local_s)
        outside = np.bincount(self.deployment, is_outside, size)
        suspect = (outside >= _MIN_MISDATED) & (
            2 * outside > np.bincount(self.deployment, dated, size)
        )
        rows = np.flatnonzero(suspect[self.deployment] & dated)
        times_s = pd.Series(local_s[rows]).groupby(self.deployment[rows])
        spans_s = (times_s.max() - times_s.min()).reindex(range(size)).to_numpy()
        return np.asarray(spans_s <= self.days * DAY_S + 2 * _TOLERANCE_S)

    def without(self, deployments: Bools) -> "SurveyEffort":
        kept = self.intervals[~deployments[self.intervals["deployment"].to_numpy()]]
        return replace(self, days=np.where(deployments, 0, self.days), intervals=kept)

    def cameras_on(self, chosen: Bools) -> Floats:
        """For each minute of the day, on how many camera-days these deployments watched it."""
        ends_s = np.column_stack([self.intervals[name].to_numpy() for name in ("start_s", "end_s")])
        ends_s = ends_s[chosen[self.intervals["deployment"].to_numpy()]]
        days, minutes = np.divmod(np.round(ends_s / 60).astype(int), MINUTES_PER_DAY)
        started, ended = (np.bincount(each, minlength=MINUTES_PER_DAY) for each in minutes.T)
        return np.asarray(np.diff(days).sum() + np.cumsum(started - ended), dtype=float)


def effort_weights(hours: Floats, cameras_on: Floats) -> Floats:
    """Each encounter's weight: the inverse of the effort at its time of day."""
    floored = np.maximum(cameras_on, cameras_on.max() / _MAX_WEIGHT)
    return np.asarray((floored.mean() / floored)[(hours * 60).astype(np.intp) % MINUTES_PER_DAY])

"""Telemetry against cameras (Rowcliffe et al. 2012, 2016).

Straight lines between fixes miss the turns in between. Cameras see those turns, so a walk
simulated from them shows how much of the true distance each fix interval keeps.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wildspeed.arrays import Bools, Floats
from wildspeed.durations import DAY_S, HOUR_S
from wildspeed.errors import EstimateError
from wildspeed.estimates import Estimate, SpeciesEstimate, SurveyEstimate, wald_test
from wildspeed.estimates.models.cluster_bootstrap import as_sample, ratio_of_totals
from wildspeed.estimates.models.interval import KM_PER_DAY_AT_1_M_S, propagate
from wildspeed.movement.tracks.track import Points, Track

MIN_TURNS = 5
# Over longer intervals an animal doubles back within its range, which no camera can see.
LONGEST_TRUSTED_INTERVAL_S = HOUR_S
CURVE_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 240)
_LEGS = 1_000_000
_WINDOWS = 20_000
_LEAST_COVERAGE = 0.8
# Shares of the apparent distance that are GPS error: above the first it is noted, and above the
# second there is no correction.
_NOTABLE_NOISE_SHARE, _MAX_NOISE_SHARE = 0.1, 1 / 3
# The mean distance between two fixes of a resting animal, at worst.
_MAX_NOISE_STEP_M = 50.0
# No step is longer than this many of the cameras' day ranges.
_MAX_STEP_DAY_RANGES = 2
# A corrected day range this many times the cameras' is not one that the species walks.
_MAX_OVER_CAMERAS = 5


@dataclass(frozen=True, eq=False, repr=False)
class FineWalk:
    """A walk of straight legs, with the cameras' speeds, turns, and distance between turns."""

    species: str
    day_range_km: Estimate
    activity: float
    bouts_per_day: float
    leg_m: float
    turns_rad: Floats
    speeds_m_s: Floats
    # Of how far the animal goes before it forgets its heading.
    persistence_cv: float
    left_out: int
    seed: int

    def __repr__(self) -> str:
        return f"<FineWalk of {self.description}>"

    @property
    def description(self) -> str:
        return (
            f"{self.species}: a turn of {np.degrees(self.turns_rad.mean()):.0f}° every "
            f"{self.leg_m:.1f} m, from {len(self.turns_rad):,} turns in "
            f"{len(self.speeds_m_s):,} passages. {self.left_out:,} have no usable speed or turns."
        )

    @classmethod
    def from_cameras(
        cls, cameras: SpeciesEstimate, *, bouts_per_day: float = 1, seed: int = 0
    ) -> "FineWalk":
        """The walk that one species of `wildspeed.estimates.estimate` implies."""
        if not (cameras.speed and cameras.activity and cameras.day_range):
            raise EstimateError(
                f"{cameras.name} has no day range from the cameras, which needs speeds and "
                f"either times or an activity level. {' '.join(cameras.warnings)}"
            )
        rows, survey = cameras.speed_rows, cameras.survey
        names = ("speed_m_s", "duration_s", "turns", "total_turn_deg")
        speeds_m_s, durations_s, turns, total_deg = (survey.numbers(name)[rows] for name in names)
        known = (durations_s > 0) & ((turns == 0) | ((turns >= 1) & np.isfinite(total_deg)))
        distances_m = (speeds_m_s * durations_s)[known]
        total_deg = np.nan_to_num(np.abs(total_deg[known]))
        # A bend too gentle to be counted as a turn still changes the heading.
        turns = np.maximum(turns[known].round(), total_deg > 0)
        if turns.sum() < MIN_TURNS:
            raise EstimateError(
                f"The cameras saw {turns.sum():.0f} turns of {cameras.name}, "
                f"and {MIN_TURNS} are needed. Each passage needs its distance or duration, "
                "turns, and total_turn_deg."
            )
        each_rad = np.radians(np.minimum(total_deg / np.maximum(turns, 1), 180))
        sites = as_sample(survey.site_labels.codes[rows][known], len(turns), 20, seed)
        forgetting = ratio_of_totals(turns * (1 - np.cos(each_rad)), distances_m, sites)
        return cls(
            species=cameras.name,
            day_range_km=cameras.day_range,
            activity=cameras.activity.value,
            bouts_per_day=bouts_per_day,
            leg_m=float(distances_m.sum() / turns.sum()),
            turns_rad=np.repeat(each_rad, turns.astype(int)),
            speeds_m_s=speeds_m_s[known],
            persistence_cv=forgetting.cv,
            left_out=cameras.n_left_out + int((~known).sum()),
            seed=seed,
        )

    @cached_property
    def _path(self) -> tuple[Floats, Floats, Points]:
        """At each corner: the time spent active, the distance walked, and the place."""
        rng = np.random.default_rng(self.seed)
        legs_m = rng.exponential(self.leg_m, _LEGS)
        turns = np.exp(1j * np.concatenate([self.turns_rad, -self.turns_rad]))
        # Cameras meet speeds in proportion to distance walked, which is just how legs have them.
        active_s = (legs_m / rng.choice(self.speeds_m_s, _LEGS)).cumsum()
        walked_m = legs_m.cumsum()
        speed_m_s = self.day_range_km.value / KM_PER_DAY_AT_1_M_S / self.activity
        active_s *= walked_m[-1] / active_s[-1] / speed_m_s
        return active_s, walked_m, (legs_m * rng.choice(turns, _LEGS).cumprod()).cumsum()

    def apparent_share(self, interval_s: float) -> Estimate:
        """Apparent over true distance, for fixes this far apart."""
        if not 0 < interval_s <= DAY_S:
            raise EstimateError("The fix interval must be above 0 and at most a day.")
        share = self._share(interval_s)
        # The share depends on the distance walked between fixes over the persistence, so an
        # error in either acts as a change of interval would.
        slope = math.log2(self._share(interval_s / 2) / share)
        cv = max(slope, 0) * math.hypot(self.persistence_cv, self.day_range_km.cv)
        return Estimate.from_se(share, share * cv)

    def _share(self, interval_s: float) -> float:
        active_s, walked_m, places = self._path
        cycle_s = DAY_S / self.bouts_per_day
        bout_s = self.activity * cycle_s
        # Each pair of fixes starts somewhere on the path, and at some point of the cycle.
        starts_s = cycle_s * np.random.default_rng(self.seed).random(_WINDOWS)
        cycles, within_s = np.divmod([starts_s, starts_s + interval_s], cycle_s)
        before_s, after_s = cycles * bout_s + np.minimum(within_s, bout_s)
        walking_s = after_s - before_s
        first_s = np.linspace(active_s[0], active_s[-1] - walking_s.max(), _WINDOWS)
        ends_s = np.array([first_s, first_s + walking_s])
        apparent_m, true_m = (
            np.abs(np.diff(np.interp(ends_s, active_s, along), axis=0)).sum()
            for along in (places, walked_m)
        )
        return float(apparent_m / true_m)

    def curve(self, minutes: Sequence[float] = CURVE_MINUTES) -> list[dict[str, object]]:
        return [self._share_columns(60.0 * each) for each in minutes]

    def _share_columns(self, interval_s: float) -> dict[str, object]:
        share = self.apparent_share(interval_s)
        return {
            "interval_min": interval_s / 60,
            "apparent_share": share.value,
            "apparent_share_se": share.se,
        }

    def correct(self, apparent_km: Estimate, interval_s: float) -> Estimate:
        """The true day range in km, from the apparent one at this fix interval."""
        share = self.apparent_share(interval_s)
        return propagate(apparent_km.value / share.value, [apparent_km, share])

    def against_cameras(self, apparent_km: Estimate, interval_s: float) -> dict[str, object]:
        """The corrected day range, the cameras' own, and a Wald test of their difference."""
        corrected_km = self.correct(apparent_km, interval_s)
        if corrected_km.value > _MAX_OVER_CAMERAS * self.day_range_km.value:
            raise EstimateError(
                f"noise dominates: {apparent_km.value:.3g} km a day would be corrected to "
                f"{corrected_km.value:.3g}, over {_MAX_OVER_CAMERAS} times the cameras' day range. "
                "Errors in the fixes, or in the cameras' turns, grow with the correction. Screen "
                "the fixes with --max-speed and --max-dop, or use more frequent ones"
            )
        test = wald_test(corrected_km, self.day_range_km)
        too_long = interval_s > 1.01 * LONGEST_TRUSTED_INTERVAL_S
        return {
            "species": self.species,
            **self._share_columns(interval_s),
            "apparent_km": apparent_km.value,
            "apparent_se_km": apparent_km.se,
            "corrected_km": corrected_km.value,
            "corrected_se_km": corrected_km.se,
            "camera_km": self.day_range_km.value,
            "camera_se_km": self.day_range_km.se,
            "wald": test.statistic,
            "p": test.p_value,
            "status": "fixes over an hour apart: likely too low" if too_long else "ok",
        }


def one_species(result: SurveyEstimate, name: str | None) -> SpeciesEstimate:
    if name is None and len(result) == 1:
        return next(iter(result))
    try:
        return result[name or ""]
    except KeyError:
        seen = ", ".join(each.name for each in result) or "no animals"
        raise EstimateError(f"The cameras saw {seen}. Name one with --species.") from None


def apparent_day_range(track: Track, steps: Bools | None = None) -> Estimate:
    """Kilometres a day along the steps, with the error that the spread between days implies.

    `steps` chooses among the track's own.
    """
    steps = track.is_step if steps is None else steps
    days = np.unique(track.time_s[:-1][steps] // DAY_S, return_inverse=True)[1]
    lengths_m, waits_s = track.step_lengths_m[steps], np.diff(track.time_s)[steps]
    if waits_s.sum() < 2 * DAY_S or not lengths_m.any():
        raise EstimateError(
            "too few fixes: a day range needs two days of steps, with some movement"
        )
    return ratio_of_totals(np.bincount(days, lengths_m) / 1000, np.bincount(days, waits_s) / DAY_S)


def noise_share(lengths_m: Floats, activity: float) -> float:
    """The share of a track's length that is GPS error, judged from the steps of its rests.

    The shortest `1 - activity` of the steps are taken as rests, where all movement is error. In
    the other steps, error and movement add in quadrature.
    """
    resting = lengths_m <= np.quantile(lengths_m, 1 - activity)
    # A Rayleigh law's mean, from its lowest decile, which holds even if the animal rests less.
    noise_m = min(2.73 * float(np.quantile(lengths_m[resting], 0.1)), _MAX_NOISE_STEP_M)
    moved_m = np.sqrt(np.maximum(lengths_m**2 - 4 / np.pi * noise_m**2, 0))
    return float(1 - moved_m[~resting | (lengths_m > 3 * noise_m)].sum() / lengths_m.sum())


def track_against_cameras(walk: FineWalk, track: Track) -> dict[str, object]:
    """A row of `FineWalk.against_cameras`, without steps that the species could not have made.

    Raises EstimateError where GPS error is over a third of the track's length.
    """
    longest_m = np.minimum(
        walk.speeds_m_s.max() * np.diff(track.time_s),
        _MAX_STEP_DAY_RANGES * 1000 * walk.day_range_km.value,
    )
    steps = track.step_lengths_m <= longest_m
    if (too_fast := int((track.is_step & ~steps).sum())) > track.is_step.sum() / 5:
        raise EstimateError(
            f"noise dominates: {too_fast:,} steps are faster than any {walk.species} that the "
            "cameras saw. Check the species, or thin the fixes with --interval-min"
        )
    apparent_km = apparent_day_range(track, steps)
    noise = noise_share(track.step_lengths_m[steps], walk.activity)
    if noise > _MAX_NOISE_SHARE:
        raise EstimateError(
            f"noise dominates: about {noise:.0%} of its {apparent_km.value:.3g} km a day is GPS "
            "error, which a correction would multiply. Thin the fixes with --interval-min"
        )
    row = walk.against_cameras(apparent_km, track.interval_s)
    coverage = track.stepping_s / float(np.ptp(track.time_s))
    if noise > _NOTABLE_NOISE_SHARE:
        row["status"] = f"about {noise:.0%} of the distance is GPS error: too high"
    # Fixes mostly fail in dens and under cover, so the missing time is not like the rest.
    if coverage < _LEAST_COVERAGE:
        row["status"] = f"gaps are {1 - coverage:.0%} of the time: too high if it rested in them"
    return {"id": track.id, **row, "noise_share": round(noise, 3), "implausible_steps": too_fast}

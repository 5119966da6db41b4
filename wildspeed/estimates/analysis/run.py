"""From a survey to each species' speed, activity, day range and density."""

import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.errors import EstimateError
from wildspeed.estimates.analysis.outliers import (
    FARTHEST_M,
    clock_warnings,
    suspect_deployments,
    suspect_warnings,
)
from wildspeed.estimates.analysis.results import SurveyEstimate
from wildspeed.estimates.analysis.species_estimate import Loan, SpeciesEstimate
from wildspeed.estimates.analysis.trap_rate import TrapRate, TrapRates, few_site_warnings
from wildspeed.estimates.models.activity import Activity, estimate_activity
from wildspeed.estimates.models.cluster_bootstrap import (
    SiteSample,
    count_labels,
    label_codes,
    sample_sites,
)
from wildspeed.estimates.models.crossings import AxisCrossings
from wildspeed.estimates.models.detection import (
    ENTRY,
    MIN_POSITIONS,
    TRUNCATION,
    Detection,
    detection_angle,
    detection_radius,
)
from wildspeed.estimates.models.interval import Estimate, day_range
from wildspeed.estimates.models.rem import Density, rem_density
from wildspeed.estimates.models.speed import Speed, estimate_speed
from wildspeed.estimates.reading.sources import Source, as_survey
from wildspeed.estimates.survey.effort import SurveyEffort
from wildspeed.estimates.survey.labels import common_spellings, species_key, spellings
from wildspeed.estimates.survey.preparation import prepared
from wildspeed.estimates.survey.selection import is_current, select
from wildspeed.estimates.survey.settings import EVERY_SPECIES, Settings
from wildspeed.estimates.survey.tables import TIME_ONLY, TIME_REPLACED, Survey
from wildspeed.estimates.survey.time_of_day import TimesOfDay
from wildspeed.estimates.survey.warnings import (
    RecordingWarnings,
    activity_warnings,
    cutoff_warnings,
    recognition_notes,
    speed_warnings,
    ungrouped_warnings,
    unlabelled_warnings,
    wrong_unit,
)

MAX_GROUPS = 2000
NO_EFFORT = (
    "No effort is recorded: give each deployment's start and end. The span from a card's first "
    "picture to its last is not used."
)
_LARGEST_GROUP = 1000
_EMPTY = ("There are no passages of animals to estimate from.",)
_SPEED_COLUMNS = ("speed_se_m_s", "duration_s", "scale_relative_se")
_NUMBER_COLUMNS = (*_SPEED_COLUMNS, "speed_m_s", "local_s", "first_distance_m", "first_angle_deg")

Result = TypeVar("Result")


def estimate(survey: Survey | Source, **settings: Any) -> SurveyEstimate:
    """Every species' estimates, from a survey, a DataFrame or a path. See `Settings`."""
    return Analysis(as_survey(survey), Settings.of(**settings)).result()


def attempt(work: Callable[[], Result], name: str, warnings: list[str]) -> Result | None:
    """The result of `work`, or None with a warning, so that one failure stops no other."""
    try:
        return work()
    except EstimateError as error:
        warnings.append(f"No {name} estimate. {error}")
        return None


class Analysis:
    """A survey's columns, taken out of their tables once for all species."""

    def __init__(self, survey: Survey, settings: Settings) -> None:
        self.given, self.settings = survey, settings
        self.survey = survey = prepared(survey, settings)
        self.effort = SurveyEffort.of(survey, settings.period_s)
        self.misdated: list[str] = []
        stray = None
        if settings.check_times and self.effort.days.any():
            trusted = survey.flags("time_trusted", default=True) & is_current(survey)
            local_s = np.where(trusted, survey.numbers("local_s"), np.nan)
            stray = self.effort.outside(local_s)
            if len(self.effort.intervals):
                self._leave_out_misdated(local_s, stray)
        self.selection = select(survey, settings, self.effort, stray)
        self.times = TimesOfDay(survey, settings, self.effort, self.selection.activity)
        self.recording = RecordingWarnings(survey)
        self.site = survey.site_labels.codes
        self.has_speed_cell = ~survey.flags(TIME_ONLY) & ("speed_m_s" in survey.passages)
        self.trap_rates = TrapRates(survey, settings, self.effort, self.selection)
        self.calibration = survey.calibration_labels.codes
        self.numbers = {name: survey.numbers(name) for name in _NUMBER_COLUMNS}
        self.has_position = self.selection.zone & (
            np.isfinite(self.numbers["first_distance_m"])
            | np.isfinite(self.numbers["first_angle_deg"])
        )
        self.is_time_replaced = survey.flags(TIME_REPLACED)
        borrowers = [name for name in settings.borrow if name != EVERY_SPECIES]
        spellings([*borrowers, *settings.lenders], survey.passages["species"].array.categories)
        self.groups = {(species_key(each.species), each.group): each for each in self._groups()}

    @property
    def asked_for(self) -> list["Group"]:
        """The groups without those that are only there to be borrowed from."""
        asked = set(map(species_key, self.settings.species))
        return [each for (key, _), each in self.groups.items() if key in asked or not asked]

    @cached_property
    def estimates(self) -> tuple[SpeciesEstimate, ...]:
        """Those of `result`, without the wait for its checks of the survey as a whole."""
        return tuple(each.estimate() for each in self.asked_for)

    @cached_property
    def headings_deg(self) -> Floats:
        """Each passage's, from the camera's axis. A deployment's own would be the camera's."""
        headings_deg = replace(self.survey, deployments=pd.DataFrame()).numbers("heading_deg")
        is_by_compass = (headings_deg > 180).any()
        return np.broadcast_to(np.nan, len(headings_deg)) if is_by_compass else headings_deg

    @cached_property
    def suspects(self) -> pd.DataFrame:
        return suspect_deployments(self.survey, self.settings, self.selection)

    @property
    def warnings(self) -> tuple[str, ...]:
        """About the survey as a whole."""
        return (
            *(*self.survey.warnings, *self.times.warnings, *suspect_warnings(self.suspects)),
            *clock_warnings(self.survey, self.selection.activity, self.misdated),
            *ungrouped_warnings(self.selection, self.settings.by, bool(self.effort.days.any())),
            *unlabelled_warnings(self.survey, self.selection.every_species, self.settings),
            *recognition_notes(self.survey, self.selection.wildlife),
            *_EMPTY * (not self.groups),
        )

    def result(self) -> SurveyEstimate:
        return SurveyEstimate(
            estimates=self.estimates,
            survey=self.survey,
            given=self.given,
            settings=self.settings,
            left_out=self.selection.left_out,
            warnings=self.warnings,
            suspect_deployments=self.suspects,
            is_solar=self.times.is_solar,
        )

    def _leave_out_misdated(self, local_s: Floats, stray: Bools) -> None:
        whole = self.effort
        if self.settings.start or self.settings.end:
            whole = SurveyEffort.of(self.survey)
            stray = whole.outside(local_s)
        wrong = whole.misdated(local_s, stray)
        self.effort, self.misdated = self.effort.without(wrong), list(whole.names[wrong[:-1]])

    def _groups(self) -> Iterator["Group"]:
        """Each species or group, in alphabetical order."""
        survey, by = self.survey, self.settings.by
        species, rows = survey.passages["species"].array, np.flatnonzero(self.selection.wildlife)
        keys, names = species.codes[rows], [None]
        if by:
            group = common_spellings(survey.labels(survey.column_named(by)))
            names = list(group.categories)
            keys = keys.astype(np.int64) * len(names) + group.codes[rows]
        sizes = np.bincount(codes := label_codes(keys))
        if len(sizes) > MAX_GROUPS:
            raise EstimateError(
                f"There are {len(sizes):,} species or groups, over the limit of {MAX_GROUPS:,}. "
                "Check which columns name them."
            )
        # The smaller the type, the fewer passes NumPy's radix sort makes.
        order = np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
        ends = np.cumsum(sizes)
        found = keys[order[ends - 1]].tolist()
        parts = np.split(rows.take(order), ends[:-1]) if len(rows) else []
        groups = [
            Group(self, species.categories[key // len(names)], names[key % len(names)], part)
            for key, part in zip(found, parts, strict=True)
        ]
        return iter(sorted(groups, key=lambda each: (species_key(each.species), each.group or "")))


class Group:
    """The rows of one species, or of one group of it, and the estimates that they give."""

    def __init__(self, analysis: Analysis, species: str, group: str | None, rows: Ints) -> None:
        # Weak, so that a finished analysis is freed at once: a server fits all day.
        self.analysis: Analysis = weakref.proxy(analysis)
        self.species, self.group, self.rows = species, group, rows
        self.settings, self.numbers = analysis.settings, analysis.numbers
        self.speed_rows = rows[analysis.selection.speed[rows]]
        self.time_rows = rows[analysis.selection.activity[rows]]
        self.name = species if group is None else f"{species} ({group})"
        self.loans: dict[str, Loan] = {}

    def estimate(self) -> SpeciesEstimate:
        analysis, rows, settings = self.analysis, self.rows, self.settings
        slow_rows = rows[analysis.selection.too_slow[rows]]
        n_sites = count_labels(analysis.site[self.speed_rows])
        borrowed, columns = settings.loans(self.species), analysis.survey.passages
        warnings: list[str] = []

        speed = activity = distance = rate = density = None
        if "speed_m_s" in columns or "speed" in borrowed:
            speed = attempt(lambda: self.part("speed"), "speed", warnings)
        if isinstance(speed, Speed) and "speed" not in borrowed:
            warnings += speed_warnings(speed, n_sites, settings)
            warnings += cutoff_warnings(speed.n, len(slow_rows), settings.min_speed_m_s)
            warnings += analysis.recording.warnings(self.speed_rows)
        if "local_s" in columns or "activity" in borrowed:
            activity = attempt(lambda: self.part("activity"), "activity", warnings)
        if activity and "activity" not in borrowed:
            warnings += activity_warnings(self.numbers["local_s"][self.time_rows])
        if speed and activity:
            distance = day_range(speed, activity, _correlation(speed, activity))
        if analysis.effort.days.any():
            work = partial(analysis.trap_rates.of, self.group, rows, warnings)
            rate = attempt(work, "trap rate or density", warnings)
        elif distance and (len(self._zone_rows) >= MIN_POSITIONS or "radius" in borrowed):
            warnings.append(f"No density estimate. {NO_EFFORT}")
        if distance and rate:
            density = attempt(lambda: self._density(rate, distance, warnings), "density", warnings)
        # These are large, and would stay until the last species is done.
        for name in ("_site_samples", "_zone_rows", "_angles_deg"):
            vars(self).pop(name, None)
        return SpeciesEstimate(
            species=self.species,
            group=self.group,
            survey=analysis.survey,
            settings=settings,
            speed_rows=self.speed_rows,
            slow_rows=slow_rows,
            n_left_out=int(np.count_nonzero(analysis.has_speed_cell[rows])) - len(self.speed_rows),
            n_activity=len(self.time_rows),
            n_sites=n_sites,
            speed=speed if isinstance(speed, Speed) else None,
            activity=activity,
            day_range=distance,
            trap_rate=rate,
            density=density,
            borrowed=self.loans,
            warnings=tuple(warnings),
        )

    def part(self, name: str) -> Estimate:
        """Its speed, activity, radius or angle: borrowed if the settings say so."""
        source = self.settings.loans(self.species).get(name)
        if source is None:
            own: Estimate = getattr(self, f"own_{name}")
            return own
        lender = None
        if isinstance(source, str):
            if not (lender := self.analysis.groups.get((species_key(source), self.group))):
                raise EstimateError(f"There is no {source} here to borrow the {name} from.")
            try:
                source = getattr(lender, f"own_{name}")
            except EstimateError as error:
                raise EstimateError(f"{lender.species} has no {name} to borrow. {error}") from error
        assert isinstance(source, Estimate)
        if not isinstance(source, Detection):
            # Without the lender's evidence, which is not this species'.
            source = source.times(1)
        self.loans[name] = Loan(source, lender.species if lender else None)
        return source

    @cached_property
    def _site_samples(self) -> list[SiteSample | None]:
        """One draw of sites for the speeds and the times."""
        if not self.settings.resample_sites:
            return [None, None]
        sites = (
            self.analysis.site[rows].astype(np.intp)
            for rows in (self.speed_rows, self.activity_rows)
        )
        return sample_sites(*sites, replicates=self.settings.replicates, seed=self.settings.seed)

    @cached_property
    def own_speed(self) -> Speed:
        numbers, used, settings = self.numbers, self.speed_rows, self.settings
        speeds_m_s = numbers["speed_m_s"][self.rows]
        if doubt := wrong_unit(speeds_m_s, settings.max_speed_m_s):
            raise EstimateError(doubt)
        columns = self.analysis.survey.columns
        stated = {name: numbers[name][used] for name in _SPEED_COLUMNS if name in columns}
        return estimate_speed(
            speeds_m_s[self.analysis.selection.speed[self.rows]],
            sites=self._site_samples[0],
            speed_se_m_s=stated.get("speed_se_m_s") if settings.speed_errors else None,
            durations_s=stated.get("duration_s"),
            calibrations=self.analysis.calibration[used],
            scale_relative_se=stated.get("scale_relative_se"),
            distribution=settings.distribution,
        )

    @cached_property
    def activity_rows(self) -> Ints:
        if not self.settings.activity_by_individual:
            return self.time_rows
        sizes = np.minimum(self.analysis.trap_rates.group_sizes[self.time_rows], _LARGEST_GROUP)
        return np.repeat(self.time_rows, sizes.astype(np.intp))

    @cached_property
    def own_activity(self) -> Activity:
        return self.fit_activity(self._site_samples[1])

    def fit_activity(self, sites: SiteSample | None) -> Activity:
        """`sites` is a sample for `activity_rows`."""
        deployments = self.analysis.trap_rates.deployments_of(self.group)
        hours, weights = self.analysis.times.hours_and_weights(self.activity_rows, deployments)
        return estimate_activity(
            hours,
            sites=sites,
            weights=weights,
            adjustment=self.settings.adjustment,
            replicates=self.settings.replicates,
            seed=self.settings.seed,
        )

    @cached_property
    def _zone_rows(self) -> Ints:
        rows = self.rows[self.analysis.has_position[self.rows]]
        # A table of times may have taken the place of the rows that have the positions.
        current = rows[~self.analysis.is_time_replaced[rows]]
        return current if len(current) else rows

    @cached_property
    def _angles_deg(self) -> Floats:
        return self.numbers["first_angle_deg"][self._zone_rows]

    @cached_property
    def own_radius(self) -> Detection:
        settings, distances_m = self.settings, self.numbers["first_distance_m"][self._zone_rows]
        if np.count_nonzero(distances_m > FARTHEST_M) > len(distances_m) / 2:
            raise EstimateError(
                f"Most first distances are over {FARTHEST_M} m, so they may be in another unit. "
                "Name it in the header, as in first_distance_cm."
            )
        rows, is_asked = self._zone_rows, settings.key == ENTRY
        headings_deg = self.analysis.headings_deg[rows]
        is_free = (settings.key, settings.cosines, settings.truncation) == (None, None, TRUNCATION)
        if is_asked or (is_free and np.isfinite(headings_deg).any()):
            site = self.analysis.site[rows].astype(np.intp)
            crossings = AxisCrossings.of(distances_m, self._angles_deg, headings_deg, site)
            if is_asked or crossings.are_enough:
                return crossings.radius(self.part("angle").value, settings.min_positions)
        return detection_radius(
            distances_m,
            settings.key,
            cosines=settings.cosines,
            truncation=settings.truncation,
            min_positions=settings.min_positions,
        )

    @cached_property
    def own_angle(self) -> Detection:
        settings, angles_deg = self.settings, self._angles_deg
        key = None if settings.key == ENTRY else settings.key
        return detection_angle(
            angles_deg, key, cosines=settings.cosines, min_positions=settings.min_positions
        )

    def _density(self, rate: TrapRate, day_range_km: Estimate, warnings: list[str]) -> Density:
        radius, angle = self.part("radius"), self.part("angle")
        warnings += few_site_warnings({each.name: len(each.days) for each in rate.strata})
        if isinstance(radius, Detection) and round(radius.n / radius.kept_share) < MIN_POSITIONS:
            warnings.append(f"Only {radius.n} first positions: the detection zone is rough.")
        return rem_density(
            rate, day_range_km, radius, angle, scale_by_share=self.settings.scale_by_share
        )


def _correlation(speed: Estimate, activity: Estimate) -> float:
    """The correlation of the two log estimates, over the same draws of sites."""
    others = activity.site_replicates if isinstance(activity, Activity) else None
    if not isinstance(speed, Speed) or speed.site_replicates is None or others is None:
        return 0.0
    both = np.isfinite(speed.site_replicates + others)
    covariance = np.cov(speed.site_replicates[both], others[both])
    return float(covariance[0, 1] / max(np.sqrt(covariance[0, 0] * covariance[1, 1]), 1e-12))

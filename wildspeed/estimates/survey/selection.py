"""Which rows count for what. Every row that does not is counted under its first reason."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wildspeed.arrays import Bools, Ints
from wildspeed.errors import EstimateError
from wildspeed.estimates.survey.effort import SurveyEffort, is_dated
from wildspeed.estimates.survey.labels import labels_in, species_key, spellings
from wildspeed.estimates.survey.settings import Settings
from wildspeed.estimates.survey.tables import TIME_ONLY, TIME_REPLACED, Survey
from wildspeed.records import UNLABELLED, UNRELIABLE_GRADES, Exclusion
from wildspeed.records.counting import MEASURED, NOT_ENCOUNTERS, exclusion_named
from wildspeed.records.ground import UNPLACED_STATUSES

LEFT_OUT_COLUMNS = ("species", "left_out_of", "reason", "rows")


@dataclass(frozen=True)
class Selection:
    wildlife: Bools
    speed: Bools
    # Would count for speed, but for the low-speed cut-off.
    too_slow: Bools
    activity: Bools
    trap_rate: Bools
    # Those that would count for trap rate if every species and group were asked for.
    every_species: Bools
    # Rows whose positions, if they have any, count for a detection function.
    zone: Bools
    left_out: pd.DataFrame


class _RowFilter:
    """Narrows down rows, and notes how many of each species every reason takes."""

    def __init__(
        self, purpose: str, kept: Bools, species: pd.Categorical, counted: Bools | None = None
    ) -> None:
        self.purpose, self.kept, self.species = purpose, kept.copy(), species
        # Rows that had nothing to give are dropped without a count.
        self.counted = kept if counted is None else counted
        self.counts: list[tuple[str, str, str, int]] = []

    def drop(self, unwanted: Bools, reason: str) -> None:
        self.drop_by_label(unwanted, np.broadcast_to(0, len(unwanted)), [reason])

    def drop_by_label(self, unwanted: Bools, codes: Ints, reasons: list[str]) -> None:
        if not len(rows := np.flatnonzero(self.kept & unwanted)):
            return
        self.kept[rows] = False
        rows = rows[self.counted[rows]]
        pairs = self.species.codes[rows].astype(np.int64) * len(reasons) + codes[rows]
        for pair, count in zip(*np.unique(pairs, return_counts=True), strict=True):
            species, reason = divmod(pair, len(reasons))
            words = reasons[reason].replace("_", " ")
            self.counts.append((self.species.categories[species], self.purpose, words, int(count)))


def select(
    survey: Survey, settings: Settings, effort: SurveyEffort, stray: Bools | None = None
) -> Selection:
    """The rows for each estimate. The `stray` ones lie outside the effort, so give no trap rate."""
    species, status = survey.passages["species"].array, survey.labels("status")
    statuses = list(status.categories)

    wildlife = _RowFilter("everything", np.ones(len(survey), bool), species)
    wildlife.drop_by_label(labels_in(status, NOT_ENCOUNTERS), status.codes, statuses)
    reasons = [str(exclusion_named(name) or "") for name in species.categories]
    wildlife.drop_by_label(np.array(reasons, dtype=bool)[species.codes], species.codes, reasons)
    animals = wildlife.kept.copy()
    if settings.species:
        needed = spellings([*settings.species, *settings.lenders], species.categories)
        wildlife.drop(~labels_in(species, needed), "not asked for")
    if settings.by:
        wildlife.drop(survey.labels(survey.column_named(settings.by)).isna(), f"no {settings.by}")
    local_s, trusted = survey.numbers("local_s"), survey.flags("time_trusted", default=True)
    for reason, rows in _outside_dates(survey, settings):
        wildlife.drop(rows, reason)
        animals &= ~rows

    measured = wildlife.kept & ~survey.flags(TIME_ONLY) & ("speed_m_s" in survey.passages)
    speed = _RowFilter("speed", measured, species)
    speed.drop_by_label((status.codes >= 0) & ~labels_in(status, MEASURED), status.codes, statuses)
    speeds_m_s = survey.numbers("speed_m_s")
    speed.drop(np.isnan(speeds_m_s), "no speed")
    speed.drop(speeds_m_s == 0, "zero speed")
    speed.drop(speeds_m_s < 0, "negative speed")
    speed.drop(speeds_m_s >= settings.max_speed_m_s, f"{settings.max_speed_m_s:g} m/s or faster")

    encounters = wildlife.kept & ~survey.flags(TIME_REPLACED)
    # A table with no times at all has none to leave out.
    activity = _RowFilter("activity", encounters & ("local_s" in survey.passages), species)
    faults = survey.labels("time_fault")
    activity.drop_by_label(faults.codes >= 0, faults.codes, list(faults.categories))
    activity.drop(np.isnan(local_s), "no time")
    if settings.check_times:
        activity.drop(~trusted, "untrusted time")
    if minutes := settings.independence_min:
        repeats = _follows_another(survey, activity.kept & is_dated(local_s), 60 * minutes)
        activity.drop(repeats, f"within {minutes:g} min of the last")

    watched = animals & ~survey.flags(TIME_REPLACED) & bool(effort.days.any())
    trap_rate = _RowFilter("trap rate", watched, species, counted=encounters)
    if effort.days.any():
        trap_rate.drop(effort.days[effort.deployment] == 0, "no effort recorded")
        if stray is not None:
            trap_rate.drop(stray, "outside the recorded effort")

    zone = _RowFilter(
        "detection zone", wildlife.kept, species, np.isfinite(survey.numbers("first_distance_m"))
    )
    zone.drop_by_label(labels_in(status, UNPLACED_STATUSES), status.codes, statuses)

    for reason, placed in unrepresentative(settings).items():
        for each in (speed, trap_rate, zone):
            each.drop(survey.flags(placed), reason)
    for reason, rows in _miscalibrated(survey, settings):
        speed.drop(rows, reason)
        zone.drop(rows, reason)

    too_slow = speed.kept & (speeds_m_s <= settings.min_speed_m_s)
    speed.drop(too_slow, f"{settings.min_speed_m_s:g} m/s or slower")

    counts = wildlife.counts + speed.counts + activity.counts + trap_rate.counts + zone.counts
    keys = list(LEFT_OUT_COLUMNS[:3])
    left_out = pd.DataFrame(counts, columns=LEFT_OUT_COLUMNS).groupby(keys, sort=False).sum()
    return Selection(
        wildlife.kept,
        speed.kept,
        too_slow,
        activity.kept,
        trap_rate.kept & encounters,
        trap_rate.kept,
        zone.kept,
        left_out.reset_index(),
    )


def is_current(survey: Survey) -> Bools:
    """Whether each row stands: it is not one that a correction or a merge has replaced."""
    return ~survey.is_in("status", (Exclusion.SUPERSEDED, Exclusion.MERGED))


def is_roughly_calibrated(survey: Survey) -> Bools:
    return survey.is_in("calibration_grade", UNRELIABLE_GRADES)


def is_unlabelled(survey: Survey) -> Bools:
    """Whether nobody has said what each row shows. A label of `unknown` says that none can."""
    species = survey.passages["species"].array
    return labels_in(species, [n for n in species.categories if species_key(n) == UNLABELLED])


def _outside_dates(survey: Survey, settings: Settings) -> Iterator[tuple[str, Bools]]:
    """The rows that a range of dates leaves out, by reason."""
    if not (settings.start or settings.end):
        return
    dated = is_dated(local_s := survey.numbers("local_s"))
    if len(survey) and not dated.any():
        raise EstimateError("A range of dates needs dated passages, and these have no dates.")
    start_s, end_s = settings.period_s
    yield "outside the dates", dated & ((local_s < start_s) | (local_s >= end_s))
    # A table of measurements need have no dates where a table of times gives them.
    yield "no date", ~dated & ~survey.flags(TIME_REPLACED)


def _miscalibrated(survey: Survey, settings: Settings) -> Iterator[tuple[str, Bools]]:
    """The rows that give no speed or position, by reason."""
    if not settings.keep_rough_calibrations:
        yield "rough or poor calibration", is_roughly_calibrated(survey)
    if settings.drop_calibrations:
        places = survey.deployment_labels, survey.labels("deployment"), survey.site_labels
        known = [*survey.deployments.index, *(name for each in places for name in each.categories)]
        names = spellings(settings.drop_calibrations, known, "deployment or site")
        yield "calibration dropped", np.any([labels_in(each, names) for each in places], axis=0)


def _follows_another(survey: Survey, timed: Bools, interval_s: float) -> Bools:
    """Whether each row comes within the interval of the previous one of its species and camera."""
    rows = np.flatnonzero(timed)
    local_s, camera = survey.numbers("local_s")[rows], survey.deployment_labels.codes[rows]
    species = survey.passages["species"].array.codes[rows]
    order = np.lexsort((local_s, camera, species))
    same = (np.diff(camera[order]) == 0) & (np.diff(species[order]) == 0)
    follows = np.zeros(len(survey), bool)
    follows[rows[order[1:]]] = same & (np.diff(local_s[order]) < interval_s)
    return follows


def unrepresentative(settings: Settings) -> dict[str, str]:
    """The placements to leave out of speed and trap rate: each one's reason and its column."""
    bait = {} if settings.keep_baited else {"baited": "baited"}
    return bait | ({"on a trail": "on_trail"} if settings.exclude_trails else {})

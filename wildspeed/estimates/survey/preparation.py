"""A survey made ready for analysis: on one clock, with taxa pooled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wildspeed.arrays import Floats
from wildspeed.durations import DAY_S, HOUR_S
from wildspeed.estimates.survey.effort import is_dated
from wildspeed.estimates.survey.labels import renamed_labels, species_key, spellings, tidy_labels
from wildspeed.estimates.survey.settings import Settings
from wildspeed.estimates.survey.tables import Survey
from wildspeed.records import Status

# The covariate in which the Camtrap DP reader gives the summed steps of an event with no speed.
SUMMED_SPEED = "summed_speed_m_s"


def prepared(survey: Survey, settings: Settings) -> Survey:
    """The survey with the same rows in the same order. Preparing it again changes nothing."""
    survey = _pooled(_on_one_clock(survey), settings.pool)
    return survey if settings.fit_paths else _without_fitted_paths(survey)


def _without_fitted_paths(survey: Survey) -> Survey:
    if SUMMED_SPEED not in survey.passages:
        return survey
    speeds_m_s, summed_m_s = survey.numbers("speed_m_s"), survey.numbers(SUMMED_SPEED)
    is_stated = np.isfinite(speeds_m_s) & np.isnan(summed_m_s)
    speeds_m_s = np.where(is_stated, speeds_m_s, np.nan if is_stated.any() else summed_m_s)
    status = survey.labels("status").astype(object)
    status[np.isfinite(speeds_m_s) & (status == Status.NOT_MEASURED)] = Status.OK
    passages = survey.passages.assign(speed_m_s=speeds_m_s, status=tidy_labels(status))
    return replace(survey, passages=passages)


def _on_one_clock(survey: Survey) -> Survey:
    """Every time that has a zone, as the same instant on the survey's usual clock."""
    passages, effort = survey.passages, survey.effort
    if "utc_offset_s" not in passages or "local_s" not in passages:
        return survey
    offset_s = survey.numbers("utc_offset_s")
    if not (is_stated := survey.flags("time_zone_stated", default=True)).all():
        offset_s = np.where(is_stated, offset_s, np.nan)
        passages = passages.assign(utc_offset_s=offset_s)
    lowest_s, highest_s = (each.reduce(offset_s, initial=np.nan) for each in (np.fmin, np.fmax))
    usual_s, warnings = lowest_s, survey.warnings
    if highest_s > lowest_s:
        usual_s, local_s = _usual_offset_s(offset_s), survey.numbers("local_s")
        shift_s = np.nan_to_num(usual_s - offset_s)
        moved_s = np.where(is_dated(local_s), local_s + shift_s, (local_s + shift_s) % DAY_S)
        passages = passages.assign(local_s=moved_s, utc_offset_s=offset_s + shift_s)
        # An hour is only summer time.
        if moved := np.count_nonzero(abs(shift_s) > HOUR_S):
            warnings += (
                f"The times have offsets from UTC{lowest_s / HOUR_S:+g} to "
                f"UTC{highest_s / HOUR_S:+g}. Each is read as an instant, which moves {moved:,} of "
                f"them to the clock of UTC{usual_s / HOUR_S:+g}.",
            )
    if "utc_offset_s" in effort:
        shift_s = np.nan_to_num(usual_s - effort["utc_offset_s"].to_numpy(float))
        effort = effort.assign(
            local_s=effort["local_s"] + shift_s, utc_offset_s=effort["utc_offset_s"] + shift_s
        )
    return replace(survey, passages=passages, effort=effort, warnings=warnings)


def _usual_offset_s(offset_s: Floats) -> float:
    """The commonest. UTC yields to a local clock that is common too: units are left on UTC."""
    offsets_s, counts = np.unique(offset_s[~np.isnan(offset_s)], return_counts=True)
    return float(offsets_s[np.argmax(np.where(offsets_s == 0, counts / 3, counts))])


def _pooled(survey: Survey, pools: Mapping[str, Sequence[str]]) -> Survey:
    if not pools:
        return survey
    species = survey.passages["species"].array
    present = {species_key(name) for name in species.categories}
    names: dict[str, str] = {}
    for pool, members in pools.items():
        members = [members] if isinstance(members, str) else members
        # A survey that was pooled before has the pool, and none of its members.
        if species_key(pool) not in present or present & {*map(species_key, members)} - {
            species_key(pool)
        }:
            spellings(members, species.categories)
        names |= {species_key(name): pool for name in (pool, *members)}
    pooled = [names.get(species_key(name), name) for name in species.categories]
    passages = survey.passages.assign(species=renamed_labels(species, [*pooled, None]))
    return replace(survey, passages=passages)

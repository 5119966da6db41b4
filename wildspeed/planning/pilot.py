"""A plan from a pilot survey's own yields and its spread between sites."""

from collections.abc import Sequence
from dataclasses import replace
from math import hypot, radians, sqrt
from typing import Any

import numpy as np

from wildspeed.errors import EstimateError
from wildspeed.estimates import Activity, Detection, SpeciesEstimate, Survey, estimate
from wildspeed.estimates.analysis.run import NO_EFFORT
from wildspeed.estimates.analysis.trap_rate import TrapRate
from wildspeed.estimates.reading.sources import Source, as_survey
from wildspeed.planning.plan import SITES, TARGET_CVS, Plan
from wildspeed.planning.precision import (
    MEASURED_SHARE,
    SITE_ACTIVITY_CV,
    SITE_LOG_SD,
    SITE_RATE_CV,
    SPEED_LOG_SD,
    UNIT_ZONE_CV,
    PrecisionModel,
    site_speed_cv,
)

# A few sites show their spread badly, so other surveys' spread counts as this many more of them.
_PRIOR_SITES = 3


def plan_from_pilot(
    pilot: Survey | Source,
    species: str | None = None,
    *,
    targets: Sequence[float] = TARGET_CVS,
    sites: int = SITES,
    measured_share: float | None = None,
    **settings: Any,
) -> Plan:
    """The effort that each of `targets` needs, at sites like the pilot's.

    `species` is by default the one with most speeds. `measured_share` is the share of encounters
    that will get a speed and a position, if not the pilot's. `settings` are those of `estimate`.
    """
    # If they are this species after all, the plan only asks for more effort than it needs.
    survey, settings = as_survey(pilot), {"unlabelled": "ignore"} | settings
    result = estimate(survey, species=species or (), **settings)
    if not len(result):
        raise EstimateError("The pilot has no passages of animals to plan from.")
    found = max(result, key=lambda each: (each.n_speed, each.n_activity))
    [alone] = estimate(survey, species=found.species, **settings | {"resample_sites": False})
    if not ((rate := found.trap_rate) and isinstance(found.activity, Activity) and alone.activity):
        reasons = " ".join(
            each for each in found.warnings if each.startswith(("No trap", "No act"))
        )
        raise EstimateError(
            f"A pilot needs the trap rate and activity of {found.species}. "
            f"{reasons or (NO_EFFORT if not rate else 'Give the encounters their times.')}"
        )
    per_day, (unit_count_cv, site_rate_cv) = (
        rate.n_encounters / rate.camera_days,
        _count_cvs(found, rate),
    )
    # With under five sites, the two activity estimates are one, and show no spread between sites.
    activity_sites = rate.n_sites if found.activity.site_replicates is not None else 1
    site_activity = (found.activity.cv**2 - alone.activity.cv**2) * activity_sites
    model = PrecisionModel(
        encounters_per_day=per_day,
        speeds_per_day=per_day * (measured_share or MEASURED_SHARE),
        positions_per_day=per_day * (measured_share or MEASURED_SHARE),
        unit_speed_cv=SPEED_LOG_SD * sqrt(1 + SPEED_LOG_SD**2 / 2),
        unit_count_cv=unit_count_cv,
        activity_encounters=np.array([rate.n_encounters]),
        activity_cvs=np.array([max(alone.activity.cv, 1e-3)]),
        site_speed_cv=site_speed_cv(SITE_LOG_SD, site_rate_cv),
        site_activity_cv=_blend(site_activity, activity_sites, SITE_ACTIVITY_CV),
        site_rate_cv=site_rate_cv,
    )
    note = " It has too few speeds, so their spread is that of other surveys."
    if found.speed and alone.speed:
        model, note = _with_speeds(model, found, alone, rate, own_yield=measured_share is None), ""
    description = (
        f"{found.species}, from a pilot of {rate.n_sites} sites and {rate.camera_days:,.0f} "
        f"camera-days.{note} Trap rate varies between sites with a CV of {site_rate_cv:.0%}."
    )
    return Plan(model=model, sites=sites, targets=targets, subject=description)


def _blend(variance: float, sites: float, usual_cv: float) -> float:
    """A CV between sites, from the pilot's variance and the usual one, by degrees of freedom."""
    own = sites - 1
    return sqrt((own * max(variance, 0) + _PRIOR_SITES * usual_cv**2) / (own + _PRIOR_SITES))


def _count_cvs(found: SpeciesEstimate, rate: TrapRate) -> tuple[float, float]:
    """The CV of trap rate from one encounter, and from one site."""
    of_species = np.asarray(found.survey.passages["species"] == found.species)
    sizes = np.fmax(found.survey.numbers("count")[of_species], 1)
    unit_cv = float(np.sqrt(np.mean(sizes**2)) / sizes.mean())
    seen, days = (
        np.concatenate([getattr(each, name) for each in rate.strata])
        for name in ("individuals", "days")
    )
    # Against each site's own stratum, since a plan keeps the strata.
    expected = np.concatenate(
        [each.days * each.individuals.sum() / each.days.sum() for each in rate.strata]
    )
    k = len(days)
    observed = np.sum((seen - expected) ** 2) / seen.sum() ** 2 * k / max(k - len(rate.strata), 1)
    return unit_cv, _blend((observed - unit_cv**2 / rate.n_encounters) * k, k, SITE_RATE_CV)


def _with_speeds(
    model: PrecisionModel,
    found: SpeciesEstimate,
    alone: SpeciesEstimate,
    rate: TrapRate,
    *,
    own_yield: bool,
) -> PrecisionModel:
    """The model with the pilot's speeds and zone. `alone` takes its passages as independent."""
    assert found.speed and alone.speed
    n = found.speed.n
    sizes = np.bincount(found.survey.site_labels.codes[found.speed_rows] + 1)
    # Kish's effective number: speeds may come from a few busy or calibrated sites.
    measured_sites = n**2 / float(sizes @ sizes)
    between = (found.speed.cv**2 - alone.speed.cv**2) * measured_sites
    site_log_sd = _blend(between, measured_sites if found.site_intervals else 1, SITE_LOG_SD)
    unit_zone_cv, positions = UNIT_ZONE_CV, n
    if (density := found.density) and isinstance(radius := density.radius_m, Detection):
        angle, positions = density.angle_deg, radius.n
        unit_zone_cv = hypot(radius.cv, radians(angle.se) / (2 + radians(angle.value))) * sqrt(
            positions
        )
    model = replace(
        model,
        unit_speed_cv=alone.speed.cv * sqrt(n),
        unit_zone_cv=unit_zone_cv,
        site_speed_cv=site_speed_cv(site_log_sd, model.site_rate_cv),
    )
    if not own_yield:
        return model
    return replace(
        model,
        speeds_per_day=n / rate.camera_days,
        positions_per_day=positions / rate.camera_days,
        site_speed_cv=site_log_sd * sqrt(rate.n_sites / measured_sites),
    )

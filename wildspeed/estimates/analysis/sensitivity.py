"""How far each choice of an analysis moves its densities."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from wildspeed.errors import EstimateError
from wildspeed.estimates.analysis.results import SurveyEstimate
from wildspeed.estimates.analysis.run import Analysis
from wildspeed.estimates.models.cluster_bootstrap import MIN_REPLICATES
from wildspeed.estimates.models.detection import ENTRY
from wildspeed.estimates.survey.selection import is_unlabelled
from wildspeed.estimates.survey.settings import PRESETS, Settings

SENSITIVITY_COLUMNS = ("species", "choice", "density_km2", "change")

# Each is tried where the analysis chose otherwise.
_CHOICES: dict[str, dict[str, Any]] = {
    "Lognormal speed": {"distribution": "lognormal"},
    "Gamma speed": {"distribution": "gamma"},
    "Weibull speed": {"distribution": "weibull"},
    "Harmonic mean speed": {"distribution": "harmonic"},
    "Speeds' errors ignored": {"speed_errors": False},
    "Speeds' errors allowed for": {"speed_errors": True},
    "Only a package's stated speeds": {"fit_paths": False},
    "Half-normal detection": {"key": "half-normal", "cosines": None},
    "Hazard-rate detection": {"key": "hazard-rate", "cosines": None},
    "Radius from crossings of the axis": {"key": "entry", "cosines": None},
    "Trap rate scaled by the share kept": {"scale_by_share": True},
    "Trap rate scaled by the root of the share kept": {"scale_by_share": False},
    "Clock time": {"solar_time": False},
    "Solar time": {"solar_time": None},
    "Sunrise and sunset as in R": {"approximate_sun": True},
    "Activity of individuals": {"activity_by_individual": True},
    "Activity of encounters": {"activity_by_individual": False},
    "Activity not weighted by effort": {"weight_by_effort": False},
    "No independence interval": {"independence_min": 0},
    "Independence interval of 30 min": {"independence_min": 30},
    "Untrusted and stray times kept": {"check_times": False},
    "Baited cameras kept": {"keep_baited": True},
    "Baited cameras left out": {"keep_baited": False},
    "Trails kept": {"exclude_trails": False},
    "Trails left out": {"exclude_trails": True},
    "Rough calibrations kept": {"keep_rough_calibrations": True},
    "Rough calibrations left out": {"keep_rough_calibrations": False},
    "No calibration dropped": {"drop_calibrations": ()},
    "Nothing borrowed": {"borrow": {}, "activity_levels": {}},
    "Every date": {"start": None, "end": None},
    "No strata": {"strata": None, "area_km2": 1.0},
}
# Only a detection function has a cut.
_CUTS: dict[str, dict[str, Any]] = {
    "No truncation": {"truncation": "0%"},
    "Farthest 5% cut": {"truncation": "5%"},
    "Farthest 10% cut": {"truncation": "10%"},
}
# Choices that can matter only to a survey with this column.
_NEEDS = {
    "speed_errors": "speed_se_m_s",
    "fit_paths": "summed_speed_m_s",
    "keep_baited": "baited",
    "exclude_trails": "on_trail",
    "keep_rough_calibrations": "calibration_grade",
    "activity_by_individual": "count",
}
_LEAST_CHANGE = 0.0005


def sensitivity(result: SurveyEstimate) -> pd.DataFrame:
    """Each species' density with one choice changed at a time, the largest change first.

    The columns are `species`, `choice`, `density_km2` and `change`, a share of the result's own
    density. Choices that change nothing, or leave no estimate, have no row.
    """
    densities = {each.name: each.density.value for each in result if each.density}
    rows = []
    for choice, settings in _alternatives(result) if densities else ():
        try:
            analysis = Analysis(result.given, settings)
        except EstimateError:
            continue
        for each in (group.estimate() for group in analysis.asked_for):
            if each.density and each.name in densities:
                value = each.density.value
                rows.append((each.name, choice, value, value / densities[each.name] - 1))
    rows.sort(key=lambda row: (row[0], -abs(row[3])))
    moved = [row for row in rows if abs(row[3]) > _LEAST_CHANGE]
    return pd.DataFrame(moved, columns=SENSITIVITY_COLUMNS)


def _alternatives(result: SurveyEstimate) -> Iterator[tuple[str, Settings]]:
    own, choices = result.settings, dict(_CHOICES)
    if all(each.row()["radius_key"] != ENTRY for each in result):
        choices |= _CUTS
    if is_unlabelled(result.survey).any():
        choices["Unlabelled encounters shared out"] = {"unlabelled": "share"}
        choices["Unlabelled encounters ignored"] = {"unlabelled": "ignore"}
    if suspects := result.suspect_deployments["deployment"].tolist():
        choices["Suspect calibrations dropped"] = {
            "drop_calibrations": [*own.drop_calibrations, *suspects]
        }
    for name, preset in PRESETS.items():
        choices[f"All of {name}'s choices"] = preset
    if own.preset:
        choices["No preset"] = {name: getattr(Settings, name) for name in PRESETS[own.preset]}
    if not len(result.strata()):
        del choices["No strata"]
    # Only the values are wanted, so the bootstraps are as small as they can be.
    species = [each.species for each in result if each.density]
    quick = replace(own, species=species, replicates=MIN_REPLICATES, resample_sites=False)
    for choice, changes in choices.items():
        differing = [name for name, value in changes.items() if getattr(own, name) != value]
        if any(_NEEDS.get(name, "species") in result.survey.columns for name in differing):
            yield choice, replace(quick, **changes)

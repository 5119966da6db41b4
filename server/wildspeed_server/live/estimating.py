"""Estimates from the read model, by the same code as `wildspeed estimate`, and their charts."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from wildspeed import estimates
from wildspeed.arrays import Bools
from wildspeed.estimates import Activity, Settings, SpeciesEstimate, Speed, Survey, SurveyEstimate
from wildspeed.estimates.analysis.run import Analysis
from wildspeed_server.live.filters import Filters
from wildspeed_server.live.listing import is_current
from wildspeed_server.live.read_model import SurveyState
from wildspeed_server.store.survey.passage_index import FOR_REVIEW_ONLY, LABELS, TEXT_TRAITS

# A passage is influential if leaving it out would move its species' speed by this share.
INFLUENTIAL_CHANGE = 0.02


@dataclass(frozen=True)
class Charts:
    # For each species, its part of the overview.
    species: list[dict[str, Any]]
    influential: list[int]
    warnings: tuple[str, ...]
    is_solar: bool


def estimated_rows(state: SurveyState, filters: Filters) -> Bools:
    """Returns which passages `to_survey` takes. A replaced one must not act even on others."""
    return filters.passages(state) & is_current(state.index)


def with_all_species(state: SurveyState, filters: Filters) -> tuple[Filters, list[str]]:
    """Returns the filters without their species, and those species, to be asked for by name.

    A species' estimate depends on the others' passages, such as the share that is unlabelled.
    """
    asked = filters.species and state.index.counts("species", estimated_rows(state, filters))
    if not asked:
        return filters, []
    return dataclasses.replace(filters, species=frozenset()), list(asked)


def to_survey(state: SurveyState, filters: Filters) -> Survey:
    """Returns the filtered survey, with the columns that estimates use unasked."""
    index, columns = state.index.only(estimated_rows(state, filters)), {}
    for name in index.names:
        if name in FOR_REVIEW_ONLY or (name == "weight" and np.isnan(state.index[name]).all()):
            continue
        columns[name] = index[name]
        if name in (*LABELS, *TEXT_TRAITS):
            categories = pd.Index(index.labels(name), dtype=object)
            columns[name] = pd.Categorical.from_codes(columns[name], categories, validate=False)
    deployments = [place.deployment for place in state.context.deployments.values()]
    efforts = filters.efforts(state)
    if filters.statuses or filters.label_sources:
        # They are only a part of the encounters, so the effort says what clock a camera has, but
        # gives no trap rate.
        efforts = (replace(effort, inferred=True) for effort in efforts)
    return Survey.from_columns(columns, [*deployments, *efforts])


def estimate_state(state: SurveyState, filters: Filters, target_cv: float) -> Analysis:
    filters, species = with_all_species(state, filters)
    return Analysis(to_survey(state, filters), Settings.of(target_cv=target_cv, species=species))


def draw_charts(
    state: SurveyState, filters: Filters, result: SurveyEstimate, rows: list[dict[str, Any]]
) -> Charts:
    filters, _ = with_all_species(state, filters)
    places = [place for each in result if each.speed for place in _influential_rows(each)]
    influential = np.flatnonzero(estimated_rows(state, filters))[places].tolist()
    species = [_describe(each) | {"estimate": row} for each, row in zip(result, rows, strict=True)]
    return Charts(species, influential, result.warnings, result.is_solar)


def _influential_rows(each: SpeciesEstimate) -> list[int]:
    ranked = each.influential()
    return list(ranked.index[ranked["change"].abs() >= INFLUENTIAL_CHANGE])


def _describe(each: SpeciesEstimate) -> dict[str, Any]:
    speed, more = each.speed, each.more_passages_needed
    return {
        "species": each.species,
        "passages": each.n_speed + each.n_left_out,
        "warnings": each.warnings,
        **(_speed_chart(speed) if speed else {"histogram": [], "curves": None}),
        "convergence": each.running().to_dict("records") if speed else [],
        "activity": _activity_chart(each.activity) if isinstance(each.activity, Activity) else None,
        "precision": {
            "target": each.settings.target_cv,
            "relative_se": speed.cv if speed else None,
            "n_needed": None if more is None else each.n_speed + more,
        },
    }


def _speed_chart(speed: Speed) -> dict[str, Any]:
    histogram = estimates.speed_histogram(speed)
    edges_m_s = histogram.edges_m_s
    per_density = speed.n * np.log(edges_m_s[1] / edges_m_s[0])
    bins = zip(edges_m_s, edges_m_s[1:], histogram.density * per_density, strict=False)
    curves = {name: density * per_density for name, density in histogram.fitted.items()}
    return {
        "histogram": [
            {"low_m_s": low, "high_m_s": high, "count": round(n)} for low, high, n in bins
        ],
        "curves": {"speed_m_s": histogram.grid_m_s, **curves},
    }


def _activity_chart(activity: Activity) -> dict[str, Any]:
    curve = activity.curve
    return {
        "hour": curve.hours,
        "density": curve.density,
        "low": curve.low,
        "high": curve.high,
        "counts": activity.histogram.reshape(24, -1).sum(axis=1).round(1),
    }

"""Routes for the survey as a whole: its overview and its deployments."""

from collections import Counter
from datetime import timedelta
from typing import cast

import numpy as np

from wildspeed.arrays import Bools
from wildspeed.durations import DAY_S
from wildspeed.records import iso_time
from wildspeed.records.counting import NOT_ENCOUNTERS, exclusion_named
from wildspeed_server.api.answers.survey import (
    Choices,
    DeploymentList,
    EffortPeriod,
    ListedDeployment,
    Overview,
    SpeciesOverview,
    SurveySummary,
    Totals,
)
from wildspeed_server.api.request import FILTERS, ApiRequest, ApiRoute, Backend
from wildspeed_server.api.wording import without_options
from wildspeed_server.fleet import list_units
from wildspeed_server.live import effort
from wildspeed_server.live.deployments import DeploymentState
from wildspeed_server.live.filters import EPOCH, Filters
from wildspeed_server.live.fitting import DEFAULT_TARGET_CV
from wildspeed_server.live.listing import is_waiting, review_reasons
from wildspeed_server.live.read_model import SurveyState

_OWN_FIELDS = (
    *("name", "site", "latitude_deg", "longitude_deg"),
    *("baited", "on_trail", "calibration_id"),
)


def show_summary(call: ApiRequest) -> SurveySummary:
    """What the menu and the filters show. It needs no fit."""
    state = call.backend.read_model.current()
    return SurveySummary(
        change=state.version,
        to_review=int(np.count_nonzero(_awaits_review(state))),
        choices=_choices(state),
        units_needing_visit=sum(bool(unit["attention"]) for unit in list_units(call.store)),
    )


def show_overview(call: ApiRequest) -> Overview:
    """Totals, and each species' estimates and charts."""
    backend, filters = call.backend, call.filters()
    charts, fresh = backend.fitter.prompt(
        filters, call.number("target", DEFAULT_TARGET_CV, 0.001, 0.99)
    )
    state = backend.read_model.current()
    truths = backend.simulation.species if backend.simulation else {}
    species = sorted(map(dict, charts.species), key=lambda each: -each["passages"])
    for each in species:
        each["truth"] = truths.get(each["species"])
        each["warnings"] = list(map(without_options, each["warnings"]))
    return Overview(
        change=state.version,
        fresh=fresh,
        solar_time=charts.is_solar,
        totals=_totals(state, filters),
        choices=_choices(state),
        warnings=list(map(without_options, charts.warnings)),
        species=cast("list[SpeciesOverview]", species),
    )


def _awaits_review(state: SurveyState) -> Bools:
    reasons = review_reasons(state.index)
    return np.asarray((reasons["unlabelled"] | reasons["doubtful"]) & is_waiting(state.index))


def _totals(state: SurveyState, filters: Filters) -> Totals:
    from wildspeed.estimates import effort_days

    chosen, efforts = filters.passages(state), list(filters.efforts(state))
    statuses, counted = state.index.counts("status", chosen), chosen & state.encounters
    watching = {each.deployment for each in efforts if not each.downtime}
    return Totals(
        passages=int(np.count_nonzero(counted)),
        with_speed=int(np.count_nonzero(chosen & state.with_speed)),
        unlabelled=int(np.count_nonzero(review_reasons(state.index)["unlabelled"] & chosen)),
        to_review=int(np.count_nonzero(_awaits_review(state) & chosen)),
        statuses=statuses,
        not_counted=sorted(statuses.keys() & NOT_ENCOUNTERS),
        deployments=len(state.index.counts("deployment", counted).keys() | watching),
        effort_days=sum(effort_days(efforts).values()),
    )


def _choices(state: SurveyState) -> Choices:
    from wildspeed.estimates import species_key

    commonest: dict[str, str] = {}
    for name, _ in Counter(state.index.counts("species")).most_common():
        commonest.setdefault(species_key(name), name)
    places = _shown_deployments(state)
    local_s = state.index["local_s"]
    # A table's bare times of day fall on the first day of 1970.
    dated_s = local_s[(local_s < 0) | (local_s >= DAY_S)]
    ends_s = (dated_s.min(), dated_s.max()) if len(dated_s) else ()
    first, last = [EPOCH + timedelta(days=s // DAY_S) for s in ends_s] or (None, None)
    return Choices(
        species=list(commonest.values()),
        animals=[name for name in commonest.values() if not exclusion_named(name)],
        sites=sorted({place.site for place in places}),
        deployments=[place.deployment.name for place in places],
        statuses=sorted(state.index.counts("status")),
        first_date=first,
        last_date=last,
    )


def _shown_deployments(state: SurveyState) -> list[DeploymentState]:
    places = state.context.deployments
    abandoned = {name for name, place in places.items() if place.is_abandoned}
    if abandoned:
        abandoned -= state.index.counts("deployment").keys()
    return [places[name] for name in sorted(places.keys() - abandoned)]


def deployment_rows(backend: Backend) -> list[ListedDeployment]:
    from wildspeed.estimates import effort_days

    state = backend.read_model.current()
    passages = state.index.counts("deployment", state.encounters)
    speeds = state.index.counts("deployment", state.with_speed)
    lines, days = effort.timelines(state.context.efforts), effort_days(state.context.efforts)
    rows = []
    for place in _shown_deployments(state):
        deployment, name = place.deployment, place.deployment.name
        rows.append(
            ListedDeployment(
                **{field: getattr(deployment, field) for field in _OWN_FIELDS},
                calibration_grade=backend.calibration_grade(deployment.calibration_id),
                unit=place.unit,
                habitat=deployment.covariates.get("habitat"),
                clock_shift_s=place.clock_shift_s,
                passages=passages.get(name, 0),
                with_speed=speeds.get(name, 0),
                effort_days=days.get(name, 0.0),
                effort=[
                    _period(each) for each in lines[name] if each.first.clock.unix_s(0) is not None
                ],
            )
        )
    return rows


def _period(interval: effort.EffortInterval) -> EffortPeriod:
    first = interval.first
    return EffortPeriod(
        start=iso_time(first.clock.date(first.start_s)),
        end=iso_time(first.clock.date(first.start_s + interval.duration_s)),
        inferred=first.inferred,
        trusted=first.clock.trusted,
    )


def show_deployments(call: ApiRequest) -> DeploymentList:
    """Every deployment, with its place and effort."""
    return DeploymentList(deployment_rows(call.backend))


TARGET = {"target": "The relative standard error of speed to aim for; 0.1 by default."}
ROUTES = [
    ApiRoute("GET", "/api/summary", show_summary),
    ApiRoute("GET", "/api/overview", show_overview, FILTERS | TARGET),
    ApiRoute("GET", "/api/deployments", show_deployments),
]

"""An analysis of the filtered survey, under the controls in a request's query."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from wildspeed_server.api.request import FILTERS, ApiRequest
from wildspeed_server.live.filters import Filters
from wildspeed_server.live.read_model import SurveyState

if TYPE_CHECKING:
    from wildspeed.estimates import DistanceEstimate, SurveyEstimate

SCOPE = {
    name: meaning for name, meaning in FILTERS.items() if name not in ("status", "label_source")
}

# Each query parameter, with the option that it stands for.
_SHARED = (
    *("pool", "borrow", "strata", "area", "drop-calibration", "independence", "clock-time"),
    *("keep-baited", "exclude-trails", "keep-rough-calibrations", "unlabelled", "replicates"),
)
_REM = (
    *("preset", "by", "distribution", "min-speed", "max-speed", "ignore-speed-errors"),
    *("key", "cosines", "truncation"),
)
_DISTANCE = ("key", "cosines", "bins", "left", "truncation", "snapshot", "angle", "recovery")
_REM_OPTIONS = {name: name for name in (*_SHARED, *_REM)} | {"target": "target-cv"}
_DISTANCE_OPTIONS = {name: name for name in _SHARED} | {f"distance-{n}": n for n in _DISTANCE}

REM_CONTROLS = SCOPE | {name: f"As `estimate --{o}`." for name, o in _REM_OPTIONS.items()}
DISTANCE_CONTROLS = SCOPE | {name: f"As `distance --{o}`." for name, o in _DISTANCE_OPTIONS.items()}

# Matplotlib is not safe in threads, and two large surveys at once would double the memory.
one_at_a_time = threading.Lock()


def scope(call: ApiRequest) -> Filters:
    """Return the filters of place, date and species. A part of those gives no trap rate."""
    query = call.request.query_params
    return Filters.from_query(lambda name: query.getlist(name) if name in SCOPE else [])


def _controls(
    call: ApiRequest, state: SurveyState, options: Mapping[str, str]
) -> tuple[Filters, dict[str, list[str]]]:
    from wildspeed_server.live.estimating import with_all_species

    query, filters = call.request.query_params, scope(call)
    controls = {option: query.getlist(name) for name, option in options.items()}
    if any(controls["pool"]):
        # No passage has a pool's name.
        filters, species = replace(filters, species=frozenset()), sorted(filters.species)
    else:
        filters, species = with_all_species(state, filters)
    return filters, controls | {"species": species}


def rem_estimate(call: ApiRequest, state: SurveyState) -> "SurveyEstimate":
    """Return what `wildspeed estimate` gives."""
    from wildspeed.commands.estimate_options import settings_from
    from wildspeed.estimates import estimate
    from wildspeed_server.live.extract import full_survey

    filters, controls = _controls(call, state, _REM_OPTIONS)
    settings = settings_from(controls)
    survey = full_survey(call.store, state, filters, simulated=bool(call.backend.simulation))
    return estimate(survey, **settings)


def distance_estimate(call: ApiRequest, state: SurveyState) -> "DistanceEstimate":
    """Return what `wildspeed distance` gives."""
    from wildspeed.commands.estimate_options import distance_settings_from
    from wildspeed.estimates import distance_sampling
    from wildspeed_server.live.extract import survey_records

    filters, controls = _controls(call, state, _DISTANCE_OPTIONS)
    settings = distance_settings_from(controls)
    return distance_sampling(survey_records(call.store, state, filters), **settings)

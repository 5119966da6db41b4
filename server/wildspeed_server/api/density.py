"""Routes for density by both methods, under the user's own choices."""

from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Struct
from starlette.responses import Response, StreamingResponse

from wildspeed.tables import csv_lines
from wildspeed_server.api import analyses
from wildspeed_server.api.request import ApiRequest, ApiRoute, doc
from wildspeed_server.api.wording import without_options

if TYPE_CHECKING:
    import pandas as pd

Rows = list[dict[str, str | float | bool | None]]


class RemDensities(Struct):
    change: int
    estimates: Annotated[Rows, doc("The rows of estimates.csv.")]
    strata: Rows
    sensitivity: Annotated[Rows, doc("Each density with one choice changed, and its `change`.")]
    suspect_deployments: Annotated[Rows, doc("Those whose calibration looks wrong, and why.")]
    warnings: list[str]


class DistanceDensities(Struct):
    change: int
    estimates: Annotated[Rows, doc("The rows of `wildspeed distance --format csv`.")]
    warnings: list[str]


def _rows(table: "pd.DataFrame") -> list[dict[str, Any]]:
    from wildspeed.estimates.reporting.display import records

    return list(map(dict, records(table)))


def show_density(call: ApiRequest) -> RemDensities:
    """Density by the random encounter model, fitted afresh."""
    from wildspeed.estimates import sensitivity

    with analyses.one_at_a_time:
        state = call.backend.read_model.current()
        result = analyses.rem_estimate(call, state)
        return RemDensities(
            state.version,
            result.rows(),
            _rows(result.strata()),
            _rows(sensitivity(result)),
            _rows(result.suspect_deployments),
            list(map(without_options, result.all_warnings())),
        )


def show_distance(call: ApiRequest) -> DistanceDensities:
    """Density by camera-trap distance sampling, fitted afresh."""
    with analyses.one_at_a_time:
        state = call.backend.read_model.current()
        result = analyses.distance_estimate(call, state)
        warnings = list(map(without_options, result.all_warnings()))
        return DistanceDensities(state.version, result.rows(), warnings)


def download_flatfile(call: ApiRequest) -> Response:
    """Every snapshot's distance, as R's Distance takes them."""
    with analyses.one_at_a_time:
        table = analyses.distance_estimate(call, call.backend.read_model.current()).flatfile()
    lines, header = csv_lines(list(table), _rows(table)), call.download_header("flatfile.csv")
    return StreamingResponse(lines, media_type="text/csv", headers=header)


ROUTES = [
    ApiRoute("GET", "/api/density", show_density, analyses.REM_CONTROLS),
    ApiRoute("GET", "/api/distance", show_distance, analyses.DISTANCE_CONTROLS),
    ApiRoute("GET", "/api/flatfile.csv", download_flatfile, analyses.DISTANCE_CONTROLS, "text/csv"),
]

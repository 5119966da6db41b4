"""CSV files, with everything that was committed before the request."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import wait

import numpy as np
from msgspec.structs import asdict
from starlette.responses import StreamingResponse

from wildspeed.records import Passage
from wildspeed.records.views import PASSAGE_COLUMNS, POSITION_COLUMNS, passage_row, position_rows
from wildspeed.tables import csv_lines
from wildspeed_server.api.request import FILTERS, ApiRequest, ApiRoute
from wildspeed_server.api.survey import deployment_rows
from wildspeed_server.live.deployments import DeploymentReader
from wildspeed_server.live.filters import Filters
from wildspeed_server.store.survey.materialise import current_passages, listed_passages

# A fit that fails within this time gets an error's status. A longer one follows its header.
FIT_WAIT_S = 0.5
DEPLOYMENT_COLUMNS = (
    *("deployment", "site", "latitude_deg", "longitude_deg", "habitat", "baited", "on_trail"),
    *("unit", "calibration_id", "clock_shift_s", "passages", "with_speed", "effort_days"),
)


def _download(
    call: ApiRequest, name: str, columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> StreamingResponse:
    headers = call.download_header(f"{name}.csv", "inline")
    return StreamingResponse(csv_lines(columns, rows), media_type="text/csv", headers=headers)


def _chosen_passages(call: ApiRequest) -> Iterator[Passage]:
    if (filters := call.filters()) == Filters():
        # This way need not wait for a large survey to load.
        return listed_passages(call.store)
    return current_passages(
        call.store, np.flatnonzero(filters.passages(call.backend.read_model.current()))
    )


def download_passages(call: ApiRequest) -> StreamingResponse:
    """The columns of `replay`'s passages.csv, after review."""
    reader = DeploymentReader()
    with call.store.reading() as connection:
        reader.read_changes(connection, 0)
    known = {name: each.deployment for name, each in reader.context.deployments.items()}
    rows = (passage_row(each, known.get(each.deployment)) for each in _chosen_passages(call))
    return _download(call, "passages", PASSAGE_COLUMNS, rows)


def download_positions(call: ApiRequest) -> StreamingResponse:
    """The columns of `replay`'s positions.csv, after review."""
    rows = (row for passage in _chosen_passages(call) for row in position_rows(passage))
    return _download(call, "positions", POSITION_COLUMNS, rows)


def download_estimates(call: ApiRequest) -> StreamingResponse:
    """The columns of `wildspeed estimate --format csv`."""
    from wildspeed.estimates import ESTIMATE_COLUMNS

    fit = call.backend.fitter.fresh(call.filters()).rows
    if wait([fit], FIT_WAIT_S).done:
        fit.result()

    def rows() -> Iterator[Mapping[str, object]]:
        yield from fit.result()

    return _download(call, "estimates", ESTIMATE_COLUMNS, rows())


def download_deployments(call: ApiRequest) -> StreamingResponse:
    """One row for each deployment, with its effort."""
    rows = [asdict(row) | {"deployment": row.name} for row in deployment_rows(call.backend)]
    return _download(call, "deployments", DEPLOYMENT_COLUMNS, rows)


ROUTES = [
    ApiRoute("GET", "/api/passages.csv", download_passages, FILTERS, "text/csv"),
    ApiRoute("GET", "/api/positions.csv", download_positions, FILTERS, "text/csv"),
    ApiRoute("GET", "/api/estimates.csv", download_estimates, FILTERS, "text/csv"),
    ApiRoute("GET", "/api/deployments.csv", download_deployments, media_type="text/csv"),
]

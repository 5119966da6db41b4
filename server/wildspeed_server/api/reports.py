"""The report and the Camtrap DP package, of the part of the survey that the filters choose."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from wildspeed.errors import WildspeedError
from wildspeed_server.api import analyses
from wildspeed_server.api.missed_animals import report_sections
from wildspeed_server.api.request import ApiRequest, ApiRoute
from wildspeed_server.live.missed_animals import audit_misses

REPORT = analyses.DISTANCE_CONTROLS | analyses.REM_CONTROLS
REPORT |= {"distance": "`on` adds distance sampling."}
PACKAGE = {
    "title": "Of the project.",
    "contributor": "Who to credit.",
    "blur_deg": "Rounds coordinates to this many degrees, for species at risk.",
    "angle_unit": "`degrees`, as the standard has it, or `radians` for R's camtrapDensity.",
}
ANGLE_UNITS: dict[str, Literal["degrees", "radians"]] = {"degrees": "degrees", "radians": "radians"}


def download_report(call: ApiRequest) -> Response:
    """The self-contained report of `wildspeed estimate --report`, with the audit of misses."""
    from wildspeed.estimates import Report

    with analyses.one_at_a_time:
        state, distance = call.backend.read_model.current(), None
        if call.request.query_params.get("distance"):
            distance = analyses.distance_estimate(call, state)
        sections = report_sections(audit_misses(state, analyses.scope(call)))
        result = analyses.rem_estimate(call, state)
        html = Report(result, distance=distance, sections=sections).html()
    return Response(html, media_type="text/html", headers=call.download_header("report.html"))


def download_package(call: ApiRequest) -> Response:
    """The Camtrap DP package of `wildspeed export`. It holds no pictures."""
    from wildspeed.exchange import Project, write_camtrap_dp
    from wildspeed_server.live.extract import survey_records

    query = call.request.query_params
    angle_unit = ANGLE_UNITS.get(query.get("angle_unit") or "degrees")
    if angle_unit is None:
        raise WildspeedError("Angles must be in degrees or radians.")
    project = Project(
        title=query.get("title") or call.backend.folder.path.name,
        contributor=query.get("contributor") or "not stated",
        blur_deg=call.number("blur_deg", 0.0, 0.0, 10.0) or None,
    )
    records = survey_records(call.store, call.backend.read_model.current(), analyses.scope(call))
    with analyses.one_at_a_time, ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "camtrap-dp.zip")
        write_camtrap_dp(records, path, project, angle_unit)
        clean_up = BackgroundTask(stack.pop_all().close)
    return FileResponse(path, headers=call.download_header(path.name), background=clean_up)


ROUTES = [
    ApiRoute("GET", "/api/report.html", download_report, REPORT, "text/html"),
    ApiRoute(
        "GET", "/api/camtrap-dp.zip", download_package, analyses.SCOPE | PACKAGE, "application/zip"
    ),
]

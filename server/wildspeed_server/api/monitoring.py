"""Health, and metrics in Prometheus's text format."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from msgspec import Struct
from starlette.responses import PlainTextResponse, Response

from wildspeed_server.api.request import ApiRequest, ApiRoute
from wildspeed_server.errors import StoreUnavailableError
from wildspeed_server.fleet import list_units

PROMETHEUS_TEXT = "text/plain; version=0.0.4"

# Each metric's name, its field in a unit's description, and its meaning.
UNIT_GAUGES = (
    ("online", "online", "Whether the unit is connected."),
    ("last_seen_timestamp_seconds", "last_seen", "When the unit last sent anything."),
    ("backlog_records", "backlog", "Records that wait in the unit's outbox."),
    ("disk_free_bytes", "disk_free_bytes", "Room on the unit's card."),
    ("temperature_celsius", "temperature_c", "Of the unit's processor."),
    ("rejected_messages", "rejected", "The unit's messages that were set aside."),
    ("attention_reasons", "attention", "Reasons to visit the unit."),
)


class ServerHealth(Struct):
    status: Literal["ok", "failing"]
    database: bool
    ingest: bool


def show_health(call: ApiRequest) -> ServerHealth:
    """Whether the database and ingest work. The status is 503 if not."""
    try:
        call.store.change()
        database = True
    except StoreUnavailableError:
        database = False
    ingest = call.backend.ingest_is_healthy()
    well = database and ingest
    call.response.status_code = 200 if well else 503
    return ServerHealth("ok" if well else "failing", database, ingest)


def show_metrics(call: ApiRequest) -> Response:
    """Gauges of ingest and of each unit, for Prometheus."""
    units = [unit for unit in list_units(call.store) if not unit["revoked"]]
    state = call.backend.read_model.current()
    lines = [
        *_gauge(
            "ingest_up", "Whether records are being stored.", {"": call.backend.ingest_is_healthy()}
        ),
        *_gauge("passages", "Passages stored.", {"": len(state)}),
        *_gauge("units", "Units enrolled.", {"": len(units)}),
    ]
    for name, field, meaning in UNIT_GAUGES:
        # Units' names hold nothing that would need escaping.
        samples = {f'{{unit="{unit["name"]}"}}': _number(unit[field]) for unit in units}
        lines += _gauge(f"unit_{name}", meaning, samples)
    return PlainTextResponse("\n".join(lines) + "\n", media_type=PROMETHEUS_TEXT)


def _number(value: float | str | list[str] | None) -> float | None:
    if isinstance(value, str):
        return datetime.fromisoformat(value).timestamp()
    return len(value) if isinstance(value, list) else value


def _gauge(name: str, meaning: str, samples: dict[str, float | None]) -> Iterator[str]:
    yield f"# HELP wildspeed_{name} {meaning}"
    yield f"# TYPE wildspeed_{name} gauge"
    for labels, value in samples.items():
        if value is not None:
            yield f"wildspeed_{name}{labels} {value:.15g}"


ROUTES = [
    ApiRoute("GET", "/health", show_health),
    ApiRoute("GET", "/metrics", show_metrics, media_type="text/plain"),
]

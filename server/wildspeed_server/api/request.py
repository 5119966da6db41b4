"""What every route shares: the backend, validated input, and typed JSON answers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_type_hints

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from wildspeed.errors import CalibrationError, WildspeedError
from wildspeed_server.api.wording import describe_invalid
from wildspeed_server.cards.jobs import CardJobs
from wildspeed_server.errors import NotFoundError
from wildspeed_server.folder import DataFolder
from wildspeed_server.live.filters import Filters
from wildspeed_server.live.fitting import Fitter
from wildspeed_server.live.read_model import ReadModel
from wildspeed_server.species.sorter import SpeciesSorter
from wildspeed_server.store import Store
from wildspeed_server.store.survey.measuring import load_calibration
from wildspeed_server.store.users import EDITOR

JSON = "application/json"
FILE = "application/octet-stream"
MAX_BODY_BYTES = 4_000_000
MAX_PAGE_LENGTH = 500

Number = TypeVar("Number", int, float)
Time = Annotated[str, msgspec.Meta(description="ISO 8601, with an offset.")]

# Query parameters, each with its description.
FILTERS = {
    "species": "Only passages with this label; `unlabelled` for none. Repeatable.",
    "site": "Only this site; a deployment with no site is its own. Repeatable.",
    "deployment": "Only this deployment. Repeatable.",
    "from": "Only passages that start on or after this local date, YYYY-MM-DD.",
    "to": "Only passages that start on or before this local date.",
    "status": "Only this status, as in passages.csv. Repeatable.",
    "label_source": "Only labels from this source, such as `recognised`. Repeatable.",
}
PAGING = {
    "limit": f"The most to list: 50 by default, up to {MAX_PAGE_LENGTH}.",
    "offset": "How many to skip.",
}


class Failure(msgspec.Struct):
    """The cause and the remedy."""

    error: str


def doc(description: str) -> msgspec.Meta:
    """Return the annotation that describes a field in the OpenAPI document."""
    return msgspec.Meta(description=description)


class Backend:
    """The survey's store and caches, shared by all requests."""

    def __init__(
        self,
        folder: DataFolder,
        store: Store,
        *,
        ingest_is_healthy: Callable[[], bool],
        is_stopping: Callable[[], bool],
        on_loaded: Callable[[], None] = lambda: None,
        card_roots: Sequence[Path] = (),
        recognise: bool = False,
        species_model: Path | None = None,
    ) -> None:
        self.folder = folder
        self.store = store
        self.simulation = folder.simulation()
        self.read_model = ReadModel(store)
        self.fitter = Fitter(self.read_model)
        self.cards = CardJobs(folder.path, () if self.simulation else card_roots)
        self.recogniser = SpeciesSorter(
            folder,
            store,
            self.read_model,
            enabled=recognise and not self.simulation,
            model_folder=species_model,
        )
        self.ingest_is_healthy = ingest_is_healthy
        self.is_stopping = is_stopping
        self.on_loaded = on_loaded
        self._grades: dict[str | None, str | None] = {None: None}

    def calibration_grade(self, calibration_id: str | None) -> str | None:
        """Return a stored calibration's grade, which never changes, or None if it has none."""
        if calibration_id not in self._grades:
            with self.store.reading() as connection, suppress(CalibrationError):
                if calibration := load_calibration(connection, calibration_id):
                    self._grades[calibration_id] = calibration.grade
        return self._grades.get(calibration_id)


@dataclass(frozen=True)
class ApiRequest:
    backend: Backend
    request: Request
    # Takes the status and cookies of a JSON answer.
    response: Response = field(default_factory=Response)

    @property
    def store(self) -> Store:
        return self.backend.store

    @property
    def path(self) -> Mapping[str, Any]:
        return self.request.path_params

    @property
    def is_editor(self) -> bool:
        return bool(self.request.state.login.role == EDITOR)

    def require_editor(self, action: str) -> None:
        """Refuse a viewer a route that only reads. The middleware refuses them all others."""
        if not self.is_editor:
            raise HTTPException(403, f"Only an editor can {action}.")

    def download_header(self, name: str, disposition: str = "attachment") -> dict[str, str]:
        """Return the header that names a file, and says so if its data are simulated."""
        prefix = "simulated-" if self.backend.simulation else ""
        return {"Content-Disposition": f'{disposition}; filename="{prefix}{name}"'}

    def filters(self) -> Filters:
        return Filters.from_query(self.request.query_params.getlist)

    def number(self, name: str, default: Number, low: Number, high: Number) -> Number:
        text = self.request.query_params.get(name) or str(default)
        with suppress(ValueError):
            if low <= (value := type(default)(text)) <= high:
                return value
        raise WildspeedError(f"`{name}` must be a number from {low:,} to {high:,}, not {text!r}.")

    def page(self) -> tuple[int, int]:
        """Return the `limit` and `offset` parameters."""
        return self.number("limit", 50, 0, MAX_PAGE_LENGTH), self.number("offset", 0, 0, 2**31 - 1)


def json_response(content: object, status: int = 200) -> Response:
    """Return `content` as JSON, with NaN as null and NumPy's values as plain ones."""
    body = msgspec.json.encode(content, enc_hook=lambda value: value.tolist())
    return Response(body, status, media_type=JSON)


def error_response(message: str, status: int) -> Response:
    return json_response(Failure(message), status)


class ApiRoute(Route):
    """A route whose handler's annotations and docstring also describe it in OpenAPI.

    The handler runs in a thread. It takes an `ApiRequest` and, if it has a parameter called
    `body`, the request's JSON as that type. It returns a response, or the content of a JSON one.
    `query` describes its parameters, and `media_type` an answer that is not JSON.
    """

    request_media_type = JSON

    def __init__(
        self,
        method: str,
        path: str,
        handler: Callable[..., object],
        query: Mapping[str, str] | None = None,
        media_type: str | None = None,
    ) -> None:
        super().__init__(path, self.receive, methods=[method], name=handler.__name__)
        self.method, self.handler = method, handler
        self.query, self.media_type = query or {}, media_type
        types = get_type_hints(handler, include_extras=True)
        self.body_type, self.answer_type = types.get("body"), types["return"]

    async def receive(self, request: Request) -> Response:
        body = bytearray()
        async for part in request.stream():
            body += part
            if len(body) > MAX_BODY_BYTES:
                raise HTTPException(
                    413, f"The request is over the limit of {MAX_BODY_BYTES:,} bytes."
                )
        call = ApiRequest(request.app.state.backend, request)
        return await run_in_threadpool(self.respond, call, bytes(body))

    def respond(self, call: ApiRequest, body: bytes) -> Response:
        if not call.request.scope["path"].isprintable():
            raise NotFoundError("Nothing has that name.")
        arguments = [_parse(body, self.body_type)] if self.body_type else []
        answer = self.handler(call, *arguments)
        if isinstance(answer, Response):
            return answer
        response = json_response(answer, call.response.status_code)
        response.raw_headers += [h for h in call.response.raw_headers if h[0] == b"set-cookie"]
        return response


def _parse(body: bytes, kind: Any) -> Any:
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        raise WildspeedError(describe_invalid(error)) from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise WildspeedError("The request is not valid JSON.") from error

"""Routes for making and undoing edits, and for their history."""

from typing import Annotated, Any

from msgspec import Struct
from sqlalchemy import Row

from wildspeed_server import edit_requests
from wildspeed_server.api.request import PAGING, ApiRequest, ApiRoute, Time, doc
from wildspeed_server.fleet import utc_time
from wildspeed_server.store.survey import history
from wildspeed_server.store.tables import edits


class EditEntry(Struct):
    id: int
    kind: str
    summary: str
    undone: bool
    time: Time | None
    user: str | None
    passage_id: Annotated[str | None, doc("Where it was made on just one.")]
    undone_by: str | None


class EditList(Struct):
    total: int
    edits: list[EditEntry]


def make_edit(call: ApiRequest, body: edit_requests.Request) -> EditEntry:
    """Make an edit. Originals never change. A repeated request answers with the first's edit."""
    backend, user = call.backend, call.request.state.login.user
    edit_id = edit_requests.submit(call.store, backend.folder, backend.read_model, body, user)
    return _entry(call, edit_id)


def preview_move(call: ApiRequest, body: edit_requests.Move) -> edit_requests.MovePreview:
    """How many passages a move would take to the new deployment. Nothing is changed."""
    return edit_requests.preview_move(call.backend.read_model.current(), body)


def undo(call: ApiRequest) -> EditEntry:
    """Undo an edit."""
    history.set_undone(call.store, _edit_id(call), True, call.request.state.login.user)
    return _entry(call, _edit_id(call))


def redo(call: ApiRequest) -> EditEntry:
    """Redo an edit."""
    history.set_undone(call.store, _edit_id(call), False)
    return _entry(call, _edit_id(call))


def _edit_id(call: ApiRequest) -> int:
    return min(int(call.path["id"]), 2**31 - 1)


def list_edits(call: ApiRequest) -> EditList:
    """The history of edits, newest first."""
    deployment = call.request.query_params.get("deployment")
    conditions = [edits.c.family == history.family_of(deployment)] if deployment else []
    total, rows = history.list_edits(call.store, conditions, *call.page())
    return EditList(total, [describe_edit(row) for row in rows])


def _entry(call: ApiRequest, edit_id: int) -> EditEntry:
    return describe_edit(history.list_edits(call.store, [edits.c.id == edit_id], 1)[1][0])


def describe_edit(row: Row[Any]) -> EditEntry:
    names = "id", "kind", "summary", "undone", "passage_id", "undone_by"
    same = {name: getattr(row, name) for name in names}
    return EditEntry(**same, time=utc_time(row.time_unix_s), user=row.user_name)


ROUTES = [
    ApiRoute("GET", "/api/edits", list_edits, PAGING | {"deployment": "Only its camera's."}),
    ApiRoute("POST", "/api/edits", make_edit),
    ApiRoute("POST", "/api/edits/move/preview", preview_move),
    ApiRoute("POST", "/api/edits/{id:int}/undo", undo),
    ApiRoute("POST", "/api/edits/{id:int}/redo", redo),
]

"""Routes for edits: checking each request against the store, and the history."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from msgspec.structs import replace
from sqlalchemy import Row

from server.api.calls import Call, route
from server.errors import NotFoundError
from server.evidence import Evidence, Points
from server.fleet import utc_time
from server.live.filters import Filters
from server.store import history
from server.store.deriving import current_passages
from server.store.edits import (
    BaseEdit,
    ClockCorrection,
    Details,
    Edit,
    Name,
    Recalibration,
    Retrack,
    Review,
    Split,
)
from server.store.layers import load_calibration
from server.store.tables import edits
from wildspeed.arrays import Ints
from wildspeed.errors import WildspeedError
from wildspeed.records.base import RecordId, Text

TRACKS_SAMPLED = 50


class Positions(BaseEdit, frozen=True, kw_only=True, tag="positions"):
    passage: RecordId
    positions: Points


class Move(BaseEdit, frozen=True, kw_only=True, tag="move"):
    deployment: Text
    at: Annotated[datetime, Meta(tz=True)]
    name: Name


def make_edit(call: Call) -> object:
    asked = call.parse(Review | Positions | Recalibration | ClockCorrection | Details | Move)
    edit_id = history.make_edit(call.store, _prepared(call, asked), call.request.state.session.user)
    return _entry(call, edit_id)


def _prepared(call: Call, asked: Edit | Positions | Move) -> Edit:
    match asked:
        case Positions():
            track = Evidence.load(call.store, asked.passage).track_through(asked.positions)
            return Retrack(passage=asked.passage, track=track)
        case Move():
            return _split(call, asked)
        case Recalibration():
            _check_fits(call, asked)
        case ClockCorrection(only_untrusted=None):
            # A unit dates those records itself once it learns the time. They must not move twice.
            return replace(asked, only_untrusted=_awaits_clock(call, asked.deployment))
    return asked


def _numbers_in(call: Call, deployment: str) -> Ints:
    chosen = Filters(deployments=frozenset([deployment])).passages(call.backend.mirror.view())
    return np.flatnonzero(chosen)


def _check_fits(call: Call, edit: Recalibration) -> None:
    """A calibration for another view would take away every speed."""
    with call.store.reading() as connection:
        calibration = load_calibration(connection, edit.calibration_id)
    if calibration is None:
        raise NotFoundError(f"There is no calibration {edit.calibration_id}. Store it first.")
    numbers = _numbers_in(call, edit.deployment)
    sample = current_passages(call.store, numbers[:: len(numbers) // TRACKS_SAMPLED + 1])
    sizes_px = Counter(passage.track.size_px for passage in sample if passage.track)
    for size_px, _ in sizes_px.most_common(1):
        calibration.for_size(size_px)


def _awaits_clock(call: Call, deployment: str) -> bool:
    numbers = _numbers_in(call, deployment)
    untrusted = numbers[~call.backend.mirror.view().facts["time_trusted"][numbers]]
    return any(passage.clock.boot_id for passage in current_passages(call.store, untrusted[:1]))


def _split(call: Call, move: Move) -> Split:
    view = call.backend.mirror.view()
    if (place := view.context.places.get(move.deployment)) is None:
        raise NotFoundError(f"There is no deployment called {move.deployment}.")
    if not move.name.strip() or not 1970 <= move.at.year < 2200:
        raise WildspeedError("A move needs a name for the new deployment, and a real date.")
    numbers = _numbers_in(call, move.deployment)
    unix_s = view.facts["local_s"][numbers] - view.facts["utc_offset_s"][numbers]
    before = np.flatnonzero(unix_s < move.at.timestamp())
    stale = place.deployment.calibration_id
    if len(before):
        last = numbers[before[unix_s[before].argmax()]]
        stale = Evidence.load(
            call.store, next(current_passages(call.store, [last])).id
        ).original.calibration_id
    return Split(
        deployment=move.deployment,
        name=move.name.strip(),
        at_unix_s=move.at.timestamp() - place.clock_shift_s,
        stale_calibration_id=stale,
    )


def undo(call: Call) -> object:
    history.set_undone(call.store, _edit_id(call), True)
    return _entry(call, _edit_id(call))


def redo(call: Call) -> object:
    history.set_undone(call.store, _edit_id(call), False)
    return _entry(call, _edit_id(call))


def _edit_id(call: Call) -> int:
    return min(int(call.path["id"]), 2**31 - 1)


def list_edits(call: Call) -> object:
    deployment = call.request.query_params.get("deployment")
    conditions = [edits.c.family == history.family_of(deployment)] if deployment else []
    total, rows = history.list_edits(call.store, conditions, *call.page())
    return {"total": total, "edits": [describe_edit(row) for row in rows]}


def _entry(call: Call, edit_id: int) -> dict[str, Any]:
    return describe_edit(history.list_edits(call.store, [edits.c.id == edit_id], 1)[1][0])


def describe_edit(row: Row[Any]) -> dict[str, Any]:
    same = {name: getattr(row, name) for name in ("id", "kind", "summary", "undone")}
    return same | {"time": utc_time(row.time_unix_s), "user": row.user_name}


ROUTES = [
    route("GET", "/api/edits", list_edits),
    route("POST", "/api/edits", make_edit),
    route("POST", "/api/edits/{id:int}/undo", undo),
    route("POST", "/api/edits/{id:int}/redo", redo),
]

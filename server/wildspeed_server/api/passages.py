"""Routes for passages: lists, the review queue, and one in full."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np

from wildspeed.arrays import Bools
from wildspeed.errors import CalibrationError, EstimateError
from wildspeed.records import Passage, Sighting
from wildspeed.records.counting import exclusion_of, is_doubtful_person
from wildspeed.records.views import passage_row
from wildspeed_server.api.answers.passages import (
    FullPassage,
    ListedPassage,
    LookalikeGroup,
    LookalikeGroups,
    Neighbour,
    PassageFrame,
    PassageList,
    TrackPosition,
)
from wildspeed_server.api.edits import describe_edit
from wildspeed_server.api.request import FILTERS, MAX_PAGE_LENGTH, PAGING, ApiRequest, ApiRoute
from wildspeed_server.live.filters import Filters
from wildspeed_server.live.listing import first_in_order, is_waiting, review_reasons
from wildspeed_server.live.missed_animals import sampled_bursts
from wildspeed_server.live.read_model import SurveyState
from wildspeed_server.store import tables
from wildspeed_server.store.survey.frames import with_pictures
from wildspeed_server.store.survey.history import list_edits, of_passage
from wildspeed_server.store.survey.materialise import current_passages, find_numbers
from wildspeed_server.store.survey.measuring import load_calibration
from wildspeed_server.store.survey.passage_detail import PassageDetail

# Passages this close in time at one camera may be one animal.
NEIGHBOUR_GAP_S = 120
MOST_NEIGHBOURS = 3
HISTORY_SHOWN = 100
LISTING = {
    "id": "Only this passage. Repeatable.",
    "order": "`newest` (the last to arrive; the default), `time`, `fastest` or `slowest`. `review` "
    "lists only those that wait: possible people, the unlabelled that would teach most, the "
    "influential, the doubtful, the rest. `audit` lists the unchecked sample of empty bursts.",
}


def list_passages(call: ApiRequest) -> PassageList:
    """A page of passages."""
    order = call.request.query_params.get("order") or "newest"
    limit, offset = call.page()
    if order == "review":
        # Too many species to fit is no reason to withhold the means of relabelling them.
        with suppress(EstimateError):
            call.backend.fitter.prompt(Filters())
    state = call.backend.read_model.current()
    reasons, priority = _reasons(call, state), call.backend.recogniser.suggestions.priority
    numbers = np.flatnonzero(_chosen(call, state, order))
    page = first_in_order(state.index, numbers, order, reasons, priority, offset + limit)[offset:]
    return PassageList(len(numbers), _listed(call, state, reasons, page.tolist()))


def _chosen(call: ApiRequest, state: SurveyState, order: str) -> Bools:
    query, filters = call.request.query_params, call.filters()
    if order == "audit":
        return np.asarray(sampled_bursts(state, filters) & ~state.index["reviewed"])
    if ids := query.getlist("id"):
        every_status = frozenset(state.index.labels("status"))
        chosen = replace(filters, statuses=filters.statuses or every_status).passages(state)
        chosen &= _with_ids(call, state, ids)
    else:
        chosen = filters.passages(state)
    return chosen & is_waiting(state.index) if order == "review" else chosen


def list_lookalikes(call: ApiRequest) -> LookalikeGroups:
    """Waiting passages with a sure suggestion, by species, to be accepted together."""
    state = call.backend.read_model.current()
    waiting = _chosen(call, state, "review") & ~state.index["doubtful_person"] & state.encounters
    reasons, groups = _reasons(call, state), []
    for species, numbers in call.backend.recogniser.suggestions.look_alikes(waiting).items():
        # Nobody should accept what they cannot see.
        if rows := [row for row in _listed(call, state, reasons, numbers) if row["thumbnail"]]:
            groups.append(LookalikeGroup(species, rows))
    return LookalikeGroups(groups)


def _listed(
    call: ApiRequest, state: SurveyState, reasons: Mapping[str, Bools], numbers: list[int]
) -> list[ListedPassage]:
    passages = dict(zip(numbers, current_passages(call.store, numbers), strict=True))
    return _rows(call, state, reasons, passages)


def _with_ids(call: ApiRequest, state: SurveyState, ids: list[str]) -> Bools:
    with call.store.reading() as connection:
        wanted = tables.passages.c.id.in_([*filter(str.isprintable, ids[:MAX_PAGE_LENGTH])])
        numbers = find_numbers(connection, wanted)
    found = np.zeros(len(state), dtype=bool)
    found[[number for number in numbers if number < len(state)]] = True
    return found


def _reasons(call: ApiRequest, state: SurveyState) -> dict[str, Bools]:
    return review_reasons(state.index, call.backend.fitter.influential())


def _rows(
    call: ApiRequest,
    state: SurveyState,
    reasons: Mapping[str, Bools],
    passages: Mapping[int, Passage],
) -> list[ListedPassage]:
    with call.store.reading() as connection:
        pictured = with_pictures(connection, passages.values())
    rows = [
        {
            **passage_row(passage, state.deployment(passage.deployment)),
            **_suggestion(call, number, passage),
            "site": state.site_of(passage.deployment),
            "exclusion": exclusion_of(passage),
            "reviewed": state.index["reviewed"][number],
            "reasons": [reason for reason, applies in reasons.items() if applies[number]],
            "thumbnail": f"/api/passages/{passage.id}/thumbnail.jpg"
            if passage.id in pictured
            else None,
        }
        for number, passage in passages.items()
    ]
    return cast("list[ListedPassage]", rows)


def _suggestion(call: ApiRequest, number: int, passage: Passage) -> dict[str, object]:
    """Return what this survey's labels suggest now. A suspected person stays one until reviewed."""
    label = call.backend.recogniser.suggestions.of(number)
    if label is None or is_doubtful_person(passage):
        return {}
    return {"suggested_species": label.species, "suggestion_confidence": label.confidence}


def show_passage(call: ApiRequest) -> FullPassage:
    """A passage with its frames, track and history."""
    detail = PassageDetail.load(call.store, call.path["id"])
    passage, state = detail.current, call.backend.read_model.current()
    reasons = _reasons(call, state)
    answer = {
        **_rows(call, state, reasons, {detail.number: passage})[0],
        "size_px": detail.size_px,
        "positions": _positions(passage),
        "frames": _frames(call, detail),
        "thumbnail_offset_s": detail.thumbnail_offset_s,
        "pictures_withheld": detail.pictures_withheld,
        "neighbours": _neighbours(call, state, reasons, detail),
        "path": passage.measurement.path,
        "camera_xy_m": _camera_xy_m(call, passage),
        "original": passage_row(detail.original),
        "history": list(
            map(describe_edit, list_edits(call.store, [of_passage(passage.id)], HISTORY_SHOWN)[1])
        ),
    }
    return cast("FullPassage", answer)


def _frames(call: ApiRequest, detail: PassageDetail) -> list[PassageFrame]:
    frames = [
        PassageFrame(frame.offset_s, frame.picture and f"/api/pictures/{frame.picture}.jpg")
        for frame in detail.frames()
    ]
    if call.is_editor and detail.pictures_withheld:
        from wildspeed_server.importing.pictures import is_at_hand

        for index, frame in enumerate(frames if is_at_hand(detail) else ()):
            # Until its card is imported, a unit's passage has only the thumbnail's frame.
            if detail.frame_lists or frame.offset_s == detail.thumbnail_offset_s:
                frame.original = f"/api/passages/{detail.current.id}/originals/{index}.jpg"
    return frames


def _neighbours(
    call: ApiRequest, state: SurveyState, reasons: Mapping[str, Bools], detail: PassageDetail
) -> list[Neighbour]:
    passage, index = detail.current, state.index
    if not (passage.track and state.encounters[detail.number]):
        return []
    gaps_s = index["local_s"] - index["local_s"][detail.number]
    is_close = (gaps_s >= -NEIGHBOUR_GAP_S) & (
        gaps_s <= NEIGHBOUR_GAP_S + passage.end_s - passage.start_s
    )
    is_close &= state.encounters & (index["deployment"] == index["deployment"][detail.number])
    is_close[detail.number] = False
    close = np.flatnonzero(is_close)
    nearest = close[np.argsort(abs(gaps_s[close]))[:MOST_NEIGHBOURS]].tolist()
    nearest.sort(key=gaps_s.__getitem__)
    rows = _listed(call, state, reasons, nearest)
    return [Neighbour(row, float(gaps_s[n])) for n, row in zip(nearest, rows, strict=True)]


def _positions(passage: Passage) -> list[TrackPosition]:
    positions = passage.track.positions if passage.track else []
    ground_m = passage.measurement.ground_m or [None] * len(positions)
    return [
        TrackPosition(
            position.offset_s,
            position.u,
            position.v,
            x_m=ground[0] if ground else None,
            y_m=ground[1] if ground else None,
            box=position.box,
            placed=bool(position.flags & Sighting.PLACED),
            reliable=used,
        )
        for position, ground, used in zip(positions, ground_m, passage.used_positions, strict=True)
    ]


def _camera_xy_m(call: ApiRequest, passage: Passage) -> tuple[float, float] | None:
    with call.store.reading() as connection, suppress(CalibrationError):
        if calibration := load_calibration(connection, passage.calibration_id):
            return calibration.camera_xy_m
    return None


ROUTES = [
    ApiRoute("GET", "/api/passages", list_passages, FILTERS | PAGING | LISTING),
    ApiRoute("GET", "/api/passages/{id}", show_passage),
    ApiRoute("GET", "/api/species/lookalikes", list_lookalikes, FILTERS),
]

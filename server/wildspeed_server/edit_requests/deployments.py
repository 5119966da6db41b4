"""Requests that change a deployment: its calibration, clock, dates and moves."""

from collections import Counter
from datetime import UTC, datetime, timedelta, timezone
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from wildspeed.arrays import Floats, Ints
from wildspeed.errors import WildspeedError
from wildspeed.records import Exclusion
from wildspeed.records.base import RecordId, Text
from wildspeed_server.errors import NotFoundError
from wildspeed_server.live.listing import is_current
from wildspeed_server.live.read_model import SurveyState
from wildspeed_server.store import Store
from wildspeed_server.store.survey.deployment_edits import DeploymentEdits
from wildspeed_server.store.survey.edits import (
    BaseEdit,
    CameraMove,
    ClockCorrection,
    Name,
    Recalibration,
    StatedPeriod,
)
from wildspeed_server.store.survey.materialise import current_passages, original_passages
from wildspeed_server.store.survey.measuring import load_calibration, stated_calibration_id


class Calibrate(BaseEdit, frozen=True, kw_only=True, tag="calibration"):
    """Derives a deployment's speeds with a stored calibration."""

    deployment: Text
    calibration_id: RecordId


class ClockRequest(BaseEdit, frozen=True, kw_only=True, tag="clock"):
    """Adds `shift_s` to a deployment's times as they arrived, and trusts them."""

    deployment: Text
    shift_s: Annotated[float, Meta(ge=-5e9, le=5e9)]
    utc_offset_s: Annotated[int, Meta(ge=-50_400, le=50_400)] | None = None
    only_untrusted: bool | None = None


class PeriodRequest(BaseEdit, frozen=True, kw_only=True, tag="period"):
    """States when the camera was left and fetched. A time with no offset is the camera's."""

    deployment: Text
    start: datetime
    end: datetime


class Move(BaseEdit, frozen=True, kw_only=True, tag="move"):
    """Starts the deployment `name` from `at` on. A time with no offset is the camera's."""

    deployment: Text
    at: datetime
    name: Name


class MovePreview(Struct):
    """How many of a deployment's passages a move would take along, and leave."""

    moving: int
    staying: int


def recalibration(store: Store, state: SurveyState, asked: Calibrate) -> Recalibration:
    numbers = _numbers_in(state, asked.deployment)
    with store.reading() as connection:
        calibration = load_calibration(connection, asked.calibration_id)
        replaced = {stated_calibration_id(connection, asked.deployment)}
    if calibration is None:
        raise NotFoundError(f"There is no calibration {asked.calibration_id}. Store it first.")
    sizes_px: Counter[tuple[int, int]] = Counter()
    for passage in original_passages(store, numbers):
        replaced.add(passage.calibration_id)
        if passage.track:
            sizes_px[passage.track.size_px] += 1
    for size_px, _ in sizes_px.most_common(1):
        # This refuses a calibration for another view, which would take away every speed.
        calibration.for_size(size_px)
    return Recalibration(
        deployment=asked.deployment,
        calibration_id=asked.calibration_id,
        replaces=sorted(filter(None, replaced)),
    )


def clock_correction(store: Store, state: SurveyState, asked: ClockRequest) -> ClockCorrection:
    numbers = _numbers_in(state, asked.deployment)
    is_undated = np.isnan(_unix_s(state, numbers)).all() and not _effort_starts_s(
        state, asked.deployment
    )
    if len(numbers) and is_undated:
        raise WildspeedError(
            f"{asked.deployment} has no dates to correct. Replay its card with the times of its "
            "files, and import that."
        )
    only_untrusted = asked.only_untrusted
    if only_untrusted is None:
        # A unit dates those records itself once it learns the time. They must not move twice.
        untrusted = numbers[~state.index["time_trusted"][numbers]]
        only_untrusted = any(each.clock.boot_id for each in current_passages(store, untrusted[:1]))
    with store.reading() as connection:
        moves = DeploymentEdits(connection).of_kind(CameraMove, asked.deployment)
    return ClockCorrection(
        deployment=asked.deployment,
        shift_s=asked.shift_s,
        utc_offset_s=asked.utc_offset_s,
        only_untrusted=only_untrusted,
        spared=[move.name for move in moves],
    )


def stated_period(state: SurveyState, asked: PeriodRequest) -> StatedPeriod:
    numbers = _numbers_in(state, asked.deployment)
    start, end = (_zoned(state, asked.deployment, each) for each in (asked.start, asked.end))
    if end <= start:
        raise WildspeedError(f"{asked.deployment} would end before it starts. Swap the dates.")
    unix_s = _unix_s(
        state, numbers[state.encounters[numbers] & state.index["time_trusted"][numbers]]
    )
    unix_s = unix_s[np.isfinite(unix_s)]
    if len(unix_s) and not ((unix_s >= start.timestamp()) & (unix_s < end.timestamp())).any():
        raise WildspeedError(
            f"None of the {len(unix_s):,} dated passages of {asked.deployment} lies between those "
            "dates. Check them, or correct the camera's clock first."
        )
    return StatedPeriod(
        deployment=asked.deployment,
        start_unix_s=start.timestamp(),
        end_unix_s=end.timestamp(),
        utc_offset_s=_utc_offset_s(state, asked.deployment, start),
    )


def preview_move(state: SurveyState, move: Move) -> MovePreview:
    """Returns what the move would do, and stores nothing. Undated passages stay."""
    numbers = _numbers_in(state, move.deployment)
    is_sampled = state.index.where("status", lambda status: status == Exclusion.EMPTY_BURST)
    numbers = numbers[(is_current(state.index) & ~is_sampled)[numbers]]
    at_s = _zoned(state, move.deployment, move.at).timestamp()
    moving = int(np.count_nonzero(_unix_s(state, numbers) >= at_s))
    return MovePreview(moving, len(numbers) - moving)


def camera_move(store: Store, state: SurveyState, move: Move) -> CameraMove:
    numbers, preview = _numbers_in(state, move.deployment), preview_move(state, move)
    at_s = _zoned(state, move.deployment, move.at).timestamp()
    if not move.name.strip():
        raise WildspeedError("A move needs a name for the new deployment.")
    starts_s = _effort_starts_s(state, move.deployment)
    if (preview.moving or starts_s) and not preview.staying and min([at_s, *starts_s]) >= at_s:
        raise WildspeedError(
            f"That is before the first record of {move.deployment}, so all of its "
            f"{preview.moving:,} passages would move and leave it empty. Check the date."
        )
    unix_s = _unix_s(state, numbers)
    earlier = unix_s < at_s
    latest_first = numbers[earlier][np.argsort(-unix_s[earlier])]
    shift_s = state.context.deployments[move.deployment].clock_shift_s
    # The last passage says which correction was in force, and the last track which calibration.
    last = latest_first[:1]
    for now, then in zip(
        current_passages(store, last), original_passages(store, last), strict=True
    ):
        shift_s = now.clock.correction_s - then.clock.correction_s
    tracked = (each.calibration_id for each in original_passages(store, latest_first) if each.track)
    with store.reading() as connection:
        stated = stated_calibration_id(connection, move.deployment)
    return CameraMove(
        deployment=move.deployment,
        name=move.name.strip(),
        at_unix_s=at_s - shift_s,
        stale_calibration_id=next(tracked, stated),
    )


def _numbers_in(state: SurveyState, deployment: str) -> Ints:
    if deployment not in state.context.deployments:
        raise NotFoundError(f"There is no deployment called {deployment}.")
    return np.flatnonzero(state.index.where("deployment", deployment.__eq__))


def _unix_s(state: SurveyState, numbers: Ints) -> Floats:
    return np.asarray(state.index["local_s"][numbers] - state.index["utc_offset_s"][numbers])


def _effort_starts_s(state: SurveyState, deployment: str) -> list[float]:
    own = (effort for effort in state.context.efforts if effort.deployment == deployment)
    return [unix_s for each in own if (unix_s := each.clock.unix_s(each.start_s)) is not None]


def _zoned(state: SurveyState, deployment: str, time: datetime) -> datetime:
    if not 1970 <= time.year < 2200:
        raise WildspeedError(f"{time:%Y-%m-%d} is not a real date of a survey. Check the year.")
    if time.tzinfo:
        return time
    return time.replace(tzinfo=timezone(timedelta(seconds=_utc_offset_s(state, deployment, time))))


def _utc_offset_s(state: SurveyState, deployment: str, time: datetime) -> int:
    """Returns the UTC offset of the passage nearest to this local time, or else of the effort."""
    numbers = _numbers_in(state, deployment)
    apart_s = abs(state.index["local_s"][numbers] - time.replace(tzinfo=UTC).timestamp())
    if np.isfinite(apart_s).any():
        return int(state.index["utc_offset_s"][numbers[np.nanargmin(apart_s)]])
    own = (effort for effort in state.context.efforts if effort.deployment == deployment)
    return next((effort.clock.utc_offset_s for effort in own), 0)

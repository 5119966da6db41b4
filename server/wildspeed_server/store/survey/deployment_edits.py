"""Applies the edits of deployments (moves, clocks, calibrations, dates) to passages and effort."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeVar

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select

from wildspeed.records import (
    Clock,
    Deployment,
    Effort,
    Exclusion,
    Passage,
    deployment_id,
    stable_id,
)
from wildspeed.records.clock import SENSOR, SIMULATED
from wildspeed.records.counting import is_encounter
from wildspeed_server.store.survey.edits import (
    CameraMove,
    ClockCorrection,
    DeploymentEdit,
    Details,
    Recalibration,
    StatedPeriod,
)
from wildspeed_server.store.survey.measuring import Measurer, stated_calibration_id
from wildspeed_server.store.survey.passage_edits import EditedPassage
from wildspeed_server.store.tables import calibration_uses, edits

Kind = TypeVar("Kind", bound=DeploymentEdit)

_decoder: msgspec.json.Decoder[DeploymentEdit] = msgspec.json.Decoder(DeploymentEdit)


@dataclass(frozen=True)
class DeploymentChain:
    """The deployments that a camera had been through by some time, the latest last."""

    names: tuple[str, ...]
    moves: tuple[CameraMove, ...] = ()

    @property
    def name(self) -> str:
        return self.names[-1]


class DeploymentEdits:
    """The deployments' edits as they stand, for the length of one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._measurer = Measurer(connection)
        self._stated_id = cache(partial(stated_calibration_id, connection))
        self._first_uses = cache(partial(_first_uses, connection))
        self._edits: dict[str, list[DeploymentEdit]] = defaultdict(list)
        query = select(edits.c.body).where(edits.c.family.is_not(None), ~edits.c.undone)
        for body in connection.execute(query.order_by(edits.c.id)).scalars():
            edit = _decoder.decode(body)
            self._edits[edit.deployment].append(edit)
        self._origins = {move.name: move for move in self.of_kind(CameraMove, *self._edits)}

    def of_kind(self, kind: type[Kind], *names: str) -> list[Kind]:
        found = (edit for name in names for edit in self._edits.get(name, ()))
        return [edit for edit in found if isinstance(edit, kind)]

    def passage(self, passage: Passage, deployment: str, own: EditedPassage | None) -> Passage:
        """Returns the passage as it now stands: the very same object if nothing changes it.

        `deployment` is the one that it is filed under, and `own` its form after its own edits.
        """
        is_retracked = own is not None and own.is_retracked
        if not is_retracked and deployment == passage.deployment and deployment not in self._edits:
            return passage
        chain = self.chain_at(deployment, passage.clock.unix_s(passage.start_s))
        passage = replace(
            passage, deployment=chain.name, clock=self._corrected(passage.clock, chain)
        )
        if not (own and own.is_marked):
            passage = self._within_period(passage)
        if passage.track is None:
            return passage
        own_id = passage.calibration_id
        if own and not own.originals[0].track:
            own_id = self._stated_id(deployment)
        if own_id and any(self._is_stale(own_id, move) for move in chain.moves):
            passage, own_id, is_retracked = self._measurer.unshifted(passage), None, True
        calibration_id = self._calibration_in_force(own_id, chain.name)
        if is_retracked or calibration_id != passage.calibration_id:
            return self._measurer.measured(passage, calibration_id)
        return passage

    def efforts(self, effort: Effort, deployment: str) -> Iterator[Effort]:
        """Yields the interval, in one piece for each deployment that it touches."""
        start_s = effort.start_s
        chain = self.chain_at(deployment, effort.clock.unix_s(start_s))
        if (zero_s := effort.clock.unix_s(0)) is not None:
            for move_unix_s in sorted({move.at_unix_s for move in self.later_moves(deployment)}):
                if start_s < (end_s := move_unix_s - zero_s) < effort.end_s:
                    yield self._piece(effort, chain, start_s, end_s)
                    start_s, chain = end_s, self.chain_at(deployment, move_unix_s)
        yield self._piece(effort, chain, start_s, effort.end_s)

    def stated_period(self, name: str) -> Effort | None:
        """Returns the period that an edit states for a deployment, up to any move from it."""
        if not (periods := self.of_kind(StatedPeriod, name)):
            return None
        period, correction = periods[-1], self.correction(self.lineage(name))
        shift_s = correction.shift_s if correction else 0.0
        moves_s = [move.at_unix_s + shift_s for move in self.of_kind(CameraMove, name)]
        return Effort(
            id=stable_id("period", name),
            deployment=name,
            clock=Clock(source="edit", zero_unix_s=0.0, utc_offset_s=period.utc_offset_s),
            start_s=period.start_unix_s,
            end_s=min([period.end_unix_s, *moves_s]),
        )

    def deployment(self, deployment: Deployment) -> Deployment:
        """Returns the deployment with its edited details, and the calibration of its own view."""
        for edit in self.of_kind(Details, deployment.name):
            deployment = _described(deployment, edit)
        calibration_id = self._calibration_in_force(self._own_id(deployment), deployment.name)
        return replace(deployment, calibration_id=calibration_id)

    def chain_at(self, deployment: str, unix_s: float | None) -> DeploymentChain:
        """Returns the camera's deployments up to this time on its uncorrected clock."""
        chain = DeploymentChain((deployment,))
        while unix_s is not None:
            moves = self.of_kind(CameraMove, chain.name)
            passed = [m for m in moves if m.at_unix_s <= unix_s and m.name not in chain.names]
            if not passed:
                break
            move = max(passed, key=lambda move: move.at_unix_s)
            chain = DeploymentChain((*chain.names, move.name), (*chain.moves, move))
        return chain

    def lineage(self, name: str) -> DeploymentChain:
        """Returns how a deployment came about: by itself, or through moves."""
        chain = DeploymentChain((name,))
        while (move := self._origins.get(chain.names[0])) and move not in chain.moves:
            chain = DeploymentChain((move.deployment, *chain.names), (move, *chain.moves))
        return chain

    def later_moves(self, name: str) -> list[CameraMove]:
        """Returns the moves from this deployment, and from those that they began."""
        moves = self.of_kind(CameraMove, name)
        for move in moves:
            moves += [each for each in self.of_kind(CameraMove, move.name) if each not in moves]
        return moves

    def correction(self, chain: DeploymentChain) -> ClockCorrection | None:
        """Returns the clock correction in force. A camera takes its clock along when it moves."""
        latest_first = reversed(self.of_kind(ClockCorrection, *chain.names))
        return next((edit for edit in latest_first if not {*edit.spared} & {*chain.names}), None)

    def _calibration_in_force(self, own_id: str | None, name: str) -> str | None:
        """Returns the calibration that an edit applied, unless the camera has had a newer one."""
        applied = reversed(self.of_kind(Recalibration, name))
        replacing = (edit for edit in applied if own_id is None or own_id in edit.replaces)
        return next((edit.calibration_id for edit in replacing), own_id)

    def _is_stale(self, calibration_id: str, move: CameraMove) -> bool:
        """Returns whether the calibration is for the view before this move."""
        first_unix_s = self._first_uses(self.lineage(move.deployment).names[0]).get(calibration_id)
        was_used = first_unix_s is not None and first_unix_s < move.at_unix_s
        return was_used or calibration_id == move.stale_calibration_id

    def _own_id(self, deployment: Deployment) -> str | None:
        """Returns the camera's latest calibration that is for this deployment's own view."""
        lineage, leaving = self.lineage(deployment.name), self.of_kind(CameraMove, deployment.name)
        if not (lineage.moves or leaving):
            return deployment.calibration_id
        known = [
            *(move.stale_calibration_id for move in leaving),
            *self._first_uses(lineage.names[0]),
            self._stated_id(lineage.names[0]),
            deployment.calibration_id,
        ]
        own = (
            name
            for name in filter(None, reversed(known))
            if not any(self._is_stale(name, move) for move in lineage.moves)
            and all(self._is_stale(name, move) for move in leaving)
        )
        return next(own, None)

    def _within_period(self, passage: Passage) -> Passage:
        periods = self.of_kind(StatedPeriod, passage.deployment)
        unix_s = passage.clock.unix_s(passage.start_s)
        if not periods or unix_s is None or not passage.clock.trusted:
            return passage
        if not periods[-1].start_unix_s <= unix_s < periods[-1].end_unix_s:
            if is_encounter(passage):
                return replace(passage, exclusion=Exclusion.OUTSIDE_DEPLOYMENT, audit_weight=None)
            # A camera in someone's hands gives bursts in which nothing is found.
            return replace(passage, may_show_person=True, audit_weight=None)
        was_outside = passage.exclusion == Exclusion.OUTSIDE_DEPLOYMENT
        return replace(passage, exclusion=None) if was_outside else passage

    def _piece(
        self, effort: Effort, chain: DeploymentChain, start_s: float, end_s: float
    ) -> Effort:
        clock = self._corrected(effort.clock, chain)
        piece_id = effort.id if start_s == effort.start_s else stable_id(effort.id, start_s)
        return replace(
            effort, id=piece_id, deployment=chain.name, clock=clock, start_s=start_s, end_s=end_s
        )

    def _corrected(self, clock: Clock, chain: DeploymentChain) -> Clock:
        edit = self.correction(chain)
        if edit is None or (edit.only_untrusted and clock.trusted):
            return clock
        return replace(
            clock,
            correction_s=clock.correction_s + edit.shift_s,
            utc_offset_s=clock.utc_offset_s if edit.utc_offset_s is None else edit.utc_offset_s,
            zone_stated=clock.zone_stated or edit.utc_offset_s is not None,
            trusted=True,
        )


def within_period(efforts: Iterable[Effort], period: Effort) -> list[Effort]:
    """Returns a deployment's effort once its period is stated. Downtime stays.

    A field unit logs when it was really on, so its effort is only cut to the period.
    """
    efforts = list(efforts)
    kept = [effort for effort in efforts if effort.downtime]
    watched = (effort for effort in efforts if not (effort.downtime or effort.inferred))
    logged = [effort for effort in watched if effort.clock.source in (SENSOR, SIMULATED)]
    for effort in logged:
        if effort.clock.trusted and (zero_s := effort.clock.unix_s(0)) is not None:
            start_s = max(effort.start_s, period.start_s - zero_s)
            end_s = min(effort.end_s, period.end_s - zero_s)
            kept += [replace(effort, start_s=start_s, end_s=end_s)] * (start_s < end_s)
        else:
            kept.append(effort)
    return kept if logged else [period, *kept]


def _first_uses(connection: Connection, first_deployment: str) -> dict[str, float]:
    query = select(*calibration_uses.c["calibration_id", "first_unix_s"]).where(
        calibration_uses.c.family == deployment_id(first_deployment)
    )
    return dict(connection.execute(query.order_by(calibration_uses.c.first_unix_s)).all())


def _described(deployment: Deployment, details: Details) -> Deployment:
    given = details.given()
    covariates = dict(deployment.covariates)
    if "habitat" in given:
        covariates["habitat"] = given.pop("habitat")
    known = {name: value for name, value in covariates.items() if value is not None}
    return replace(deployment, **given, covariates=known)

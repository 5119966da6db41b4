"""Deployments and their effort, with the edits applied."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection, Row, func, select

from wildspeed.records import Deployment, Effort, Record, deployment_id
from wildspeed_server.store.codec import tag, unpack
from wildspeed_server.store.survey.deployment_edits import DeploymentEdits, within_period
from wildspeed_server.store.tables import calibration_uses, context, deployments, edits


@dataclass(frozen=True)
class DeploymentState:
    deployment: Deployment
    unit: str | None
    clock_shift_s: float
    # Began with a move that has been undone, so it is shown only if something is still in it.
    is_abandoned: bool

    @property
    def site(self) -> str:
        return self.deployment.site or self.deployment.name


@dataclass(frozen=True)
class SurveyContext:
    deployments: Mapping[str, DeploymentState] = field(default_factory=dict)
    efforts: Sequence[Effort] = ()
    # Dates entered for deployments with no effort of their own: a table's, or one that is emptied.
    bare_periods: Sequence[Effort] = ()


class DeploymentReader:
    """Keeps `context` current, reading only what has changed in the store."""

    def __init__(self) -> None:
        self.context = SurveyContext()
        self._described: dict[str, Deployment] = {}
        self._rows: Sequence[object] = ()
        self._pieces: dict[str, list[Effort]] = {}

    def read_changes(self, connection: Connection, since: int) -> bool:
        """Takes in what was written after that change. Returns False if there was nothing."""
        edited = select(func.max(edits.c.change)).where(edits.c.family.is_not(None))
        edits_changed = (connection.scalar(edited) or 0) > since
        efforts = _records(connection, Effort, 0 if edits_changed else since)
        described = _records(connection, Deployment, since)
        owners = connection.execute(select(deployments).order_by(deployments.c.id)).all()
        # These only tell the views on each side of a move apart, and a move is an edit.
        uses = select(calibration_uses).where(calibration_uses.c.family.in_(select(edits.c.family)))
        rows = [*owners, *connection.execute(uses)]
        deployments_changed = edits_changed or bool(described) or rows != self._rows
        if not (efforts or deployments_changed):
            return False

        standing = DeploymentEdits(connection)
        for row in efforts:
            pieces = standing.efforts(unpack(row.original, Effort), row.deployment)
            self._pieces[row.id] = [] if row.superseded else list(pieces)
        for row in described:
            self._described[row.deployment] = unpack(row.original, Deployment)
        states, self._rows = self.context.deployments, rows
        if deployments_changed:
            states = {row.name: self._state(standing, row) for row in owners}
        self.context = self._context(standing, states)
        return True

    def _state(self, standing: DeploymentEdits, row: Row[Any]) -> DeploymentState:
        bare = Deployment(id=deployment_id(row.name), name=row.name)
        deployment = replace(self._described.get(row.name, bare), id=bare.id, name=row.name)
        lineage = standing.lineage(row.name)
        correction = standing.correction(lineage)
        return DeploymentState(
            standing.deployment(deployment),
            row.owner,
            correction.shift_s if correction else 0.0,
            is_abandoned=row.family != bare.id and not lineage.moves,
        )

    def _context(
        self, standing: DeploymentEdits, states: Mapping[str, DeploymentState]
    ) -> SurveyContext:
        shown = (name for name, state in states.items() if not state.is_abandoned)
        periods = {name: period for name in shown if (period := standing.stated_period(name))}
        efforts: list[Effort] = []
        dated, bare = defaultdict[str, list[Effort]](list), []
        for each in (each for pieces in self._pieces.values() for each in pieces):
            (dated[each.deployment] if each.deployment in periods else efforts).append(each)
        for name, period in periods.items():
            if any(not each.downtime for each in dated[name]):
                efforts += within_period(dated[name], period)
            else:
                bare += within_period(dated[name], period)
        return SurveyContext(states, efforts, bare)


def _records(connection: Connection, kind: type[Record], since: int) -> Sequence[Row[Any]]:
    query = select(*context.c["id", "deployment", "superseded", "original"])
    changed = query.where(context.c.kind == tag(kind), context.c.change > since)
    return connection.execute(changed).all()

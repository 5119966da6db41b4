"""The survey in memory, kept current by following the store's change counter."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wildspeed.arrays import Bools
from wildspeed.records import UNRELIABLE_GRADES, Deployment, Status
from wildspeed.records.counting import BAITED, NOT_ENCOUNTERS
from wildspeed_server.live.columns import PassageIndex, Snapshot
from wildspeed_server.live.deployments import DeploymentReader, SurveyContext
from wildspeed_server.store import Store


@dataclass(frozen=True)
class SurveyState:
    """The survey at one moment."""

    index: Snapshot
    context: SurveyContext
    # Rises only with changes that could alter an estimate, unlike the store's own counter.
    version: int

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def encounters(self) -> Bools:
        """Whether each passage counts as a wild animal: `counting.is_encounter`, for all."""
        return self.index.where("status", lambda status: status not in NOT_ENCOUNTERS)

    @cached_property
    def with_speed(self) -> Bools:
        """Whether estimates use each passage's speed: `counting.has_usable_speed`, for all."""
        is_ok = self.index.where("status", lambda status: status == Status.OK)
        return is_ok & ~self.index.where("calibration_grade", UNRELIABLE_GRADES.__contains__)

    def deployment(self, name: str) -> Deployment | None:
        found = self.context.deployments.get(name)
        return found.deployment if found else None

    def site_of(self, deployment: str) -> str:
        place = self.context.deployments.get(deployment)
        return place.site if place else deployment


class ReadModel:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._columns = PassageIndex()
        self._deployments = DeploymentReader()
        self._change = 0
        self._state = SurveyState(self._columns.snapshot(), self._deployments.context, 0)
        self._lock = threading.Lock()

    def current(self) -> SurveyState:
        """Returns the survey with everything that was committed before this call."""
        wanted = self._store.change()
        with self._lock:
            if self._change < wanted:
                # Read first, so that a commit during the reading is read again next time.
                change = self._store.change()
                with self._store.reading() as connection:
                    changed = self._columns.read_changes(connection, self._change)
                    changed |= self._deployments.read_changes(connection, self._change)
                if changed:
                    context = self._deployments.context
                    index = _with_bait(self._columns.snapshot(), context)
                    self._state = SurveyState(index, _with_bare_periods(index, context), change)
                self._change = change
            return self._state


def _with_bait(index: Snapshot, context: SurveyContext) -> Snapshot:
    """Returns the index with the status `baited` at baited deployments. No stored row has it."""
    baited = {name for name, each in context.deployments.items() if each.deployment.baited}
    if not baited:
        return index
    is_ok = index.where("status", lambda status: status == Status.OK)
    at_bait = index.where("deployment", baited.__contains__) & np.isnan(index["baited"])
    return index.with_status(is_ok & at_bait, BAITED)


def _with_bare_periods(index: Snapshot, context: SurveyContext) -> SurveyContext:
    """Returns the context with entered dates as effort, for deployments that have encounters."""
    if not context.bare_periods:
        return context
    occupied = index.counts("deployment", index.where("status", lambda s: s not in NOT_ENCOUNTERS))
    periods = [each for each in context.bare_periods if each.deployment in occupied]
    return replace(context, efforts=[*context.efforts, *periods])

"""Refitting on demand, one fit at a time, and never twice for the same data."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from wildspeed_server.live.filters import Filters
from wildspeed_server.live.read_model import ReadModel

if TYPE_CHECKING:
    from wildspeed_server.live.estimating import Charts

DEFAULT_TARGET_CV = 0.1
FITS_KEPT = 16
# How long a page waits for a fit before it makes do with the last one.
PATIENCE_S = 0.4
# After a slow fit, pages leave the processor alone for this many times as long.
REST_FACTOR = 4

Question = tuple[Filters, float]
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class FittedEstimates:
    version: int
    rows: Rows
    charts: "Charts"
    rest_until_s: float


@dataclass(frozen=True)
class PendingFit:
    """The futures of a queued fit. A download needs only the rows, which are ready first."""

    rows: Future[Rows] = field(default_factory=Future)
    charts: "Future[Charts]" = field(default_factory=Future)


class Fitter:
    def __init__(self, read_model: ReadModel) -> None:
        self._read_model = read_model
        self._fits: dict[Question, FittedEstimates] = {}
        self._queued: dict[Question, PendingFit] = {}
        # When each page that was given an old fit should ask again.
        self._reminders_s: dict[Question, float] = {}
        self._reminders_sent = 0
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "fit")

    def fresh(self, filters: Filters, target_cv: float = DEFAULT_TARGET_CV) -> PendingFit:
        """A fit to everything that was committed before this call."""
        question = filters, target_cv
        with self._lock:
            # One that has not begun will see all of that too, so callers can share it.
            if question not in self._queued:
                self._queued[question] = PendingFit()
                self._thread.submit(self._complete, question)
            return self._queued[question]

    def prompt(
        self, filters: Filters, target_cv: float = DEFAULT_TARGET_CV
    ) -> tuple["Charts", bool]:
        """Returns charts, and whether they are fresh. They are stale if a fit would be slow."""
        question = filters, target_cv
        last = self._fits.get(question)
        if last and last.version == self._read_model.current().version:
            return last.charts, True
        if last and time.monotonic() < last.rest_until_s:
            self._remind(question, last.rest_until_s)
            return last.charts, False
        charts = self.fresh(*question).charts
        if last is None or wait([charts], PATIENCE_S).done:
            return charts.result(), True
        charts.add_done_callback(lambda _: self._remind(question, 0))
        return last.charts, False

    def influential(self) -> list[int]:
        """The numbers of the passages that mattered most in the whole survey's last fit."""
        last = self._fits.get((Filters(), DEFAULT_TARGET_CV))
        return last.charts.influential if last else []

    def reminders(self) -> int:
        """A count that rises whenever pages with an old fit should ask again."""
        with self._lock:
            for question, due_s in list(self._reminders_s.items()):
                if due_s <= time.monotonic():
                    del self._reminders_s[question]
                    self._reminders_sent += 1
            return self._reminders_sent

    def _remind(self, question: Question, due_s: float) -> None:
        with self._lock:
            self._reminders_s[question] = due_s

    def _complete(self, question: Question) -> None:
        with self._lock:
            pending = self._queued.pop(question)
        try:
            fit = self._fit(question, pending.rows)
        except Exception as error:
            if not pending.rows.done():
                pending.rows.set_exception(error)
            pending.charts.set_exception(error)
        else:
            others = [item for item in self._fits.items() if item[0] != question]
            self._fits = dict([*others[1 - FITS_KEPT :], (question, fit)])
            pending.charts.set_result(fit.charts)

    def _fit(self, question: Question, rows: Future[Rows]) -> FittedEstimates:
        # Loading pandas and SciPy would double the time that the server takes to start.
        from wildspeed_server.live.estimating import draw_charts, estimate_state

        state, last = self._read_model.current(), self._fits.get(question)
        if last and last.version == state.version:
            rows.set_result(last.rows)
            return last
        started_s = time.thread_time()
        analysis = estimate_state(state, *question)
        rows.set_result([each.row() for each in analysis.estimates])
        charts = draw_charts(state, question[0], analysis.result(), rows.result())
        cost_s = time.thread_time() - started_s
        rest_s = REST_FACTOR * cost_s if cost_s > PATIENCE_S else 0
        return FittedEstimates(state.version, rows.result(), charts, time.monotonic() + rest_s)

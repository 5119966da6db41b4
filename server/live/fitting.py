"""Refitting on demand, one fit at a time, and never twice for the same data."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from server.live.filters import Filters
from server.live.mirror import Mirror

if TYPE_CHECKING:
    from server.live.estimating import Fit

DEFAULT_TARGET_CV = 0.1
FITS_KEPT = 16
# How long a page waits for a fit before it makes do with the last one.
PATIENCE_S = 0.4

Question = tuple[Filters, float]


class Fitter:
    def __init__(self, mirror: Mirror) -> None:
        # Fits that a page did not wait for. Each is an event, so that the page asks again.
        self.late_fits = 0
        self._mirror = mirror
        self._fits: dict[Question, Fit] = {}
        self._queued: dict[Question, Future[Fit]] = {}
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "fit")

    def fresh(self, filters: Filters, target_cv: float = DEFAULT_TARGET_CV) -> "Future[Fit]":
        """A fit to everything that was committed before this call."""
        question = filters, target_cv
        with self._lock:
            # One that has not begun will see all of that too, so callers can share it.
            if question not in self._queued:
                self._queued[question] = self._thread.submit(self._fit, question)
            return self._queued[question]

    def prompt(self, filters: Filters, target_cv: float = DEFAULT_TARGET_CV) -> tuple["Fit", bool]:
        """A fit, and whether it is fresh. It is not where a fresh one would keep a page waiting."""
        future = self.fresh(filters, target_cv)
        last = self.last(filters, target_cv)
        if last is None or wait([future], PATIENCE_S).done:
            return future.result(), True
        future.add_done_callback(self._count_late)
        return last, False

    def last(self, filters: Filters, target_cv: float = DEFAULT_TARGET_CV) -> "Fit | None":
        return self._fits.get((filters, target_cv))

    def warm_up(self) -> None:
        if len(self._mirror.view()):
            self.fresh(Filters()).result()

    def _count_late(self, _: object) -> None:
        self.late_fits += 1

    def _fit(self, question: Question) -> "Fit":
        # Loading pandas and SciPy would double the time that the server takes to start.
        from server.live.estimating import fit_view

        with self._lock:
            del self._queued[question]
        view, fit = self._mirror.view(), self._fits.get(question)
        if fit is None or fit.version != view.version:
            fit = fit_view(view, *question)
        others = [item for item in self._fits.items() if item[0] != question]
        self._fits = dict([*others[1 - FITS_KEPT :], (question, fit)])
        return fit

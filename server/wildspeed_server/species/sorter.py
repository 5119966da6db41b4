"""Describes new passages, learns from people's labels and names the rest, in the background."""

import logging
import threading
import time
from itertools import islice
from pathlib import Path

import numpy as np

from wildspeed.errors import WildspeedError
from wildspeed.records import Label
from wildspeed.species.recognition import Recogniser, priorities
from wildspeed_server.folder import DataFolder
from wildspeed_server.live.read_model import ReadModel, SurveyState
from wildspeed_server.species import stored
from wildspeed_server.species.describer import RETRY_S, Describer
from wildspeed_server.species.labels import SurveyLabels
from wildspeed_server.species.placing import PlacedPassages
from wildspeed_server.species.suggestions import SurveySuggestions
from wildspeed_server.store import Store

logger = logging.getLogger(__name__)

_POLL_S, _BUSY_PAUSE_S, _OUTAGE_PAUSE_S = 0.2, 0.02, 5.0
# Few, so that ingest soon has the store again.
_WRITTEN_AT_ONCE = 200
# New passages wait until this many times the last round's duration has passed. Labels do not.
_REST = 5
# A label is written again once cross-validation's counts have changed by this share.
_STALE = 0.25


class SpeciesSorter:
    """One thread calls `run`. Any may read the public attributes.

    If it is not `enabled`, all that it does is to take back the labels that it once gave.
    """

    def __init__(
        self,
        folder: DataFolder,
        store: Store,
        read_model: ReadModel,
        *,
        enabled: bool,
        model_folder: Path | None = None,
    ) -> None:
        self.enabled = enabled
        self.describer = Describer(folder, store, model_folder)
        self.suggestions = SurveySuggestions()
        self._store, self._read_model = store, read_model
        self._placed = PlacedPassages(store)
        self._is_loaded = False
        self._rested_s = 0.0
        self._labels: SurveyLabels | None = None
        self._lesson: tuple[bytes, list[str]] | None = None
        self._recogniser: Recogniser | None = None
        # These are by passage number. The first says whether there was a picture to describe.
        self._unplaced: dict[int, bool] = {}
        self._recognised: dict[int, Label] = {}
        self._unwritten: dict[int, Label | None] = {}

    @property
    def is_busy(self) -> bool:
        """Whether suggestions or labels are about to change."""
        return bool(self._unplaced or self._unwritten or self.describer.waiting)

    def run(self, stopping: threading.Event) -> None:
        pause_s = 0.0
        while not stopping.wait(pause_s):
            try:
                pause_s = _BUSY_PAUSE_S if self.step() else _POLL_S
            except WildspeedError:
                # Whoever asks for a page is told of an outage.
                pause_s = _OUTAGE_PAUSE_S
            except Exception:
                logger.exception("Recognising species failed. Please report this.")
                pause_s = RETRY_S

    def step(self) -> bool:
        """Does a short piece of the work that is due, and returns whether more is."""
        if not self._is_loaded:
            self._load()
        # A fleet that sends no pictures costs nothing here.
        has_pictures = self.enabled and (
            self.describer.poll() or self._unplaced or len(self._placed.numbers)
        )
        labels = self._follow() if has_pictures else None
        if self._unwritten:
            self._write()
            return True
        if labels:
            self._unplaced |= self.describer.step(labels)
        return self.is_busy

    def _load(self) -> None:
        self._recognised = stored.load_recognitions(self._store)
        if self.enabled:
            self._unplaced = dict.fromkeys(stored.described_numbers(self._store), True)
        else:
            self._unwritten = dict.fromkeys(self._recognised)
        self._is_loaded = True

    def _follow(self) -> SurveyLabels:
        """Takes in what has changed in the store, and learns again if that calls for it."""
        survey, old = self._read_model.current(), self._labels
        labels = old if old and old.index is survey.index else SurveyLabels.of(survey.index)
        is_relabelled = old and labels is not old and labels.differs(old, self._placed.numbers)
        if is_relabelled or (self._unplaced and time.monotonic() >= self._rested_s):
            started_s = time.monotonic()
            self._learn(survey, labels)
            self._rested_s = time.monotonic() + _REST * (time.monotonic() - started_s)
        self._labels = labels
        return labels

    def _learn(self, survey: SurveyState, labels: SurveyLabels) -> None:
        described = [number for number, is_seen in self._unplaced.items() if is_seen]
        if self._placed.update(survey, described, self._unplaced.keys() - described):
            self._lesson = None
        numbers, points = self._placed.numbers, self._placed.points
        teaches, is_open = labels.teaches[numbers], labels.is_open[numbers]
        examples, names = points[teaches], labels.taught[numbers[teaches]].tolist()
        if (lesson := (numbers[teaches].tobytes(), names)) != self._lesson:
            self._recogniser = Recogniser(examples, names) if names else None
            self._lesson = lesson
        numbers, points = numbers[is_open], points[is_open]
        found = self._recogniser.suggest(points) if self._recogniser else None
        rows = np.flatnonzero(found.accepted).tolist() if found else []
        wanted = {int(numbers[row]): found.label(row) for row in rows if found}
        self._unwritten = dict.fromkeys(self._recognised.keys() - wanted.keys()) | {
            n: label for n, label in wanted.items() if _is_stale(self._recognised.get(n), label)
        }
        ranks = priorities(points, examples, found)
        self.suggestions = SurveySuggestions(self.suggestions.version + 1, numbers, ranks, found)
        self._unplaced = {}

    def _write(self) -> None:
        labels = dict(islice(self._unwritten.items(), _WRITTEN_AT_ONCE))
        stored.save_recognitions(self._store, labels)
        for number, label in labels.items():
            if label:
                self._recognised[number] = label
            else:
                del self._recognised[number]
            del self._unwritten[number]


def _is_stale(old: Label | None, new: Label) -> bool:
    if not (old and old.validation and new.validation) or old.species != new.species:
        return True
    counts = zip(old.validation, new.validation, strict=True)
    return any(abs(now - then) > _STALE * then for then, now in counts)

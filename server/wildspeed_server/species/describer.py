"""Describes the passages that have new pictures, a few at a time."""

import logging
import time
from pathlib import Path

import numpy as np

from wildspeed.species.descriptions import describe
from wildspeed.species.model import ImageModel, ModelError, weights_file
from wildspeed_server.folder import DataFolder
from wildspeed_server.species import stored
from wildspeed_server.species.labels import SurveyLabels
from wildspeed_server.store import Store

logger = logging.getLogger(__name__)

RETRY_S = 600.0
# Few, so that a new label is soon learned from.
_AT_ONCE = 2


class Describer:
    def __init__(self, folder: DataFolder, store: Store, model_folder: Path | None) -> None:
        self._folder, self._store, self._model_folder = folder, store, model_folder
        self._model: ImageModel | None = None
        self._change, self._retry_s = 0, 0.0
        # The change that wrote each undescribed passage's pictures, by its number.
        self._undescribed: dict[int, int] = {}
        self.is_fetching = False
        # How many of those are worth describing, and can be.
        self.waiting = 0
        # Why there is no model, and how to get it.
        self.problem = ""

    def poll(self) -> bool:
        """Notes the passages that have new pictures, and returns whether any is undescribed."""
        if (change := self._store.change()) > self._change:
            self._undescribed |= stored.undescribed(self._store, self._change)
            self._change = change
        return bool(self._undescribed)

    def step(self, labels: SurveyLabels) -> dict[int, bool]:
        """Describes the next passages. Returns, by number, whether each had a picture."""
        numbers = np.fromiter(self._undescribed, int)
        numbers = numbers[numbers < len(labels.is_open)]
        numbers = numbers[labels.is_open[numbers] | labels.teaches[numbers]]
        # With no passage to name, the model is not even fetched.
        model = self._loaded() if len(numbers) and labels.is_open.any() else None
        self.waiting = len(numbers) if model else 0
        if model is None:
            return {}
        # The newest is what the dashboard shows, but it cannot be named before any that teaches.
        queues = (numbers[each[numbers]] for each in (labels.teaches, labels.is_open))
        chosen = [n for queue in queues for n in np.sort(queue)[-_AT_ONCE:].tolist()]
        described = {number: self._described(model, number) for number in chosen}
        stored.save_descriptions(self._store, list(described.values()))
        for number in chosen:
            del self._undescribed[number]
        return {number: bool(description) for number, (*_, description) in described.items()}

    def _described(self, model: ImageModel, number: int) -> tuple[stored.PassageViews, int, bytes]:
        pictures = stored.load_pictures(self._store, self._folder, number)
        description = stored.description_of(self._store, pictures)
        if description is None:
            description = describe(model, views) if (views := pictures.greys()) else b""
        return pictures, self._undescribed[number], description

    def _loaded(self) -> ImageModel | None:
        if self._model is None and time.monotonic() >= self._retry_s:
            self.is_fetching = True
            try:
                self._model, self.problem = ImageModel(weights_file(self._model_folder)), ""
            except ModelError as error:
                if not self.problem:
                    logger.warning("%s", error)
                self.problem, self._retry_s = str(error), time.monotonic() + RETRY_S
            finally:
                self.is_fetching = False
        return self._model

"""The passage index as NumPy columns, indexed by passage number."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from wildspeed.arrays import Bools, Ints
from wildspeed_server.store.database import ROWS_PER_QUERY
from wildspeed_server.store.survey.passage_index import LABELS, NUMBER_TRAITS, NUMBERS, TEXT_TRAITS
from wildspeed_server.store.tables import facts

ROWS_AT_ONCE = 5000
# Comparing a column with this many codes is still quicker than looking each row up.
_MOST_COMPARED = 4

_NUMBERS = np.dtype([(name, f"<{code}") for name, code in NUMBERS.items()])
_CODED = (*LABELS, "traits")


@dataclass(frozen=True)
class Snapshot:
    """Immutable columns. A column of text holds indices into its `labels`, or -1 for none.

    A trait's column is made when it is asked for, from each passage's code for all its traits.
    """

    arrays: Mapping[str, NDArray[Any]]
    stored_labels: Mapping[str, Sequence[str]]
    # The traits that each code stands for.
    traits: Sequence[Mapping[str, Any]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.arrays["species"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name in TEXT_TRAITS:
            return self._text_codes(name).take(self.arrays["traits"])
        if name in NUMBER_TRAITS:
            numbers = (each.get(name, "") for each in self.traits)
            values = np.array([np.nan if isinstance(n, str) else n for n in numbers], dtype=float)
            return values.take(self.arrays["traits"])
        return self.arrays[name]

    @property
    def names(self) -> list[str]:
        """The columns, without the traits that no passage has."""
        traits = dict.fromkeys(name for each in self.traits for name in each)
        return [*NUMBERS, *LABELS, *traits]

    def labels(self, name: str) -> Sequence[str]:
        """Returns the labels of a column of text."""
        if name in TEXT_TRAITS:
            return list(dict.fromkeys(filter(None, (_text(each, name) for each in self.traits))))
        return self.stored_labels[name]

    def where(self, name: str, accepts: Callable[[str], bool]) -> Bools:
        """Returns whether each passage's label is accepted."""
        accepted = np.array([*map(accepts, self.labels(name)), False], dtype=bool)
        if name in TEXT_TRAITS:
            return _look_up(accepted[self._text_codes(name)], self.arrays["traits"])
        return _look_up(accepted, self[name])

    def only(self, chosen: Bools) -> "Snapshot":
        """Returns the chosen passages, numbered anew."""
        if chosen.all():
            return self
        rows = np.flatnonzero(chosen)
        arrays = {name: array.take(rows) for name, array in self.arrays.items()}
        return Snapshot(arrays, self.stored_labels, self.traits)

    def with_status(self, chosen: Bools, status: str) -> "Snapshot":
        """Returns a copy in which the chosen passages have this status."""
        labels = list(dict.fromkeys([*self.labels("status"), status]))
        codes = np.where(chosen, np.int32(labels.index(status)), self["status"])
        arrays, stored = {**self.arrays, "status": codes}, {**self.stored_labels, "status": labels}
        return Snapshot(arrays, stored, self.traits)

    def counts(self, name: str, chosen: Bools | None = None) -> dict[str, int]:
        """Returns the number of passages with each label, among the `chosen` or all."""
        codes = self[name] if chosen is None else self[name][chosen]
        counts = np.bincount(codes + 1)[1:].tolist()
        return {label: n for label, n in zip(self.labels(name), counts, strict=False) if n}

    def _text_codes(self, name: str) -> NDArray[np.int32]:
        """Returns the code of this trait's label in each set of traits."""
        codes = {label: code for code, label in enumerate(self.labels(name))}
        return np.array([codes.get(_text(each, name) or "", -1) for each in self.traits], np.int32)


def _look_up(flags: Bools, codes: NDArray[Any]) -> Bools:
    """Returns `flags[codes]`, where the only negative code is -1."""
    usual = 2 * np.count_nonzero(flags) > len(flags)
    if len(unusual := np.flatnonzero(flags != usual)) > _MOST_COMPARED:
        return flags.take(codes)
    found = np.zeros(len(codes), dtype=bool)
    for code in unusual.tolist():
        found |= codes == code
    if len(flags) and flags[-1] != usual:
        found |= codes == -1
    return ~found if usual else found


def _text(traits: Mapping[str, Any], name: str) -> str | None:
    value = traits.get(name)
    return f"{value:.15g}" if isinstance(value, float) else value


class _Codes(dict[str | None, int]):
    def __missing__(self, label: str) -> int:
        self[label] = len(self) - 1
        return self[label]


class PassageIndex:
    def __init__(self) -> None:
        self._size = 0
        self._arrays = {name: np.zeros(0, _NUMBERS[name]) for name in NUMBERS}
        self._arrays |= {name: np.zeros(0, np.int32) for name in _CODED}
        self._codes = {name: _Codes({None: -1}) for name in _CODED}
        # How many rows of each array a snapshot may be reading.
        self._shared: dict[str, int] = {}

    def read_changes(self, connection: Connection, since: int) -> bool:
        """Takes in the rows written after that change. Returns False if there were none."""
        names = "number", "numbers", *_CODED
        query = select(*facts.c[names]).where(facts.c.change > since)
        rows = connection.execute(query, execution_options={"yield_per": ROWS_PER_QUERY})
        # Flattened at once: thousands of live rows would double the time, in garbage collection.
        cells, found = chain.from_iterable(rows), False
        while part := list(islice(cells, len(names) * ROWS_AT_ONCE)):
            numbers, packed, *columns = (part[at :: len(names)] for at in range(len(names)))
            self._size = max(self._size, max(numbers) + 1)
            at, table = np.array(numbers), np.frombuffer(b"".join(packed), _NUMBERS)
            for name in NUMBERS:
                self._write(name, at, table[name])
            for name, labels in zip(_CODED, columns, strict=True):
                self._write(
                    name, at, np.fromiter(map(self._codes[name].__getitem__, labels), np.int32)
                )
            found = True
        return found

    def snapshot(self) -> Snapshot:
        self._shared = dict.fromkeys(self._arrays, self._size)
        labels = {
            name: [label for label in codes if label is not None]
            for name, codes in self._codes.items()
        }
        arrays = {name: array[: self._size] for name, array in self._arrays.items()}
        return Snapshot(arrays, labels, list(map(msgspec.json.decode, labels["traits"])))

    def _write(self, name: str, at: Ints, new: NDArray[Any]) -> None:
        """Writes rows, copying the array first if a snapshot can see any that change."""
        array = self._arrays[name]
        shared = at < self._shared.get(name, 0)
        if self._size > len(array) or array[at[shared]].tobytes() != new[shared].tobytes():
            # Memory that is never written costs nothing, so spare room is cheap.
            copy = np.zeros(max(len(array), 2 * self._size), array.dtype)
            kept = min(len(array), self._size)
            copy[:kept] = array[:kept]
            self._arrays[name], self._shared[name] = copy, 0
        self._arrays[name][at] = new

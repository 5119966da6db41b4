"""Typed columns from a file or a DataFrame, found under any of their usual headers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from wildspeed.arrays import Bools, Floats
from wildspeed.durations import DAY_S
from wildspeed.errors import TableError
from wildspeed.estimates.survey.labels import tidy_labels
from wildspeed.tables import Table
from wildspeed.tables.columns import (
    Columns,
    NamedColumns,
    Spellings,
    match_columns,
    no_column,
    read_columns,
)
from wildspeed.tables.headers import normal_name
from wildspeed.tables.labels import LABEL_PARTS
from wildspeed.tables.times import day_comes_first
from wildspeed.tables.vocabulary import (
    HEADERS,
    LABEL_HEADERS,
    UNITS,
    means_yes,
    number_with_unit,
)

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
Named: TypeAlias = NamedColumns | Mapping[str, str] | None

_BARE_NUMBER = re.compile(r"\d\d?([.,]\d+)?")
_NAME_THE_UNIT = (
    " If times of day are numbers, head the column time_h, time_rad or time_fraction (of a day)."
)
# Where this many times, and this share, are exactly midnight, they are dates that an export padded.
_FEWEST_MIDNIGHTS, _MIDNIGHT_SHARE = 5, 0.25


@dataclass(frozen=True)
class LocalTimes:
    local_s: Floats
    # NaN where the zone is unknown.
    utc_offset_s: Floats
    date_only: Bools
    unreadable: Bools
    # As `local_s`, but with one reading of any dates that have two.
    written_s: Floats


@dataclass
class Cells:
    """A table or DataFrame whose columns are looked up by our names, as arrays."""

    # Of a DataFrame, this has only the headers.
    columns: Columns
    frame: pd.DataFrame | None = None
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def read(
        cls, source: Source, wanted: Iterable[str] | Spellings, named: Named = None
    ) -> "Cells":
        """Finds the `wanted` columns: names from the vocabulary, or names with their headers.

        `named` maps our names to the user's own headers.
        """
        if not isinstance(wanted, Mapping):
            wanted = {name: (HEADERS | LABEL_HEADERS)[name] for name in wanted}
        if isinstance(source, pd.DataFrame):
            return cls._of_frame(source, wanted, named)
        return cls(read_columns(source, wanted, named))

    @classmethod
    def _of_frame(cls, source: pd.DataFrame, wanted: Spellings, named: Named) -> "Cells":
        indexed = source.reset_index(drop=not any(source.index.names))
        frame = indexed.rename(columns=lambda name: normal_name(str(name)))
        if (repeated := frame.columns[frame.columns.duplicated()]).size:
            raise TableError(f"The DataFrame has two columns named {repeated[0]}. Rename one.")
        headers = Table(Path("DataFrame"), list(frame), [[]] * frame.shape[1], [], ",")
        cells = cls(match_columns(headers, wanted, named), frame)
        # Another tool's table goes the way of a file, which is slower.
        is_plain = not cells.columns.format and not any(name in cells for name in LABEL_PARTS)
        return cells if is_plain else cls(cells.text_columns())

    def __len__(self) -> int:
        return len(self.columns if self.frame is None else self.frame)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    @property
    def title(self) -> str:
        return str(self.columns.table.path)

    def lacks(self, what: str, name: str | None = None) -> TableError:
        return no_column(self.columns.table, what, name)

    def require(self, *names: str) -> None:
        self.columns.require(*names)

    def note_unused(self, *kinds: str, used: Iterable[str] = ()) -> None:
        """Adds the warning of `Columns.unused_warnings`."""
        if headers := self.columns.resembling(*kinds, used=used):
            self.warnings += self.text_columns(*headers).unused_warnings(*kinds, used=used)

    def text_columns(self, *headers: str) -> Columns:
        """These columns, or all, as text, so that a DataFrame's are parsed as a file's are."""
        if self.frame is None:
            return self.columns
        names = list(dict.fromkeys(headers or self.frame))
        text = [_as_text(self.frame[name]) for name in names]
        table = Table(self.columns.table.path, names, text, list(range(len(self))), ",")
        return replace(self.columns, table=table)

    def take(self, rows: list[int], added: Mapping[str, list[str]]) -> "Cells":
        """These rows, with the `added` columns."""
        columns = self.text_columns()
        taken = replace(columns, table=columns.table.take(rows)).with_cells(added)
        return replace(self, columns=taken, frame=None)

    def _header(self, name: str) -> str:
        return self.columns.found.get(name, name)

    def _table(self, name: str) -> Table:
        return self.text_columns(self._header(name)).table

    def _typed(self, name: str, kinds: str) -> pd.Series | None:
        column = None if self.frame is None else self.frame.get(self._header(name))
        return column if column is not None and column.dtype.kind in kinds else None

    def labels(self, name: str) -> pd.Categorical:
        header = self._header(name)
        return tidy_labels(
            self.columns.table.text(header) if self.frame is None else self.frame[header]
        )

    def stated_unit(self, name: str) -> float | None:
        return self.columns.stated_unit(name)

    def flags(self, name: str) -> Floats:
        """1 for yes, 0 for no, and NaN where blank."""
        labels = self.labels(name)
        return np.asarray(np.append([*map(means_yes, labels.categories)], np.nan)[labels.codes])

    def numbers(self, name: str, unreadable: list[int] | None = None) -> Floats:
        """A column in the unit of our name for it, whichever unit its header states."""
        if (spans := self._typed(name, "m")) is not None:
            return np.asarray(spans.dt.total_seconds(), dtype=float)
        if (typed := self._typed(name, "fiub")) is not None:
            values = typed.to_numpy(dtype=float, na_value=np.nan)
        else:
            values = self._table(name).numbers(self._header(name), unreadable=unreadable)
        return np.asarray(values * (self.stated_unit(name) or 1.0))

    def lenient_numbers(self, name: str) -> tuple[Floats, Bools]:
        """A column's numbers, and a mask of the cells that could not be read."""
        rows: list[int] = []
        values = self.numbers(name, rows)
        if rows and name in UNITS:
            text = self._table(name).text(self._header(name))
            values[rows] = [number_with_unit(text[row], UNITS[name]) for row in rows]
            rows = [row for row in rows if np.isnan(values[row])]
        return values, self._note_unreadable(name, rows)

    def _note_unreadable(self, name: str, rows: Sequence[int]) -> Bools:
        if rows:
            header, table = self._header(name), self._table(name)
            cell = table.text(header)[rows[0]]
            remedy = _NAME_THE_UNIT if name == "time" and _BARE_NUMBER.fullmatch(cell) else ""
            self.warnings.append(
                f"{table.place(rows[0])}: {header} {cell[:40]!r} cannot be read. "
                f"Such cells ({len(rows):,}) are taken as blank.{remedy}"
            )
        return np.bincount(np.array(rows, dtype=int), minlength=len(self)) > 0

    def others(
        self, reserved: Iterable[str], also: Iterable[str] = ()
    ) -> dict[str, Floats | pd.Categorical]:
        """The unknown columns, and those of the names in `also`, as numbers if they all are."""
        headers, also = self.columns.table.columns, set(also)
        known = {*(v for k, v in self.columns.found.items() if k not in also), *reserved}
        return {
            header: self._covariate(header)
            for header in headers
            if header not in known and headers.count(header) == 1
        }

    def _covariate(self, header: str) -> Floats | pd.Categorical:
        own = replace(self, columns=replace(self.columns, found={}))
        if own._typed(header, "fiu") is not None:
            return own.numbers(header)
        if self.frame is None and own.columns.table.has_words(header):
            return own.labels(header)
        try:
            values = own.numbers(header)
        except TableError:
            return own.labels(header)
        return own.labels(header) if np.isnan(values).all() else values

    def day_comes_first(self, headers: Sequence[str]) -> bool | None:
        """What these columns' dates together prove about 01/02/2024."""
        table = self.text_columns(*headers).table
        return day_comes_first([cell for header in headers for cell in table.text(header)])

    def times(
        self, name: str, zone: tzinfo | None, day_first: bool | None, *, need_dates: bool = False
    ) -> LocalTimes:
        """A column's local times. Ambiguous dates are dropped, unless `need_dates`."""
        if (since_midnight := self._typed(name, "m")) is not None:
            return _typed_times(pd.Timestamp(0) + since_midnight, None)
        if (typed := self._typed(name, "M")) is not None:
            return _typed_times(typed, zone)
        dates = (each for each in self.columns.table.columns if "date" in each or "time" in each)
        columns = self.text_columns(*(() if need_dates else (self._header(name), *dates)))
        rows, keep_dates = list[int](), True
        try:
            times = columns.times(name, zone, day_first, None if need_dates else rows)
        except TableError:
            if need_dates or day_first is not None:
                raise
            times, keep_dates = columns.times(name, zone, True, rows), False
            self.warnings.append(
                f"{self.title}: its dates could have the day or the month first, so only the "
                "times of day are used. Give --day-first or --month-first."
            )
        written_s = times.unix_s + times.utc_offset_s
        has_zone = times.has_offset | (zone is not None) | columns.is_utc(name)
        date_only = times.has_date & ~times.has_time_of_day
        midnights = times.has_date & (written_s % DAY_S == 0)
        least = max(_FEWEST_MIDNIGHTS, _MIDNIGHT_SHARE * len(midnights))
        if not need_dates and midnights.sum() >= least:
            date_only = midnights
        return LocalTimes(
            written_s if keep_dates else written_s % DAY_S,
            np.where(has_zone, times.utc_offset_s, np.nan),
            date_only,
            self._note_unreadable(name, rows),
            written_s,
        )


def _as_text(column: pd.Series) -> list[str]:
    if column.dtype.kind == "m":
        column = (pd.Timestamp(0) + column).dt.strftime("%H:%M:%S.%f")
    return list(column.astype("string").fillna("").tolist())


def _typed_times(column: pd.Series, zone: tzinfo | None) -> LocalTimes:
    epoch = pd.Timestamp(0)
    local_s = (column.dt.tz_localize(None) - epoch).dt.total_seconds().to_numpy()
    if column.dt.tz is None and zone is not None:
        column = column.dt.tz_localize(
            zone, ambiguous=np.ones(len(column), bool), nonexistent="shift_forward"
        )
    offset_s = np.full(len(column), np.nan)
    if column.dt.tz is not None:
        offset_s = local_s - (column.dt.tz_convert(None) - epoch).dt.total_seconds().to_numpy()
    nowhere = np.zeros(len(column), bool)
    return LocalTimes(local_s, offset_s, nowhere, nowhere, local_s)

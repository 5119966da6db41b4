"""Which of a table's columns is which: by the user's word, its format, or its usual headers."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from os import PathLike

import numpy as np

from wildspeed.arrays import Floats
from wildspeed.errors import TableError
from wildspeed.tables.formats import FORMATS, Format
from wildspeed.tables.headers import name_key, normal_name
from wildspeed.tables.numbers import is_word
from wildspeed.tables.table import Table, read_table
from wildspeed.tables.times import Times
from wildspeed.tables.vocabulary import (
    LOOSE_HEADERS,
    MEANINGFUL_HEADERS,
    UNITS,
    says_something,
    stated_unit,
)

log = logging.getLogger(__name__)

# Our name for each column, and its usual headers, best first.
Spellings = Mapping[str, Sequence[str]]

_UTC_HEADER = re.compile(r"(^|_)(utc|gmt)(_|$)")
# What R and pandas call a column of row numbers.
_ROW_NUMBERS = re.compile(r"column_\d+|x|\d+|unnamed_\d+")
# What a row of units has under dates and times.
_TIME_LAYOUT = re.compile(r"(yy|mmm?|dd|hh|ss|utc|gmt|local){0,8}")


class NamedColumns:
    """The user's `--column NAME=HEADER` pairs. Each must fit one of the tables that are read."""

    def __init__(self, headers: Mapping[str, str] | None = None) -> None:
        self.headers = dict(headers or {})
        self._used: set[str] = set()
        self._names: dict[str, None] = {}
        self._lacking: dict[str, TableError] = {}

    def among(self, table: Table, names: Iterable[str]) -> dict[str, str]:
        """The table's column for each of these names that the user has named one for."""
        columns = {name_key(column): column for column in table.columns}
        chosen = {}
        for name in names:
            self._names[name] = None
            if (header := self.headers.get(name)) is None:
                continue
            if name_key(header) in columns:
                chosen[name] = columns[name_key(header)]
            else:
                self._lacking.setdefault(name, no_column(table, header))
        self._used |= chosen.keys()
        return chosen

    def check(self) -> None:
        """Raises TableError if a pair has fitted no table."""
        for name in self.headers.keys() - self._used:
            names = ", ".join(self._names) or "it with a table"
            raise self._lacking.get(name) or TableError(
                f"{name!r} is not a column to name. Use {names}."
            )


def no_column(table: Table, what: str, name: str | None = None) -> TableError:
    """The error for a missing column. `name` is ours for it, if `--column` can supply it."""
    headers = ", ".join(table.header(column)[:40] for column in table.columns[:30])
    remedy = f", or name it with --column {name}=HEADER" if name else ""
    wanted = f"named {name}" if what == name else f"for {what}"
    return TableError(
        f"{table.path} has no column {wanted}. Its columns are {headers}. "
        f"Add or rename the column{remedy}."
    )


@dataclass(frozen=True)
class Columns:
    """A table whose columns are looked up by our names."""

    table: Table
    # The table's own column for each of our names that it has.
    found: dict[str, str]
    format: Format | None = None
    # The names that the user chose a column for.
    named: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.table)

    def __contains__(self, name: str) -> bool:
        return name in self.found

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self:
                raise no_column(self.table, name, name)

    def text(self, name: str) -> list[str]:
        """A column's cells, which are all blank if there is no such column."""
        return self.table.text(self.found[name]) if name in self else [""] * len(self)

    def stated_unit(self, name: str) -> float | None:
        """The factor from the unit that a column's header states, to that of our name for it."""
        return stated_unit(self.table.header(self.found.get(name, "")), UNITS.get(name, {}))

    def numbers(
        self, name: str, *, allow_missing: bool = True, unreadable: list[int] | None = None
    ) -> Floats:
        """As `Table.numbers`, in the unit of our name. All are NaN if there is no such column."""
        if name not in self:
            return np.full(len(self), np.nan)
        header = self.found[name]
        values = self.table.numbers(header, allow_missing=allow_missing, unreadable=unreadable)
        return values * (self.stated_unit(name) or 1.0)

    def times(
        self,
        name: str,
        zone: tzinfo | None = None,
        day_first: bool | None = None,
        unreadable: list[int] | None = None,
    ) -> Times:
        """As `Table.times`, but a format or a header that implies UTC overrides `zone`."""
        if day_first is None and self.format:
            day_first = self.format.day_first
        header, zone = self.found.get(name, name), UTC if self.is_utc(name) else zone
        return self.table.times(header, zone=zone, day_first=day_first, unreadable=unreadable)

    def is_utc(self, name: str) -> bool:
        by_format = self.format is not None and self.format.utc and name not in self.named
        header = normal_name(self.table.header(self.found.get(name, name)))
        return by_format or bool(_UTC_HEADER.search(header))

    def with_cells(self, cells: Mapping[str, list[str]]) -> "Columns":
        """With these columns, under our names, in place of any that were found for them."""
        old = {name: self.found[name] for name in cells if name in self}
        table = self.table.without_columns(old.values()).with_columns(cells)
        headers = {**table.headers, **{name: self.table.header(old[name]) for name in old}}
        found = self.found | {name: name for name in cells}
        return replace(self, table=replace(table, headers=headers), found=found)

    def without(self, *names: str) -> "Columns":
        return replace(self, found={k: v for k, v in self.found.items() if k not in names})

    def resembling(self, *kinds: str, used: Iterable[str] = ()) -> list[str]:
        """The columns, other than those found or `used`, whose headers look like these kinds.

        `kinds` are keys of `MEANINGFUL_HEADERS`. One that has its column already is passed over.
        """
        ignored = self.format.ignored.split() if self.format else []
        taken = set(map(name_key, (*self.found.values(), *used, *ignored)))
        patterns = [MEANINGFUL_HEADERS[kind] for kind in kinds if kind not in self]
        keys = {name_key(column): column for column in self.table.columns}
        return [
            column
            for key, column in keys.items()
            if key not in taken and any(pattern.search(key) for pattern in patterns)
        ]

    def unused_warnings(self, *kinds: str, used: Iterable[str] = ()) -> list[str]:
        """A warning that names those of the `resembling` columns that say something."""
        cells = dict(zip(self.table.columns, self.table.cells, strict=True))
        unused = [
            self.table.header(column)[:40]
            for column in self.resembling(*kinds, used=used)
            if any(map(says_something, set(cells[column])))
        ]
        if not unused:
            return []
        return [
            f"{self.table.path}: these columns may matter, and are not used: "
            f"{', '.join(unused[:12])}. Where one has another name here, give --column NAME=HEADER."
        ]


def read_columns(
    path: str | PathLike[str],
    spellings: Spellings,
    named: NamedColumns | Mapping[str, str] | None = None,
) -> Columns:
    """Reads a CSV or xlsx file, and finds its columns as `match_columns` does."""
    own = named.headers if isinstance(named, NamedColumns) else named or {}
    headers = [
        *(header for usual in spellings.values() for header in usual),
        *(header for each in FORMATS for header in re.split("[ |]", each.signature)),
        *(header for each in FORMATS for header in " ".join(each.columns.values()).split()),
        *own.values(),
    ]
    table = read_table(path, optional=list(dict.fromkeys(map(normal_name, headers))))
    return _with_units_in_headers(match_columns(table, spellings, named))


def _with_units_in_headers(columns: Columns) -> Columns:
    """Moves a first row that states units into the headers. Each unit must fit its column."""
    table = columns.table
    first = zip(table.columns, ("".join(cells[:1]) for cells in table.cells), strict=True)
    filled = {column: cell.replace("°", " deg ") for column, cell in first if cell.strip()}
    plain = {column for column, cell in filled.items() if _is_unit(name_key(cell))}
    # A cell such as `36 cm/s` is data.
    stated = {
        name: cell
        for name, column in columns.found.items()
        if name in UNITS and name_key(cell := filled.get(column, ""))[:1].isalpha()
        if is_word(cell)
    }
    has_only_words = 0 < len(filled) == len(plain | {columns.found[name] for name in stated})
    if not (has_only_words or any(name_key(cell) in UNITS[name] for name, cell in stated.items())):
        return columns
    for name, cell in stated.items():
        factor = stated_unit(cell, UNITS[name])
        if factor is None or columns.stated_unit(name) not in (None, factor):
            problem = "wildspeed does not know for it" if factor is None else "states another"
            raise TableError(
                f"{table.place(0)} gives {cell[:40]!r} as the unit of "
                f"{table.header(columns.found[name])}, which {problem}. "
                "Correct the unit, or delete that row."
            )
    headers = {column: f"{table.header(column)} {cell.strip()}" for column, cell in filled.items()}
    body = table.take(range(1, len(table)))
    return replace(columns, table=replace(body, headers={**table.headers, **headers}))


def _is_unit(key: str) -> bool:
    """Whether a cell's `name_key` is some column's unit, a layout of dates, or a mere dash."""
    return bool(_TIME_LAYOUT.fullmatch(key)) or any(key in units for units in UNITS.values())


def match_columns(
    table: Table, spellings: Spellings, named: NamedColumns | Mapping[str, str] | None = None
) -> Columns:
    """Finds the column for each name in `spellings`, and logs the format that was recognised.

    The user's choice comes first, then the format's headers, then the usual ones.
    """
    choices = named if isinstance(named, NamedColumns) else NamedColumns(named)
    chosen = choices.among(table, spellings)
    if choices is not named:
        choices.check()
    free = {name_key(column): column for column in table.columns}
    known = next((each for each in FORMATS if _fits(each, free)), None)
    if known and known.refusal:
        raise TableError(f"{table.path} is the table of {known.name}, {known.refusal}.")
    own = {name: headers.split() for name, headers in known.columns.items()} if known else {}
    for header in (*chosen.values(), *(known.ignored.split() if known else ())):
        free.pop(name_key(header), None)
    found = dict(chosen)
    for headers in (own, spellings):
        for name in spellings:
            keys = map(name_key, () if name in found else headers.get(name, ()))
            if key := next((key for key in keys if key in free), None):
                found[name] = free.pop(key)
    notes = [f"is read as {known.name}"] if known else []
    if known and known.site_first and "site" in spellings and "site" not in chosen:
        first = next(name_key(each) for each in table.columns if not _ROW_NUMBERS.fullmatch(each))
        # A camera's name, such as `Cam1`, may be repeated at every station.
        if first in free and found.get("site", "camera").startswith("camera"):
            found["site"] = free.pop(first)
            notes.append(f"has its site in {table.header(found['site'])[:40]}")
    for name, pattern in LOOSE_HEADERS.items():
        if (
            name in spellings
            and name not in found
            and (key := next(filter(pattern.search, free), ""))
        ):
            found[name] = free.pop(key)
            notes.append(f"has its {name} in {table.header(found[name])[:40]}")
    if notes:
        log.info("%s %s.", table.path, ", and ".join(notes))
    return Columns(table, found, known, frozenset(chosen))


def _fits(known: Format, keys: Mapping[str, str]) -> bool:
    needed = (headers.split("|") for headers in known.signature.split())
    return all(any(name_key(header) in keys for header in headers) for headers in needed)

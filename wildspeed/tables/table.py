"""A table's columns, read as text, numbers or times."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TypeVar, cast

import numpy as np

from wildspeed.arrays import Floats
from wildspeed.errors import TableError
from wildspeed.tables.headers import Header, find_header, name_key, normal_name, read_body
from wildspeed.tables.numbers import AmbiguousCellError, decimal_marks, is_word, parse_number
from wildspeed.tables.sheets import candidate_sheets
from wildspeed.tables.times import (
    Times,
    day_comes_first,
    parse_stamp,
    plain_stamps,
    to_times,
    with_dates,
    without_day_numbers,
)
from wildspeed.tables.writing import without_formula_guard

Value = TypeVar("Value")

_ROWS_SAMPLED = 200


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]
    cells: list[list[str]]  # column by column
    lines: list[int]
    separator: str | None
    # Each column's header as it was written.
    headers: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.columns)

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def header(self, name: str) -> str:
        return self.headers.get(name) or name

    def take(self, rows: Sequence[int]) -> "Table":
        """These rows, in this order."""
        cells = [[column[row] for row in rows] for column in self.cells]
        return replace(self, cells=cells, lines=[self.lines[row] for row in rows])

    def without_columns(self, names: Iterable[str]) -> "Table":
        keys = set(map(name_key, names))
        kept = [at for at, name in enumerate(self.columns) if name_key(name) not in keys]
        return replace(
            self, columns=[self.columns[at] for at in kept], cells=[self.cells[at] for at in kept]
        )

    def with_columns(self, cells: Mapping[str, list[str]]) -> "Table":
        """With these columns added, in place of any of the same names."""
        rest = self.without_columns(cells)
        return replace(rest, columns=[*rest.columns, *cells], cells=[*rest.cells, *cells.values()])

    def text(self, name: str) -> list[str]:
        """A column's cells, without stray spaces and in one Unicode form."""
        column = self._column(name)
        tidy = {cell: _tidy_text(cell) for cell in set(column)}
        return [tidy[cell] for cell in column]

    def has_words(self, name: str) -> bool:
        """Whether a column's first cells show that it is not one of numbers."""
        return any(map(is_word, self._column(name)[:_ROWS_SAMPLED]))

    def numbers(
        self, name: str, *, allow_missing: bool = True, unreadable: list[int] | None = None
    ) -> Floats:
        """A column's numbers, NaN if blank. A bad cell is an error, or goes in `unreadable`."""
        column = self._column(name)
        numbers = _plain_numbers(column) if self.separator == "," else None
        if numbers is None:
            mark = self._decimal_mark(column)
            parsed = self._parse(
                name, column, lambda cell: parse_number(cell, mark), "number", unreadable
            )
            numbers = np.array(parsed, dtype=float)
        if not allow_missing and np.isnan(numbers).any():
            row = int(np.isnan(numbers).argmax())
            raise TableError(f"{self.place(row)} has no {name}. Fill it in, or delete the row.")
        return numbers

    def times(
        self,
        name: str,
        *,
        zone: tzinfo | None = None,
        day_first: bool | None = None,
        unreadable: list[int] | None = None,
    ) -> Times:
        """A column's times. `zone` is for cells with no offset.

        Bare times of day take their dates from the matching column: `utc_date` for `utc_time`,
        or else `date`.
        """
        column = without_day_numbers(self._column(name))
        for dates in (name_key(name).replace("time", "date"), "date"):
            if dates in self and dates != name_key(name):
                column = with_dates(column, self.text(dates))
                break
        order = day_comes_first(column) if day_first is None else day_first
        stamps, known = plain_stamps(column, order), np.ones((len(column), 2), dtype=bool)
        if rows := [row for row, stamp in enumerate(stamps) if stamp is None]:
            rest = ["" if stamp else cell for cell, stamp in zip(column, stamps, strict=True)]
            kind = "date and time such as 2024-01-31 18:45:00"
            parse = partial(parse_stamp, day_first=order)
            parsed = self._parse(name, rest, parse, kind, unreadable)
            for row in rows:
                stamps[row] = parsed[row][0]
            known[rows] = [parsed[row][1] for row in rows]
        return to_times(cast("list[datetime]", stamps), zone, known)

    def _column(self, name: str) -> list[str]:
        key = name_key(name)
        matches = [self.cells[i] for i, other in enumerate(self.columns) if name_key(other) == key]
        if not matches:
            raise _missing_columns(self.path, [name], self.columns)
        if any(match != matches[0] for match in matches[1:]):
            raise TableError(f"{self.path} has two columns named {name}. Rename or delete one.")
        return matches[0]

    def _decimal_mark(self, column: list[str]) -> str | None:
        top_rows = (other[:_ROWS_SAMPLED] for other in self.cells)
        marks = decimal_marks(set(column)) or decimal_marks(chain.from_iterable(top_rows))
        if marks:
            return marks.pop() if len(marks) == 1 else None
        if not any("," in cell for cell in column):
            return "."
        # Semicolons are what a spreadsheet uses where the comma is the decimal mark.
        return "," if self.separator == ";" else None

    def _parse(
        self,
        name: str,
        column: list[str],
        parse: Callable[[str], Value],
        kind: str,
        unreadable: list[int] | None,
    ) -> list[Value]:
        values: dict[str, Value] = {}
        failed = set()
        for cell in dict.fromkeys(column):
            try:
                values[cell] = parse(cell)
            except AmbiguousCellError as doubt:
                raise self._bad_cell(name, column, cell, str(doubt)) from None
            except ValueError:
                if unreadable is None:
                    raise self._bad_cell(
                        name, column, cell, f"is not a {kind}. Correct it"
                    ) from None
                values[cell] = parse("")
                failed.add(cell)
        if unreadable is not None and failed:
            unreadable.extend(row for row, cell in enumerate(column) if cell in failed)
        return [values[cell] for cell in column]

    def _bad_cell(self, name: str, column: list[str], cell: str, problem: str) -> TableError:
        row = column.index(cell)
        return TableError(f"{self.place(row)}: {name} {cell[:80]!r} {problem}.")


def read_table(
    path: str | PathLike[str],
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> Table:
    """Read a CSV or xlsx file, whose header is the row with most of the wanted columns.

    `aliases` are other headers that mean the same.
    """
    path, aliases = Path(path), aliases or {}
    spellings = {name: [name, *aliases.get(name, ())] for name in (*required, *optional, *aliases)}
    header = find_header(path, candidate_sheets(path), spellings)
    cells, lines = read_body(path, header)
    if absent := [name for name in required if name not in header.found]:
        raise _missing_columns(path, absent, header.cells)
    names = _column_names(header)
    kept = [at for at, cell in enumerate(header.cells) if cell.strip() or any(cells[at])]
    headers = {names[at]: " ".join(header.cells[at].split()) for at in kept}
    names = [names[at] for at in kept]
    return Table(path, names, [cells[at] for at in kept], lines, header.sheet.separator, headers)


def _column_names(header: Header) -> list[str]:
    wanted = {name_key(header.cells[index]): name for name, index in header.found.items()}
    return [
        wanted.get(name_key(cell)) or normal_name(cell) or f"column_{number}"
        for number, cell in enumerate(header.cells, start=1)
    ]


def _missing_columns(path: Path, absent: list[str], present: list[str]) -> TableError:
    listed = ", ".join(repr(name.strip()[:40]) for name in present[:30])
    return TableError(
        f"{path} has no column named {' or '.join(absent)}. Its header has {listed}. "
        "Add or rename the column."
    )


def _plain_numbers(column: list[str]) -> Floats | None:
    with suppress(ValueError):
        numbers = np.array([float(cell or "nan") for cell in column])
        # Python also reads inf and 1_000, which are slips in a table.
        if not np.isinf(numbers).any() and "_" not in "".join(column):
            return numbers
    return None


def _tidy_text(cell: str) -> str:
    visible = cell.replace("\N{ZERO WIDTH SPACE}", "").replace("\ufeff", "").replace("\0", "")
    return without_formula_guard(unicodedata.normalize("NFC", " ".join(visible.split())))

"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TextIO

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_PER_CHUNK = 1000


def with_formula_guard(text: str) -> str:
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def without_formula_guard(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text


def _cell(value: object) -> object:
    if isinstance(value, str):
        return with_formula_guard(value)
    if isinstance(value, float):
        # Twelve digits keep millimetres on a national grid, and drop binary rounding noise.
        return f"{value:.12g}" if math.isfinite(value) else ""
    if isinstance(value, bool):
        return "true" if value else "false"
    return value


def csv_lines(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    """The header, then the rows in chunks. None and NaN are left blank."""
    remaining = iter(rows)
    chunk = [[_cell(name) for name in columns]]
    while chunk:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(chunk)
        yield text.getvalue()
        chunk = [
            [_cell(row.get(name)) for name in columns] for row in islice(remaining, _ROWS_PER_CHUNK)
        ]


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    stream.writelines(csv_lines(columns, rows))

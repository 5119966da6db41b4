"""The data rows under a header, without blank rows, repeated headers and footers."""

import logging
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path

from wildspeed.errors import TableError
from wildspeed.tables.headers import Header, normal_name

log = logging.getLogger(__name__)

_SUMMARY_WORDS = {"total", "totals", "grand_total", "sum", "mean", "average"}
_ROWS_PER_BLOCK = 256


def read_columns(path: Path, header: Header) -> tuple[list[list[str]], list[int]]:
    """Each column's cells, and each row's line number."""
    lines: list[int] = []
    columns: list[list[str]] = [[] for _ in header.cells]
    rows = _data_rows(path, header, lines)
    # In blocks, so that a million short-lived lists never pile up for the garbage collector.
    while block := list(islice(rows, _ROWS_PER_BLOCK)):
        for column, cells in zip(columns, zip(*block, strict=True), strict=True):
            column.extend(cells)
    while lines and _is_footer([column[-1] for column in columns], lines):
        text = " ".join(column.pop() for column in columns).strip()
        log.warning("%s, line %d is taken as a footer, not as data: %r", path, lines.pop(), text)
    return columns, lines


def _data_rows(path: Path, header: Header, lines: list[int]) -> Iterator[list[str]]:
    names = header.cells
    width = len(names)
    for line, cells in dropwhile(lambda row: row[0] <= header.line, header.sheet.rows()):
        if len(cells) != width:
            if len(cells) < width and cells and cells[0].startswith("#"):
                continue
            cells = _fit_to_width(cells, width, f"{path}, line {line}")
        # Files joined end to end repeat their header, each with its byte-order mark.
        if cells[-1] == names[-1] and [cells[0].lstrip("\ufeff"), *cells[1:]] == names:
            continue
        if cells[0].strip() or "".join(cells).strip():
            lines.append(line)
            yield cells


def _fit_to_width(cells: list[str], width: int, place: str) -> list[str]:
    if "".join(cells[width:]).strip():
        raise TableError(
            f"{place} has {len(cells)} cells under a header of {width}. A decimal comma or a "
            "comma in a name may have split a cell: put that cell in quotation marks."
        )
    return cells[:width] + [""] * (width - len(cells))


def _is_footer(cells: list[str], lines: list[int]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    if normal_name(filled[0]) in _SUMMARY_WORDS:
        return True
    set_apart = len(lines) > 1 and lines[-1] - lines[-2] > 1
    is_prose = len(filled[0].split()) > 2 or filled[0].startswith(("#", "```"))
    return len(cells) > 1 and len(filled) == 1 and (set_apart or is_prose)

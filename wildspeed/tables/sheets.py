"""The ways in which a file could be a grid of cells: one per separator, or one per worksheet."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, time
from functools import partial
from pathlib import Path
from typing import Any

from wildspeed.errors import TableError
from wildspeed.suffixes import WORKBOOK_SUFFIXES

MAX_TABLE_BYTES = 1_000_000_000
SEPARATORS = ",;\t|"

# By their first bytes.
_NOT_TABLES = {
    b"SQLite format 3\0": "a database, such as Timelapse's. Export its data as CSV, and give that",
    b"\xd0\xcf\x11\xe0": "an Office file of the older kind. Save it as xlsx or CSV",
    b"PK\x03\x04": "a zip archive, or a workbook under another name. Give a CSV or xlsx file",
}
# A worksheet's columns beyond these are closed up, so that a stray cell far out costs nothing.
_PLACED_COLUMNS = 256

NumberedRows = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Sheet:
    rows: Callable[[], NumberedRows]
    separator: str | None = None
    title: str | None = None


def candidate_sheets(path: Path) -> list[Sheet]:
    if not path.exists():
        raise TableError(f"{path} does not exist. Check the name and the folder.")
    if path.is_dir():
        raise TableError(f"{path} is a folder. Give a CSV or xlsx file.")
    _check_size(path, path.stat().st_size)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _worksheets(path)
    # Vectronic's software heads a column `Latitude [°]`, with a sign that is not UTF-8.
    content = path.read_bytes().replace(b"[\xb0", "[°".encode())
    for start, problem in _NOT_TABLES.items():
        if content.startswith(start):
            raise TableError(f"{path} is {problem}.")
    return [Sheet(partial(_text_rows, path, content, mark), separator=mark) for mark in SEPARATORS]


def _check_size(path: Path, size_bytes: int) -> None:
    if size_bytes > MAX_TABLE_BYTES:
        raise TableError(f"{path} holds over the limit of {MAX_TABLE_BYTES:,} bytes. Split it.")


def _text_rows(path: Path, content: bytes, separator: str) -> NumberedRows:
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    last_line = 0
    try:
        for cells in reader:
            yield last_line + 1, cells
            last_line = reader.line_num
    except UnicodeDecodeError as error:
        raise TableError(
            f"{path} is not in the UTF-8 encoding. Save it as 'CSV UTF-8', or as xlsx."
        ) from error
    except csv.Error as error:
        raise TableError(
            f"{path}, line {last_line + 1} cannot be split into cells ({error}). "
            "Look there for a stray quotation mark."
        ) from error


def _worksheets(path: Path) -> list[Sheet]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise TableError(f"{path} is not a readable workbook. Save it again as xlsx.") from error
    return [
        Sheet(partial(_worksheet_rows, sheet), title=sheet.title)
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    ]


def _worksheet_rows(sheet: Any) -> NumberedRows:
    """The rows that have cells. openpyxl's own iterator fills in every absent row and column."""
    from openpyxl.worksheet._reader import WorkSheetParser

    book, far_columns = sheet.parent, dict[int, int]()
    with sheet._get_source() as source:
        parser = WorkSheetParser(
            source,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for number, cells in parser.parse():
            row: list[str] = []
            for cell in cells:
                if cell["value"] is None:
                    continue
                if (at := cell["column"] - 1) >= _PLACED_COLUMNS:
                    at = far_columns.setdefault(at, _PLACED_COLUMNS + len(far_columns))
                row += [""] * (at + 1 - len(row))
                row[at] = _cell_text(cell["value"])
            if row:
                yield number, row


def _cell_text(value: object) -> str:
    if value is None:
        return ""
    return value.isoformat() if isinstance(value, date | time) else str(value)

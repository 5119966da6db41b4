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
    content = path.read_bytes()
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
    # Some programs record a wrong extent, which would cut the table short.
    sheet.reset_dimensions()
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        yield number, [_cell_text(value) for value in values]


def _cell_text(value: object) -> str:
    if value is None:
        return ""
    return value.isoformat() if isinstance(value, date | time) else str(value)

"""XLSX: choosing the sheet, and reading its cells as they are shown."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from ...errors import InputError, explaining
from .columns import is_blank, listing, simplify
from .grids import SAMPLE_ROWS, find_layout, grid_table
from .table import Table


def read_xlsx(path: Path, sheet: str | None, names: Collection[str], has_header: bool) -> Table:
    """Read the named sheet, else the only one with a text column, else the only one that is not empty."""
    with _workbook(path, values=False) as book:
        titles = [one.title for one in book.worksheets if sheet or one.sheet_state == "visible"]
    layouts = {}
    for title in titles:
        if sheet is None or simplify(title) == simplify(sheet):
            sample = [row for _, row in islice(_cells(path, title, 0), SAMPLE_ROWS)]
            width = max(map(len, sample), default=0)
            layouts[title] = find_layout([row + [None] * (width - len(row)) for row in sample], names)
    chosen = [title for title in layouts if layouts[title].named] or [
        title for title in layouts if layouts[title].width
    ]
    if layouts and not chosen:
        raise InputError(f"{path.name} has no rows.")
    if len(chosen) != 1:
        raise InputError(f"Which sheet of {path.name}? Pass --sheet with one of: {listing(chosen or titles)}.")
    layout = layouts[chosen[0]]
    return grid_table(path.name, partial(_cells, path, chosen[0], layout.width), layout, has_header)


@contextmanager
def _workbook(path: Path, values: bool) -> Iterator[Any]:
    failure = f"{path.name} is not an XLSX workbook that can be read"
    with path.open("rb") as file, explaining(failure, "It may be damaged, have a password, or be an old .xls."):
        yield openpyxl.load_workbook(file, read_only=True, data_only=values)


def _sheet_rows(path: Path, title: str, values: bool) -> Iterator[tuple[int, Any]]:
    with _workbook(path, values) as book:
        book[title].reset_dimensions()  # some writers state a wrong size, which would cut the sheet short
        yield from enumerate(book[title].iter_rows(), 1)


def _cells(path: Path, title: str, width: int) -> Iterator[tuple[int, list[Any]]]:
    """Each row without its trailing blanks, padded to `width`. A formula gives its saved result or else its text."""
    results = _sheet_rows(path, title, values=True)  # opened only if a formula turns up
    for number, row in _sheet_rows(path, title, values=False):
        if any(cell.data_type == "f" for cell in row):
            saved = next(cells for at, cells in results if at == number)
            row = [cell if result.value is None else result for cell, result in zip(row, saved, strict=True)]
        cells = [_shown(cell) for cell in row]
        while len(cells) > width and is_blank(cells[-1]):
            cells.pop()
        yield number, cells + [None] * (width - len(cells))


def _shown(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return unescape(cell.value)
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # a number formatted to show leading zeros
    return cell.value

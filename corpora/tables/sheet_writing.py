"""Writing XLSX, with every text as a string cell."""

import datetime
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from ...errors import InputError
from .table import Row, Table
from .writing import Writer, cell_text

MAX_ROWS, MAX_COLUMNS, MAX_CELL_LENGTH = 1_048_575, 16_384, 32_767  # Excel's limits, less the header
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class SheetWriter(Writer):
    """One sheet. What a number cell would change, such as a 19-digit id, becomes a string cell."""

    def __init__(self, path: Path, table: Table, added: list[str]) -> None:
        super().__init__(path, table, added)
        for count, (line, row) in enumerate(table.rows(), 1):
            if count > MAX_ROWS or len(self.columns) > MAX_COLUMNS:
                raise InputError(f"XLSX holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Write CSV or Parquet.")
            if any(len(_escape(value)) > MAX_CELL_LENGTH for value in row.values()):
                raise table.error(line, f"an XLSX cell holds {MAX_CELL_LENGTH:,} characters. Write CSV or Parquet.")

    def write(self, path: Path, rows: Iterable[Row]) -> None:
        book = Workbook(write_only=True)
        sheet = book.create_sheet("emotions")
        sheet.freeze_panes = "A2"

        def cell(value: Any) -> Any:
            if _fits_as_it_is(value):
                return value if value == value else None
            string = WriteOnlyCell(sheet, _escape(value))
            string.data_type = "s"
            return string

        sheet.append([cell(name) for name in self.header])
        for row in rows:
            sheet.append([cell(value) for value in self.flat_cells(row)])
        book.save(path)


def _fits_as_it_is(value: Any) -> bool:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return getattr(value, "tzinfo", None) is None
    if isinstance(value, int):
        return abs(value) < 10**15
    return value is None or (isinstance(value, float) and not math.isinf(value))


def _escape(value: Any) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))

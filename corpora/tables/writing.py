"""Writing rows in the format that a file's extension names. Users' text never becomes a formula."""

import base64
import csv
import gzip
import json
import logging
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from ...errors import InputError
from .reading import file_format
from .table import Row, Table

logger = logging.getLogger(__name__)

_FORMULA = re.compile(r"[\t\r]| *[=+\-@]")
_NUMBER = re.compile(r" *[+-](\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?%? *")


class Writer:
    """Writes a table's rows, each followed by a `predicted` column and score columns.

    The constructor refuses what the format cannot hold, so that a job fails before it starts.
    """

    def __init__(self, path: Path, table: Table, added: list[str], escape_formulas: bool = True) -> None:
        self.kind, self.gzipped = file_format(path), path.suffix.lower() == ".gz"
        self.table, self.added, self.escape_formulas = table, added, escape_formulas
        self.columns, self.header = table.columns + added, (table.header or table.columns) + added
        self._escaped = False

    def write(self, path: Path, rows: Iterable[Row]) -> None:
        """Write the whole file at `path`, which need not have the extension."""
        opener: Any = gzip.open if self.gzipped else open
        options = {"compresslevel": 5} if self.gzipped else {}
        # Half of a surrogate pair, as cut-off tweets hold, is written as its JSON escape.
        with opener(path, "wt", encoding="utf-8", errors="backslashreplace", newline="", **options) as stream:
            if self.kind == "jsonl":
                stream.writelines(f"{json_text(row)}\n" for row in rows)
            elif self.kind == "json":
                stream.write("[")
                stream.writelines(f"{',' * bool(at)}\n{json_text(row)}" for at, row in enumerate(rows))
                stream.write("\n]\n")
            else:
                self._write_delimited(stream, rows)

    def flat_cells(self, row: Row) -> list[Any]:
        """The row's cells for a format without lists: `predicted` is joined by semicolons."""
        cells = [row.get(column) for column in self.columns]
        cells[len(self.table.columns)] = ";".join(row[self.added[0]])
        return cells

    def _write_delimited(self, stream: IO[str], rows: Iterable[Row]) -> None:
        writer = csv.writer(stream, delimiter="\t" if self.kind == "tsv" else ",")
        writer.writerow(map(self._delimited_cell, self.header))
        texts = len(self.table.columns) + 1  # the scores after them need no care
        writer.writerows(
            [*map(self._delimited_cell, cells[:texts]), *cells[texts:]] for cells in map(self.flat_cells, rows)
        )

    def _delimited_cell(self, value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value if value == value else None
        text = cell_text(value)
        if self.escape_formulas and _FORMULA.match(text) and not _NUMBER.fullmatch(text):
            if not self._escaped:
                logger.info(
                    "Cells that a spreadsheet would run as formulas get a leading '. --no-escape turns that off."
                )
                self._escaped = True
            return f"'{text}"
        return text


def open_writer(path: Path, table: Table, added: list[str], escape_formulas: bool = True) -> Writer:
    """The writer for a file's extension."""
    kind = output_format(path)
    if kind == "xlsx":
        from .sheet_writing import SheetWriter

        return SheetWriter(path, table, added)
    if kind == "parquet":
        from .parquet_writing import ParquetWriter

        return ParquetWriter(path, table, added)
    return Writer(path, table, added, escape_formulas)


def output_format(path: Path) -> str:
    """`file_format`, for a file that must hold columns."""
    if (kind := file_format(path)) == "txt" or path.suffix.lower() == ".xlsm":
        raise InputError(f"Cannot write {path.name}. Use .csv, .tsv, .jsonl, .json, .parquet or .xlsx.")
    return kind


def json_text(value: Any) -> str:
    """One line of valid JSON. NaN, which JSON lacks, becomes null."""
    try:
        return _ENCODER.encode(value)
    except ValueError:
        return _ENCODER.encode(_finite(value))


def cell_text(value: Any) -> str:
    """Any value as a string: lists and objects as JSON, dates in ISO 8601, bytes in Base64."""
    if isinstance(value, list | dict):
        return json_text(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=cell_text)

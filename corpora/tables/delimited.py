"""CSV and TSV: choosing the separator and the quoting. Every cell stays a string."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from ...errors import InputError
from ...normalization import MAX_TEXT_LENGTH
from .grids import SAMPLE_ROWS, Layout, find_layout, grid_table
from .table import Table
from .text_files import TextFile

MAX_CELL_LENGTH = 16 * MAX_TEXT_LENGTH
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


def read_delimited(file: TextFile, preferred: str, names: Collection[str], has_header: bool) -> Table:
    """Read with the separator that gives the most convincing header and rows; `preferred` breaks a tie."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    options = []
    for delimiter in dict.fromkeys([preferred, ",", ";", "\t", "|"]):
        dialect: dict[str, Any] = {"delimiter": delimiter}
        sample = _sample(file, dialect)
        layout = find_layout(sample, names)
        if layout.has_columns and all(cell.startswith(" ") for cell in sample[layout.header_at][1:]):
            dialect["skipinitialspace"] = True
        options.append(
            (layout if layout.named or layout.regularity > 0.5 else layout._replace(has_columns=False), dialect)
        )
        if delimiter == "\t":  # without quoting, one stray quote hides the rest of the sample
            options.append((find_layout(_sample(file, dialect | {"quoting": csv.QUOTE_NONE}), names), dialect))
    layout, dialect = max(options, key=lambda option: option[0][:3])
    if dialect["delimiter"] == "\t" and _is_unquoted(file, layout):
        dialect["quoting"] = csv.QUOTE_NONE
    return grid_table(file.path.name, partial(_cells, file, dialect), layout, has_header)


def _cells(file: TextFile, dialect: dict[str, Any], strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    with file.open() as stream:
        reader = csv.reader(stream, strict=strict, **dialect)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{file.path.name}, line {line}: {error}. A quote is left open, or one inside a text is not doubled."
            ) from error


def _sample(file: TextFile, dialect: dict[str, Any]) -> list[list[str]]:
    rows = []
    with suppress(InputError):  # a wrong separator may fail; the right one will report its error when it is read
        for _, cells in islice(_cells(file, dialect, strict=False), SAMPLE_ROWS):
            rows.append(cells)
    return rows


def _is_unquoted(file: TextFile, layout: Layout) -> bool:
    """Whether quotes in a TSV are part of the texts, as in SemEval, and not around them, as in GoEmotions.

    They are if each line is a whole row and some cell has a quote that no writer of quoted cells would leave.
    If neither way reads the whole file, the one that gets further is the one whose error helps.
    """

    def scan(quoting: int) -> tuple[float, bool]:
        line, stray = 0, False
        with suppress(InputError):
            for line, cells in islice(_cells(file, {"delimiter": "\t", "quoting": quoting}), layout.header_at, None):
                if len(cells) != layout.width and any(cells):
                    return line, stray
                stray = stray or any('"' in cell and not _QUOTED_CELL.fullmatch(cell) for cell in cells)
            return float("inf"), stray
        return line + 1, stray

    reached, stray = scan(csv.QUOTE_NONE)
    if not stray or (reached == float("inf") and layout.width > 1):
        return stray
    return reached > scan(csv.QUOTE_MINIMAL)[0]

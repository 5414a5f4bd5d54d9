"""From a grid of cells (CSV, TSV or a sheet) to named rows: finding the header, and checking each row's width."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ...errors import InputError
from .columns import is_blank, simplify
from .table import Row, Table

logger = logging.getLogger(__name__)

SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 30

Grid = Callable[[], Iterator[tuple[int, list[Any]]]]  # each call starts over, and yields (line, cells)


class Layout(NamedTuple):
    """What the first rows of a grid show. Layouts compare by how convincing they are."""

    named: bool  # the header holds a text column's name
    has_columns: bool
    regularity: float  # the share of rows as wide as the header
    width: int
    header_at: int


def find_layout(rows: Sequence[list[Any]], names: Collection[str]) -> Layout:
    """The header is the row that names a text column or, without one, the first that is no title."""
    used = [(at, row) for at, row in enumerate(rows) if not all(map(is_blank, row))]
    if not used:
        return Layout(False, False, 0, 0, 0)
    widths = Counter(len(row) for _, row in reversed(used))
    usual = widths.most_common(1)[0][0]
    first, named = None, None
    for at, row in used[: MAX_TITLE_ROWS if usual > 1 else 3]:
        filled = sum(not is_blank(cell) for cell in row)
        if usual > 1 and filled == 1 and not is_blank(row[0]):
            continue
        if any(simplify(cell) in names for cell in row):
            named = at
            break
        if first is None and 2 * filled >= usual:
            first = at
        if filled >= usual > 1:
            break
    at = next(choice for choice in (named, first, used[0][0]) if choice is not None)
    width = len(rows[at])
    return Layout(named is not None, width > 1, widths[width] / len(used), width, at)


def grid_table(name: str, grid: Grid, layout: Layout, has_header: bool) -> Table:
    """Name the cells of each row. Rows of nothing are skipped, except between the texts of a one-column table."""
    skip = layout.header_at + 1 if has_header else 0
    top = [row for _, row in islice(grid(), layout.header_at + 1)]
    header = [""] * layout.width
    if has_header and top:
        header = ["" if cell is None else str(cell) for cell in top[-1]]
        if any(not is_blank(cell) for row in top[:-1] for cell in row):
            logger.info("Taking row %d of %s as the header, and what is above it as a title.", skip, name)
    columns = _distinct(header)

    def rows() -> Iterator[tuple[int, Row]]:
        gap: list[int] = []
        for line, cells in islice(grid(), skip, None):
            if all(map(is_blank, cells)) and (len(columns) > 1 or not cells or cells[0] is None):
                gap += [line] * (len(columns) == 1)
                continue
            if len(cells) < len(columns) or not all(map(is_blank, cells[len(columns) :])):
                raise InputError(
                    f"{name}, line {line}: {len(cells)} fields, where the header has {len(columns)}. "
                    "A text that holds the separator or a line break needs quotes around it."
                )
            yield from ((blank_line, {columns[0]: None}) for blank_line in gap)
            gap.clear()
            yield line, dict(zip(columns, cells, strict=False))

    return Table(name, columns, rows, header=header if has_header else columns)


def _distinct(header: list[str]) -> list[str]:
    """A key for each column, also where names are missing or repeat."""
    columns: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        key = name if name.strip() else f"column_{number}"
        while key in columns or (key != name and key in header):
            key += f"_{number}"
        columns[key] = None
    return list(columns)

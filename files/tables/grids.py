"""From a grid of cells (CSV, TSV or a sheet) to named rows: finding the header, and checking each row's width."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
from statistics import median_high
from typing import NamedTuple

from ...errors import InputError
from .columns import distinct_names, is_blank
from .limits import MAX_COLUMNS
from .options import ReadOptions
from .questions import NO_HEADER, Question
from .table import NumberedRow, Table
from .text_choice import SURE_NAMES, heads_numbers, holds_name, holds_sentences

MAX_TITLE_ROWS = 30

Cells = Sequence[object]
Grid = Callable[[], Iterator[tuple[int, Cells]]]  # each call starts again, and yields each row with its line number


class Layout(NamedTuple):
    """What the first rows of a grid show. The first three fields rank layouts by how convincing they are."""

    named: bool  # the header holds a text column's name
    has_columns: bool
    regularity: float  # the share of rows as wide as the header
    width: int
    header_at: int
    rival_at: int | None = None  # an earlier row that could be the header as well


def find_layout(rows: Sequence[Cells], options: ReadOptions) -> Layout:
    """Find the header and the width of a grid that begins with these rows."""
    used = [at for at, row in enumerate(rows) if not all(map(is_blank, row))]
    if not used:
        return Layout(False, False, 0, 0, 0)
    at, rival = _find_header(rows, used, options.text_names) if options.has_header else (used[0], None)
    width, named = len(rows[at]), options.has_header and holds_name(rows[at], options.text_names)
    return Layout(named, width > 1, sum(len(rows[one]) == width for one in used) / len(used), width, at, rival)


def _find_header(rows: Sequence[Cells], used: list[int], named: Sequence[str]) -> tuple[int, int | None]:
    """Return the index of the first row that is no title, and that of an earlier row that could be the header too."""
    filled = {at: [column for column, cell in enumerate(rows[at]) if not is_blank(cell)] for at in used}
    usual_fill, left = median_high(map(len, filled.values())), min(columns[0] for columns in filled.values())
    usual_width = Counter(len(rows[at]) for at in reversed(used)).most_common(1)[0][0]

    is_one_column = usual_fill == 1 and len(rows[used[0]]) >= usual_width

    def is_title(at: int) -> bool:
        if is_one_column:  # every row has a title's shape, so only a name just below it suggests one
            return any(at < one and holds_name(rows[one], named or SURE_NAMES) for one in used[:5])
        return filled[at] == [left] or 2 * len(filled[at]) < usual_fill

    at = next((one for one in used[:MAX_TITLE_ROWS] if not is_title(one)), used[0])
    if at == used[0]:
        return at, None
    has_name, after_gap = holds_name(rows[at], named), at - 1 not in filled
    columns = zip_longest(*rows[at + 1 :])
    over_numbers = not is_one_column and any(map(heads_numbers, rows[at], columns, strict=False))
    above = used[:1] if is_one_column and not named else used  # further down, "Comment" may well be one of the texts
    rival = next((one for one in above if one < at and holds_name(rows[one], named)), None)
    if rival is None:
        is_name = has_name and (bool(named) or not (is_one_column or any(holds_sentences([c]) for c in rows[at])))
        return at, None if is_name or after_gap or over_numbers else used[0]
    if is_one_column or not (has_name or over_numbers):
        return rival, None
    return (at, None) if has_name and after_gap else (rival, None) if named else (at, rival)


def grid_table(name: str, grid: Grid, layout: Layout, has_header: bool) -> Table:
    """Name the cells of each row. Empty rows are skipped, except between the texts of a one-column table."""
    if layout.width > MAX_COLUMNS:
        raise InputError(f"{name} has {layout.width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    skip = layout.header_at + 1 if has_header else 0
    top = [["" if cell is None else str(cell) for cell in row] for _, row in islice(grid(), skip)]
    if layout.rival_at is not None:
        question = f"Is row {layout.rival_at + 1} or row {skip} of {name} the header, and which column holds the text?"
        choices = [cell for cell in top[layout.rival_at] + top[-1] if cell.strip()]
        raise Question(question, "text_column", choices, NO_HEADER)
    header = top[-1] if top else [""] * layout.width
    columns, width = distinct_names(header), len(header)

    def rows() -> Iterator[NumberedRow]:
        gap = 0
        for line, cells in islice(grid(), skip, None):
            if (not cells or is_blank(cells[0])) and all(map(is_blank, cells)):
                if width > 1:
                    continue
                if not cells or cells[0] is None:
                    gap += 1
                    continue
            if len(cells) != width and (len(cells) < width or not all(map(is_blank, cells[width:]))):
                raise InputError(
                    f"{name}, line {line}: {len(cells)} fields, where the header has {width}. "
                    "A text that holds the separator or a line break needs quotes around it."
                )
            if gap:
                yield from ((blank_line, {columns[0]: None}) for blank_line in range(line - gap, line))
                gap = 0
            yield line, dict(zip(columns, cells, strict=False))

    table = Table(name, columns, rows, header=header if has_header else columns)
    if any(cell.strip() for row in top[:-1] for cell in row):
        table.note(f"Taking row {skip} of {name} as the header, and what is above it as a title.")
    return table

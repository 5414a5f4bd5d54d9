"""Reading back what `predict` and `convert` wrote."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..errors import InputError
from .labels import split_names
from .tables.columns import is_blank
from .tables.table import Row, Table


def scored_labels(table: Table, prefix: str = "") -> list[str]:
    """The labels of the `score_<label>` columns after `predicted`, if the table has that column."""
    if f"{prefix}predicted" not in table.columns:
        return []
    after = table.columns[table.columns.index(f"{prefix}predicted") :]
    return [column.removeprefix(f"{prefix}score_") for column in after if column.startswith(f"{prefix}score_")]


def read_all_scores(table: Table, labels: Sequence[str], prefix: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Scores (NaN where a row has none) and decisions, each [rows, labels]."""

    def rows() -> Iterator[tuple[list[float], list[bool]]]:
        for line, row in table.rows():
            with table.at(line):
                yield _read_row(row, labels, prefix)

    records = np.fromiter(rows(), [("scores", "f4", (len(labels),)), ("decisions", "?", (len(labels),))])
    return records["scores"], records["decisions"]


def _read_row(row: Row, labels: Sequence[str], prefix: str) -> tuple[list[float], list[bool]]:
    cells = [row.get(f"{prefix}score_{label}") for label in labels]
    try:  # a spreadsheet may have saved the file again, with decimal commas
        scores = [np.nan if is_blank(cell) else float(str(cell).replace(",", ".")) for cell in cells]
    except ValueError as error:
        raise InputError(f"a score is not a number: {error}") from error
    if any(score < 0 or score > 1 for score in scores):
        raise InputError("a score is not between 0 and 1.")
    predicted = split_names(row.get(f"{prefix}predicted"))
    return scores, [label in predicted for label in labels]

"""Reading back what `predict` and `convert` wrote."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.tables.chunks import chunks
from ..files.tables.columns import is_blank, matching_columns, named_column, simplify
from ..files.tables.table import Row, Table
from ..prompts import EMOTIONS
from .label_cells import split_names

CHUNK_ROWS = 4096
_ALWAYS_PREDICTED = 0.9  # a model predicts any label with a score this high
_MODEL_ATTRIBUTE = "user.demux-memo.model"


def score_prefixes(table: Table) -> list[str]:
    """List the prefix of each set of `predicted` and `score_<label>` columns. It is "" for a set without one."""
    prefixes = (match[1] for column in table.columns if (match := re.fullmatch(r"(?is)\s*(.*)predicted\s*", column)))
    return [prefix for prefix in prefixes if _score_columns(table, prefix)]


def scored_labels(table: Table, prefix: str = "") -> list[str]:
    """List the labels that `predict` scored, wherever their columns stand and in any letter case.

    A user's own column, such as `score_total`, is told apart by its values: it holds a high score, or something that
    is no score, and yet its name is never in `predicted`.
    """
    if not (found := matching_columns(table.columns, f"{prefix}predicted")):
        return []
    columns = _score_columns(table, prefix)
    unseen, is_high = {label for label in columns if label not in EMOTIONS}, set[str]()
    for _, row in table.rows() if unseen else ():
        predicted = set(map(simplify, split_names(row.get(found[0]))))
        if not (unseen := {label for label in unseen if simplify(label) not in predicted}):
            break
        is_high |= {label for label in unseen - is_high if not _is_low_score(row.get(columns[label]))}
    return [label for label in columns if label not in unseen & is_high]


def read_all_scores(table: Table, labels: Sequence[str], prefix: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Read the scores and the decisions, each [rows, labels]. A row without scores gets NaN."""
    parts = [read_scores(table, rows, labels, prefix) for rows in chunks(table.rows(), lambda row: 1, CHUNK_ROWS)]
    scores, decisions = zip(*parts or [read_scores(table, [], labels, prefix)], strict=True)
    return np.concatenate(scores), np.concatenate(decisions)


def read_scores(
    table: Table, rows: Sequence[tuple[int, Row]], labels: Sequence[str], prefix: str
) -> tuple[np.ndarray, np.ndarray]:
    """Read the scores and the decisions of some of the table's rows, each of which comes with its line number."""
    predicted_column, *columns = (
        named_column(table.columns, prefix + name) for name in ["predicted", *(f"score_{label}" for label in labels)]
    )
    names = tuple(map(simplify, labels))
    scores, decisions = np.empty((len(rows), len(labels)), np.float32), np.empty((len(rows), len(labels)), bool)
    for at, (line, row) in enumerate(rows):
        cells = [row.get(column) for column in columns]
        try:
            scores[at] = cells
        except ValueError, TypeError:
            with table.at(line):
                scores[at] = list(map(_as_score, cells))
        predicted = row.get(predicted_column)
        decisions[at] = _decisions(";".join(split_names(predicted)) if type(predicted) is not str else predicted, names)
    if (wrong := ((scores < 0) | (scores > 1)).any(1)).any():
        raise table.error(rows[int(wrong.argmax())][0], "a score is not between 0 and 1.")
    return scores, decisions


def public_name(model: str | Path) -> str:
    """Name a model on a page that may be shared. Of a local folder's path, only the last part is shown."""
    folder = Path(model).expanduser()
    return folder.resolve().name if folder.is_dir() else str(model)


def record_model(output: Path, model: str | Path) -> None:
    """Note which model labelled a file, in an extended attribute. CSV and JSONL have no other place for it."""
    with suppress(OSError, AttributeError):  # only Linux has the call, and not every file system has the attributes
        os.setxattr(output, _MODEL_ATTRIBUTE, public_name(model).encode(errors="replace"))


def recorded_model(file: Path) -> str | None:
    """Return the name that `record_model` stored, if the file still has it."""
    with suppress(OSError, AttributeError):
        return os.getxattr(file, _MODEL_ATTRIBUTE).decode(errors="replace")
    return None


def _score_columns(table: Table, prefix: str) -> dict[str, str]:
    """Map each label to its `score_<label>` column. Well-known emotions are spelled in lower case."""
    pattern = re.compile(rf"(?i)\s*{re.escape(prefix)}score[_ ](.+?)\s*")
    matches = filter(None, map(pattern.fullmatch, table.columns))
    return {match[1].lower() if match[1].lower() in EMOTIONS else match[1]: match[0] for match in matches}


def _is_low_score(cell: object) -> bool:
    with suppress(InputError):
        return is_blank(cell) or 0 <= _as_score(cell) < _ALWAYS_PREDICTED
    return False


def _as_score(cell: object) -> float:
    try:  # a spreadsheet may have saved the file again, with decimal commas
        return np.nan if is_blank(cell) else float(str(cell).replace(",", "."))
    except ValueError as error:
        raise InputError(f"the score {cell!r} is not a number.") from error


@lru_cache(maxsize=4096)
def _decisions(predicted: str, labels: tuple[str, ...]) -> np.ndarray:
    names = set(map(simplify, split_names(predicted)))
    return np.array([label in names for label in labels])

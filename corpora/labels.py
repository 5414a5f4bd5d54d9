"""Gold labels, from 0/1 columns, a column of lists or a column of delimited names."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..normalization import check_length
from ..prompts import EMOTIONS
from .tables.columns import as_text, is_blank, listing, named_column, obvious_column, simplify
from .tables.table import Table

logger = logging.getLogger(__name__)

LABEL_NAMES = ("labels", "label", "emotions", "emotion", "gold")
_FLAGS = {"0": False, "0.0": False, "0,0": False, "false": False, "no": False, "n": False}
_FLAGS |= {"1": True, "1.0": True, "1,0": True, "true": True, "yes": True, "y": True, "x": True}
_UNLABELLED = "the label is NONE, which marks rows that nobody labelled. Use the gold file; for no emotion, write"


class NoLabelsError(InputError):
    """The table has no column that looks like gold labels."""


@dataclass
class LabelledTexts:
    """Texts with their labels. `gold` is [texts, names], as booleans or scores. `positions` count rows from 0."""

    texts: list[str]
    names: list[str]
    gold: np.ndarray
    positions: np.ndarray
    model_labelled: bool = False

    def __len__(self) -> int:
        return len(self.texts)

    def select(self, rows: Any) -> "LabelledTexts":
        """The rows at these positions."""
        return replace(
            self, texts=[self.texts[row] for row in rows], gold=self.gold[rows], positions=self.positions[rows]
        )

    def __add__(self, other: "LabelledTexts") -> "LabelledTexts":
        gold, positions = np.concatenate([self.gold, other.gold]), np.concatenate([self.positions, other.positions])
        return replace(self, texts=self.texts + other.texts, gold=gold, positions=positions)


def from_dataset(dataset: Any, name: str = "the data set", **options: Any) -> LabelledTexts:
    """`labelled_texts` for a `datasets.Dataset`, whose `ClassLabel`s become their names."""
    features = {column: getattr(feature, "feature", feature) for column, feature in dataset.features.items()}
    classes = {column: feature.names for column, feature in features.items() if hasattr(feature, "names")}
    table = Table(name, dataset.column_names, lambda: enumerate(dataset.with_format(None), 1))
    return labelled_texts(table, classes=classes, **options)


def labelled_texts(
    table: Table,
    text_column: str | None = None,
    label_columns: Sequence[str] | None = None,
    names: Sequence[str] | None = None,
    classes: dict[str, list[str]] | None = None,
    partial: bool = False,
    order: Sequence[str] | None = None,
) -> LabelledTexts:
    """Read a table's texts and labels. Rows without a text are left out, with a note.

    Args:
        names: The labels to expect, in order; any other is an error. Default: those found.
        classes: For a column of indices, the names that they stand for. Default: `order`.
        partial: `names` are only the labels that may occur: some may have no 0/1 column.
        order: What other indices stand for. Default: `names`, unless `partial`.
    """
    column = table.text_column(text_column)
    others = [other for other in table.columns if other != column and not other.startswith("score_")]
    texts, lines, positions, cells = [], [], [], {other: list[Any]() for other in others}
    blank = 0
    for position, (line, row) in enumerate(table.rows()):
        with table.at(line):
            text = as_text(row.get(column))
            check_length(text or "")
        if text is None:
            blank += 1
            continue
        texts.append(text)
        lines.append(line)
        positions.append(position)
        for other in others:
            cells[other].append(row.get(other))
    if blank:
        logger.info("Leaving out %d rows of %s that have no text.", blank, table.name)
    if not texts:
        raise InputError(f"{table.name} has no rows with a text.")

    chosen = [named_column(others, name) for name in label_columns] if label_columns else _find_columns(cells, names)
    if not chosen:
        raise NoLabelsError(
            f"{table.name} has no labels: no column named 'labels', and no 0/1 columns"
            f"{f' for {listing(names)}' if names else ''}. Pass --label-columns with some of: {listing(table.columns)}."
        )
    order = order or (None if partial else names)
    indexed = (classes or {}).get(chosen[0])
    is_list = len(chosen) == 1 and (indexed or simplify(chosen[0]) in LABEL_NAMES or not _holds_flags(cells[chosen[0]]))
    if is_list:
        found, gold = _from_lists(table, lines, cells[chosen[0]], names or indexed, indexed or order)
    else:
        found, gold = _from_flags(table, lines, {name: cells[name] for name in chosen}, names, partial)
    return LabelledTexts(texts, found, gold, np.array(positions))


def _find_columns(cells: dict[str, list[Any]], names: Sequence[str] | None) -> list[str]:
    if listed := obvious_column(list(cells), LABEL_NAMES):
        if len(listed) > 1:
            raise InputError(f"Which column holds the labels? Pass --label-columns with one of: {listing(listed)}.")
        return listed
    emotions = {simplify(name) for name in names or EMOTIONS}
    return [
        column
        for column, values in cells.items()
        if simplify(column) in emotions
        or (not names and _holds_flags(values) and not re.fullmatch(r"(.*_)?id|index|column_\d+", simplify(column)))
    ]


def _holds_flags(values: list[Any]) -> bool:
    """Mostly, so that a column with a typing mistake is reported and not passed over."""
    known = [simplify(value) in _FLAGS or value == "NONE" for value in values if not is_blank(value)]
    return bool(known) and sum(known) >= 0.9 * len(known)


def _from_flags(
    table: Table, lines: list[int], cells: dict[str, list[Any]], names: Sequence[str] | None, partial: bool
) -> tuple[list[str], np.ndarray]:
    flags = {}
    for column, values in cells.items():
        parsed = [_FLAGS.get(simplify(value)) for value in values]
        blank_means_no = False not in parsed  # a column of ticks
        for line, value, flag in zip(lines, values, parsed, strict=True):
            if value == "NONE":
                raise table.error(line, f"{_UNLABELLED} 0.")
            if flag is None and not (blank_means_no and is_blank(value)):
                raise table.error(line, f"column {column!r} holds {value!r}, where 0 or 1 belongs.")
        flags[simplify(column)] = np.array(parsed, dtype=bool)
    names = names or [column.strip().lower() for column in cells]
    if unknown := [column for column in cells if simplify(column) not in map(simplify, names)]:
        raise InputError(f"{table.name} has the unknown label {listing(unknown)}. The labels are: {listing(names)}.")
    if not partial and (missing := [name for name in names if simplify(name) not in flags]):
        raise InputError(f"{table.name} has no column for the label {listing(missing)}.")
    names = [name for name in names if simplify(name) in flags]
    return names, np.column_stack([flags[simplify(name)] for name in names])


def _from_lists(
    table: Table, lines: list[int], values: list[Any], names: Sequence[str] | None, indexed: Sequence[str] | None
) -> tuple[list[str], np.ndarray]:
    rows = [split_names(value) for value in values]
    known = {simplify(name) for name in names or ()}
    if indexed and len(indexed) > 1 and all(len(row) == len(indexed) and set(row) <= _FLAGS.keys() for row in rows):
        rows = [[name for name, flag in zip(indexed, row, strict=True) if _FLAGS[flag]] for row in rows]
    for line, row in zip(lines, rows, strict=True):
        for at, item in enumerate(row):
            if simplify(item) in known:
                continue
            if item == "NONE":
                raise table.error(line, f"{_UNLABELLED} nothing.")
            if re.fullmatch(r"-?\d+(\.0)?", item):
                if not indexed:
                    raise table.error(line, f"the label {item} is a number. Pass the names, in order, as --labels.")
                if not 0 <= float(item) < len(indexed):
                    raise table.error(line, f"the label {item} is no index into the {len(indexed)} labels.")
                item = row[at] = indexed[int(float(item))]
            if known and simplify(item) not in known:
                raise table.error(line, f"unknown label {item!r}. The labels are: {listing(names or ())}.")
    names = names or sorted({simplify(item): item.lower() for row in rows for item in row}.values())
    if not names:
        raise InputError(f"No row of {table.name} has a label.")
    position = {simplify(name): at for at, name in enumerate(names)}
    gold = np.zeros((len(rows), len(names)), dtype=bool)
    for at, row in enumerate(rows):
        gold[at, [position[simplify(item)] for item in row]] = True
    return list(names), gold


def split_names(value: Any) -> list[str]:
    """The label names in a list or a delimited string."""
    if isinstance(value, list):
        return [str(item).strip() for item in value if not is_blank(item)]
    # A list that pandas or NumPy wrote into a CSV cell keeps its brackets and quotes.
    items = [] if is_blank(value) else re.split(r"[;,|\n،]|(?<=['\"])\s+(?=['\"])", str(value))
    return [name for item in items if (name := item.strip().strip("[]'\" "))]

"""Splitting a table's rows by a column: dates into periods, anything else by its value."""

import re
from collections import Counter
from datetime import date, datetime
from typing import Any

import numpy as np

from ..corpora.tables.columns import is_blank
from ..corpora.tables.table import Table
from ..corpora.tables.writing import cell_text
from ..errors import InputError

MAX_GROUPS = 40
_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)")
_OTHER_DATE = re.compile(r"\d\d?[./-](\d\d?|[A-Za-z]{3})[./-]\d{2,4}\b|[A-Z][a-z]{2} [A-Z][a-z]{2} \d\d \d\d:")


def group_rows(table: Table, column: str, date_format: str | None) -> tuple[list[str], np.ndarray]:
    """The groups' names, in the order to show them, and each row's group as an index into them."""
    codes: dict[date | str | None, int] = {}

    def code(line: int, value: Any) -> int:
        try:
            return codes.setdefault(_key(value, date_format), len(codes))
        except ValueError as error:
            raise table.error(line, error) from None

    rows = np.fromiter((code(line, row.get(column)) for line, row in table.rows()), dtype=np.int64)
    days = [key for key in codes if isinstance(key, date)]
    if days:
        # The finest of days, months and years that gives few enough groups.
        length = next((n for n in (10, 7) if len({day.isoformat()[:n] for day in days}) <= MAX_GROUPS), 4)
        name_of = {day: day.isoformat()[:length] for day in days}
    else:
        sizes = Counter(dict(zip(codes, np.bincount(rows).tolist(), strict=True)))
        name_of = {key: key for key, _ in sizes.most_common(MAX_GROUPS) if key is not None}  # type: ignore[misc]
    named = [name_of.get(key, "(missing)" if key is None else "(other)") for key in codes]  # type: ignore[arg-type]
    shown = sorted(set(name_of.values())) if days else list(name_of.values())
    position = {name: at for at, name in enumerate(dict.fromkeys([*shown, "(other)", "(missing)"]))}
    return list(position), np.array([position[name] for name in named], dtype=np.int64)[rows]


def _key(value: Any, date_format: str | None) -> date | str | None:
    if is_blank(value):
        return None
    text = cell_text(value).strip()
    if date_format and isinstance(value, str):
        return datetime.strptime(text, date_format).date()
    if match := _ISO_DATE.match(text):
        return date(*map(int, match.groups()))
    if _OTHER_DATE.match(text):
        raise InputError(f"{text!r} is a date in an order that could be misread. Pass --date-format, such as %d/%m/%Y.")
    return text

"""Finding a column by its name, in any letter case, or by what it holds."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...errors import InputError

logger = logging.getLogger(__name__)

# The first name wins outright. Of the others, a table must have just one.
TEXT_NAMES = ("text", "tweet", "tweets", "post", "comment", "message", "review", "sentence", "content", "body", "texts",
              "full_text", "tweet_text", "post_text", "comment_text", "review_text", "texto", "نص", "النص")  # fmt: skip


def simplify(name: Any) -> str:
    """The form in which two column or label names are compared."""
    return re.sub(r"[\s_-]+", "_", str(name).strip("\ufeff \t\r\n\xa0").casefold())


def is_blank(value: Any) -> bool:
    """True for None, NaN and white space. "NA" and "null" are texts."""
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def as_text(value: Any) -> str | None:
    """A cell as the text to label, or None if it is blank."""
    if isinstance(value, list | dict):
        raise InputError(f"a text must be a string, not a {type(value).__name__}")
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return None if is_blank(value) else str(value)


def named_column(columns: Sequence[str], name: str) -> str:
    """The column that the user named."""
    matches = [name] if name in columns else [column for column in columns if simplify(column) == simplify(name)]
    if len(matches) != 1:
        raise InputError(f"There is no column {name!r}. The columns are: {listing(columns)}.")
    return matches[0]


def obvious_column(columns: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns called `names[0]` or, without one, those called any of `names`."""
    first = [column for column in columns if simplify(column) == names[0]]
    return first or [column for column in columns if simplify(column) in names]


def text_column(columns: Sequence[str], sample: Sequence[Mapping[str, Any]], name: str | None) -> str:
    """The named column, else the one with a usual name, else the only one that holds sentences."""
    if name is not None:
        return named_column(columns, name)
    if len(usual := obvious_column(columns, TEXT_NAMES)) == 1:
        return usual[0]
    candidates = usual or [column for column in columns if _holds_sentences([row.get(column) for row in sample])]
    if len(columns) == 1:
        candidates = list(columns)
    if len(candidates) != 1:
        raise InputError(
            f"Which column holds the text? Pass --text-column with one of: {listing(candidates or columns)}."
        )
    if not usual and _holds_sentences(candidates):
        raise InputError(
            f"The first row looks like a text, not a header: {listing(candidates)}. "
            "If it is a text, pass --no-header. If it is the header, pass it as --text-column."
        )
    logger.info("Taking the text from column %r.", candidates[0])
    return candidates[0]


def listing(names: Sequence[str]) -> str:
    """Names for a message, cut to a readable length."""
    shown = ", ".join(repr(name if len(name) <= 40 else f"{name[:37]}...") for name in names[:30])
    return f"{shown} and {len(names) - 30} more" if len(names) > 30 else shown


def _holds_sentences(values: Sequence[Any]) -> bool:
    words = [sum(any(map(str.isalpha, word)) for word in v.split()) for v in values if isinstance(v, str) and v.strip()]
    return bool(words) and sum(words) / len(words) >= 3

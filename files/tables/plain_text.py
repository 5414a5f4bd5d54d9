"""Plain text with one text on each line, and telling it from a table or JSON that has no telling extension."""

import json
import re
from collections.abc import Iterable, Iterator

from .columns import simplify
from .grids import MAX_TITLE_ROWS
from .nested import value_at
from .options import ReadOptions
from .questions import NO_HEADER, Question
from .table import NumberedRow
from .text_choice import SURE_NAMES, holds_name, looks_like_text

_JSON_START = re.compile(r'\[?\s*\{\s*("|$)|\[$')
KEPT_SPACES = 10_000  # lines of only white space that keep it, in a row. Any further ones are read as empty


def kind_of_text(start: str, options: ReadOptions) -> str:
    """Tell a text's format from its start. Spreadsheets and SemEval save tables as .txt, and a pipe has no name."""
    top, named = first_lines(start) or [""], options.text_names
    if _JSON_START.match("".join(top[:3])):
        return "jsonl" if _starts_jsonl(top, options) else "json"
    tabbed = next((line for line in top if "\t" in line), "").split("\t")
    for kind, cells in (("tsv", tabbed), ("csv", re.split(r"[,;|](?! )", top[0]))):  # prose has a space after a comma
        if len(cells) > 1 and holds_name((cell.strip(' "') for cell in cells), named):
            return kind
    if options.has_header and holds_name([first_line := top[0].strip('"')], named):
        if not named and simplify(first_line) not in SURE_NAMES:
            raise Question("Is the first line a header?", "text_column", [first_line], NO_HEADER)
        return "tsv"  # one column, whose commas are part of the texts
    return "txt"


def first_lines(start: str) -> list[str]:
    """Return enough lines from the top to hold a title and a header, leaving out blank ones."""
    lines = re.split(r"[\r\n]+", start.strip(), maxsplit=MAX_TITLE_ROWS)[:MAX_TITLE_ROWS]
    return [line.strip() for line in lines if line.strip()]


def _starts_jsonl(top: list[str], options: ReadOptions) -> bool:
    """Whether the text is JSONL. A single line with one object counts only if that object has a text field."""
    try:
        first = json.loads(top[0], strict=False)
    except ValueError, RecursionError:
        return False
    if not isinstance(first, dict):
        return False
    if options.text_names:
        has_text = any(isinstance(value_at(first, name), str) for name in options.text_names)
    else:
        has_text = any(looks_like_text(key, [value]) for key, value in first.items())
    return len(top) > 1 or bool(options.records) or has_text


def line_rows(lines: Iterable[tuple[int, str]], done: int = 0) -> Iterator[NumberedRow]:
    """Yield a row for each line after line `done`. Blank lines get rows too, except after the last text."""
    spaces: dict[int, str] = {}
    for line, text in lines:
        text = text.rstrip("\r\n")
        if text.strip():
            if line > done + 1:
                yield from ((blank, {"text": spaces.pop(blank, "")}) for blank in range(done + 1, line))
            yield line, {"text": text}
            done = line
        elif text and len(spaces) < KEPT_SPACES:
            spaces[line] = text

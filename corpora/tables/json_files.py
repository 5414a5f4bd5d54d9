"""JSON and JSONL: records one after another or in a list, read as a stream."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from ...errors import InputError
from .table import Row, Table
from .text_files import TextFile

BLOCK = 1 << 20
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")


def read_json(file: TextFile) -> Table:
    """The columns are all the keys that any record has. A bare string is a record with one key, `text`."""

    def rows() -> Iterator[tuple[int, Row]]:
        values = _values(file)
        head = list(islice(values, 2))
        if len(head) == 1 and isinstance(head[0][1], dict):
            head = list(enumerate(_records_within(head[0][1]), 1))
        for line, value in chain(head, values):
            if not isinstance(value, dict | str | None):
                raise InputError(f"{file.path.name}, line {line}: a record must be an object or a string.")
            yield line, value if isinstance(value, dict) else {"text": value}

    return Table(file.path.name, list(dict.fromkeys(key for _, row in rows() for key in row)), rows)


def _records_within(document: dict[str, Any]) -> list[Any]:
    """The records of a file that is one object: pandas' layouts, a list under a key, or the object itself."""
    values = list(document.values())
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        return [dict(zip(document["columns"], cells, strict=False)) for cells in document["data"]]
    if values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        if all(key.isdigit() for key in document):
            return values
        return [{column: cells[index] for column, cells in document.items()} for index in values[0]]
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) == 1 and not isinstance(document.get("text"), str):
        return lists[0]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
    return [document]


def _values(file: TextFile) -> Iterator[tuple[int, Any]]:
    """Each top-level value or, if the file is a list, each of its items, after the line where it starts."""
    decode = json.JSONDecoder(strict=False).raw_decode
    with file.open() as stream:
        buffer, at, line, in_list, ended = "", 0, 1, False, False
        while True:
            start = _BETWEEN_VALUES.match(buffer, at).end()  # type: ignore[union-attr]
            line, at = line + buffer.count("\n", at, start), start
            if buffer.startswith("]" if in_list else "[", at):
                in_list, at = not in_list, at + 1
                continue
            if ended and at == len(buffer):
                break
            try:
                value, stop = decode(buffer, at)
            except (ValueError, RecursionError) as error:
                if ended:
                    where = getattr(error, "pos", at)
                    raise InputError(
                        f"{file.path.name}, line {line}: this record is not valid JSON "
                        f"({getattr(error, 'msg', error)}, before {buffer[where : where + 30]!r})."
                    ) from error
                more = stream.read(max(BLOCK, len(buffer) - at))  # doubling keeps a huge record linear
                buffer, at, ended = buffer[at:] + more, 0, not more
                continue
            yield line, value
            line, at = line + buffer.count("\n", at, stop), stop
    if in_list:
        raise InputError(f"{file.path.name}, line {line}: the list is never closed. The file may be cut short.")

"""A table of any format, as the rest of the package sees it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ...errors import InputError
from .columns import text_column

Row = dict[str, Any]


@dataclass
class Table:
    """Rows that stream from a file, any number of times.

    Attributes:
        columns: The keys of the rows, all different.
        rows: Each call starts over, and yields each row after its line number (or row number, in a binary file).
        header: The column names as the file spells them, where they may be blank or repeat.
        schema: The Arrow schema, if the file has one.
    """

    name: str
    columns: list[str]
    rows: Callable[[], Iterator[tuple[int, Row]]]
    header: list[str] | None = None
    schema: Any = None

    def text_column(self, name: str | None = None) -> str:
        """The named column, or the obvious one."""
        if not self.columns:
            raise InputError(f"{self.name} has no rows.")
        return text_column(self.columns, [row for _, row in islice(self.rows(), 200)], name)

    @contextmanager
    def at(self, line: int) -> Iterator[None]:
        """Add the line to an error about one row."""
        try:
            yield
        except InputError as error:
            raise self.error(line, error) from None

    def error(self, line: int, problem: object) -> InputError:
        """An error that names its place."""
        return InputError(f"{self.name}, line {line}: {problem}")


def table_of(name: str, rows: list[Row]) -> Table:
    """Rows that are already in memory."""
    return Table(name, list(rows[0]) if rows else [], lambda: enumerate(rows, 1))

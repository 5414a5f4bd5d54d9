"""Writing Parquet, with the input's own types."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .chunks import chunks
from .table import Row, Table
from .writing import Writer, cell_text

logger = logging.getLogger(__name__)

GROUP_ROWS = 8192
_DOES_NOT_FIT = (pa.ArrowException, OverflowError, UnicodeError, TypeError)


class ParquetWriter(Writer):
    """A column whose values have no one Arrow type is stored as strings."""

    def __init__(self, path: Path, table: Table, added: list[str]) -> None:
        super().__init__(path, table, added)
        self.as_strings: set[str] = set()
        own = table.schema or self._infer_schema()
        scores = [pa.field(name, pa.float64()) for name in added[1:]]
        self.schema = pa.schema([*own, pa.field(added[0], pa.list_(pa.string())), *scores], metadata=own.metadata)

    def write(self, path: Path, rows: Iterable[Row]) -> None:
        with pq.ParquetWriter(path, self.schema) as writer:
            for group in _groups(rows):
                for row in group:
                    for column in self.as_strings:
                        if row.get(column) is not None:
                            row[column] = cell_text(row[column]).encode(errors="backslashreplace").decode()
                writer.write_table(pa.Table.from_pylist(group, self.schema))

    def _infer_schema(self) -> pa.Schema:
        types = dict.fromkeys(self.table.columns, pa.null())

        def widen(column: str, values: list[Any]) -> None:
            both = [pa.schema({column: kind}) for kind in (types[column], pa.array(values).type)]
            types[column] = pa.unify_schemas(both, promote_options="permissive")[0].type

        def check(column: str, values: list[Any]) -> None:
            pq.write_table(pa.table({column: pa.array(values, types[column])}), pa.MockOutputStream())

        for step in (widen, check):
            for group in _groups(row for _, row in self.table.rows()):
                for column in types.keys() - self.as_strings:
                    try:
                        step(column, [row.get(column) for row in group])
                    except _DOES_NOT_FIT:
                        logger.info("Column %r has no one Parquet type, so it is stored as strings.", column)
                        self.as_strings.add(column)
        return pa.schema(types | dict.fromkeys(self.as_strings, pa.string()))


def _groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    return chunks(rows, lambda row: sum(len(cell) for cell in row.values() if isinstance(cell, str)), GROUP_ROWS)

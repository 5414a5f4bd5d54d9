"""The one table reader, which predict, evaluate, convert and train all use."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ...errors import InputError, explaining
from .columns import TEXT_NAMES, simplify
from .delimited import read_delimited
from .grids import MAX_TITLE_ROWS
from .json_files import read_json
from .table import Row, Table
from .text_files import TextFile

FORMATS = ("csv", "tsv", "jsonl", "json", "parquet", "xlsx", "txt")
_ALIASES = {"ndjson": "jsonl", "tab": "tsv", "pq": "parquet", "xlsm": "xlsx", "text": "txt"}


@dataclass(frozen=True)
class ReadOptions:
    """What the reader works out by itself unless it is told."""

    text_column: str | None = None
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    has_header: bool = True


def file_format(path: Path) -> str:
    """The format that a file's extension names, looking through `.gz`."""
    name = path.name.lower()
    extension = name.removesuffix(".gz").rpartition(".")[2]
    kind = _ALIASES.get(extension, extension)
    if kind not in FORMATS:
        raise InputError(f"{path.name} has no known extension. Use one of: {', '.join(FORMATS)}.")
    if name.endswith(".gz") and kind in ("parquet", "xlsx"):
        raise InputError(f"{path.name}: {kind} is compressed already, and cannot be gzipped too.")
    return kind


def read_table(path: str | Path, options: ReadOptions | None = None) -> Table:
    """Open a CSV, TSV, JSONL, JSON, Parquet, XLSX or plain-text file. The text formats may be gzipped."""
    path, options = Path(path).expanduser(), options or ReadOptions()
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a file." if path.is_dir() else f"There is no file {path}.")
    try:
        codecs.lookup(options.encoding or "utf-8")
    except LookupError as error:
        raise InputError(f"Unknown encoding {options.encoding!r}.") from error
    kind = options.format or file_format(path)
    names = {simplify(options.text_column)} if options.text_column else set(TEXT_NAMES)
    if kind == "parquet":
        return _read_parquet(path)
    if kind == "xlsx":
        from .sheets import read_xlsx  # openpyxl is slow to import

        return read_xlsx(path, options.sheet, names, options.has_header)
    file = TextFile(path, options.encoding)
    if kind == "txt":
        kind = _kind_of_text(file, names) if options.format is None else kind
    if kind == "txt":
        return _read_lines(file)
    if kind in ("json", "jsonl"):
        return read_json(file)
    return read_delimited(file, "," if kind == "csv" else "\t", names, options.has_header)


def _kind_of_text(file: TextFile, names: set[str]) -> str:
    """Spreadsheets and SemEval save tables as .txt, and a pipe has no extension. Prose has a space after a comma."""
    with file.open() as stream:
        top = [line.strip() for line in islice(stream, MAX_TITLE_ROWS) if line.strip()] or [""]
    if re.match(r'\[?\s*\{\s*"', "".join(top[:3])):
        return "jsonl"
    tabbed = next((line for line in top if "\t" in line), "").split("\t")
    for kind, cells in (("tsv", tabbed), ("csv", re.split(r"[,;|](?! )", top[0]))):
        if len(cells) > 1 and any(simplify(cell).strip('"') in names for cell in cells):
            return kind
    return "txt"


def _read_lines(file: TextFile) -> Table:
    def rows() -> Iterator[tuple[int, Row]]:
        with file.open() as stream:
            waiting = []  # blank lines keep their rows, except after the last text
            for line, text in enumerate(stream, 1):
                waiting.append((line, {"text": text.rstrip("\r\n")}))
                if text.strip():
                    yield from waiting
                    waiting.clear()

    return Table(file.path.name, ["text"], rows)


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    problem = f"{path.name} is not a whole Parquet file", "Copy or write it again."

    def rows() -> Iterator[tuple[int, Row]]:
        with explaining(*problem), pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            batches = file.iter_batches(batch_size=4096, use_threads=False)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)

    with explaining(*problem):
        schema = pq.read_schema(path)
    if len(set(schema.names)) < len(schema.names):
        raise InputError(f"{path.name} has two columns of the same name.")
    return Table(path.name, schema.names, rows, schema=schema)

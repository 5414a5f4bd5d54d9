"""Opening a text file, gzipped or not, in whichever encoding it was saved."""

import gzip
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import chardet

from ...errors import InputError

logger = logging.getLogger(__name__)

SAMPLE_BYTES = 1 << 20
LEAD_BYTES = 1000  # of ASCII in a sample, so that a lone accent has a language around it
# What spreadsheets and editors save in the languages that the models read. Anything else takes `encoding`.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1256", "mac-roman")


class TextFile:
    """A text file that can be read any number of times."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.encoding = encoding or "utf-8"
        if encoding is None:
            sample, first_line = self._telling_sample()
            guess = chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)["encoding"]
            self.encoding = guess if sample and guess else "utf-8"
            if not self.encoding.lower().startswith("utf"):
                _refuse_damaged_utf8(path, sample, first_line)
                logger.info("Reading %s as %s. If that is wrong, pass --encoding.", path.name, self.encoding)

    def open(self) -> Any:
        """A context manager that gives the text, with its line ends untouched."""
        return self._open("rt", encoding=self.encoding, newline="")

    def _telling_sample(self) -> tuple[bytes, int]:
        """The bytes from just before the first that is not plain ASCII, and the line that they start on.

        ASCII fits any encoding, and chardet judges by the start of what it is given.
        """
        line, held = 1, b""
        with self._open("rb") as raw:
            while block := raw.read(SAMPLE_BYTES):
                held += block
                is_plain = block.isascii() and b"\0" not in block
                end = len(held) if is_plain else len(re.split(rb"[\0\x80-\xff]", held, maxsplit=1)[0])
                start = max(0, end - LEAD_BYTES)
                line, held = line + held.count(b"\n", 0, start), held[start:]
                if not is_plain:
                    return held + raw.read(SAMPLE_BYTES - min(len(held), SAMPLE_BYTES)), line
        return b"", line

    @contextmanager
    def _open(self, mode: str, **options: Any) -> Iterator[IO[Any]]:
        opener: Any = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, mode, **options) as stream:
                yield stream
        except UnicodeError as error:
            raise InputError(f"{self.path.name} is not {self.encoding} text ({error}). Pass --encoding.") from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self.path.name} is not a whole gzip file: {error}") from error


def _refuse_damaged_utf8(path: Path, sample: bytes, first_line: int) -> None:
    """One bad byte makes UTF-8 look like another encoding, in which every other accent and emoji would be garbled."""
    text = sample.decode(errors="replace")
    if 2 * text.count("\ufffd") < sum(not character.isascii() for character in text):
        line = text.partition("\ufffd")[0].count("\n") + first_line
        raise InputError(f"{path.name}, line {line}: a byte is not UTF-8, as the rest is. Mend it, or pass --encoding.")

"""The error that blames the input, not the code."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A bad argument, file or model. The command line prints its message without a traceback."""


@contextmanager
def loading(name: str, advice: str) -> Iterator[None]:
    """Turn the many errors of a download or a damaged file into one short message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise InputError(f"Could not load {name}: {reason[:300]}\n{advice}") from error

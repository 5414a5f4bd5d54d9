"""The error that blames the input, not the code."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


class InputError(ValueError):
    """A bad argument, file or model. The command line prints its message without a traceback."""


@contextmanager
def explaining(failure: str, advice: str) -> Iterator[None]:
    """Turn the many errors of a transfer or a damaged file into one short message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise InputError(f"{failure}: {reason[:300]}\n{advice}") from error


def explaining_model(name: object) -> AbstractContextManager[None]:
    """`explaining`, for a model that cannot be had."""
    return explaining(f"Could not load the model {name}", "Check its name and your connection, or pass a local folder.")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Answer a missing optional package with the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"{error}. In the demux-memo checkout, run: pip install '.[{extra}]'") from error

"""From command-line arguments to the dataclasses of options."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from transformers import HfArgumentParser

from ..errors import InputError


class _Parser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)  # the usual usage text would list over a hundred flags


def parse_flags(argv: Sequence[str], *kinds: type) -> list[Any]:
    """One instance of each kind."""
    expanded = expand_files(argv)
    if not any(argument.replace("-", "_").startswith("__output_dir") for argument in expanded):
        raise InputError("Pass --output_dir, the folder for the trained model.")
    parser = _Parser(kinds, allow_abbrev=False)
    *options, unknown = parser.parse_args_into_dataclasses(expanded, True, look_for_args_file=False)
    if unknown:
        raise InputError(f"Unknown arguments: {' '.join(unknown)}")
    return options


def expand_files(argv: Sequence[str]) -> list[str]:
    """`@FILE` stands for the arguments in a file, where # starts a comment."""
    return [part for argument in argv for part in _expand(argument)]


def _expand(argument: str) -> list[str]:
    if not argument.startswith("@"):
        return [argument]
    return shlex.split(Path(argument[1:]).read_text(encoding="utf-8"), comments=True)

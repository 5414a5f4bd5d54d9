"""How every command reads its arguments, and how a dataclass of options becomes flags."""

import argparse
from collections.abc import Collection, Sequence
from dataclasses import MISSING, fields
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from ..support.flag_files import expand_files


class Parser(argparse.ArgumentParser):
    """Takes each flag as `--data-dir` or `--data_dir`, and reads `@FILE`. Its subcommands' parsers do the same."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, allow_abbrev=False)

    def parse_known_args(self, args: Sequence[str], namespace: Any = None) -> Any:  # type: ignore[override]
        if any(action.nargs == argparse.PARSER for action in self._actions):
            return super().parse_known_args(args, namespace)  # the subcommand's parser knows the flags
        spellings: dict[str, str] = {}
        value_flags: set[str] = set()
        for action in self._actions:
            for flag in action.option_strings:
                both = {flag, flag.replace("_", "-"), flag[:2] + flag[2:].replace("-", "_")}
                spellings |= dict.fromkeys(both, flag)
                value_flags |= both if action.nargs is None else set()
        args = expand_files(args, value_flags, takes_texts=any(action.dest == "texts" for action in self._actions))
        for at, argument in enumerate(args[: args.index("--")] if "--" in args else args):
            flag, equals, value = argument.partition("=")
            args[at] = spellings.get(flag, flag) + equals + value
        return super().parse_known_args(args, namespace)


def add_fields(
    parser: argparse.ArgumentParser, kind: type, title: str | None = None, skip: Collection[str] = ()
) -> None:
    """Add a group of flags: one for each field of a dataclass whose metadata has `help`, and perhaps `choices`.

    A list takes one or more values. A bool is a switch, which is `--no-NAME` if the default is True.
    """
    group, hints = parser.add_argument_group(title or kind.__doc__), get_type_hints(kind)
    for spec in fields(kind):
        if "help" not in spec.metadata or spec.name in skip:
            continue
        hint, name, text = hints[spec.name], spec.name.replace("_", "-"), spec.metadata["help"].replace("%", "%%")
        if isinstance(hint, UnionType):
            hint = next(one for one in get_args(hint) if one is not NoneType)
        default = spec.default if spec.default_factory is MISSING else spec.default_factory()
        if hint is bool:
            flag, action = (f"--no-{name}", "store_false") if default else (f"--{name}", "store_true")
            group.add_argument(flag, dest=spec.name, action=action, help=text)
            continue
        is_list = get_origin(hint) is list
        group.add_argument(
            f"--{name}",
            type=get_args(hint)[0] if is_list else hint,
            nargs="+" if is_list else None,
            default=default,
            choices=spec.metadata.get("choices"),
            help=text if default in (None, []) else f"{text} Default: {default}.",
        )


def from_fields[Options](args: argparse.Namespace, kind: type[Options]) -> Options:
    """Build the dataclass from the flags that have its fields' names."""
    names = (spec.name for spec in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: getattr(args, name) for name in names if name in args})

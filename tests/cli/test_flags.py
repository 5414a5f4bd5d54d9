"""Both spellings of a flag, `@FILE`, and flags made from a dataclass."""

from dataclasses import dataclass, field
from importlib import import_module

import pytest

from demux_memo import InputError
from demux_memo.cli.flags import Parser, add_fields, from_fields


def parse(command, *arguments):
    import_module(f"demux_memo.cli.{command}").configure(parser := Parser())
    return parser.parse_args(list(arguments))


def test_a_flag_has_two_spellings_and_its_value_has_one():
    args = parse("predict", "--text_column=a_b-c", "--no_header", "--output-format", "csv", "--", "--no_header")
    assert (args.no_header, args.output_format, args.texts) == (True, "csv", ["--no_header"])
    assert "a_b-c" in args.text_column
    assert parse("reproduce", "demux-memo", "--data_dir", "d") == parse("reproduce", "demux-memo", "--data-dir", "d")


def test_a_file_of_flags_is_read_and_a_handle_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.args").write_text("--prefix 'my new_'  # a comment\n@more.args")
    (tmp_path / "more.args").write_text("--no_header")
    (tmp_path / "sam").write_text("--overwrite")
    texts = ["@sam", "@sam hello", "@~nobody", "@" + "a" * 5000, "@missing.args"]
    args = parse("predict", "@job.args", "--labels", "@job.args", *texts)
    assert (args.prefix, args.no_header, args.overwrite) == ("my new_", True, False)
    assert (args.labels, args.texts) == (["@job.args"], texts)
    assert parse("predict", "--", "@job.args").texts == ["@job.args"]
    assert parse("export", "-o", "out", "@sam").overwrite


@pytest.mark.parametrize("contents", [None, "--prefix 'open", "@job.args"])
def test_a_bad_file_of_flags_gets_a_message(tmp_path, monkeypatch, contents):
    monkeypatch.chdir(tmp_path)
    if contents:
        (tmp_path / "job.args").write_text(contents)
    with pytest.raises(InputError, match=r"job\.args"):
        parse("export", "@job.args")


def test_a_dataclass_becomes_flags():
    @dataclass
    class Options:
        rate: float | None = field(default=None, metadata={"help": "In %."})
        sizes: list[int] | None = field(default=None, metadata={"help": "Several."})
        warm_up: bool = field(default=True, metadata={"help": "On by default."})
        kind: str = field(default="a", metadata={"help": "One of two.", "choices": ("a", "b")})
        hidden: int = 7

    add_fields(parser := Parser(), Options)
    assert from_fields(parser.parse_args([]), Options) == Options()
    args = parser.parse_args(["--rate", "0.5", "--sizes", "1", "2", "--no_warm_up", "--kind", "b"])
    assert from_fields(args, Options) == Options(0.5, [1, 2], False, "b")
    assert "In %." in parser.format_help() and "--hidden" not in parser.format_help()

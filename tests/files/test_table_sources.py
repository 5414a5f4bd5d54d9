"""Compressed files, pipes and data sets, and the limits on them."""

import bz2
import gzip
import io
import json
import lzma
import tracemalloc
import zipfile
from compression import zstd
from pathlib import Path

import pandas as pd
import pytest
from hub_stand_in import TOKEN, Handler, Hub
from table_files import FILES, rows_of, saved, texts_of

from demux_memo import InputError, load_brighter
from demux_memo.files.inputs import read_pipe
from demux_memo.files.tables.formats import output_name
from demux_memo.files.tables.pipes import LiveTable
from demux_memo.files.tables.reading import ReadOptions, read_table
from demux_memo.files.tables.table import Question

TEXTS = ["Qué alegría", "so sad"]
JSONL = "".join(json.dumps({"id": at, "body": text}) + "\n" for at, text in enumerate(TEXTS)).encode()


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def with_long_window(data):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return compressor.compress(data) + compressor.flush()


PACKED = {
    "a.jsonl.GZ": (gzip.compress(JSONL), "a.jsonl.GZ"),
    "a.ndjson.bz2": (bz2.compress(JSONL), "a.ndjson.bz2"),
    "a.json.xz": (lzma.compress(JSONL, preset=0), "a.json.xz"),
    "RC_2024-01.zst": (with_long_window(JSONL), "RC_2024-01.jsonl.zst"),
    "export.zip": (zipped({"day/a.jsonl": JSONL, "__MACOSX/day/._a.jsonl": "x"}), "export.jsonl"),
}


@pytest.mark.parametrize("name", PACKED)
def test_compressed_files(tmp_path, name):
    content, output = PACKED[name]
    assert texts_of(path := saved(tmp_path, name, content)) == TEXTS
    assert (output_name(path), output_name(path, "csv")) == (output, f"{name.partition('.')[0]}.csv")
    with pytest.raises(InputError, match=r"cut short|not a whole"):
        texts_of(saved(tmp_path, name, content[:-12]))


def test_output_names_of_what_is_not_written():
    names = ["a.txt.gz", "a.b.xls", "a.ods", "a.xlsm", "a.tab"]
    assert [output_name(Path(name)) for name in names] == ["a.csv", "a.b.xlsx", "a.xlsx", "a.xlsx", "a.tab"]


def test_a_zip_of_two_files_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"holds 'a\.csv', 'b\.csv'"):
        read_table(saved(tmp_path, "a.zip", zipped({"a.csv": "text\na", "b.csv": "text\nb"})))


class Trickle(io.BufferedIOBase):
    """A pipe that gives one piece at each read."""

    def __init__(self, *pieces):
        self.left = [piece if isinstance(piece, bytes) else piece.encode() for piece in pieces]

    def read1(self, size=-1):
        return self.left.pop(0) if self.left else b""

    read = read1


def piped(*pieces, live=True, **options):
    """Each batch's texts, with the number of pieces that were unread when it came."""
    with read_pipe(pipe := Trickle(*pieces), ReadOptions(**options), live) as table:
        key = table.select_text_column(options.get("text_column"))
        batches = table.arrivals() if isinstance(table, LiveTable) else [list(table.rows())]
        return [([row.get(key) for _, row in batch], len(pipe.left)) for batch in batches]


def test_lines_and_jsonl_come_out_as_they_come_in():
    assert piped("\ufeffone\n\ntw", "o\n\n", "three\n\n") == [(["one"], 2), (["", "two"], 1), (["", "three"], 0)]
    assert piped('{"text": "a"}\n', '{"text": "b"}\n{"te', 'xt": "c"}') == [(["a"], 2), (["b"], 1), (["c"], 0)]
    pages = (FILES / "api_pages.jsonl").read_text().splitlines(keepends=True)
    assert [(len(texts), left) for texts, left in piped(*pages, records="data")] == [(2, 1), (1, 0)]


def test_a_pipe_waits_only_for_the_first_row_with_the_named_field():
    lines = (FILES / "bluesky.jsonl").read_text().splitlines(keepends=True)[::-1]
    batches = piped(lines[0], *lines, text_column="commit.record.text")
    assert batches[:2] == [([None, None], 1), (["Got the job!"], 1)]
    with pytest.raises(InputError, match="no column 'txet'"):
        piped(*lines, text_column="txet")


def test_a_pipes_encoding_is_settled_where_its_ascii_ends():
    assert piped("plain\n", "I can’t\n".encode("cp1252"))[1] == (["I can’t"], 0)
    with pytest.raises(InputError, match="not utf-8"):
        piped("café 🎉\n", b"\xff\n")


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(
    "pieces",
    [
        ["text\n", "sad, so\n"],
        ['text\n"sad, so"\n'],
        ["id,text\n", '1,"sad, so"'],
        ["[\n", "{\n", '"text": "sad, so"}]'],
        ['{"text": {"0": "sad, so"}}\n'],
        ['{"body": "sad, so", "id": 1}'],
        ["sad, so\n".encode("utf-16")],
        [gzip.compress(b"sad, so\n")],
    ],
    ids=range(8),
)
def test_any_other_pipe_is_read_as_a_file(pieces, live):
    assert piped(*pieces, live=live) == [(["sad, so"], 0)]


def test_a_first_line_that_may_be_a_text_is_asked_about():
    with pytest.raises(Question, match="no_header=True"):
        piped("Review\nsad\n")
    assert piped("Review\nsad\n", has_header=False) == [(["Review", "sad"], 0)]
    assert piped("Review\nsad\n", text_column="Review") == [(["sad"], 0)]


def test_a_bad_line_in_a_pipe_is_named():
    with pytest.raises(InputError, match="line 3"):
        piped('{"text": "a"}\n\n', '{"text": }\n')


def test_a_data_set_by_its_config_and_split(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    (folder := tmp_path / "posts").mkdir()
    card = "---\nconfigs:\n"
    for config in ("en", "es"):
        card += f"- config_name: {config}\n  data_files:\n"
        for split in ("train", "test"):
            pd.DataFrame({"text": [f"{config} {split}"], "n": [1]}).to_parquet(folder / f"{config}-{split}.parquet")
            card += f"  - split: {split}\n    path: {config}-{split}.parquet\n"
    (folder / "README.md").write_text(f"{card}---\n")
    assert rows_of(folder, config="es", split="test") == [{"text": "es test", "n": 1}]
    monkeypatch.chdir(tmp_path)
    assert texts_of(Path("hf://datasets/posts"), config="en", split="train") == ["en train"]
    for options, choices in (({"split": "test"}, ["en", "es"]), ({"config": "en"}, ["train", "test"])):
        with pytest.raises(Question) as raised:
            rows_of(folder, **options)
        assert raised.value.choices == choices
    with pytest.raises(InputError, match=r"no file owner/name\. .*hf://datasets/owner/name"):
        read_table("owner/name")


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl", "a.json"])
def test_a_huge_line_is_refused_in_little_memory(tmp_path, name):
    start = b'{"text": "' if "json" in name else b""
    path = saved(tmp_path, f"{name}.gz", gzip.compress(start) + gzip.compress(b"a" * 10**7, 1) * 30)

    def read():
        with pytest.raises(InputError, match=r"line 1: .* over 16,000,000"):
            texts_of(path)

    assert peak_megabytes(read) < 80


def test_a_bad_line_is_refused_without_reading_on(tmp_path):
    path = saved(tmp_path, "a.jsonl", '{"text": "a"}\n{"text": "b\n' + '{"text": "so happy"}\n' * 10**6)

    def read():
        with pytest.raises(InputError, match="line 2"):
            read_table(path)

    assert peak_megabytes(read) < 10


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_blank_lines_take_no_memory(tmp_path, name):
    rows = read_table(saved(tmp_path, name, "text\n" * (name == "a.csv") + "\n" * 200_000 + "sad\n")).rows()
    assert peak_megabytes(lambda: next(rows)) < 1 and sum(1 for _ in rows) == 200_000


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"a": ' + "[" * 200 + "]" * 200 + "}", "nested over 200 deep"),
        ('{"a": ' * 900 + "1" + "}" * 900, "nested over 200 deep"),
        ('{"a": ' + "[" * 100_000, "nested over 200 deep"),
        ('{"a": ' + "1" * 5000 + "}", "too many digits"),
        (json.dumps(dict.fromkeys(map(str, range(17_000)))), "over 16,384 different keys"),
    ],
    ids=range(5),
)
def test_json_past_a_limit_is_named_by_its_line(tmp_path, record, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_table(saved(tmp_path, "a.jsonl", '{"text": "a"}\n' + record))


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(
    "content",
    [
        (FILES / "survey.csv").read_text(),
        (FILES / "survey.csv").read_text().replace(",", ";"),
        (FILES / "survey.csv").read_text().replace(",", "\t"),
        "Survey of May\n\n" + (FILES / "survey.csv").read_text(),
        (FILES / "survey.csv").read_text().replace(",", ", "),
    ],
    ids=range(5),
)
def test_a_piped_table_is_never_labelled_as_lines_unasked(content, live):
    with pytest.raises(Question) as raised:
        piped(content, live=live)
    texts = piped(content, live=live, format=raised.value.choices[0])[0][0]
    assert texts == ["Where is gate 4?", "Is there wifi on board?", "What time is boarding?"]


def test_a_header_alone_or_rows_alone_show_a_table_too():
    header, *rows = (FILES / "survey.csv").read_text().splitlines(keepends=True)
    for pieces in ([header, *rows], ["".join(rows)]):
        with pytest.raises(Question, match="looks like a table"):
            piped(*pieces)


def test_a_live_pipe_is_split_into_sentences_as_it_arrives():
    assert piped("I won. You lost.\n", "Go.\n", unit="sentence") == [(["I won.", "You lost."], 1), (["Go."], 0)]
    assert piped('{"a": {"b": "Hi. Go."}}\n', unit="sentence", text_column="a.b") == [(["Hi.", "Go."], 0)]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The stand-in Hub, holding the data set me/set with a second revision."""
    handle = Handler.handle_any

    def for_data_sets(request):
        request.path = request.path.removeprefix("/datasets")
        handle(request)

    monkeypatch.setattr(Handler, "do_GET", for_data_sets)
    monkeypatch.setattr(Handler, "do_HEAD", for_data_sets)
    with Hub() as hub:
        first = {"files": {"data/x.csv": b"id,text\n007,old\n"}}
        hub.repos["me/set"] = {"files": {"data/x.csv": b"id,text\n007,new\n"}, "branches": {"v1": first}, "commits": 1}
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url)
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield hub
        hub.shutdown()


@pytest.mark.parametrize(("revision", "text"), [("", "new"), ("@v1", "old")])
def test_a_file_of_a_data_set_is_read_as_a_local_one(hub, revision, text):
    assert rows_of(f"hf://datasets/me/set{revision}/data/x.csv") == [{"id": "007", "text": text}]


def test_a_gated_data_set_says_how_to_log_in(hub):
    hub.repos["me/set"]["gated"] = True
    with pytest.raises(InputError, match=r"gated.*hf auth login"):
        read_table("hf://datasets/me/set/data/x.csv")


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("me/set@v1", {"revision": "v1"}),
        ("me/set@refs%2Fpr%2F3/data", {"revision": "refs/pr/3", "data_dir": "data"}),
        ("me/set@~parquet/en/*.parquet", {"revision": "refs/convert/parquet", "data_files": "en/*.parquet"}),
    ],
)
def test_a_revision_and_a_path_reach_the_library(monkeypatch, address, expected):
    def load(name, config, streaming, **where):
        assert (name, {key: value for key, value in where.items() if value}) == ("me/set", expected)
        raise ConnectionError("offline")

    monkeypatch.setattr("demux_memo.files.tables.hub.load_hub_dataset", load)
    with pytest.raises(InputError, match=r"offline\n.*hf auth login"):
        read_table(f"hf://datasets/{address}")


def test_brighter_comes_from_the_tasks_own_files(tmp_path, monkeypatch):
    def download(manager, url):
        assert "/SemEval2025-Task11/" in url and "/track_a/" in url and url.endswith("/amh.csv")
        return saved(tmp_path, "a.csv", f"id,text,anger,joy\n1,{url.split('/')[-2]},1,0\n")

    monkeypatch.setattr("datasets.DownloadManager.download_and_extract", download)
    splits = {name: rows.to_list() for name, rows in load_brighter("am").items()}
    assert splits["validation"] == [{"text": "dev", "anger": 1, "joy": 0}] and len(splits) == 3

"""`predict` on a folder, here and on a local Ray cluster."""

import gzip
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
import pandas as pd
import psutil
import pytest
from conftest import EXAMPLE, TEXTS

needs_ray = pytest.mark.skipif(find_spec("ray") is None, reason="needs the ray extra")


@pytest.fixture
def posts(tmp_path):
    (folder := tmp_path / "posts" / "day=2").mkdir(parents=True)
    pd.read_csv(EXAMPLE).to_parquet(folder / "part.parquet")
    (folder.parent / "a.csv.gz").write_bytes(gzip.compress(EXAMPLE.read_bytes()))
    (folder.parent / "b.txt").write_text("\n".join(TEXTS))
    (folder.parent / "_SUCCESS").touch()
    return folder.parent


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_each_file_gets_what_a_job_of_its_own_gives(cli, checkpoint, posts, tmp_path):
    predict = ("predict", "-m", checkpoint, "--precision", "fp32", "--labels", "joy; bad = anger, fear")
    assert "_SUCCESS" in cli(*predict, "-i", posts, "-o", tmp_path / "out").err
    assert files_in(tmp_path / "out") == ["a.csv.gz", "b.csv", "day=2/part.parquet"]
    cli(*predict, "-i", posts / "b.txt", "-o", tmp_path / "b.csv")
    assert (tmp_path / "out" / "b.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    assert "exists" in cli(*predict, "-i", posts, "-o", tmp_path / "out", status=2).err
    cli(*predict, "-i", posts, "-o", tmp_path / "json", "--output-format", "jsonl")
    assert files_in(tmp_path / "json") == ["a.jsonl", "b.jsonl", "day=2/part.jsonl"]


def test_a_bad_file_stops_no_other_and_only_it_is_done_again(cli, checkpoint, posts, tmp_path):
    predict = ("predict", "-m", checkpoint, "--precision", "fp32", "-i", posts, "-o", tmp_path / "out")
    (posts / "c.jsonl").write_text('{"text": "fine"}\n{"text": ')
    assert "c.jsonl, line 2" in cli(*predict, status=2).err
    assert len(files_in(tmp_path / "out")) == 3
    assert "changed since" in cli(*predict, "--labels", "joy", status=2).err
    (posts / "c.jsonl").write_text('{"text": "fine"}')
    (posts / "b.txt").write_text("one line now")
    for folder in (posts, tmp_path / "out"):
        (folder / "mine.csv").write_text("text\nnot the job's to replace")
    assert "mine.csv exists" in cli(*predict, status=2).err
    (posts / "mine.csv").unlink()
    assert "2 of 4 files are done" in cli(*predict).err
    assert len(pd.read_csv(tmp_path / "out" / "b.csv")) == 1 and not (tmp_path / "out.unfinished").exists()


def test_refusals(cli, checkpoint, posts, tmp_path):
    def refusal(*arguments):
        return cli("predict", "-m", checkpoint, *arguments, status=2).err

    assert "--output" in refusal("-i", posts)
    assert "inside the other" in refusal("-i", posts, "-o", posts / "out")
    assert "need a folder" in refusal("-i", EXAMPLE, "--workers", 2)
    (posts / "b.csv").write_text("text\nfine")
    assert "both become 'b.csv'" in refusal("-i", posts, "-o", tmp_path / "out")


def worker_with_open(job, path):
    for child in psutil.Process(job.pid).children(recursive=True):
        with suppress(psutil.Error):
            if any(file.path == str(path) for file in child.open_files()):
                return child
    return None


@needs_ray
def test_two_workers_give_a_local_jobs_rows_though_one_is_killed(cli, checkpoint, posts, cache, tmp_path):
    pd.DataFrame({"text": [f"{TEXTS[at % 40]} {at}" for at in range(40_000)]}).to_csv(posts / "big.csv")
    predict = ["predict", "-m", checkpoint, "--device", "cpu", "-i", posts, "--output-format", "parquet", "-o"]
    cli(*predict, tmp_path / "local")
    command = [sys.executable, "-c", "import sys; from demux_memo.cli.main import main; sys.exit(main())", *predict]
    unfinished = tmp_path / "ray" / "big.parquet.unfinished"
    with (tmp_path / "notes").open("w") as notes:
        job = subprocess.Popen([*command, tmp_path / "ray", "--workers", "2"], stderr=notes)
    deadline = time.monotonic() + 180
    try:
        while not ((unfinished / "scores.bin").exists() and (unfinished / "scores.bin").stat().st_size):
            assert job.poll() is None and time.monotonic() < deadline, (tmp_path / "notes").read_text()
            time.sleep(0.02)
        worker_with_open(job, unfinished / "lock").kill()
        assert job.wait(300) == 0, (tmp_path / "notes").read_text()
    finally:
        job.terminate()

    assert files_in(tmp_path / "ray") == files_in(tmp_path / "local")
    for name in files_in(tmp_path / "local"):
        ours, theirs = (pd.read_parquet(tmp_path / side / name) for side in ("ray", "local"))
        scores = [column for column in ours if column.startswith("score_")]
        pd.testing.assert_frame_equal(ours.drop(columns=scores), theirs.drop(columns=scores))
        np.testing.assert_allclose(ours[scores], theirs[scores], atol=1e-5)

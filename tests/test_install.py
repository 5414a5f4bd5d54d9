"""The package as users get it, and the ready-made model."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import EXAMPLE, POSTS, ROOT, TEXTS, jsonl
from huggingface_hub import ModelCard

from demux_memo import EmotionClassifier
from demux_memo.hub_cards.cards import model_card
from demux_memo.starters import STARTERS, starter_names


def test_a_git_url_gives_a_wheel_that_runs_outside_the_checkout(checkpoint, tmp_path):
    def run(*command, **environment):
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    source = shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "runs", "build", "*venv"))
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run(*git, *step)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", f"git+{source.as_uri()}")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", "site", next(tmp_path.glob("*.whl")))
    shutil.rmtree(source)

    installed = tmp_path / "site" / "demux_memo"
    shipped = {path.relative_to(installed) for path in installed.rglob("*")}
    for folder in (path.parent.name for path in ROOT.glob("*/__init__.py")):
        needed = {path for path in (ROOT / folder).rglob("*.*") if path.suffix not in (".pyc", ".md")}
        assert {path.relative_to(ROOT) for path in needed} <= shipped
    assert not (installed / "tests").exists()
    site = {"PYTHONPATH": str(tmp_path / "site")}
    assert str(installed) in run(sys.executable, "-c", "import demux_memo; print(demux_memo.__file__)", **site)
    rows = jsonl(run(tmp_path / "site" / "bin" / "demux-memo", "predict", "-m", checkpoint, "-i", EXAMPLE, **site))
    assert rows[0]["predicted"] == ["joy"]


def test_the_default_model_labels_the_examples(cli):
    result = cli("predict", *TEXTS)
    right = [
        set(post["labels"].split(";")) & set(row["predicted"])
        for post, row in zip(POSTS, jsonl(result.out), strict=True)
    ]
    assert sum(map(bool, right)) >= 27  # of 37; it misses most of those whose fear is only implied
    assert "SemEval-2018 Task 1 E-c, whose terms apply" in result.err


@pytest.mark.parametrize("name", starter_names())
def test_a_starter_is_small_and_its_card_is_current(name):
    assert sum(path.stat().st_size for path in (STARTERS / name).iterdir()) < 10_000_000
    stored = ModelCard.load(ROOT / "hub_cards" / "released" / f"{name}.md")
    fresh = ModelCard(model_card(EmotionClassifier.from_pretrained(name, "cpu", "fp32"), name))
    assert stored.text == fresh.text
    for old, new in zip(stored.data.widget, fresh.data.widget, strict=True):
        assert [one["score"] for one in old["output"]] == pytest.approx(
            [one["score"] for one in new["output"]], abs=2e-4
        )


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)

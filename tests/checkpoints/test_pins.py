"""An adapter's hold on its backbone's revision and tokenizer, against a Hub cache made here."""

import json
import shutil

import pytest

from demux_memo import InputError
from demux_memo.checkpoints.pins import backbone_pins, check_tokenizer, pinned_backbone
from demux_memo.checkpoints.pretrained import load_backbone

NAME, FIRST, SECOND = "tiny/bert", "1" * 40, "2" * 40


@pytest.fixture
def commit(backbone, tmp_path, monkeypatch):
    """commit(revision) makes a copy of the backbone the main branch, and gives its folder."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (refs := tmp_path / "models--tiny--bert" / "refs").mkdir(parents=True)

    def commit(revision):
        (refs / "main").write_text(revision)
        return shutil.copytree(backbone(), refs.parent / "snapshots" / revision)

    return commit


def test_the_pinned_revision_is_used_and_else_an_equal_main_branch(commit):
    first = commit(FIRST)
    settings = {"backbone": NAME, **backbone_pins(NAME)}
    tokenizer = commit(SECOND) / "tokenizer.json"
    assert (settings["revision"], pinned_backbone(settings)) == (FIRST, str(first))
    shutil.rmtree(first)
    assert pinned_backbone(settings) == NAME

    saved = json.loads(tokenizer.read_text())
    vocabulary = saved["model"]["vocab"]
    vocabulary["a"], vocabulary["b"] = vocabulary["b"], vocabulary["a"]
    tokenizer.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="tokenizer of tiny/bert is not the one"):
        check_tokenizer(load_backbone(pinned_backbone(settings))[1], settings)
    assert pinned_backbone({"backbone": NAME}) == NAME  # as release 0.3 saved adapters

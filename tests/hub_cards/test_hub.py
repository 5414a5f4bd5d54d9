"""Export and push, with the real huggingface_hub client against a stand-in on loopback."""

import ast
import json
import re
import runpy

import numpy as np
import pytest
from conftest import EXAMPLE, LABELS, ROOT, TEXTS, run_python
from hub_stand_in import TOKEN, Hub
from huggingface_hub import ModelCard
from transformers import AutoModel

from demux_memo import EmotionClassifier, build_model
from demux_memo.hub_cards.cards import model_card


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = Hub()
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", server.url)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(tmp_path / "no-token"))
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the client's waits between retries
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    yield server
    server.shutdown()
    server.server_close()


LOAD_BACK = """
import json, sys
from transformers import pipeline

texts, scores = json.load(sys.stdin), []
for name in sys.argv[1:]:
    classify = pipeline("text-classification", name, trust_remote_code=True, top_k=None)
    assert classify.model.__module__.startswith("transformers_modules")
    scores.append([[one["score"] for one in sorted(row, key=lambda one: one["label"])] for row in classify(texts)])
from demux_memo import EmotionClassifier
scores.append(EmotionClassifier.from_pretrained(sys.argv[1], precision="fp32").predict(texts).scores.tolist())
print(json.dumps(scores))
"""


def test_each_way_to_push_gives_one_private_clean_commit_that_loads_back(cli, hub, backbone, tmp_path):
    run = tmp_path / "secret-folder"
    options = [
        "--max_steps",
        2,
        "--lora_rank",
        2,
        "--push_to_hub",
        "--hub_model_id",
        "you/trainer",
        "--hub_token",
        TOKEN,
    ]
    cli("train", "--model_name_or_path", backbone(), "--train_file", EXAMPLE, "--output_dir", run, *options)
    (run / "predictions.csv").write_text(TEXTS[0])
    assert cli("push", run, "you/command").out.strip() == f"{hub.url}/you/command"
    AutoModel.from_pretrained(run).push_to_hub("you/model")

    for repo in hub.repos.values():
        assert (repo["commits"], repo["private"]) == (1, True)
        assert {name.rpartition(".")[2] for name in repo["files"]} <= {"py", "json", "safetensors", "md", "txt"}
        uploaded = b"".join(repo["files"].values())
        assert not [
            one for one in (TOKEN, tmp_path.parent, ROOT, EXAMPLE.name, TEXTS[0]) if str(one).encode() in uploaded
        ]
    for name in ("you/trainer", "you/command"):
        assert {"README.md", "handler.py", "requirements.txt"} <= hub.repos[name]["files"].keys()

    environment = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "home"), "HF_HUB_DISABLE_XET": "1"}
    out = run_python("-c", LOAD_BACK, *hub.repos, stdin=json.dumps(TEXTS[:3]), cwd=tmp_path, **environment)
    expected = EmotionClassifier.from_pretrained(run, precision="fp32").predict(TEXTS[:3]).scores
    np.testing.assert_allclose(json.loads(out), [expected] * 4, atol=1e-4)


def test_a_missing_token_and_a_refusal(cli, hub, checkpoint, monkeypatch):
    assert "403" in cli("push", checkpoint, "them/model", status=2).err
    monkeypatch.delenv("HF_TOKEN")
    assert "hf auth login" in cli("push", checkpoint, "you/model", status=2).err
    assert not hub.repos


def test_an_interrupted_upload_commits_nothing_and_can_be_repeated(cli, hub, checkpoint):
    hub.cut_uploads = True
    assert "Run the same command again" in cli("push", checkpoint, "you/model", status=2).err
    assert hub.repos["you/model"]["files"] == {}
    hub.cut_uploads = False
    cli("push", checkpoint, "you/model")
    assert hub.repos["you/model"]["commits"] == 1


def test_nothing_goes_public_unasked(cli, hub, checkpoint):
    cli("push", checkpoint, "you/model", "--public")
    assert "exists and is public" in cli("push", checkpoint, "you/model", status=2).err
    assert (hub.repos["you/model"]["private"], hub.repos["you/model"]["commits"]) == (False, 1)


def test_a_space(cli, hub, checkpoint):
    cli("push", checkpoint, "you/space", "--space")
    files = hub.repos["you/space"]["files"]
    assert {"app.py", "model/model.safetensors", "demux_memo/hub_cards/demo.py"} <= files.keys()
    assert b"sdk: gradio" in files["README.md"] and b"transformers" in files["requirements.txt"]


@pytest.fixture
def exported(cli, checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("export", "--model", checkpoint, "--output", "moods")
    assert "not empty" in cli("export", "--model", checkpoint, "--output", "moods", status=2).err
    return tmp_path / "moods"


def test_the_card_holds_what_the_model_really_does(exported, classifier, capsys):
    card = ModelCard.load(exported / "README.md")
    assert card.data.pipeline_tag == "text-classification"
    recorded = classifier.model.config.training_record["metrics"]["validation"]
    assert {one.metric_type: one.metric_value for one in card.data.eval_results}["jaccard"] == round(
        recorded["jaccard"], 4
    )
    for example in card.data.widget:
        shown = {one["label"]: one["score"] for one in example["output"]}
        assert shown == pytest.approx(classifier.predict(example["text"]).scores, abs=1e-4)
    snippet = re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1]
    exec(snippet, {})
    assert ast.literal_eval(capsys.readouterr().out) == ast.literal_eval(snippet.rpartition("# ")[2])


def test_labels_stay_text_in_the_card(backbone):
    labels = ["<img src=x>", "a|b", "[x](y) {{ 1 }}"]
    text = ModelCard(model_card(EmotionClassifier(*build_model(backbone(), labels), precision="fp32"), "you/m")).text
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    assert "&#60;img" in prose and not any(label in prose for label in labels)


def test_the_endpoint_handler(exported, classifier):
    handler = runpy.run_path(str(exported / "handler.py"))["EndpointHandler"](str(exported))
    single = handler({"inputs": TEXTS[0]})
    assert {one["label"]: one["score"] for one in single} == pytest.approx(
        classifier.predict(TEXTS[0]).scores, abs=1e-4
    )
    several = handler({"inputs": [TEXTS[1], "", TEXTS[0]], "parameters": {"top_k": 1}})
    assert [[one["label"] for one in row] for row in json.loads(json.dumps(several))] == [["anger"], [], ["joy"]]
    assert len(single) == len(LABELS)
    with pytest.raises(ValueError, match="must be a string"):
        handler({"inputs": 3})

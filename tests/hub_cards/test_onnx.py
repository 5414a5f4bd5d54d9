"""`export --format onnx`, run by plain ONNX Runtime."""

import re

import numpy as np
import onnxruntime
import pytest
from conftest import AWKWARD, LABELS, TEXTS, run_python
from tiny_models import FAMILIES

from demux_memo import EmotionClassifier, build_model

WITHOUT_US = "import sys; sys.modules.update(demux_memo=None, torch=None)\n"


@pytest.mark.parametrize(("family", "kind"), [*((family, "demux") for family in FAMILIES), ("roberta", "memo")])
def test_the_graph_gives_the_scores_of_fp32(cli, backbone, tmp_path, family, kind):
    model, tokenizer = build_model(backbone(family), LABELS, model_type=kind, max_length=64)
    model.config.calibration = {"scale": [1.5, 1, 0.5, 2], "bias": [0, 1, -1, 0.5]}
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "model")
    cli("export", "-m", tmp_path / "model", "-o", tmp_path / "onnx", "--format", "onnx")
    session = onnxruntime.InferenceSession(tmp_path / "onnx" / "model.onnx")
    exact = EmotionClassifier(model, tokenizer, precision="fp32")
    for texts in (TEXTS[:1], ["\ufe0f"], TEXTS + AWKWARD):
        (logits,) = session.run(None, dict(tokenizer(texts, padding=True, return_tensors="np")))
        np.testing.assert_allclose(1 / (1 + np.exp(-logits)), exact.predict(texts).scores, atol=1e-4)


@pytest.mark.parametrize("name", ["checkpoint", "student"])
def test_the_readme_runs_without_torch_or_this_package(cli, tmp_path, request, name):
    folder = request.getfixturevalue(name)
    cli("export", "-m", folder, "-o", tmp_path / "onnx", "--format", "onnx")
    (snippet,) = re.findall(r"```python\n(.*?)```", (tmp_path / "onnx" / "README.md").read_text(), re.DOTALL)
    texts = [TEXTS[0], *AWKWARD[:2], AWKWARD[-1] * 2]
    snippet = re.sub("texts = .*", lambda _: f"texts = {texts!a}", snippet, count=1)
    run_python("-c", f"{WITHOUT_US}{snippet}np.save('scores', scores)", cwd=tmp_path / "onnx", HF_HOME=str(tmp_path))
    exact = EmotionClassifier.from_pretrained(folder, precision="fp32").predict(texts)
    np.testing.assert_allclose(np.load(tmp_path / "onnx" / "scores.npy"), exact.scores, atol=1e-4)

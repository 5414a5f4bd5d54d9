"""`export --format onnx`, run by plain ONNX Runtime and by transformers.js."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from conftest import AWKWARD, LABELS, TEXTS, run_python
from scipy.special import expit
from tiny_models import FAMILIES

from demux_memo import EmotionClassifier, build_model
from demux_memo.cli.main import main

WITHOUT_US = "import sys; sys.modules.update(demux_memo=None, torch=None)\n"


@pytest.mark.slow
@pytest.mark.parametrize(("family", "kind"), [*((family, "demux") for family in FAMILIES), ("roberta", "memo")])
def test_the_graph_gives_the_scores_of_fp32(backbone, tmp_path, capfd, family, kind):
    model, tokenizer = build_model(backbone(family), LABELS, model_type=kind, max_length=64)
    model.config.calibration = {"scale": [1.5, 1, 0.5, 2], "bias": [0, 1, -1, 0.5]}
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "model")
    assert main(["export", "-m", str(tmp_path / "model"), "-o", str(tmp_path / "onnx"), "--format", "onnx"]) == 0
    session = onnxruntime.InferenceSession(tmp_path / "onnx" / "model.onnx")
    assert session.get_outputs()[0].shape == ["texts", len(LABELS)]
    exact = EmotionClassifier(model, tokenizer, precision="fp32")
    for texts in (TEXTS[:1], ["\ufe0f"], TEXTS + AWKWARD):
        (logits,) = session.run(None, dict(tokenizer(texts, padding=True, return_tensors="np")))
        np.testing.assert_allclose(1 / (1 + np.exp(-logits)), exact.predict(texts).scores, atol=1e-4)
    assert "[W:onnxruntime" not in capfd.readouterr().err


@pytest.mark.slow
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


@pytest.fixture(scope="module")
def student_export(student, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "onnx"
    assert main(["export", "-m", str(student), "-o", str(folder), "--format", "onnx"]) == 0
    return folder


@pytest.fixture
def exported_student(student_export, tmp_path):
    return shutil.copytree(student_export, tmp_path / "onnx")


def test_the_quantised_student_is_smaller_and_scores_alike_in_any_batch(exported_student, student):
    full, small = (exported_student / "onnx" / name for name in ("model.onnx", "model_quantized.onnx"))
    assert small.stat().st_size < 0.6 * full.stat().st_size
    exact, session = EmotionClassifier.from_pretrained(student, precision="fp32"), onnxruntime.InferenceSession(small)
    together, alone = (
        expit(session.run(None, dict(exact.tokenizer(texts, padding=True, return_tensors="np")))[0])
        for texts in (TEXTS, TEXTS[:1])
    )
    np.testing.assert_allclose(together, exact.predict(TEXTS).scores, atol=0.05)
    np.testing.assert_allclose(alone[0], together[0], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "tolerance"), [("fp32", 1e-4), ("q8", 0.05)])
def test_the_readme_of_a_student_runs_under_transformers_js(exported_student, student, dtype, tolerance):
    project = os.environ.get("DEMUX_MEMO_TRANSFORMERS_JS")
    if not project or not shutil.which("node"):
        pytest.skip("needs Node, and DEMUX_MEMO_TRANSFORMERS_JS: a folder with `npm install @huggingface/transformers`")
    (snippet,) = re.findall(r"```js\n(.*?)```", (exported_student / "README.md").read_text(), re.DOTALL)
    texts = [*TEXTS[:8], AWKWARD[0]]
    snippet = re.sub("texts = .*", lambda _: f"texts = {json.dumps(texts)};", snippet, count=1)
    (exported_student / "run.mjs").write_text(snippet.replace("q8", dtype) + "console.log(JSON.stringify(scores));")
    (exported_student / "node_modules").symlink_to(Path(project) / "node_modules")
    done = subprocess.run(["node", "run.mjs"], cwd=exported_student, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    exact = EmotionClassifier.from_pretrained(student, precision="fp32").predict(texts)
    for row, expected in zip(json.loads(done.stdout.splitlines()[-1]), exact, strict=True):
        assert {one["label"]: one["score"] for one in row} == pytest.approx(expected.scores, abs=tolerance)


@pytest.mark.slow
def test_only_the_export_needs_the_onnx_package(checkpoint, tmp_path, cache):
    script = f"""
import sys; sys.modules["onnx"] = None
from demux_memo import EmotionClassifier
from demux_memo.cli.main import main
sys.stderr = sys.stdout
print(EmotionClassifier.from_pretrained({str(checkpoint)!r}, "cpu", "int8").backend)
main(["export", "-m", {str(checkpoint)!r}, "-o", {str(tmp_path / "onnx")!r}, "--format", "onnx"])
"""
    printed = run_python("-c", script)
    assert "OpenVINO" in printed
    assert "pip install '.[onnx]'" in printed

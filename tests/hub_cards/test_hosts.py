"""Exported folders where other people run them: without this package, on transformers 4 and 5, and under hf-serve.

DEMUX_MEMO_TRANSFORMERS4 lists folders, as PATH does, each made by `pip install --target FOLDER transformers==4.x`.
DEMUX_MEMO_HF_SERVE is such a folder with hf-serve, made as in .ci/run.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest
from conftest import AWKWARD, LABELS, ROOT, TEXTS, run_python
from huggingface_hub import InferenceClient
from local_server import free_port, running
from packaging.requirements import Requirement
from transformers.dynamic_module_utils import get_relative_import_files, get_relative_imports

from demux_memo import EmotionClassifier, build_model
from demux_memo.hub_cards.export import write_hub_folder

SAMPLES = [TEXTS[0], *AWKWARD[:2], AWKWARD[-1][:900]]
TRANSFORMERS4 = [folder for folder in os.environ.get("DEMUX_MEMO_TRANSFORMERS4", "").split(os.pathsep) if folder]
MISSING = pytest.param(None, marks=pytest.mark.skip(reason="set DEMUX_MEMO_TRANSFORMERS4 to test transformers 4"))

WITHOUT_THE_PACKAGE = """
import json, os, runpy, sys
sys.modules.update(dict.fromkeys(["demux_memo", "ekphrasis", "wordsegment", "peft", "datasets", "sklearn"]))
if os.environ["PYTHONPATH"]:
    sys.modules["kernels"] = None  # the installed one came with transformers 5
import torch, transformers
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

texts, scores = json.load(sys.stdin), {}
for folder in sys.argv[1:]:
    is_own = os.path.exists(f"{folder}/handler.py")
    auto_class = AutoModel if is_own else AutoModelForSequenceClassification
    found = scores[folder] = []
    names = [folder, os.path.basename(folder) + "-again", os.path.basename(folder) + "-once-more"]
    for name in names:
        if name != folder:
            model.save_pretrained(name)
            tokenizer.save_pretrained(name)
        model = auto_class.from_pretrained(name, trust_remote_code=is_own)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=is_own)
        with torch.no_grad():
            found.append(model(**tokenizer(texts, padding=True, return_tensors="pt")).logits.sigmoid().tolist())
    if getattr(model.config, "intensity_head", None):
        assert model(**tokenizer(texts, padding=True, return_tensors="pt")).valence.shape == (len(texts),)
    assert tokenizer(texts[1])["input_ids"] == tokenizer(texts)["input_ids"][1] == tokenizer.encode(texts[1])
    answers = [pipeline("text-classification", one, trust_remote_code=is_own, top_k=None)(texts) for one in names[::2]]
    if is_own:
        answers.append(runpy.run_path(f"{folder}/handler.py")["EndpointHandler"](folder)({"inputs": texts}))
    for rows in answers:
        found.append([[one["score"] for one in sorted(row, key=lambda one: one["label"])] for row in rows])
print(json.dumps([transformers.__version__, scores]))
"""


@pytest.fixture(scope="module")
def exports(backbone, graded_checkpoint, student, tmp_path_factory):
    """{folder: its scores}, for each kind of model and of tokenizer."""
    root = tmp_path_factory.mktemp("exports")
    modernbert = shutil.copytree(backbone("modernbert"), root / "backbone")
    config = json.loads((modernbert / "config.json").read_text())
    config["rope_parameters"]["sliding_attention"]["rope_theta"] = 20.0  # not the default, as in mmBERT
    (modernbert / "config.json").write_text(json.dumps(config))
    models = {
        "demux": [graded_checkpoint],
        "student": [student],
        "mlm": build_model(backbone("xlm-roberta"), LABELS, model_type="memo", memo_head="mlm"),
        "memo": build_model(backbone("mpnet"), LABELS, model_type="memo"),
        "modern": build_model(str(modernbert), LABELS),
    }
    scores = {}
    for name, parts in models.items():
        classifier = EmotionClassifier(*parts, device="cpu", precision="fp32")
        write_hub_folder(classifier, root / name, name)
        scores[root / name] = classifier.predict(SAMPLES).scores
    return scores


@pytest.mark.slow
@pytest.mark.parametrize("path", ["", *(TRANSFORMERS4 or [MISSING])], ids=lambda path: Path(path or "installed").name)
def test_exports_load_save_and_load_again_without_the_package(exports, tmp_path, path):
    environment = {"PYTHONPATH": path, "HF_MODULES_CACHE": str(tmp_path / "modules"), "HF_HUB_OFFLINE": "1"}
    out = run_python("-c", WITHOUT_THE_PACKAGE, *exports, cwd=tmp_path, stdin=json.dumps(SAMPLES), **environment)
    version, found = json.loads(out.splitlines()[-1])
    assert version.startswith("4." if path else "5.")
    for folder, expected in exports.items():
        saved_there = EmotionClassifier.from_pretrained(tmp_path / f"{folder.name}-once-more", "cpu", "fp32")
        for route, scores in enumerate([*found[str(folder)], saved_there.predict(SAMPLES).scores]):
            np.testing.assert_allclose(scores, expected, atol=1e-4, err_msg=f"{folder.name}, route {route}")
    needed = map(Requirement, (next(iter(exports)) / "requirements.txt").read_text().splitlines())
    assert version in next(one for one in needed if one.name == "transformers").specifier


@pytest.mark.parametrize("name", ["configuration_emo", "modeling_demux", "modeling_memo", "tokenization_emo"])
def test_each_file_that_transformers_loads_imports_all_that_it_needs(name):
    """From a local folder, transformers 4 copies only the direct imports."""
    needed = {Path(file).stem for file in get_relative_import_files(ROOT / f"{name}.py")}
    assert needed == set(get_relative_imports(ROOT / f"{name}.py"))


def test_export_renews_the_code_of_an_older_checkpoint_in_place(cli, checkpoint, classifier, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "old")
    current = {file.name: file.read_bytes() for file in folder.glob("*.py")}
    for name in current:
        (folder / name).write_text("raise ImportError")
    (folder / "calibration.py").unlink()
    config = json.loads((folder / "config.json").read_text())
    del config["tokenizer_class"]
    (folder / "config.json").write_text(json.dumps(config))

    cli("export", "-m", folder, "-o", folder, "--overwrite")
    assert {file.name: file.read_bytes() for file in folder.glob("*.py")} == current
    assert json.loads((folder / "config.json").read_text())["tokenizer_class"] == "EmoTokenizer"
    renewed = EmotionClassifier.from_pretrained(folder, precision="fp32")
    np.testing.assert_array_equal(renewed.predict(TEXTS).scores, classifier.predict(TEXTS).scores)


@pytest.mark.slow
def test_an_export_under_hf_serve(exports, classifier, tmp_path):
    if not (path := os.environ.get("DEMUX_MEMO_HF_SERVE")):
        pytest.skip("set DEMUX_MEMO_HF_SERVE to test under hf-serve")
    port, start = free_port(), "import sys; sys.modules['demux_memo'] = None; from hf_serve.cli import main; main()"
    arguments = ["--host", "127.0.0.1", "--port", port, "--task", "custom", "--model-dir", next(iter(exports))]
    environment = {"PYTHONPATH": path, "TRUST_REMOTE_CODE": "1", "HF_MODULES_CACHE": str(tmp_path / "modules")}
    with running([sys.executable, "-c", start, *arguments], port, tmp_path / "log", tmp_path, **environment):
        url = f"http://127.0.0.1:{port}"
        answer = httpx.post(url, json={"inputs": TEXTS[0]}).json()
        expected = classifier.predict(TEXTS[0]).scores
        assert {one["label"]: one["score"] for one in answer} == pytest.approx(expected, abs=1e-4)
        assert InferenceClient(url, token="unused").text_classification([TEXTS[0]], top_k=2) == answer[:2]
        refused = httpx.post(url, json={"inputs": 3})
        assert refused.status_code == 400 and "must be a string" in refused.text

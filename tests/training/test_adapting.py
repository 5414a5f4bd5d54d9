"""`adapt` and `evaluate`'s comparisons: end to end on tiny models, and the regression on simulated features."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import EXAMPLE, LABELS, POSTS, TEXTS, scores
from scipy.special import expit

from demux_memo import EmotionClassifier, InputError, adapt, build_model
from demux_memo.analysis.scoring.metrics import paired_gains, summary
from demux_memo.checkpoints.load import load_checkpoint
from demux_memo.checkpoints.record import row_hash
from demux_memo.training.adapting.last_layer import read_compiled, read_last_layer, relabel
from demux_memo.training.adapting.regression import Readings
from demux_memo.training.adapting.validation import Decider, cross_fit, draw_folds, held_out_decisions

# In the user's scheme, anger covers sadness too.
SCHEME = {"joy": "joy", "anger": "anger", "sadness": "anger", "fear": "fear"}


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """Each example post twice, with one label at most, and a row that nobody checked."""
    gold = [SCHEME.get(post["labels"].split(";")[0], "none") for post in POSTS]
    rows = pd.DataFrame({"text": [*TEXTS, *(f"{text} !" for text in TEXTS), "unchecked"], "gold": [*gold, *gold, ""]})
    rows.to_csv(path := tmp_path_factory.mktemp("sheet") / "checked.csv", index=False)
    return path


@pytest.fixture(scope="module")
def adapted(checkpoint, sheet, tmp_path_factory):
    return adapt(sheet, tmp_path_factory.mktemp("adapted") / "mine", checkpoint)


def scores_on(rows, folder, labels=None):
    """Score a model on rows with one label or none. `evaluate` would refuse those that it was adapted on."""
    rows = rows.dropna()
    result = EmotionClassifier.from_pretrained(folder, precision="fp32").predict(rows["text"], labels)
    return summary(result.decisions, rows["gold"].to_numpy(str)[:, None] == np.array(result.labels))


def test_an_adapted_model_has_the_users_labels_and_does_better(adapted, sheet):
    assert (adapted.labels, adapted.examples, adapted.single_label) == (["anger", "fear", "joy"], 80, True)
    assert adapted.after["jaccard"] > adapted.before["jaccard"]
    classifier = EmotionClassifier.from_pretrained(adapted.output, precision="fp32")
    assert classifier.predict(TEXTS).decisions.sum(1).max() == 1
    assert scores_on(pd.read_csv(sheet), adapted.output)["jaccard"] >= adapted.after["jaccard"] - 0.05
    assert np.isfinite(classifier.predict(TEXTS[:2], "joy, love").scores).all()  # new words still work


@pytest.mark.slow
@pytest.mark.parametrize("name", ["checkpoint", "student", "memo", "adapted"])
def test_the_scores_before_are_the_starting_models(request, train, sheet, tmp_path, monkeypatch, name):
    for module in ("training.adapting.last_layer", "inference.backends.pytorch"):
        monkeypatch.setattr(f"demux_memo.{module}.bf16_is_fast", lambda device: False)
    if name == "memo":
        train("--model_type", "memo", "--validation_file", EXAMPLE, "--num_train_epochs", 20, "--eval_strategy", "no")
    model = tmp_path / "run" if name == "memo" else request.getfixturevalue(name)
    model = getattr(model, "output", model)
    result = adapt(sheet, tmp_path / "again", model, device="cpu")
    expected = scores_on(pd.read_csv(sheet), model, result.labels)
    assert result.before == pytest.approx({key: expected[key] for key in result.before})


@pytest.mark.slow
def test_many_rows_are_read_on_the_compiled_model_with_the_same_result(checkpoint, sheet, tmp_path, monkeypatch):
    monkeypatch.setattr("demux_memo.training.adapting.last_layer.bf16_is_fast", lambda device: False)
    rows = pd.read_csv(sheet)
    rows.loc[0, "text"] = " ".join(TEXTS)  # takes several windows

    def adapted_scores(folder):
        adapt(rows, tmp_path / folder, checkpoint, device="cpu")
        return EmotionClassifier.from_pretrained(tmp_path / folder, "cpu", "fp32").predict(TEXTS).scores

    in_torch = adapted_scores("torch")
    monkeypatch.setattr("demux_memo.training.adapting.run.COMPILED_ROWS", 50)
    monkeypatch.setattr("demux_memo.training.adapting.run.read_last_layer", None)
    assert np.abs(adapted_scores("compiled") - in_torch).mean() < 0.01


@pytest.mark.slow
def test_the_compiled_model_reads_a_new_word_in_the_adapted_prompt(checkpoint):
    start = relabel(str(checkpoint), *load_checkpoint(checkpoint), ["anger", "fear", "delight"])
    compiled = EmotionClassifier.from_pretrained(checkpoint, "cpu", "int8").main_backend
    exact = read_last_layer(start.model, start.tokenizer, "cpu", TEXTS)
    for got, expected in zip(read_compiled(start.model, compiled, TEXTS), exact, strict=True):
        assert np.abs(got - expected).mean() < 0.05 * expected.std(0).mean()


def test_the_checkpoint_holds_no_text_or_path(adapted, checkpoint, sheet):
    saved = " ".join(Path(adapted.output, name).read_text() for name in ("config.json", "README.md"))
    assert not any(secret in saved for secret in [*TEXTS, sheet.name, str(checkpoint.parent)])


def test_the_record_recognises_copies_of_the_checked_texts(adapted):
    hashes = json.loads(Path(adapted.output, "config.json").read_text())["training_record"]["adapted"]["text_hashes"]
    assert hashes == sorted(row_hash(f"@sam {text.upper()}") for text in TEXTS) and row_hash("unchecked") not in hashes
    assert row_hash("Hi there!") == "3e4748"  # saved models depend on it


def test_the_weights_have_the_permissions_of_the_other_files(adapted, checkpoint):
    for folder in (Path(adapted.output), checkpoint):
        assert (folder / "model.safetensors").stat().st_mode == (folder / "README.md").stat().st_mode


def test_a_full_disk_gets_a_message_and_the_next_run_works(cli, checkpoint, sheet, tmp_path):
    resource = pytest.importorskip("resource")
    command, limits = (
        ("adapt", "-i", sheet, "-m", checkpoint, "-o", tmp_path),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))  # a larger file fails as on a full disk
    try:
        assert "Check that the disk has room" in cli(*command, status=2).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())
    cli(*command)


@pytest.mark.slow
def test_every_route_gives_the_same_scores(cli, adapted, tmp_path, cache):
    import onnxruntime
    from transformers import AutoModel, AutoTokenizer

    texts = [*TEXTS[:8], " ".join(TEXTS)]
    expected = scores(adapted.output, texts)
    inputs = AutoTokenizer.from_pretrained(adapted.output)(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        assert AutoModel.from_pretrained(adapted.output)(**inputs).logits.sigmoid() == pytest.approx(expected, abs=1e-4)
    cli("export", "-m", adapted.output, "-o", tmp_path / "onnx", "--format", "onnx")
    session = onnxruntime.InferenceSession(tmp_path / "onnx" / "model.onnx")
    (logits,) = session.run(None, {key: value.numpy() for key, value in inputs.items()})
    assert expit(logits) == pytest.approx(expected, abs=1e-4)
    handler = runpy.run_path(f"{adapted.output}/handler.py")["EndpointHandler"](adapted.output)
    answers = [{one["label"]: one["score"] for one in answer} for answer in handler({"inputs": texts})]
    assert np.array([[one[label] for label in adapted.labels] for one in answers]) == pytest.approx(expected, abs=1e-4)
    compiled, exact = (EmotionClassifier.from_pretrained(adapted.output, precision=one) for one in ("auto", "fp32"))
    assert compiled.backend.startswith("OpenVINO")
    for labels in (None, "awe, envy"):
        assert np.abs(compiled.predict(texts, labels).scores - exact.predict(texts, labels).scores).mean() < 0.02


def test_evaluate_compares_models_on_the_labels_that_they_share(cli, checkpoint, adapted, sheet, tmp_path):
    rows = pd.read_csv(sheet).dropna()
    pd.concat([rows[:5], rows.assign(text="so " + rows["text"])]).to_csv(sheet := tmp_path / "new.csv", index=False)
    command = ["evaluate", "-i", sheet, "-m", checkpoint, "-m", adapted.output, "--precision", "fp32"]
    done = cli(*command, "--json")
    result = json.loads(done.out)
    first, second = result["models"].values()
    assert list(first["per_label"]) == ["anger", "fear", "joy"] and "Leaving out 5 of the 85 rows" in done.err
    gain = result["gains"][adapted.output]["jaccard"]
    assert gain["low"] <= gain["difference"] == pytest.approx(second["jaccard"] - first["jaccard"])
    assert "95% interval" in cli(*command).out


def test_a_paired_interval_sees_a_gain_that_separate_ones_would_miss():
    first, gold = np.random.default_rng(0).random((2, 400, 3)) < 0.4
    second = np.where(np.arange(400)[:, None] < 12, gold, first)
    assert not paired_gains(first, second, gold)["jaccard"]["within_noise"]
    assert paired_gains(first, first, gold)["jaccard"] == {"difference": 0, "low": 0, "high": 0, "within_noise": True}


@pytest.mark.parametrize("kind", ["student", "memo", "mlm", "adapted"])
def test_any_model_takes_a_new_word(cli, request, kind, backbone, sheet, tmp_path):
    if kind in ("memo", "mlm"):
        head = "mlm" if kind == "mlm" else "classifier"
        for part in build_model(backbone(), LABELS, model_type="memo", memo_head=head):
            part.save_pretrained(start := tmp_path / "start")
    else:
        start = request.getfixturevalue("student") if kind == "student" else request.getfixturevalue("adapted").output
    pd.read_csv(sheet).replace("anger", "hostility").to_csv(sheet := tmp_path / "checked.csv", index=False)
    result = json.loads(cli("adapt", "-i", sheet, "-m", start, "-o", tmp_path / "mine", "--json").out)
    assert result["labels"] == ["fear", "joy", "hostility"] and result["per_label"]["hostility"]["after"] > 0.2
    mean = scores(tmp_path / "mine").mean(0)
    assert mean == pytest.approx([result["per_label"][label]["support"] / 80 for label in result["labels"]], abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["checkpoint", "student"])
def test_fine_tuning_learns_what_the_last_layer_cannot(request, kind, tmp_path, monkeypatch):
    """One word decides these labels, which neither model was trained to read."""
    monkeypatch.setattr("demux_memo.training.adapting.validation.FOLDS", 2)
    monkeypatch.setattr("demux_memo.training.adapting.run.FOLDS", 2)
    rows = [(f"{word} {text}", label) for text in TEXTS for word, label in (("today", "joy"), ("again", "anger"))]
    data, start = pd.DataFrame(rows, columns=["text", "gold"]), request.getfixturevalue(kind)
    quick = adapt(data, tmp_path / "quick", start)
    monkeypatch.setattr("demux_memo.training.adapting.fine_tuning.EPOCHS", 10)
    monkeypatch.setattr("demux_memo.training.adapting.fine_tuning.LEARNING_RATE", 1e-2)
    monkeypatch.setattr("demux_memo.training.adapting.fine_tuning.WIDTH", 32)
    tuned = adapt(data, tmp_path / "tuned", start, fine_tune=True)
    assert tuned.fine_tuned and tuned.after["jaccard"] > quick.after["jaccard"]
    assert scores_on(data, tuned.output)["jaccard"] >= tuned.after["jaccard"] - 0.05


def test_a_gain_within_the_noise_is_said_and_listed_labels_survive(cli, checkpoint, tmp_path):
    frame = pd.read_csv(EXAMPLE).fillna("none")
    frame[~frame["labels"].str.contains("fear")].to_csv(tmp_path / "few.csv", index=False)
    done = cli(
        "adapt", "-i", tmp_path / "few.csv", "-m", checkpoint, "-o", tmp_path / "mine", "--labels", ",".join(LABELS)
    )
    assert "within the noise" in done.err and "cross-validated" in done.out
    fearful = frame[frame["labels"] == "fear"]["text"]
    found = EmotionClassifier.from_pretrained(tmp_path / "mine", precision="fp32").predict(fearful)
    assert np.mean(["fear" in one.predicted for one in found]) >= 0.5


@pytest.mark.parametrize(
    ("gold", "options", "message"),
    [
        (["joy"] * 39 + ["jyo"], {}, "line 40: unknown label 'jyo'"),
        (["joy"] * 39 + [None], {}, "blanks"),
        (["joy", "none"] + [None] * 38, {}, "at least 10"),
        (["joy"] * 40, {"labels": "good = joy, love"}, "no clusters"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(checkpoint, tmp_path, gold, options, message):
    with pytest.raises(InputError, match=message):
        adapt(pd.DataFrame({"text": TEXTS, "gold": gold}), tmp_path / "mine", checkpoint, **options)
    assert not list(tmp_path.iterdir())


def simulated(seed, signal):
    """A model that overrates its first label, with features that know `signal` of what it misses."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(2200, 1, 24)).astype(np.float32)
    logits = random.normal([-1, -1, -2, -6], 2.5, (2200, 4))
    truth = logits + [-3, 0, 0, 0] + signal * features[:, 0, :4]
    return Readings(logits, features), random.random(truth.shape) < expit(truth)


@pytest.mark.parametrize("signal", [0, 2])
def test_cross_validation_predicts_new_rows_and_the_rare_label_survives(signal):
    figures = []
    for seed in range(4):
        readings, gold = simulated(seed, signal)
        seen, new, folds = np.arange(200), np.arange(200, 2200), draw_folds([f"post {at}" for at in range(200)], 0)
        fitted = cross_fit(readings.select(seen), gold[seen], np.zeros(4, bool), False, folds)
        decisions = Decider.fit(fitted.held_out, gold[seen], False).decisions(
            fitted.update.logits(readings.select(new))
        )
        assert (decisions & gold[new])[:, 3].any()
        pairs = [(readings.logits[new] > -0.6, gold[new]), (decisions, gold[new])]
        pairs.append((held_out_decisions(fitted.held_out, gold[seen], False, folds), gold[seen]))
        figures.append([[summary(*pair)[key] for key in ("jaccard", "macro_f1")] for pair in pairs])
    before, after, promised = np.mean(figures, axis=0)
    assert (after > before).all() and promised[0] == pytest.approx(after[0], abs=0.04)

"""`distill`, and the stock classifier that it makes."""

import json
import re

import numpy as np
import pytest
import torch
from conftest import AWKWARD, EXAMPLE, TEXTS, fail_at_fsync, run_python
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from demux_memo import EmotionClassifier, InputError, StudentOptions, build_model, distill
from demux_memo.training.distillation.texts import transfer_texts


def test_a_student_learns_its_teacher(student, classifier):
    pupil = EmotionClassifier.from_pretrained(student, precision="fp32")
    assert (pupil.labels, pupil.settings.cutoffs) == (classifier.labels, classifier.settings.cutoffs)
    assert (pupil.predict(TEXTS).decisions == classifier.predict(TEXTS).decisions).mean() > 0.9
    assert json.loads((student / "results.json").read_text())["agreement"]["examples"] == 4
    assert not student.with_name(f"{student.name}.unfinished").exists()
    with pytest.raises(InputError, match="cannot take the new label"):
        pupil.predict("a", "awe")


@pytest.mark.slow
def test_it_runs_in_plain_transformers_with_the_same_scores(student, tmp_path):
    assert not list(student.glob("*.py")) and "auto_map" not in (student / "config.json").read_text()
    texts = [*TEXTS[:3], *AWKWARD[:3]]
    (snippet,) = re.findall(r"```python\n(.*?)```", (student / "README.md").read_text(), re.DOTALL)
    script = f"import json, sys; sys.modules['demux_memo'] = None\n{snippet}print(json.dumps(classify({texts!a})))"
    printed, answers = run_python("-c", script, cwd=student.parent).splitlines()
    assert f"# {printed}" in snippet
    exact = EmotionClassifier.from_pretrained(student, precision="fp32").predict(texts)
    for answer, one in zip(json.loads(answers), exact, strict=True):
        assert {row["label"]: row["score"] for row in answer} == pytest.approx(one.scores, abs=1e-4)


def test_its_tokenizer_normalises(student):
    tokenizer = EmotionClassifier.from_pretrained(student, precision="fp32").tokenizer
    raw, clean = "@sam @kim <b>#BestDay</b> &amp; 👍🏽\\nhttps://t.co/x", "bestday & 👍"
    assert tokenizer(raw)["input_ids"] == tokenizer(clean)["input_ids"]
    assert tokenizer.tokenize("Awww.so cute") == tokenizer.tokenize("aw . so cute")
    assert tokenizer.tokenize("see WWW.example.org/a") == ["see"]
    assert tokenizer.tokenize("so😂") == ["so", "😂"]


@pytest.mark.slow
def test_it_compiles_and_reads_a_long_text_whole(student, cache):
    texts = [*TEXTS, *AWKWARD, *("The meeting has moved to room 4. " * 200 + text for text in TEXTS[:2])]
    quick, exact = (EmotionClassifier(student, precision=one).predict(texts).scores for one in ("int8", "fp32"))
    assert np.abs(quick - exact).mean() <= 0.01
    assert not np.allclose(exact[-1], exact[-2], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["bert", "distilbert", "xlm-roberta"])
def test_an_adapter_gives_the_same_student(classifier, backbone, cache, tmp_path, family):
    distill(classifier, TEXTS, tmp_path / "out", StudentOptions(backbone(family), lora_rank=2, epochs=0.3))
    whole, merged = (EmotionClassifier(tmp_path / name, precision="fp32") for name in ("out", "out/adapter"))
    np.testing.assert_allclose(merged.predict(AWKWARD).scores, whole.predict(AWKWARD).scores, atol=1e-5)


@pytest.mark.slow
def test_a_student_starts_at_the_base_rates_or_at_an_earlier_adapter(classifier, backbone, cache, tmp_path):
    def scores(name, start, rate):
        distill(
            classifier, TEXTS, tmp_path / name, StudentOptions(str(start), lora_rank=2, epochs=0.3, learning_rate=rate)
        )
        return EmotionClassifier(tmp_path / name / "adapter", precision="fp32").predict(TEXTS).scores

    first = scores("first", backbone(), 5e-3)
    np.testing.assert_allclose(scores("still", tmp_path / "first" / "adapter", 1e-12), first, atol=1e-5)
    bias = load_file(tmp_path / "first" / "model.safetensors")["classifier.bias"]
    np.testing.assert_allclose(bias.sigmoid(), classifier.predict(TEXTS).scores.mean(0), atol=0.15)


@pytest.mark.slow
def test_it_carries_on_without_labelling_again(cli, checkpoint, backbone, many, tmp_path, monkeypatch):
    command = ["distill", "-m", checkpoint, "--precision", "fp32", "-i", many, "-o", tmp_path / "out"]
    command += ["--student", backbone(), "--variations", 0, "--epochs", 0.05, "--test-file", EXAMPLE, "--device", "cpu"]
    fail_at_fsync(monkeypatch, 3, KeyboardInterrupt())
    cli(*command, status=130)
    assert not (tmp_path / "out").exists()
    notes = cli(*command).err
    assert "Carrying on after row 2,048" in notes and "test: Jaccard" in notes
    assert "not empty" in cli(*command, status=2).err
    assert "is the teacher" in cli(*command, "-o", checkpoint, "--overwrite", status=2).err
    assert str(tmp_path) not in "".join(path.read_text() for path in (tmp_path / "out").glob("[cR]*.*"))


@given(st.sets(st.sampled_from(TEXTS), max_size=20), st.integers(0, 9))
def test_no_held_out_text_is_taught(held_out, seed):
    disguised = [f"@sam {text.upper()} https://t.co/x" for text in held_out]
    taught = transfer_texts(TEXTS, [f"{text}!!" for text in TEXTS], disguised, None, seed)
    assert not held_out & {text.removesuffix("!!") for text in taught} and not held_out & set(taught)
    assert set(TEXTS) - held_out <= set(taught) and len(taught) > 4 * (len(TEXTS) - len(held_out))


def test_refusals(classifier, backbone, tmp_path):
    for texts, options, message in [
        (["one", "two"], {}, "at least 10"),
        (TEXTS, {"layers": 3}, "layers is 3"),
        (TEXTS, {"epochs": 0}, "above 0"),
        (TEXTS, {"batch_tokens": 0}, "above 0"),
        (TEXTS, {"dropout": 1}, "below 1"),
        (TEXTS, {"dress": 2}, "between 0 and 1"),
    ]:
        with pytest.raises(InputError, match=message):
            distill(classifier, texts, tmp_path / "out", StudentOptions(backbone(), **options))
    assert not list(tmp_path.iterdir())


def test_a_student_trains_on_only_with_its_own_labels(student):
    with pytest.raises(InputError, match="only on its own labels"):
        build_model(str(student), ["joy"])


def test_a_student_reads_dressed_texts_and_the_teacher_plain_ones(classifier, backbone, tmp_path, monkeypatch):
    seen = {}

    def stop(texts, targets, *rest):
        seen.update(zip(texts, targets, strict=True))
        raise KeyboardInterrupt

    monkeypatch.setattr("demux_memo.training.distillation.student._Batches", stop)
    with pytest.raises(KeyboardInterrupt):
        distill(classifier, TEXTS, tmp_path / "out", StudentOptions(backbone(), variations=0, dress=1.0))
    plain = [next(text for text in TEXTS if text in dressed) for dressed in seen]
    assert not set(seen) & set(TEXTS)
    np.testing.assert_allclose(list(seen.values()), classifier.predict(plain).scores, atol=1e-4)


@pytest.mark.slow
def test_a_student_of_release_0_4_loads_and_trains_on_with_the_bare_normalisation(
    classifier, backbone, cache, tmp_path
):
    options = {"lora_rank": 2, "epochs": 0.1}
    distill(classifier, TEXTS, tmp_path / "old", StudentOptions(backbone(), **options))
    folder = tmp_path / "old" / "adapter"
    settings, weights = json.loads((folder / "adapter.json").read_text()), load_file(folder / "adapter.safetensors")
    settings |= {"replacements": [["#", " "]], "added_tokens": "™" + settings["added_tokens"]}
    weights |= {key: torch.cat([rows[:1] * 0, rows]) for key, rows in weights.items() if "added_tokens" in key}
    (folder / "adapter.json").write_text(json.dumps(settings))
    save_file(weights, folder / "adapter.safetensors")
    assert EmotionClassifier(folder, precision="fp32").tokenizer.tokenize("@ ™") == ["@", "™"]

    distill(classifier, TEXTS, tmp_path / "new", StudentOptions(str(folder), learning_rate=1e-12, **options))
    old, new = (EmotionClassifier(tmp_path / name, precision="fp32") for name in ("old", "new/adapter"))
    np.testing.assert_allclose(new.predict([*TEXTS, "😂 ™"]).scores, old.predict([*TEXTS, "😂 ™"]).scores, atol=1e-4)

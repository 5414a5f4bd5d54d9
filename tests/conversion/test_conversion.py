"""Conversion, with the real sentence encoder and the real spaCy model."""

import importlib.util
import json

import numpy as np
import pandas as pd
import pytest
from conftest import DATA, EXAMPLE, POSTS, TEXTS, fail_at_fsync, jsonl, needs_data, run_python
from hypothesis import given
from hypothesis import strategies as st

from demux_memo import EmotionConverter, InputError
from demux_memo.conversion import benchmark
from demux_memo.conversion.sentiment import SentimentScale

EKMAN = ["anger", "disgust", "fear", "joy", "sadness", "surprise"]
SENTIMENTS = [post["sentiment"] for post in POSTS]
needs_spacy = pytest.mark.skipif(
    not importlib.util.find_spec("en_core_web_lg"), reason="en_core_web_lg is not installed"
)


@pytest.fixture(scope="module")
def converter():
    return EmotionConverter(precision="fp32")


@pytest.mark.parametrize(
    ("values", "scale", "expected"),
    [
        (["Positive", "NEG", " neutral", None, "", "very negative", "n/a"], None, [1, -1, 0, 0, 0, -1, 0]),
        ([1, -1, 0, "+1", "-1.0", "−1"], None, [1, -1, 0, 1, -1, -1]),
        (["-3: very negative", "2: moderately positive"], None, [-1, 1]),
        (["+1", "0"], None, [1, 0]),
        ([1, 2, "3 stars", "4/5", "4,5"], "1:5", [-1, -1, 0, 1, 1]),
        ([0, 1], "0:1", [-1, 1]),
        ([1, 6], "6:1", [1, -1]),
        (["0", 1.0, 2, "Meh"], "0=negative, 1=positive, 2=neutral, meh=neg", [-1, 1, 0, -1]),
    ],
)
def test_sentiment_codings(values, scale, expected):
    coding = SentimentScale(scale)
    coding.check(values)
    assert [coding.polarity(value) for value in values] == expected


@pytest.mark.parametrize("values", [[0, 1], [1, 1], [1, 3, 5], [0, 4], [-1, 1, 5], [0.2, 0.9]])
def test_an_ambiguous_coding_asks_which_it_is(converter, values):
    with pytest.raises(InputError, match="pass scale"):
        converter.convert(TEXTS[: len(values)], values)


def test_the_default_finds_the_emotions_of_the_examples(converter):
    results = converter.convert(TEXTS, SENTIMENTS)
    right = [one.predicted[0] in post["labels"] for one, post in zip(results, POSTS, strict=True) if post["labels"]]
    assert results.labels == EKMAN and np.mean(right) > 0.7
    assert converter.convert("My dog died this morning", -1).predicted == ["sadness"]
    assert converter.convert("@sam 123 ...", "negative").predicted == []


@pytest.mark.slow
def test_the_compiled_encoder_agrees_with_fp32_and_starts_without_torch(converter):
    texts = [*TEXTS, " ".join(TEXTS)]
    quick, exact = EmotionConverter(precision="int8").convert(texts), converter.convert(texts)
    assert 0 < np.abs(quick.scores - exact.scores).mean() <= 0.01
    assert (quick.decisions == exact.decisions).all(1).mean() >= 0.9

    script = "import sys; from demux_memo.cli.main import main; main(); print(int('torch' in sys.modules))"
    *rows, has_torch = jsonl(run_python("-c", script, "convert", "-i", EXAMPLE, "--precision", "int8"))
    assert len(rows) == len(POSTS) and not has_torch


@pytest.mark.slow
@pytest.mark.parametrize("family", ["distilbert", "roberta", "modernbert"])
def test_other_encoders_compile(backbone, family):
    quick, exact = (EmotionConverter(encoder=backbone(family), precision=one) for one in ("int8", "fp32"))
    assert np.abs(quick.convert(TEXTS).scores - exact.convert(TEXTS).scores).mean() <= 0.01


def test_what_is_no_encoder_is_refused(checkpoint, tmp_path):
    for folder, message in ((checkpoint, "pass model="), (tmp_path, "no config.json")):
        with pytest.raises(InputError, match=message):
            EmotionConverter(encoder=str(folder))


@pytest.mark.slow
def test_a_conversion_carries_on_where_it_stopped(cli, backbone, many, tmp_path, monkeypatch):
    command = ("convert", "-i", many, "--no-sentiment", "--encoder", backbone(), "--precision", "int8", "-o")
    cli(*command, tmp_path / "whole.csv")
    fail_at_fsync(monkeypatch, 3, KeyboardInterrupt())
    cli(*command, tmp_path / "out.csv", status=130)
    assert "Carrying on" in cli(*command, tmp_path / "out.csv").err
    assert (tmp_path / "out.csv").read_text() == (tmp_path / "whole.csv").read_text()


@given(st.lists(st.floats(-50, -1, width=32), min_size=6, max_size=6), st.sampled_from([-1, 0, 1]))
def test_the_restriction_is_a_mask_even_when_all_scores_are_negative(converter, logits, polarity):
    (scores,), (decisions,) = converter.restrict(np.array([logits], dtype=np.float32), [polarity])
    allowed = {1: [3, 5], -1: [0, 1, 2, 4], 0: range(6)}[polarity]
    assert np.flatnonzero(decisions).tolist() == [max(allowed, key=logits.__getitem__)]
    assert scores[list(allowed)].sum() == pytest.approx(1) == scores.sum()


@pytest.mark.slow
def test_other_emotions_and_languages(tmp_path):
    rows = "Emotion;Polarity;Words\ncalma;+1;tranquilo, relajado\nrabia;negative;furioso, enfadado\npena;-1;triste\n"
    (tmp_path / "emotions.csv").write_text(rows)
    spanish = EmotionConverter(emotions=tmp_path / "emotions.csv", language="es")
    results = spanish.convert(["Estoy harto, qué cabreo", "No puedo dejar de llorar", "Qué día"], [-1, -1, 1])
    assert [one.predicted for one in results] == [["rabia"], ["pena"], ["calma"]]


@pytest.mark.slow
def test_a_checkpoint_restricted_by_sentiment(cli, checkpoint):
    rows = jsonl(cli("convert", "-i", EXAMPLE, "--model", checkpoint).out)
    assert all(
        (row["predicted"][0] in ("joy", "surprise")) == (row["sentiment"] == "positive")
        for row in rows
        if row["labels"]
    )
    assert [row["predicted"] for row in rows[1:4]] == [["anger"], ["sadness"], ["fear"]]


def test_a_blend_lies_between_the_model_and_the_anchors(checkpoint):
    def centred(**options):
        logits = EmotionConverter(language="en", precision="fp32", **options).logits(TEXTS[:5])
        return logits - logits.mean(1, keepdims=True)

    expected = 0.75 * centred(model=checkpoint, blend=0) + 0.25 * centred()
    np.testing.assert_allclose(centred(model=checkpoint, blend=0.25), expected, atol=1e-4)
    with pytest.raises(InputError, match="between 0 and 1"):
        EmotionConverter(model=checkpoint, blend=2)


@pytest.mark.slow
def test_converted_data_trains_a_model(cli, backbone, tmp_path):
    signs = [{"positive": 1, "negative": 0}.get(sentiment) for sentiment in SENTIMENTS]
    pd.DataFrame({"text": [*TEXTS, "..."], "label": [*signs, 1]}).to_csv(tmp_path / "in.csv", index=False)
    job = ["convert", "-i", tmp_path / "in.csv", "-o", tmp_path / "out.csv"]
    assert "0:1" in cli(*job, status=2).err
    assert "line 2" in cli(*job, "--sentiment-scale", "2:5", status=2).err
    cli(*job, "--sentiment-scale", "0:1")
    converted = pd.read_csv(tmp_path / "out.csv")
    assert list(converted.columns) == ["text", "label", "predicted", *(f"score_{name}" for name in EKMAN)]

    confident = (converted.filter(like="score_").max(axis=1) >= 0.6).sum()
    options = ["--train_file", tmp_path / "out.csv", "--min_confidence", 0.6, "--train_on_dev", "--max_steps", 1]
    cli("train", "--model_name_or_path", backbone(), "--output_dir", tmp_path / "run", *options)
    config = json.loads((tmp_path / "run" / "config.json").read_text())
    assert list(config["label2id"]) == EKMAN and 0 < config["training_record"]["training_rows"] == confident < 40
    assert "model-labelled" in (tmp_path / "run" / "README.md").read_text()


@pytest.mark.slow
@needs_spacy
@pytest.mark.parametrize("header", ["", "6 2\n"], ids=["glove", "word2vec"])
def test_the_lexical_method_is_equations_1_5_and_6(tmp_path, header):
    pytest.importorskip("gensim", reason="needs gensim, from conda-forge")
    vectors = {"good": (1, 0), "bad": (0, 1), "happy": (3, 4), "life": (-4, 3), "crying": (0, 2), "cat": (-1, 0)}
    (tmp_path / "vectors.txt").write_text(header + "".join(f"{word} {x} {y}\n" for word, (x, y) in vectors.items()))
    (tmp_path / "emotions.csv").write_text("emotion,polarity,words\nup,1,good\ndown,-1,bad\n")
    lexical = EmotionConverter("lexical", emotions=tmp_path / "emotions.csv", vectors=tmp_path / "vectors.txt")
    happy, life = np.array([0.6, 0.8]), np.array([-0.8, 0.6])
    words = (happy + (life + happy) / 2) / 2  # amod(life, happy)
    actual = lexical.method.sentence_vectors(["It is a happy life, @cat", "It is a happy life 😭", "it is the zzz"])
    np.testing.assert_allclose(
        actual, [words, words + np.array([0, 1]), [np.nan] * 2], atol=1e-6
    )  # "loudly crying face"
    assert lexical.convert("it is the zzz", "positive").scores == {"up": None, "down": None}


@pytest.mark.slow
@needs_spacy
def test_the_lexical_method_with_spacys_vectors(cli, tmp_path):
    (tmp_path / "in.csv").write_text(
        "text,sentiment\nI am terrified and afraid,-1\nso sad 😢,-1\nastonishing surprise,1\n"
    )
    rows = jsonl(cli("convert", "-i", tmp_path / "in.csv", "--method", "lexical").out)
    assert [row["predicted"] for row in rows] == [["fear"], ["sadness"], ["surprise"]]
    missing = cli("convert", "-i", tmp_path / "in.csv", "--method", "lexical", "--spacy-model", "xx_none", status=2)
    assert "python -m spacy download xx_none" in missing.err


def test_any_gold_label_counts_and_abstaining_is_a_miss():
    corpus = benchmark.ekman_corpus("abcde", [["anger", "pessimism"], ["love"], ["fear"], ["shame"], ["joy", "fear"]])
    assert (corpus.texts, corpus.polarities.tolist()) == (list("abce"), [-1, 1, -1, 0])
    decisions = np.array([[name == chosen for name in EKMAN] for chosen in ("sadness", "joy", None, "joy")])
    result = benchmark.score(decisions, corpus.gold)
    assert (result["weighted_f1"], result["abstained"]) == (0.75, 1)


@pytest.mark.slow
@needs_data
def test_reproduce_prints_the_tables(cli, backbone):
    out = cli(
        "reproduce",
        "sentiment-to-emotion",
        "--data-dir",
        DATA,
        "--datasets",
        "isear",
        "semeval",
        "--encoder",
        backbone(),
    ).out
    assert all(part in out for part in ("Table 3", "Table 4", "Table 5", "Table 6", "isear (5,477)", "V-oc", "ar ("))
    assert "- / 0.28" in out  # the commonest emotion of each polarity, on ISEAR

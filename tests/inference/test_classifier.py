import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import LABELS, TEXTS
from hypothesis import given
from hypothesis import strategies as st

from demux_memo import EmotionClassifier, InputError, build_model
from demux_memo.inference.explanations import explain
from demux_memo.inference.predictions import Prediction


def test_every_kind_of_input(classifier):
    expected = classifier.predict(TEXTS[:3])
    series = pd.Series(TEXTS[:3], index=[7, 5, 9])
    rows = np.array(TEXTS[:3])[:, None], [(text,) for text in TEXTS[:3]], tuple(TEXTS[:3]), pa.array(TEXTS[:3])
    for texts in (
        *rows,
        series,
        datasets.Dataset.from_dict({"t": TEXTS[:3]})["t"],
        np.array(TEXTS[:3]),
        iter(TEXTS[:3]),
    ):
        assert list(classifier.predict(texts)) == list(expected)
    assert classifier.predict(TEXTS[0]).predicted == ["joy"]
    frame = classifier.predict(series).to_pandas()
    assert list(frame.columns) == ["text", "predicted", *(f"score_{label}" for label in LABELS)]
    assert frame.loc[5, "predicted"] == ["anger"]
    assert classifier.predict([]).to_pandas().shape == (0, 6)


def test_missing_texts_keep_their_rows(classifier):
    results = classifier.predict(pd.Series([None, "", " ", pd.NA, float("nan"), "NA", "null"]))
    assert [one.scores["joy"] is None for one in results] == [True] * 5 + [False] * 2
    assert not results.decisions[:5].any()


MISSING = [
    None,
    pd.NA,
    pd.NaT,
    float("nan"),
    np.float32("nan"),
    np.datetime64("NaT", "s"),
    np.ma.masked,
    pa.scalar(None),
]


@pytest.mark.parametrize("missing", MISSING, ids=repr)
def test_every_kind_of_missing_value_gives_null_scores(classifier, missing):
    assert classifier.predict(missing).scores == dict.fromkeys(LABELS)
    assert np.isnan(classifier.predict(["a", missing]).scores).all(1).tolist() == [False, True]


def test_a_data_frame_comes_back_with_the_new_columns(classifier):
    frame = pd.DataFrame({"id": [1, 2, 3], "said": [TEXTS[0], None, TEXTS[1]]}, index=[7, 7, 5])
    labelled = classifier.predict(frame, "said")
    assert list(frame) == ["id", "said"] and labelled.iloc[:, :2].equals(frame)
    assert labelled["predicted"].tolist() == [["joy"], [], ["anger"]]
    np.testing.assert_array_equal(labelled.iloc[:, 3:], classifier.predict(frame["said"]).scores)
    again = classifier.predict(labelled, column="said", labels="joy", prefix="new_")
    assert list(again)[-2:] == ["new_predicted", "new_score_joy"]


@given(st.floats(0, 1))
def test_thresholds_change_the_decisions_and_no_score(classifier, threshold):
    labels = "joy; bad = anger, fear"
    own, every = classifier.predict(TEXTS, labels), classifier.predict(TEXTS, labels, thresholds=threshold)
    np.testing.assert_array_equal(every.scores, own.scores)
    np.testing.assert_array_equal(every.decisions, own.scores >= threshold)
    for spec in ({"Bad": threshold}, f"bad = {threshold}"):
        one = classifier.predict(TEXTS, labels, thresholds=spec).decisions
        np.testing.assert_array_equal(one.T, [own.decisions[:, 0], every.decisions[:, 1]])


@given(st.lists(st.sampled_from([*TEXTS, " ".join(TEXTS), None]), min_size=1, max_size=12))
def test_the_batch_changes_no_score(classifier, texts):
    alone = np.concatenate([classifier.predict([text]).scores for text in texts])
    np.testing.assert_allclose(classifier.predict(texts).scores, alone, atol=1e-4)


def test_the_end_of_a_long_text_is_read(classifier):
    start = "The meeting has moved to room 4. " * 200
    assert np.ptp(classifier.predict([start + text for text in TEXTS]).scores, axis=0).max() > 0.1


def test_subsets_and_clusters(classifier):
    everything = classifier.predict(TEXTS)
    for labels in (
        "JOY, anger; bad = fear, sadness",
        "joy，anger；bad＝fear、sadness",
        {"joy": "joy", "anger": ["anger"], "bad": ["fear", "sadness"]},
    ):
        chosen = classifier.predict(TEXTS, labels)
        assert chosen.labels == ["joy", "anger", "bad"]
        np.testing.assert_array_equal(chosen.scores[:, :2], everything.scores[:, [2, 0]])
        np.testing.assert_array_equal(chosen.scores[:, 2], everything.scores[:, [1, 3]].max(1))
        np.testing.assert_array_equal(chosen.decisions[:, 2], everything.decisions[:, [1, 3]].any(1))


def test_new_words_are_named_and_their_order_is_of_no_account(checkpoint, caplog):
    classifier = EmotionClassifier.from_pretrained(checkpoint, precision="fp32")
    one, other = (classifier.predict(TEXTS, labels) for labels in ("awe,joy,relief", ["relief", "joy", "awe"]))
    np.testing.assert_array_equal(one.scores, other.scores[:, ::-1])
    np.testing.assert_array_equal(one.scores[:, 1], classifier.predict(TEXTS).scores[:, 2])
    assert caplog.text.count("not trained on 'awe', 'relief'") == 1
    assert classifier.predict("fine", [f"mood {at}" for at in range(60)]).scores.keys() >= {"mood 59"}


def test_bf16_is_close_to_fp32(checkpoint, classifier):
    half = EmotionClassifier.from_pretrained(checkpoint, precision="bf16").predict(TEXTS)
    assert 0 < np.abs(half.scores - classifier.predict(TEXTS).scores).mean() < 0.01


def test_refusals(backbone, checkpoint, classifier):
    memo = EmotionClassifier(*build_model(backbone(), LABELS, model_type="memo"))
    for call, message in [
        (lambda: classifier.predict("a" * 1_000_001), "limit is 1,000,000"),
        (lambda: classifier.predict("a", [f"l{at}" for at in range(201)]), "1 to 200 labels"),
        (lambda: classifier.predict("a", "bad ="), "Write a cluster .* not as 'bad ='"),
        (lambda: classifier.predict("a", "bad: anger"), "not as 'bad: anger'"),
        (lambda: classifier.predict("a", "a = b = c"), "not as 'a = b = c'"),
        (lambda: classifier.predict(datasets.Dataset.from_dict({"text": ["a"]})), "one column"),
        (lambda: classifier.predict([(1, "a")]), "type tuple"),
        (lambda: classifier.predict(np.array([["a", "b"]])), "type list"),
        (lambda: classifier.predict(object()), "type object"),
        (lambda: classifier.predict(pd.DataFrame({"text": ["a"]}), "body"), "no column 'body'"),
        (lambda: classifier.predict(pd.DataFrame({"text": ["a"], "predicted": [1]})), "already has"),
        (lambda: classifier.predict(pd.DataFrame({"a": TEXTS, "b": TEXTS})), "column with one of: 'a', 'b'"),
        (lambda: classifier.predict("a", thresholds=50), "from 0 to 1"),
        (lambda: classifier.predict("a", thresholds="0,5"), "decimal point"),
        (lambda: classifier.predict("a", thresholds={"awe": 0.5}), "threshold for 'awe'"),
        (lambda: memo.predict("a", "awe"), "MEmo cannot take"),
        (lambda: EmotionClassifier.from_pretrained(checkpoint, device="abacus"), "Cannot use the device"),
        (lambda: EmotionClassifier.from_pretrained("demux-klingon"), "There is no model"),
        (lambda: EmotionClassifier.from_pretrained(backbone()), "not a Demux or MEmo"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("text", ["@sam  Can't stop grinning 😍 #BestDay &amp; more", "😍", "word " * 150])
def test_attributions_lie_on_the_original_text_and_add_up_to_the_score(classifier, text):
    explanation = classifier.explain(text, "joy; bad = anger, fear")
    assert [text[start:stop] for start, stop in explanation.spans] == explanation.words
    assert "".join(piece for piece, _ in explanation.highlights("joy")) == text
    nothing = classifier.predict("\ufe0f").scores["joy"]  # normalises to no token
    assert sum(explanation.attributions["joy"]) == pytest.approx(
        explanation.prediction.scores["joy"] - nothing, abs=1e-4
    )
    assert classifier.explain(text, "joy; bad = anger, fear") == explanation


@pytest.mark.parametrize(
    "words",
    [["太", "可怕", "了"], ["मुझे ", "बहुत ", "दुख"], ["@sam ", "can't", ", ", "#Best_Day ", "http://a.b/c?d ", "😂😂"]],
)
def test_an_explanation_has_the_words_of_any_script(classifier, words):
    assert classifier.explain("".join(words)).words == [word.strip() for word in words]


def test_a_word_that_alone_moves_the_score_gets_all_the_credit():
    def score(texts):
        return np.array([[0.1 + 0.7 * ("lost" in text)] for text in texts])

    explanation = explain(Prediction("They lost my bag", ["anger"], {"anger": 0.8}), score)
    assert explanation.attributions["anger"] == pytest.approx([0, 0.7, 0, 0])


def test_using_the_tokenizer_changes_no_later_score(classifier):
    before = classifier.predict(TEXTS).scores
    classifier.tokenizer(TEXTS, padding="max_length", truncation=True, max_length=4)
    np.testing.assert_array_equal(classifier.predict(TEXTS).scores, before)

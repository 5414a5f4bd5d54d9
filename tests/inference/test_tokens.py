"""Many texts are tokenized word by word, which must give the tokens of each whole text."""

import pickle

import numpy as np
import pytest
from conftest import AWKWARD, LABELS, TEXTS
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import FAMILIES
from tokenizers import Regex, Tokenizer, normalizers

from demux_memo import build_model
from demux_memo.checkpoints.replacements import REPLACEMENTS
from demux_memo.inference.backends import tokens
from demux_memo.inference.backends.tokens import TextEncoder

PIECES = [" ", " ", "  ", "\n", "\\n", "\u00a0", "@sam", "@", "#BestDay", "http://a.b/c", "&amp;", "¤", "😂", "é",
          "\u0301", "[MASK]", "</s>", "开心", "a_b", "\ud800", "\0", "&#64;", "&curren;", "\ufe0f", "🇫", "www.",
          *TEXTS[0].split()]  # fmt: skip
POSTS = st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join), max_size=8)


def with_replacements(tokenizer, replacements):
    copy = Tokenizer.from_str(tokenizer.to_str())
    steps = [normalizers.Replace(Regex(pattern), text) for pattern, text in replacements]
    copy.normalizer = normalizers.Sequence([*steps, *filter(None, [copy.normalizer])])
    return copy


@pytest.fixture(scope="module")
def encoders(backbone):
    plain = [build_model(backbone(family), LABELS)[1].backend_tokenizer for family in FAMILIES]
    students = [with_replacements(one, rules) for one in plain for rules in (REPLACEMENTS, [(r"\w \w", "")])]
    return [TextEncoder(one, "plain") for one in plain] + [TextEncoder(one, None) for one in students]


def assert_as_alone(encode, texts):
    together, alone = encode(texts * tokens.FEWEST_TEXTS), encode(texts)
    for many, few in zip(together, alone, strict=True):
        np.testing.assert_array_equal(many, np.tile(few, tokens.FEWEST_TEXTS))


@given(POSTS)
def test_a_text_has_the_same_tokens_among_many(encoders, texts):
    for encode in encoders:
        assert_as_alone(encode, [*texts, "@ann @bob \\n@cy hello there", "&#64;ann &commat;bob"])


def test_long_words_are_within_the_limit_that_each_text_meets(encoders):
    texts = [f"{at}{'-' * 20_000}" for at in range(60)] + TEXTS * 6
    assert encoders[0](texts).lengths.tolist() == [encoders[0]([text]).lengths[0] for text in texts]


def test_forgetting_the_words_or_pickling_changes_no_token(encoders, monkeypatch):
    monkeypatch.setattr(tokens, "MOST_KEPT_CHARACTERS", 500)
    for texts in (TEXTS[:5], [text[:200] for text in AWKWARD], TEXTS[:5]):
        assert_as_alone(encoders[0], texts)
    assert_as_alone(pickle.loads(pickle.dumps(encoders[0])), TEXTS[:5])

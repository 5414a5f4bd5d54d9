"""How a model does on reviews, support messages and dialogue, and whether dressing a text changes its labels.

benchmarks/starters.py calls these. CLARIN-Emo and KOTE are in no starter's training or tuning, so they only report.
"""

import csv
import random
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from demux_memo import EmotionClassifier
from demux_memo.corpora.benchmarks.building import read_lines
from demux_memo.corpora.benchmarks.catalog import load_benchmark
from demux_memo.corpora.benchmarks.real_texts import UNSEEN, load_real_texts, split_of_real_text
from demux_memo.corpora.labels import LabelledTexts

NEGATIVE = ["anger", "disgust", "fear", "pessimism", "sadness"]
# BANKING77's intents that ask for information, and report no trouble.
PLAIN_INTENTS = ("age_limit", "atm_support", "card_acceptance", "change_pin", "country_support", "exchange_rate",
                 "edit_personal_details", "exchange_via_app", "fiat_currency_support", "getting_spare_card",
                 "getting_virtual_card", "order_physical_card", "receiving_money", "supported_cards_and_currencies",
                 "top_up_limits", "visa_or_mastercard")  # fmt: skip
_BOLD = {code: 0x1D5EE + code - ord("a") for code in range(ord("a"), ord("z") + 1)}
# Training uses none of these names or tags.
_SIGNATURES = [" - Marta", "\nRegards,\nTobias Lindqvist", "\nSent from my Pixel", "\n--\nHannah Cole, Purchasing"]
_TAGS = [" #transport", " #wednesday", " #chicago", " #retail #europe", " #update2"]
DRESSES: dict[str, Callable[[str, int], str]] = {
    "capitals, styled letters, HTML, a link, a handle, quotes or a full stop": lambda text, at: [
        text.upper(),
        text.translate(_BOLD),
        f"<p>{text}</p>",
        f"{text} https://example.org/a1",
        f"@someone {text}",
        f"“{text}”",
        f"{text}.",
    ][at % 7],
    "a signature": lambda text, at: text + _SIGNATURES[at % len(_SIGNATURES)],
    "a topic tag": lambda text, at: text + _TAGS[at % len(_TAGS)],
}


def drawn(texts: Sequence[str], count: int) -> list[str]:
    return random.Random(0).sample(list(texts), min(count, len(texts)))


def changed_by_dress(classifier: EmotionClassifier, split: str, data_dir: str) -> dict[str, float]:
    """The share of 300 real English texts whose label set changes."""
    english = ["banking77", "emobank", "goemotions", "review-sentences"]
    texts = drawn(load_real_texts(english, data_dir)[split].texts, 300)
    plain = classifier.predict(texts).decisions
    changed = {}
    for name, dress in DRESSES.items():
        dressed = classifier.predict([dress(text, at) for at, text in enumerate(texts)]).decisions
        changed[name] = float((dressed != plain).any(1).mean())
    return changed


def neutral_texts(split: str, data_dir: str) -> dict[str, list[str]]:
    """Texts that should get no emotion, by what to call them."""
    questions = [row["text"] for row in _rows(data_dir, "banking77/test.csv") if row["category"] in PLAIN_INTENTS]
    lines = load_benchmark("xed", None, data_dir).splits[split]
    encyclopedia = drawn(load_benchmark("clinc150-wiki", None, data_dir).splits[split].texts, 400)
    return {
        "BANKING77's plain questions": questions[split == "test" :: 2],
        "XED's neutral film lines": drawn(np.compress(~lines.gold.any(1), lines.texts).tolist(), 400),
        "CLINC150's requests": drawn(load_benchmark("clinc150", None, data_dir).splits[split].texts, 400),
        "encyclopedia sentences": encyclopedia,
        "encyclopedia sentences behind a handle": [f"@someone {text}" for text in encyclopedia],
    }


def reviews(split: str, data_dir: str, is_english: bool) -> dict[str, list[str]]:
    """Bad and good reviews, by what to call them. One or two stars are bad, and four or five are good."""
    rated = [(row["Review Text"], int(row["Rating"])) for row in _rows(data_dir, "clothing/reviews.csv")]
    for path in sorted(Path(data_dir).glob("review-sentences/*_labelled.txt")):
        lines = [line for line in read_lines(path) if line.isascii() and line[-1] in "01"]  # the rest are stray rows
        rated += [(line[:-2], 5 if line.endswith("1") else 1) for line in lines]
    rated = [(text, stars) for text, stars in rated if text.strip() and split_of_real_text(text) == split]
    found = {
        "bad English reviews": [text for text, stars in rated if stars <= 2],
        "good English reviews": [text for text, stars in rated if stars >= 4],
    }
    if split == "test" and not is_english:
        polish = clarin_emo(data_dir, whole_reviews=True)
        good, bad = (polish.gold[:, polish.names.index(name)] for name in ("positive", "negative"))
        found["bad CLARIN-Emo reviews"] = drawn(np.compress(bad & ~good, polish.texts).tolist(), 80)
        found["good CLARIN-Emo reviews"] = drawn(np.compress(good & ~bad, polish.texts).tolist(), 80)
    return found


def unseen_sources(data_dir: str) -> dict[str, LabelledTexts]:
    """600 Polish review sentences that people labelled, and the model-labelled Korean comments."""
    polish = clarin_emo(data_dir, whole_reviews=False)
    polish = polish.select(np.random.default_rng(0).permutation(len(polish))[:600])
    polish.names, polish.gold = polish.names[:8], polish.gold[:, :8]
    return {
        "CLARIN-Emo, unseen": polish,
        "KOTE, unseen and model-labelled": load_real_texts([UNSEEN], data_dir)["test"],
    }


def clarin_emo(data_dir: str, whole_reviews: bool) -> LabelledTexts:
    """Its sentences, or its reviews. A line of # ends a review, and carries the review's labels."""
    (_, *lines), (header, *flags) = (read_lines(Path(data_dir, "clarin-emo", f"{n}.tsv")) for n in ("in", "expected"))
    texts, gold, review = [], [], list[str]()
    for line, row in zip(lines, flags, strict=True):
        is_end = not line.strip("#\r ")
        if is_end == whole_reviews:
            texts.append(" ".join(review) if is_end else line)
            gold.append([flag == "True" for flag in row.split()])
        review = [] if is_end else [*review, line]
    return LabelledTexts(texts, header.lower().split(), np.array(gold), np.arange(len(texts)))


def _rows(data_dir: str, name: str) -> list[dict[str, str]]:
    with Path(data_dir, name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))

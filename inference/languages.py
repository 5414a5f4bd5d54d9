"""Keeping an English-only model from labelling other languages, on which its scores mean nothing."""

import logging
import random
import re
from collections.abc import Sequence
from typing import Any

from ..errors import InputError

logger = logging.getLogger(__name__)

SAMPLE_TEXTS = 300
SAMPLE_CHARACTERS = 400  # of each text
ODDS = 100  # against English, at which a text counts as another language. Short English texts stay below it
NOTED_SHARE = 0.02
ENGLISH_ENCODERS = re.compile(
    r"(google-bert/)?bert-(base|large)-(un)?cased|(distilbert/)?distil(bert-base-(un)?cased|roberta-base)"
    r"|(FacebookAI/)?roberta-(base|large)|sentence-transformers/all-.+|answerdotai/ModernBERT-.+"
    r"|microsoft/(deberta|mpnet)-.+|vinai/bertweet-.+|cardiffnlp/twitter-roberta-.+"
)
_NOT_WORDS = re.compile(r"(?:https?://|www\.)\S+|[@#&]\w+|\\n|^\s*\[\w+\]\s*$")
_ENGLISH_CODES = ("en", "pcm", "zxx")  # slang passes for Nigerian Pidgin, and zxx is no language


def has_english_encoder(record: dict[str, Any]) -> bool:
    """Whether a training record names only English, and an encoder that was pretrained on English alone."""
    return record.get("languages") == ["en"] and bool(ENGLISH_ENCODERS.fullmatch(record.get("base_model") or ""))


def is_english_only(record: dict[str, Any]) -> bool:
    """Whether the data is known to be English too. A record says "en" by default, whatever a user's own data is in."""
    unknown = [name for name in record.get("datasets") or ["own"] if name == "own" or "/" in name]
    return has_english_encoder(record) and not unknown


class LanguageCheck:
    """Measures the share of a job's texts that are clearly not English.

    Args:
        model: Its name, for the message.
        advice: What to do about other languages.
        stops: Whether it is an error, and not a warning, if that is most of the texts.
    """

    def __init__(self, model: str, advice: str, stops: bool) -> None:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
        self._model, self._advice, self._stops = model, advice, stops
        self._foreign: list[bool] = []
        self._is_noted = False

    def add(self, texts: Sequence[str | None]) -> None:
        """Judge a seeded sample of the texts, and report. A stream calls this for each of its batches."""
        drawn = random.Random(0).sample(texts, min(len(texts), SAMPLE_TEXTS - len(self._foreign)))
        cleaned = (_NOT_WORDS.sub(" ", text[:SAMPLE_CHARACTERS]) for text in drawn if text)
        self._foreign += [self._is_foreign(text) for text in cleaned if any(map(str.isalpha, text))]
        if not self._foreign or (share := sum(self._foreign) / len(self._foreign)) < NOTED_SHARE:
            return
        message = (
            f"{self._model} is made for English, and about {share:.0%} of the texts are in other languages "
            f"({sum(self._foreign)} in a sample of {len(self._foreign)}). {self._advice}"
        )
        if self._stops and share > 0.5:
            raise InputError(f"{message} To go on with this model, pass --any-language.")
        if not self._is_noted:
            logger.warning("%s", message)
            self._is_noted = True

    def _is_foreign(self, text: str) -> bool:
        ranked = self._identifier.rank(text.lower())
        language, probability = ranked[0]
        return bool(language not in _ENGLISH_CODES and probability > ODDS * dict(ranked)["en"])

"""The second paper's method (Kulkarni and Bhattacharyya, 2019): word vectors, dependencies and emoji."""

import hashlib
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..advice import Advice
from ..errors import InputError, explaining, needs_extra
from ..normalization import unescape
from .taxonomy import Emotion

with needs_extra("lexical"):
    import emoji
    import spacy

DEFAULT_SPACY_MODEL = "en_core_web_lg"  # _md shares 20,000 vectors among all its words, and does far worse
OPEN_CLASSES = {"NOUN", "PROPN", "VERB", "ADJ", "ADV"}
TEMPERATURE = 0.1  # turns summed cosines into confidences, and changes no decision
PIECE_LENGTH = 20_000  # characters parsed at once; the parser needs about 10 kB for each
_NOISE = re.compile(r"\b(?:https?://|www\.)\S+|@\w+|\\n|[^\w\s.,!?'\u064b-\u0652-]")


class LexicalMethod:
    """Eq. 1 to 6. Tags and dependencies come from spaCy, and vectors from its model or from a file."""

    def __init__(
        self, emotions: Sequence[Emotion], spacy_model: str | None = None, vectors: Path | None = None
    ) -> None:
        name = spacy_model or DEFAULT_SPACY_MODEL
        try:
            self._nlp = spacy.load(name, exclude=["ner", "lemmatizer"])
        except OSError as error:
            raise InputError(
                f"The spaCy model {name} is not installed. Run: python -m spacy download {name}"
            ) from error
        if vectors is None and not self._nlp.vocab.vectors.size:
            raise InputError(
                f"{name} has no word vectors. Use an _md or _lg model.", Advice("vectors", purpose="For others")
            )
        self._vectors_file = vectors
        self._lookup = self._spacy_vector if vectors is None else _read_vectors(vectors)
        sums = []
        for emotion in emotions:
            known = [unit for unit in map(self._unit_vector, emotion.words) if unit is not None]
            if not known:
                raise InputError(f"None of the words for {emotion.name!r} has a vector: {', '.join(emotion.words)}.")
            # Eq. 1's sum of cosines is one dot product. Scaling keeps an emotion with fewer words from losing.
            sums.append(np.mean(known, axis=0) * max(len(other.words) for other in emotions))
        self._emotion_sums = np.stack(sums)  # [emotions, dimensions]
        self._word_scores = lru_cache(maxsize=200_000)(self._score_word)
        self._emoji_scores = lru_cache(maxsize=10_000)(self._score_emoji)

    def logits(self, texts: list[str]) -> np.ndarray:
        """Return the logits, [texts, emotions], with NaN for a text with no usable word or emoji."""
        return self.sentence_vectors(texts) / TEMPERATURE

    def sentence_vectors(self, texts: list[str]) -> np.ndarray:
        """Eq. 6: the mean of the words' emotion vectors, plus that of the emoji."""
        words: list[list[np.ndarray]] = [[] for _ in texts]
        pieces = ((piece, at) for at, text in enumerate(texts) for piece in _clean(text))
        for parsed, at in self._nlp.pipe(pieces, as_tuples=True, batch_size=64):
            words[at] += self._word_vectors(parsed)
        result = np.full((len(texts), len(self._emotion_sums)), np.nan, dtype=np.float32)
        for at, text in enumerate(texts):
            found = [] if text.isascii() else [self._emoji_scores(one["emoji"]) for one in emoji.emoji_list(text)]
            if groups := [group for group in (words[at], [one for one in found if one is not None]) if group]:
                result[at] = sum(np.mean(group, axis=0) for group in groups)
        return result

    def identity(self) -> list[object]:
        """Return everything that decides the scores."""
        size = self._vectors_file and self._vectors_file.stat().st_size
        return [
            self._nlp.meta["name"],
            self._nlp.meta["version"],
            size,
            hashlib.sha256(self._emotion_sums.data).hexdigest(),
        ]

    def _word_vectors(self, parsed: Any) -> list[np.ndarray]:
        usable = (token for token in parsed if token.pos_ in OPEN_CLASSES and not token.is_stop)
        own = {token.i: scores for token in usable if (scores := self._word_scores(token.text)) is not None}
        rescored = dict(own)
        for at, modifier in own.items():
            if (head := parsed[at].head.i) != at and head in own:
                rescored[head] = (rescored[head] + modifier) / 2  # Eq. 5
        return list(rescored.values())

    def _score_word(self, word: str) -> np.ndarray | None:
        unit = self._unit_vector(word)
        return None if unit is None else self._emotion_sums @ unit

    def _score_emoji(self, character: str) -> np.ndarray | None:
        name = emoji.demojize(character, delimiters=("", "")).replace("_", " ")  # its CLDR short name
        vectors = self._word_vectors(self._nlp(name))
        return np.mean(vectors, axis=0) if vectors else None

    def _unit_vector(self, word: str) -> np.ndarray | None:
        for vector in map(self._lookup, (word.lower(), word)):
            if vector is not None and (norm := np.linalg.norm(vector)):
                return vector / norm
        return None

    def _spacy_vector(self, word: str) -> Any:
        return self._nlp.vocab.get_vector(word) if self._nlp.vocab.has_vector(word) else None


def _clean(text: str) -> list[str]:
    """Remove links, handles and special characters, and cut the text into pieces that the parser can hold."""
    words = " ".join(_NOISE.sub(" ", unescape(text).replace("’", "'")).split())
    return re.findall(rf".{{1,{PIECE_LENGTH}}}(?: |$)|.{{{PIECE_LENGTH}}}", words)


def _read_vectors(path: Path) -> Callable[[str], Any]:
    """Read word2vec (text or .bin), GloVe, or fastText (.vec or .bin), gzipped or not."""
    # It is in no extra, since PyPI has no build of it for Python 3.14, and pip would then refuse the whole extra.
    with explaining("Reading a file of vectors needs gensim", "Run: conda install --channel conda-forge gensim"):
        from gensim.models import KeyedVectors, fasttext
        from gensim.utils import open as open_file

    with explaining(f"Could not read the vectors in {path}", "Pass a word2vec, GloVe or fastText file."):
        with open_file(str(path), "rb") as file:
            first = file.readline(1 << 16)
        if first.startswith(b"\xba\x16\x4f\x2f"):  # fastText's magic number
            vectors = fasttext.load_facebook_vectors(str(path))
        else:
            has_header = re.fullmatch(rb"\d+ \d+\s*", first)
            vectors = KeyedVectors.load_word2vec_format(
                str(path), binary=".bin" in path.suffixes, no_header=not has_header
            )
    return lambda word: vectors[word] if word in vectors else None

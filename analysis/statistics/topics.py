"""Grouping a corpus's sentences by what they are about, and describing each group."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...checkpoints.locate import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, SentenceEncoder
from ...files.units.spans import unit_spans
from ...inference.backends.select import open_backend
from ...inference.languages import ENGLISH, SAMPLE_TEXTS, is_unreadable
from ..results import Share, Topic
from .breakdowns import group_means
from .corpus import Corpus
from .dependence import design_effects
from .phrases import PhraseIndex, shortened
from .prevalence import binomial_interval
from .words import Vocabulary

OTHER_LANGUAGES_SHARE = 0.02  # of the texts, from which the multilingual encoder is used
# These two limits bound the time. Random texts are read until one is reached.
MOST_SENTENCES, MOST_BYTES = 10_000, 450_000
FEWEST_SENTENCES = 50
MOST_TOPICS, FEWEST_TEXTS = 100, 3
NEIGHBOURS, SMOOTHING_STEPS = 8, 3
NAMING_PHRASES, EXAMPLES = 3, 3
CHUNK_SENTENCES = 1024


class Topics(NamedTuple):
    """The topics, the most negative first, and how many texts were searched for them."""

    topics: list[Topic]
    searched: int


def find_topics(
    corpus: Corpus,
    vocabulary: Vocabulary,
    ratings: Mapping[str, np.ndarray],
    device: str | None,
    on_progress: Callable[[], object],
) -> Topics:
    """Cluster the sentences of a random sample of the texts. A text belongs to the topic of each of its sentences."""
    rows_of, searched = _sample_sentences(corpus.texts, vocabulary)
    if len(sentences := list(rows_of)) < FEWEST_SENTENCES:
        return Topics([], 0)
    vectors, topics = embed(sentences, device, on_progress), []
    for name, own in name_clusters(sentences, vectors, corpus.labels).items():
        if len(rows := np.unique([row for at in own for row in rows_of[sentences[at]]])) >= FEWEST_TEXTS:
            # A topic that is more negative than the corpus is best shown by its complaints.
            is_complaint = corpus.is_negative[rows].mean() > corpus.is_negative.mean()
            is_preferred = np.array([corpus.is_negative[rows_of[sentences[at]][0]] == is_complaint for at in own])
            examples = [shortened(sentences[at]) for at in own[_typical(vectors[own], is_preferred)]]
            topics.append(_describe(corpus, rows, name, examples, ratings, searched))
    return Topics(sorted(topics, key=lambda topic: (-topic.negative_texts, -topic.texts)), searched)


def embed(sentences: list[str], device: str | None, on_progress: Callable[[], object]) -> np.ndarray:
    """Return a unit vector for each sentence. English sentences get the English encoder, which is twice as fast."""
    foreign = np.mean([bool(is_unreadable(sentence, ENGLISH)) for sentence in sentences[:SAMPLE_TEXTS]])
    name = ENGLISH_ENCODER if foreign < OTHER_LANGUAGES_SHARE else MULTILINGUAL_ENCODER
    backend, parts = open_backend(SentenceEncoder(name), device, "auto"), []
    for start in range(0, len(sentences), CHUNK_SENTENCES):
        on_progress()
        parts.append(backend.outputs(backend.tokenize(sentences[start : start + CHUNK_SENTENCES])))
    return np.concatenate(parts)


def name_clusters(sentences: list[str], vectors: np.ndarray, labels: list[str]) -> dict[str, np.ndarray]:
    """Cluster the sentences, and map each topic's name to the indices of its sentences.

    Clusters that get the same name are one topic. A cluster whose sentences share no phrases is no topic.
    """
    clusters, index = _cluster(vectors), PhraseIndex(dict(enumerate(sentences)), labels)
    named: dict[str, list[int]] = {}
    for number in np.unique(clusters):
        if phrases := index.distinctive_phrases(clusters == number, NAMING_PHRASES):
            named.setdefault(", ".join(phrases), []).append(number)
    return {name: np.flatnonzero(np.isin(clusters, numbers)) for name, numbers in named.items()}


def _cluster(vectors: np.ndarray) -> np.ndarray:
    """Give each vector a cluster by k-means, with the square root of their number as k.

    Each vector is first averaged with its nearest neighbours. That pulls dense regions together, as UMAP would.
    """
    from sklearn.cluster import KMeans  # scikit-learn is slow to import
    from sklearn.neighbors import kneighbors_graph
    from sklearn.preprocessing import normalize

    vectors = normalize(vectors - vectors.mean(0))
    graph = kneighbors_graph(vectors, NEIGHBOURS, include_self=True)
    graph = (graph + graph.T).astype(np.float32)
    for _ in range(SMOOTHING_STEPS):
        vectors = normalize(graph @ vectors)
    count = min(round(len(vectors) ** 0.5), MOST_TOPICS, len(np.unique(vectors.round(3), axis=0)))
    return KMeans(count, n_init=3, random_state=0).fit_predict(vectors)


def _sample_sentences(texts: Mapping[int, str], vocabulary: Vocabulary) -> tuple[dict[str, list[int]], int]:
    """Return the rows that each distinct sentence occurs in, and how many texts were read.

    A sentence without a topic word, such as "I love it!", is left out.
    """
    rows_of: dict[str, list[int]] = {}
    size = searched = 0
    for row in np.random.default_rng(0).permutation(list(texts)).tolist():
        if len(rows_of) >= MOST_SENTENCES or size >= MOST_BYTES:
            break
        searched += 1
        for sentence in _sentences(texts[row]):
            if sentence in rows_of or vocabulary.topic_words(sentence):
                size += 0 if sentence in rows_of else len(sentence.encode())
                rows_of.setdefault(sentence, []).append(row)
    return rows_of, searched


def _sentences(text: str) -> Iterator[str]:
    """Split a text into sentences. Reviews often start one in lower case, so a break there counts too."""
    for start, end in unit_spans(text, "sentence"):
        yield from re.split(r"(?<=\w{3}[.!?])\s+(?=[a-z])", text[start:end])


def _typical(vectors: np.ndarray, is_preferred: np.ndarray) -> list[int]:
    """Pick vectors near the centre and away from each other (maximal marginal relevance), the preferred ones first."""
    centre = vectors.mean(0)
    merit, picked = vectors @ centre / np.linalg.norm(centre) + is_preferred, list[int]()
    for _ in range(min(EXAMPLES, len(vectors))):
        score = merit - (0.5 * (vectors @ vectors[picked].T).max(1) if picked else 0)
        score[picked] = -np.inf
        picked.append(int(score.argmax()))
    return picked


def _describe(
    corpus: Corpus, rows: np.ndarray, name: str, examples: list[str], ratings: Mapping[str, np.ndarray], searched: int
) -> Topic:
    def as_one_group(rows: np.ndarray) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
        documents = None if corpus.documents is None else np.unique(corpus.documents[rows], return_inverse=True)[1]
        return documents, np.zeros(len(rows), int), np.zeros(1, int)

    decisions = corpus.decisions[rows, :-1]
    effect = design_effects(decisions, *as_one_group(rows)).for_intervals[0]
    figures = np.column_stack(binomial_interval(decisions.mean(0), len(rows) / effect)).tolist()
    scores = corpus.scores[rows, :-1].mean(0).tolist()
    prevalence = {
        label: Share(share, low, high, False, share, low, high, score)
        for label, (share, low, high), score in zip(corpus.labels, figures, scores, strict=True)
        if label not in corpus.checked.unscored_labels
    }
    rated = {column: rows[~np.isnan(values[rows])] for column, values in ratings.items()}
    means = {
        column: group_means(ratings[column][own], *as_one_group(own))[0] for column, own in rated.items() if len(own)
    }
    return Topic(
        name, len(rows), len(rows) / searched, int(corpus.is_negative[rows].sum()), examples, prevalence, means
    )

"""What a job applies to its rows."""

from typing import Any

import numpy as np

from ..corpora.tables.table import Row

BACK_END = "back end"  # in an identity, the name of a compiled back end. A job on torch has no such key


class Labeller:
    """`labels` name the columns of the scores."""

    labels: list[str]
    reads_only_texts = False  # whether rows with the same text get the same scores
    chunk_rows = 1024  # the most work that a killed job loses

    def start(self, work: int, compiled: bool | None) -> None:
        """Settle how to run, for the whole job. The arguments are those of `Backends.choose`."""

    def score(self, texts: list[str | None], rows: list[Row]) -> tuple[np.ndarray, np.ndarray]:
        """Scores and decisions, each [rows, labels]. A missing text is None."""
        raise NotImplementedError

    def identity(self) -> dict[str, Any]:
        """All that decides the scores, by name. A job resumes only if none of it changed."""
        raise NotImplementedError


class ClassifierLabeller(Labeller):
    """A job's view of an `EmotionClassifier`."""

    reads_only_texts = True

    def __init__(self, classifier: Any, labels: Any = None) -> None:
        self.classifier, self.chosen = classifier, classifier.choose_labels(labels)
        self.labels = list(self.chosen)
        self.backend: Any = None
        self.is_pinned = False  # whether later jobs keep this back end

    def start(self, work: int, compiled: bool | None) -> None:
        if self.is_pinned:
            return
        has_trained = any(word in self.classifier.labels for words in self.chosen.values() for word in words)
        self.backend = self.classifier.backends.choose(work, compiled if has_trained else False)
        self.chunk_rows = Labeller.chunk_rows * (4 if self.backend.is_quick else 1)  # more to sort, so less padding

    def score(self, texts: list[str | None], rows: list[Row]) -> tuple[np.ndarray, np.ndarray]:
        return self.classifier.score(texts, self.chosen, self.backend)

    def identity(self) -> dict[str, Any]:
        compiled = {BACK_END: self.backend.name} if self.backend.is_compiled else {}
        return {"model or precision": self.backend.fingerprint, "clusters": self.chosen, **compiled}

"""A trained checkpoint as a method of conversion."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..inference.classifier import EmotionClassifier
from ..jobs.labellers import ClassifierLabeller
from .taxonomy import Emotion

# The paper's Table 2, for SemEval's labels, and other names of Ekman's emotions.
TO_EKMAN = dict.fromkeys(("anticipation", "love", "optimism", "trust", "happiness", "happy"), "joy")
TO_EKMAN["pessimism"] = "sadness"


class SupervisedMethod:
    """Each emotion takes the checkpoint's label of that name, else those that map to it, else is a new word."""

    def __init__(self, emotions: Sequence[Emotion], classifier: EmotionClassifier) -> None:
        members = {}
        for name in (emotion.name for emotion in emotions):
            mapped = [label for label in classifier.labels if TO_EKMAN.get(label) == name]
            members[name] = [name] if name in classifier.labels or not mapped else mapped
        self.labeller = ClassifierLabeller(classifier, members)

    def logits(self, texts: list[str]) -> np.ndarray:
        """[texts, emotions]: log-probabilities."""
        return np.log(np.maximum(self.labeller.score(list(texts), [])[0], 1e-12))

    def identity(self) -> list[Any]:
        """What decides the scores."""
        return [self.labeller.fingerprint, self.labeller.chosen]

"""`EmotionClassifier`: raw texts in, calibrated emotions out."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from ..corpora.benchmarks.credits import terms_of
from ..corpora.tables.columns import listing
from ..errors import InputError
from ..prompts import Prompt, demux_prompt
from ..starters import DEFAULT_MODEL
from .backends.base import Backend, Tokens
from .backends.batching import as_texts, map_distinct
from .backends.select import Backends, work_of
from .labels import LabelSpec, parse_labels
from .predictions import Prediction, Predictions

if TYPE_CHECKING:
    from .explanations import Explanation

logger = logging.getLogger(__name__)


class _Plan(NamedTuple):
    """How to score a choice of labels."""

    members: list[list[int]]  # for each label, its columns among the model's own labels and then the new words
    uses_own_prompt: bool
    prompts: list[Prompt]  # for the new words
    thresholds: np.ndarray  # for each column


class EmotionClassifier:
    """Labels texts with a Demux or MEmo checkpoint, or a student of one.

    >>> classifier = EmotionClassifier.from_pretrained("demux-en")
    >>> classifier.predict("We won the cup!").predicted
    ['joy', 'optimism']
    >>> classifier.predict(posts["text"], labels="joy; negative = anger, disgust, fear").to_pandas()
    """

    def __init__(self, model: Any, tokenizer: Any = None, device: str | None = None, precision: str = "auto") -> None:
        """Take over a model and its tokenizer, which is moved and cast in place; or load a model by its name."""
        self.backends = Backends(model if tokenizer is None else (model, tokenizer), device, precision)
        self.settings = self.backends.settings
        self._noted: set[str] = set()

    @classmethod
    def from_pretrained(
        cls, name: str | Path = DEFAULT_MODEL, device: str | None = None, precision: str = "auto"
    ) -> "EmotionClassifier":
        """Load a starter, a folder or a Hub id.

        Args:
            device: "cpu", "cuda", "cuda:1", "mps", ... Default: the best one there is.
            precision: "auto" (int8 on a CPU once the work repays compiling, else half precision where it is fast),
                "fp32" (exact), "bf16", "fp16" or "int8" (compiled now).
        """
        return cls(name, None, device, precision)

    @property
    def labels(self) -> list[str]:
        """The labels that the model was trained on."""
        return self.settings.labels

    @property
    def backend(self) -> str:
        """What scores texts now, such as "torch bf16" or "OpenVINO int8"."""
        return self.backends.current.name

    @property
    def precision(self) -> str:
        """The back end's precision."""
        return self.backends.current.precision

    @property
    def device(self) -> str:
        """The back end's device."""
        return self.backends.current.device

    @property
    def model(self) -> Any:
        """The torch model."""
        return self.backends.eager.model

    @property
    def tokenizer(self) -> Any:
        """The torch model's tokenizer."""
        return self.backends.eager.tokenizer

    @property
    def terms(self) -> str | None:
        """A sentence on the training data's terms, if they bind the model's users."""
        return terms_of(self.settings.record.get("datasets", []))

    @overload
    def predict(self, texts: str, labels: LabelSpec | None = None) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, texts: Any, labels: LabelSpec | None = None) -> Predictions: ...
    def predict(self, texts: Any, labels: LabelSpec | None = None) -> Prediction | Predictions:
        """Label a string, or a list, pandas Series or `datasets` column of them.

        Args:
            labels: Some of the model's labels, new words (Demux only) or clusters, as in
                `"joy, awe; negative = anger, fear"`, `["joy", "awe"]` or `{"negative": ["anger", "fear"]}`.
                A cluster has the score of its strongest member, and is predicted if any member is.
        """
        if isinstance(texts, str) or texts is None:
            return self.predict([texts], labels)[0]
        chosen, cleaned = self.choose_labels(labels), as_texts(texts)
        row_index = texts.index if hasattr(texts, "iloc") else None
        return Predictions(cleaned, list(chosen), *self.score(cleaned, chosen), row_index)

    def explain(self, text: str, labels: LabelSpec | None = None) -> "Explanation":
        """How much each word of the text adds to each label's score."""
        from .explanations import explain

        return explain(self, text, labels)

    def choose_labels(self, labels: LabelSpec | None) -> dict[str, list[str]]:
        """Each output label, with the emotions that it stands for. Notes any that the model was not trained on."""
        if labels is None:
            return {label: [label] for label in self.labels}
        chosen = parse_labels(labels, self.labels)
        new = self.untrained(chosen)
        if new and self.settings.model_type != "demux":
            kind = "This model" if self.settings.is_stock else "MEmo"
            raise InputError(
                f"{kind} cannot take the new label {listing(new)}. Its labels are: {listing(self.labels)}."
            )
        if unnoted := [word for word in new if word not in self._noted]:
            logger.warning("The model was not trained on %s, so those scores are not calibrated.", listing(unnoted))
            self._noted.update(unnoted)
        return chosen

    def untrained(self, labels: LabelSpec) -> list[str]:
        """The emotions among `labels` that the model was not trained on, in the prompt's order."""
        return sorted({word for words in parse_labels(labels, self.labels).values() for word in words} - {*self.labels})

    def score(
        self, texts: list[str | None], chosen: dict[str, list[str]], backend: Backend | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores and decisions, each [texts, labels], for the result of `choose_labels`."""
        plan = self._plan(chosen)
        backend = backend or self.backends.choose(work_of(set(texts)) * plan.uses_own_prompt)

        def probabilities(tokens: Tokens) -> np.ndarray:
            own = [backend.probabilities(tokens)] if plan.uses_own_prompt else []
            return np.hstack(own + [self.backends.eager.probabilities(tokens, prompt) for prompt in plan.prompts])

        scores = map_distinct(texts, len(plan.thresholds), probabilities, backend.tokenize)
        decisions = scores >= plan.thresholds
        return (
            np.column_stack([scores[:, columns].max(1) for columns in plan.members]),
            np.column_stack([decisions[:, columns].any(1) for columns in plan.members]),
        )

    def _plan(self, chosen: dict[str, list[str]]) -> _Plan:
        # The model's own labels always get the prompt that it was calibrated with, so a subset changes no score.
        new = sorted({word for words in chosen.values() for word in words} - {*self.labels})
        uses_own = any(word not in new for words in chosen.values() for word in words)
        columns = self.labels * uses_own + new
        own = self.settings.cutoffs
        thresholds = np.array(own * uses_own + [float(np.median(own)) for _ in new])
        members = [[columns.index(word) for word in words] for words in chosen.values()]
        return _Plan(members, uses_own, self._prompts(new) if new else [], thresholds)

    def _prompts(self, words: list[str]) -> list[Prompt]:
        """As few prompts as hold the words, none much longer than the one that the model was trained with."""
        own = self.settings.prompt
        prompt = demux_prompt(self.tokenizer, words, **own["wording"])
        if len(words) == 1 or len(prompt["before"]) <= len(own["before"]) + 4:
            return [prompt]
        return self._prompts(words[: len(words) // 2]) + self._prompts(words[len(words) // 2 :])

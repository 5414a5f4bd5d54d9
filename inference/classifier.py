"""`EmotionClassifier`: raw texts in, calibrated emotions out."""

import hashlib
import json
import logging
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
import torch

from ..corpora.columns import listing
from ..corpora.credits import terms_of
from ..errors import InputError
from ..prompts import Prompt, demux_prompt
from ..starters import DEFAULT_MODEL
from .adapters import weights_digest
from .batching import as_texts, cast_weights, choose_runtime, map_distinct, run_batches
from .label_sets import LabelSpec, parse_labels
from .loading import load_checkpoint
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
    """Labels texts with a Demux or MEmo checkpoint.

    >>> classifier = EmotionClassifier.from_pretrained("demux-en")
    >>> classifier.predict("We won the cup!").predicted
    ['joy', 'optimism']
    >>> classifier.predict(posts["text"], labels="joy; negative = anger, disgust, fear").to_pandas()
    """

    def __init__(self, model: Any, tokenizer: Any, device: str | None = None, precision: str = "auto") -> None:
        """Take over a model: it is moved to the device, and its encoder is cast to the precision."""
        self.device, self.precision = choose_runtime(device, precision)
        self.model, self.tokenizer = model.eval().to(self.device), tokenizer
        cast_weights(model.encoder, self.precision)
        self._noted: set[str] = set()

    @classmethod
    def from_pretrained(
        cls, name: str | Path = DEFAULT_MODEL, device: str | None = None, precision: str = "auto"
    ) -> "EmotionClassifier":
        """Load a starter, a folder or a Hub id.

        Args:
            device: "cpu", "cuda", "cuda:1", "mps", ... Default: the best one there is.
            precision: "auto" (half precision where it is fast), "fp32" (exact), "bf16" or "fp16".
        """
        choose_runtime(device, precision)  # a mistake should not wait for a download
        return cls(*load_checkpoint(name), device, precision)

    @property
    def labels(self) -> list[str]:
        """The labels that the model was trained on."""
        return self.model.config.labels

    @property
    def terms(self) -> str | None:
        """A sentence on the training data's terms, if they bind the model's users."""
        return terms_of(self.model.config.training_record.get("datasets", []))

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
        if new and self.model.config.model_type != "demux":
            raise InputError(f"MEmo cannot take the new label {listing(new)}. Its labels are: {listing(self.labels)}.")
        if unnoted := [word for word in new if word not in self._noted]:
            logger.warning("The model was not trained on %s, so those scores are not calibrated.", listing(unnoted))
            self._noted.update(unnoted)
        return chosen

    def untrained(self, labels: LabelSpec) -> list[str]:
        """The emotions among `labels` that the model was not trained on, in the prompt's order."""
        return sorted({word for words in parse_labels(labels, self.labels).values() for word in words} - {*self.labels})

    def score(self, texts: list[str | None], chosen: dict[str, list[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Scores and decisions, each [texts, labels], for the result of `choose_labels`."""
        plan = self._plan(chosen)
        scores = map_distinct(texts, len(plan.thresholds), lambda distinct: self._probabilities(distinct, plan))
        decisions = scores >= plan.thresholds
        return (
            np.column_stack([scores[:, columns].max(1) for columns in plan.members]),
            np.column_stack([decisions[:, columns].any(1) for columns in plan.members]),
        )

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that changes the scores: weights, prompt, calibration, tokenizer or precision."""
        config = self.model.config
        settings = [config.labels, config.prompt, config.window, config.calibration, config.thresholds]
        parts = [weights_digest(self.model), settings, self.tokenizer.normalization, self.tokenizer.get_vocab()]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def _plan(self, chosen: dict[str, list[str]]) -> _Plan:
        # The model's own labels always get the prompt that it was calibrated with, so a subset changes no score.
        config, new = self.model.config, self.untrained(chosen)
        uses_own = any(word not in new for words in chosen.values() for word in words)
        columns = self.labels * uses_own + new
        own = config.thresholds or [0.5] * len(self.labels)
        thresholds = np.array(own * uses_own + [float(np.median(own))] * len(new))
        members = [[columns.index(word) for word in words] for words in chosen.values()]
        return _Plan(members, uses_own, self._prompts(new) if new else [], thresholds)

    def _prompts(self, words: list[str]) -> list[Prompt]:
        """As few prompts as hold the words, none much longer than the one that the model was trained with."""
        config = self.model.config
        prompt = demux_prompt(self.tokenizer, words, **config.prompt["wording"])
        if len(words) == 1 or len(prompt["before"]) <= len(config.prompt["before"]) + 4:
            return [prompt]
        return self._prompts(words[: len(words) // 2]) + self._prompts(words[len(words) // 2 :])

    def _probabilities(self, texts: list[str], plan: _Plan) -> np.ndarray:
        config = self.model.config
        rows = self.tokenizer(texts, add_special_tokens=False, return_attention_mask=False)["input_ids"]
        # A new word has no calibration of its own, and borrows the typical one.
        scale, bias = (float(np.median((config.calibration or {}).get(k, v))) for k, v in (("scale", 1), ("bias", 0)))

        def forward(ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
            logits = [self.model(ids, mask).logits] if plan.uses_own_prompt else []
            logits += [self.model(ids, mask, prompt=prompt).logits * scale + bias for prompt in plan.prompts]
            return torch.cat(logits, dim=1).sigmoid()

        added = len(config.prompt["before"]) + len(config.prompt["after"])
        return run_batches(rows, self.tokenizer.pad_token_id, added, self.device, forward)

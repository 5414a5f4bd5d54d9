"""What every back end does between texts and logits, around its own way of running the encoder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from ...calibration import calibrated
from ...checkpoints.settings import Settings
from ...prompts import Prompt, PromptTokenizer
from ...windows import Windows, in_input_order, length_batches
from .tokens import Tokens

Inputs = dict[str, np.ndarray]


class Scorer(ABC):
    """From tokens to scores. A subclass says how to run a batch, which holds up to `batch_tokens` tokens."""

    settings: Settings
    batch_tokens: int

    @abstractmethod
    def logits(self, batches: Iterator[Inputs], count: int, prompt: Prompt) -> np.ndarray:
        """The raw logits of all the windows in the `count` batches, [windows, labels]."""

    def windows(self, tokens: Tokens, prompt: Prompt) -> Windows:
        """The texts as the encoder reads them."""
        return Windows(*tokens, prompt, self.settings.window, self.settings.pad_id, np)

    def probabilities(self, tokens: Tokens, prompt: Prompt | None = None) -> np.ndarray:
        """Calibrated scores, [texts, labels]. A text of several windows gets each label's highest.

        The labels of another `prompt` have no calibration of their own, and borrow the median one.
        """
        logits = self._joined(tokens, prompt or self.settings.prompt, np.maximum)
        calibration = self.settings.calibration
        if calibration and prompt:
            calibration = {key: [float(np.median(calibration[key]))] for key in ("scale", "bias")}
        return np.exp(-np.logaddexp(0, -calibrated(logits, calibration))).astype(np.float32)

    def embed(self, tokens: Tokens) -> np.ndarray:
        """From a sentence encoder, the mean of each text's token states at unit length, [texts, hidden]."""
        sums = self._joined(tokens, self.settings.prompt, np.add)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def _joined(self, tokens: Tokens, prompt: Prompt, join: np.ufunc) -> np.ndarray:
        """The model's raw output for each text, joined from those of its windows."""
        windows = self.windows(tokens, prompt)
        batches = length_batches(windows.widths, self.batch_tokens)
        logits = in_input_order(self.logits(map(windows.inputs, batches), len(batches), prompt), batches)
        return join.reduceat(logits, np.searchsorted(windows.rows, np.arange(len(tokens.lengths))))


class Backend(Scorer):
    """Runs one checkpoint, in one precision, on one device.

    Attributes:
        name: Such as "torch bf16".
        chunk_rows: How many rows a job sorts into batches together, which is the most that a killed job loses.
        tokenizer: What spells the prompts of new label words.
        takes_new_words: Whether it can run those prompts.
    """

    name: str
    precision: str
    device: str
    chunk_rows: int
    is_compiled: bool
    tokenizer: PromptTokenizer
    takes_new_words: bool

    @abstractmethod
    def tokenize(self, texts: list[str]) -> Tokens:
        """Normalise and tokenize."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of the model. Unfinished jobs store it, so its recipe must not change."""

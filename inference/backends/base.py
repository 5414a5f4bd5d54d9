"""What every back end does between texts and logits, around its own way of running the encoder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from ...calibration import calibrated
from ...checkpoints.settings import Settings
from ...normalization import tokenizer_input
from ...prompts import Prompt
from ...windows import Windows
from .batching import in_input_order, length_batches

Inputs = dict[str, np.ndarray]


class Tokens(NamedTuple):
    """Some texts' token ids end to end, with no special tokens, and how many each text has."""

    ids: np.ndarray
    lengths: np.ndarray

    @classmethod
    def encode(cls, texts: list[str], normalization: str | None, tokenizer: Tokenizer) -> "Tokens":
        """Normalise and tokenize. The tokenizer must neither pad nor truncate."""
        texts = [tokenizer_input(text, normalization, tokenizer) for text in texts]
        rows = [one.ids for one in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        return cls(np.fromiter(chain.from_iterable(rows), np.int64), np.fromiter(map(len, rows), np.int64))


class Backend(ABC):
    """Runs one checkpoint, in one precision, on one device. A subclass says how to tokenize and how to run a batch.

    Attributes:
        name: Such as "torch bf16".
        batch_tokens: How many tokens make a batch.
        chunk_rows: How many rows a job sorts into batches together, which is the most that a killed job loses.
    """

    name: str
    precision: str
    device: str
    settings: Settings
    batch_tokens: int
    chunk_rows: int
    is_compiled: bool

    @abstractmethod
    def tokenize(self, texts: list[str]) -> Tokens:
        """Normalise and tokenize."""

    @abstractmethod
    def logits(self, batches: Iterator[Inputs], count: int, prompt: Prompt) -> np.ndarray:
        """The raw logits of all the windows in the `count` batches, [windows, labels]."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of the model. Unfinished jobs store it, so its recipe must not change."""

    def windows(self, tokens: Tokens, prompt: Prompt) -> Windows:
        """The texts as the encoder reads them."""
        return Windows(*tokens, prompt, self.settings.window, self.settings.pad_id, np)

    def probabilities(self, tokens: Tokens, prompt: Prompt | None = None) -> np.ndarray:
        """Calibrated scores, [texts, labels]. A text of several windows gets each label's highest.

        The labels of another `prompt` have no calibration of their own, and borrow the median one.
        """
        windows = self.windows(tokens, prompt or self.settings.prompt)
        batches = length_batches(windows.widths, self.batch_tokens)
        logits = self.logits(map(windows.inputs, batches), len(batches), prompt or self.settings.prompt)
        firsts = np.searchsorted(windows.rows, np.arange(len(tokens.lengths)))
        logits = np.maximum.reduceat(in_input_order(logits, batches), firsts)
        calibration = self.settings.calibration
        if calibration and prompt:
            calibration = {key: [float(np.median(calibration[key]))] for key in ("scale", "bias")}
        return np.exp(-np.logaddexp(0, -calibrated(logits, calibration))).astype(np.float32)

"""What every back end does between texts and logits, around its own way of running the encoder."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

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
    def encode(cls, texts: list[str], normalization: str | None, tokenizer: Any) -> "Tokens":
        """With a `tokenizers.Tokenizer` that neither pads nor truncates."""
        texts = [tokenizer_input(text, normalization, tokenizer) for text in texts]
        rows = [one.ids for one in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        return cls(np.fromiter(chain.from_iterable(rows), np.int64), np.fromiter(map(len, rows), np.int64))


class Backend:
    """Runs one checkpoint, in one precision, on one device."""

    name: str  # such as "torch bf16"
    precision: str
    device: str
    settings: Settings
    batch_tokens: int
    is_compiled = False
    is_quick = False  # whether it scores a thousand texts in about a second or less
    fingerprint: Any  # changes with anything that changes the scores

    def tokenize(self, texts: list[str]) -> Tokens:
        """Normalise and tokenize."""
        raise NotImplementedError

    def read(self, batches: Iterator[Inputs], count: int, prompt: Prompt) -> np.ndarray:
        """The raw logits of all the windows in the `count` batches, [windows, labels]."""
        raise NotImplementedError

    def windows(self, tokens: Tokens, prompt: Prompt) -> Windows:
        """The texts as the encoder reads them."""
        return Windows(*tokens, prompt, self.settings.window, self.settings.pad_id, np)

    def probabilities(self, tokens: Tokens, prompt: Prompt | None = None) -> np.ndarray:
        """Calibrated scores, [texts, labels]. A text of several windows gets each label's highest.

        The labels of another `prompt` have no calibration of their own, and borrow the typical one.
        """
        windows = self.windows(tokens, prompt or self.settings.prompt)
        batches = length_batches(windows.widths, self.batch_tokens)
        logits = self.read(map(windows.inputs, batches), len(batches), prompt or self.settings.prompt)
        firsts = np.searchsorted(windows.rows, np.arange(len(tokens.lengths)))
        logits = np.maximum.reduceat(in_input_order(logits, batches), firsts)
        if calibration := self.settings.calibration:
            scale, bias = (np.median(calibration[key]) if prompt else calibration[key] for key in ("scale", "bias"))
            logits = logits * scale + bias
        return np.exp(-np.logaddexp(0, -logits)).astype(np.float32)

"""Cutting texts into the windows that an encoder reads, each with the prompt around it, and batching them."""

from types import ModuleType
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from .prompts import Prompt, text_room

if TYPE_CHECKING:
    from torch import Tensor

Array = TypeVar("Array", np.ndarray, "Tensor")

CPU_BATCH_TOKENS = 2048  # in torch, larger batches fall out of the cache


class Windows(Generic[Array]):
    """Cuts each text into the fewest equal windows that fit. The arrays are numpy's or torch's, as `xp` says.

    Args:
        tokens: All the texts' tokens, end to end.
        lengths: How many of them each text has.

    Attributes:
        rows: The text that each window came from, in rising order.
        widths: Each window's tokens, the prompt included.
    """

    def __init__(self, tokens: Array, lengths: Array, prompt: Prompt, window: int, pad_id: int, xp: ModuleType) -> None:
        self._xp, self._start = xp, len(prompt["before"])
        self._device: object = lengths.device
        counts = (lengths - 1).clip(min=0) // text_room(prompt, window) + 1  # [texts]
        self.rows, nth = xp.where(self._range(counts.max()) < counts[:, None])  # [windows]
        self._sizes = (lengths[self.rows] + nth) // counts[self.rows]  # those of one text add up to its length
        frame = [*prompt["before"], *prompt["after"], pad_id]
        self._pad_at = len(frame) - 1
        self.widths = self._sizes + self._pad_at
        self._pool = xp.concatenate([xp.asarray(frame, device=self._device), tokens])
        self._offsets = self._sizes.cumsum(0) - self._sizes + len(frame)
        self._types = xp.asarray(prompt["type_ids"], device=self._device)

    def inputs(self, chosen: "Array | slice" = slice(None)) -> dict[str, Array]:
        """The encoder's inputs for some windows, each [windows, tokens], padded on the right."""
        sizes, offsets, widths = (values[chosen][:, None] for values in (self._sizes, self._offsets, self.widths))
        position = self._range(widths.max())[None]  # [1, tokens]
        from_text = self._xp.where(
            position < self._start + sizes, offsets + position - self._start, (position - sizes).clip(max=self._pad_at)
        )
        source = self._xp.where(position < self._start, position, from_text)
        return {
            "input_ids": self._pool[source],
            "attention_mask": self._xp.where(position < widths, 1, 0),
            "token_type_ids": self._types[position.clip(max=self._start) + 0 * sizes],
        }

    def _range(self, stop: Array) -> Array:
        return self._xp.arange(stop, device=self._device)


def length_batches(widths: np.ndarray, budget: int) -> list[np.ndarray]:
    """Positions in `widths`, longest first, in batches of at most `budget` tokens that have little padding."""
    order = np.argsort(-widths, kind="stable")
    batches, start = [], 0
    while start < len(order):
        longest = int(widths[order[start]])
        batch = order[start : start + max(1, budget // (longest or 1))]
        batches.append(batch[widths[batch] >= 0.8 * longest - 4])
        start += len(batches[-1])
    return batches


def in_input_order(values: Array, batches: list[np.ndarray]) -> Array:
    """Undo `length_batches`, for the batches' results end to end."""
    return values[np.argsort(np.concatenate(batches))]

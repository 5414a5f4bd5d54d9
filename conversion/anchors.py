"""The default method: a sentence encoder against anchor sentences. It is trained on no emotion label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..checkpoints.lora import weights_digest
from ..checkpoints.pretrained import load_backbone
from ..inference.backends.batching import in_input_order, length_batches
from ..inference.backends.pytorch import batch_tokens, cast_weights, choose_runtime, to_device
from ..tokenization_emo import EmoTokenizer
from .taxonomy import Emotion

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEMPLATES = ("I feel {}", "That made me so {}", "{}")
WINDOW = 126  # tokens
TEMPERATURE = 0.1


class AnchorMethod:
    """The cosine of a text to each emotion's mean anchor, once what all the emotions share is taken from both."""

    def __init__(self, emotions: Sequence[Emotion], encoder: str, device: str | None, precision: str) -> None:
        self.device, self.precision = choose_runtime(device, precision)
        self._encoder, tokenizer = load_backbone(encoder)
        cast_weights(self._encoder.to(self.device).eval(), self.precision)
        self._tokenizer = EmoTokenizer.from_backbone(tokenizer, "plain")
        anchors = [
            [form.format(word) for word in emotion.feelings or emotion.words for form in TEMPLATES] + emotion.examples
            for emotion in emotions
        ]
        means = np.stack([self.embed(group).mean(0) for group in anchors])  # [emotions, dimensions]
        self._centre = means.mean(0)
        self._directions = _unit(means - self._centre)
        self._handicaps = np.array([emotion.handicap for emotion in emotions], dtype=np.float32)

    def logits(self, texts: list[str]) -> np.ndarray:
        """[texts, emotions], NaN for a text with no word or emoji."""
        logits = (_unit(self.embed(texts) - self._centre) @ self._directions.T - self._handicaps) / TEMPERATURE
        logits[[not _has_content(text) for text in texts]] = np.nan
        return logits

    def embed(self, texts: list[str]) -> np.ndarray:
        """The mean of each text's token states, at unit length. A long text is read whole, in windows."""
        windows, owners = [], []
        for at, ids in enumerate(self._tokenizer(texts, return_attention_mask=False)["input_ids"]):
            first, *body, last = ids
            for start in range(0, len(body) or 1, WINDOW):
                windows.append([first, *body[start : start + WINDOW], last])
                owners.append(at)

        lengths = np.array([len(window) for window in windows])

        @torch.inference_mode()
        def summed_states(batch: np.ndarray) -> torch.Tensor:
            mask = np.arange(lengths[batch[0]]) < lengths[batch, None]
            ids = np.full(mask.shape, self._tokenizer.pad_token_id)
            ids[mask] = [token for at in batch for token in windows[at]]
            inputs = to_device({"input_ids": ids, "attention_mask": mask.astype(int)}, self.device)
            return (self._encoder(**inputs).last_hidden_state.float() * inputs["attention_mask"][..., None]).sum(1)

        batches = length_batches(lengths, batch_tokens(self.device))
        sums = in_input_order(torch.cat(list(map(summed_states, batches))).cpu().numpy(), batches)
        return _unit(np.add.reduceat(sums, np.unique(owners, return_index=True)[1]))

    def identity(self) -> list[Any]:
        """What decides the scores."""
        return [weights_digest(self._encoder), TEMPERATURE, TEMPLATES]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _has_content(text: str) -> bool:
    words = (word for word in text.split() if not word.startswith(("@", "http://", "https://")))
    return any(character.isalpha() or character >= "\u2600" for word in words for character in word)

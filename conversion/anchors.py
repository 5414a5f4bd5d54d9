"""The default method: a sentence encoder against anchor sentences. It is trained on no emotion label."""

from collections.abc import Sequence

import numpy as np
import torch

from ..checkpoints.lora import weights_digest
from ..checkpoints.pretrained import load_backbone
from ..inference.backends.batching import in_input_order, length_batches
from ..inference.backends.pytorch import batch_tokens, cast_weights, choose_runtime, to_device
from ..inference.backends.tokens import TextEncoder
from ..prompts import empty_prompt
from ..tokenization_emo import EmoTokenizer
from ..windows import Windows
from .taxonomy import Emotion

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEMPLATES = ("I feel {}", "That made me so {}", "{}")
WINDOW = 128  # tokens, with the special ones
TEMPERATURE = 0.1


class AnchorMethod:
    """The cosine of a text to each emotion's mean anchor, once what all the emotions share is taken from both."""

    def __init__(self, emotions: Sequence[Emotion], encoder: str, device: str | None, precision: str) -> None:
        self.device, self.precision = choose_runtime(device, precision)
        self._encoder, tokenizer = load_backbone(encoder)
        cast_weights(self._encoder.to(self.device).eval(), self.precision)
        self._tokenizer = EmoTokenizer.from_backbone(tokenizer, "plain")
        self._encode = TextEncoder(self._tokenizer.backend_tokenizer, "plain")
        self._frame = empty_prompt(self._tokenizer.encode_verbatim("a"), self._tokenizer.pad_token_id)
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
        tokens = self._encode(texts)
        windows = Windows(*tokens, self._frame, WINDOW, self._tokenizer.pad_token_id, np)

        @torch.inference_mode()
        def summed_states(batch: np.ndarray) -> torch.Tensor:
            inputs = to_device(windows.inputs(batch), self.device)
            states = self._encoder(inputs["input_ids"], attention_mask=inputs["attention_mask"]).last_hidden_state
            return (states.float() * inputs["attention_mask"][..., None]).sum(1)

        batches = length_batches(windows.widths, batch_tokens(self.device))
        sums = in_input_order(torch.cat(list(map(summed_states, batches))).cpu().numpy(), batches)
        return _unit(np.add.reduceat(sums, np.unique(windows.rows, return_index=True)[1]))

    def identity(self) -> list[object]:
        """What decides the scores."""
        return [weights_digest(self._encoder), TEMPERATURE, TEMPLATES]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _has_content(text: str) -> bool:
    words = (word for word in text.split() if not word.startswith(("@", "http://", "https://")))
    return any(character.isalpha() or character >= "\u2600" for word in words for character in word)

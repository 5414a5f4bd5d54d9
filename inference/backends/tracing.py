"""Preparing a torch model for tracing, which turns it into an OpenVINO or an ONNX graph."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from ...calibration import calibrated
from ...checkpoints.pretrained import quiet_transformers
from ...modeling_emo import frame_texts
from ...prompts import slot_averaging
from ...windows import join_outputs
from .pytorch import TorchBackend
from .trimmed_encoder import Reader

_SAMPLE = ["We won!", "They lost my luggage again, and nobody at the desk would say where it is."]


class Traceable(nn.Module):
    """A function of named inputs that runs `reader`, with sample inputs to trace it on."""

    def __init__(
        self, reader: Reader, function: Callable[[dict[str, Tensor]], object], sample: dict[str, np.ndarray]
    ) -> None:
        super().__init__()
        self.reader, self.function = reader, function
        self.input_names, self.sample = list(sample), tuple(map(torch.from_numpy, sample.values()))
        self.eval()

    def forward(self, *values: Tensor) -> object:
        return self.function(dict(zip(self.input_names, values, strict=True)))


@contextmanager
def tracing() -> Iterator[None]:
    """Turn off gradients, and the warnings about values that the tracer treats as constants or merely looks up."""
    with torch.no_grad(), warnings.catch_warnings(action="ignore"), quiet_transformers():
        yield


def token_embeddings(exact: TorchBackend) -> np.ndarray:
    """Return the model's table of token embeddings, [vocabulary, hidden]."""
    return exact.model.get_input_embeddings().weight.detach().numpy()


def traceable_reader(exact: TorchBackend) -> Traceable:
    """Return the function from windows, with their prompt, to raw outputs. It takes embeddings in place of token ids.

    A Demux's also takes the prompt's `slot_averaging`, so that it works for any label words.
    """
    prompt = exact.settings.prompt
    reader = exact.reader(len(prompt["before"]), fused=False)
    sample = exact.windows(exact.tokenize(_SAMPLE), prompt).inputs()
    sample["inputs_embeds"] = token_embeddings(exact)[sample.pop("input_ids")]
    if not exact.settings.kind.takes_new_words:
        return Traceable(reader, lambda inputs: reader(inputs, prompt), sample)
    slots = 2 * prompt["slots"]  # an axis of size 1 would be fixed at that size
    sample["averaging"] = np.array(slot_averaging(slots, len(prompt["before"])), np.float32)
    return Traceable(reader, lambda inputs: reader.read_any_prompt(inputs, inputs.pop("averaging")), sample)


def traceable_model(exact: TorchBackend, intensity: bool) -> Traceable:
    """Return the function from a tokenizer's output to calibrated logits, with the prompt and the windows inside.

    With `intensity`, it also returns each label's intensity, and valence.
    """
    settings, labels = exact.settings, len(exact.settings.labels)
    reader = exact.reader(len(settings.prompt["before"]), fused=False)

    def forward(inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        ids, mask = inputs["input_ids"], inputs["attention_mask"]
        framed, rows = frame_texts(ids, mask, settings.prompt, settings.window, settings.pad_id)
        outputs = join_outputs(reader(framed, settings.prompt), rows, ids.shape[0], settings.has_intensity)
        graded = (outputs[:, labels:-1].sigmoid(), outputs[:, -1].sigmoid()) if intensity else ()
        return calibrated(outputs[:, :labels], settings.calibration), *graded

    batch = exact.tokenizer(_SAMPLE, padding=True, return_tensors="np")
    return Traceable(reader, forward, {key: batch[key] for key in ("input_ids", "attention_mask")})

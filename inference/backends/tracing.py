"""From a torch model to an ONNX graph."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...calibration import calibrated
from ...modeling_emo import frame_texts, join_windows
from ...prompts import slot_averaging
from .pytorch import TorchBackend
from .trimmed_encoder import Reader

_SAMPLE = ["We won!", "They lost my luggage again, and nobody at the desk would say where it is."]


def token_embeddings(exact: TorchBackend) -> np.ndarray:
    """[vocabulary, hidden]. In a multilingual model this is most of the weights, and a job reads few of its rows."""
    return exact.model.get_input_embeddings().weight.detach().numpy()


def trace_reader(exact: TorchBackend, path: Path) -> None:
    """Write the graph from windows, with their prompt, to raw logits. It takes embeddings in place of token ids.

    A Demux's graph also takes the prompt's `slot_averaging`, and so serves any label words.
    """
    prompt = exact.settings.prompt
    reader = exact.reader(len(prompt["before"]), fused=False)
    sample = exact.windows(exact.tokenize(_SAMPLE), prompt).inputs()
    sample["inputs_embeds"] = token_embeddings(exact)[sample.pop("input_ids")]
    if exact.settings.model_type != "demux":
        return _trace(reader, lambda inputs: reader(inputs, prompt), sample, path)
    sample["averaging"] = np.array(slot_averaging(prompt["slots"], len(prompt["before"])), np.float32)
    return _trace(reader, lambda inputs: reader.read_any_prompt(inputs, inputs.pop("averaging")), sample, path)


def trace_model(exact: TorchBackend, path: Path) -> None:
    """Write the graph from a tokenizer's output to calibrated logits, with the prompt and the windows inside."""
    settings = exact.settings
    reader = exact.reader(len(settings.prompt["before"]), fused=False)

    def forward(inputs: dict[str, Tensor]) -> Tensor:
        ids, mask = inputs["input_ids"], inputs["attention_mask"]
        framed, rows = frame_texts(ids, mask, settings.prompt, settings.window, settings.pad_id)
        logits = join_windows(reader(framed, settings.prompt), rows, ids.shape[0])
        return calibrated(logits, settings.calibration)

    sample = exact.tokenizer(_SAMPLE, padding=True, return_tensors="np")
    _trace(reader, forward, {key: sample[key] for key in ("input_ids", "attention_mask")}, path)


def _trace(reader: Reader, forward: Callable[[dict[str, Tensor]], Tensor], sample: dict[str, Any], path: Path) -> None:
    class Graph(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.reader = reader

        def forward(self, *values: Tensor) -> Tensor:
            return forward(dict(zip(sample, values, strict=True)))

    axes = {name: {0: "texts", 1: "tokens"} for name in sample} | {"logits": {0: "texts"}}
    if "averaging" in axes:
        axes |= {"averaging": {0: "labels", 1: "prompt"}, "logits": {0: "texts", 1: "outputs"}}
    # The tracing exporter is several times quicker than torch.export's, and takes shapes that depend on the data.
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Graph().eval(),
            tuple(map(torch.from_numpy, sample.values())),
            str(path),
            input_names=list(sample),
            output_names=["logits"],
            dynamic_axes=axes,
            opset_version=18,
            dynamo=False,
        )

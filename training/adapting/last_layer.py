"""A model's last layer: giving it the user's labels, reading its inputs, and updating its weights."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, TokenizersBackend

from ...checkpoints.kinds import intensity_head, kind_of
from ...inference.backends.pytorch import TorchBackend
from ...prompts import Prompt
from ...support.hardware import bf16_is_fast
from ...windows import strongest_windows
from ..build import with_other_labels
from ..label_sampling import JOINT_SYNONYMS
from .regression import Readings, Update

if TYPE_CHECKING:
    from ...inference.backends.openvino.backend import CompiledBackend


class Start(NamedTuple):
    """The starting model, with the user's labels.

    Attributes:
        is_new: Marks the labels that the model knows nothing about. They start with the other labels' mean weights.
        keeps_scores: Whether its raw logits equal the original model's calibrated ones.
    """

    model: PreTrainedModel
    tokenizer: TokenizersBackend
    is_new: np.ndarray
    keeps_scores: bool


@torch.no_grad()
def relabel(name: str, source: PreTrainedModel, tokenizer: TokenizersBackend, labels: list[str]) -> Start:
    """Give the loaded model `name` one output row per label, and fold its calibration into the weights.

    `source` must not be used afterwards. In Demux, a new label starts from the row that all labels share. In other
    models it starts from a synonym's row, or else from the mean row.
    """
    config, kind = source.config, kind_of(source)
    own = [config.id2label[at] for at in range(config.num_labels)]
    if kind.takes_new_words:
        model = _demux_for(name, source, tokenizer, labels)
    else:
        model = with_other_labels(name, source, tokenizer, labels)[0] if kind.has_own_code else source
        model.num_labels = len(labels)
    model.config.id2label = dict(enumerate(labels))
    model.config.label2id = {label: at for at, label in enumerate(labels)}
    if head := intensity_head(source):
        model.config.intensity_head = head if kind.takes_new_words else _intensity_rows(head, own, labels)
    if (layer := kind.last_layer(source)) is None:
        return Start(model, tokenizer, np.zeros(len(labels), bool), keeps_scores=False)

    rows = _rows(layer).expand(len(own), -1)  # [labels, size + 1]
    fallback = _rows(source.head.output)[0] if kind.takes_new_words else rows.mean(0)
    if (calibration := getattr(config, "calibration", None)) and not config.single_label:
        scale, bias = torch.tensor(calibration["scale"]), torch.tensor(calibration["bias"])
        rows = _rescaled(rows, scale, bias)
        fallback = _rescaled(fallback[None], scale.median()[None], bias.median()[None])[0]
    relatives = [label if label in own else None if kind.takes_new_words else _synonym(label, own) for label in labels]
    rows = torch.stack([rows[own.index(relative)] if relative else fallback for relative in relatives])
    if kind.takes_new_words:
        model.config.label_head, model.label_head = True, nn.Linear(layer.in_features, len(labels))
    _set_rows(kind.last_layer(model), rows)
    is_new = np.array([not (relative or kind.takes_new_words) for relative in relatives])
    return Start(model, tokenizer, is_new, relatives == labels and not getattr(config, "single_label", False))


def read_last_layer(
    model: PreTrainedModel, tokenizer: TokenizersBackend, device: str | None, texts: list[str]
) -> Readings:
    """Return the raw logits and the last layer's inputs. In a long text, each label gets its strongest window."""

    def read(model: PreTrainedModel, inputs: dict[str, Tensor], prompt: Prompt) -> Tensor:
        logits, features = kind_of(model).read_features(model, inputs, prompt)
        return torch.cat([logits.float(), features.float().flatten(1)], 1)

    backend, labels = TorchBackend(model, tokenizer, device, "fp32"), model.config.num_labels
    with torch.autocast("cpu", enabled=model.device.type == "cpu" and bf16_is_fast(model.device)):
        values, rows = backend.read_windows(texts, read)
    logits, flat = np.hsplit(values, [labels])
    features = np.stack(np.hsplit(flat, labels if kind_of(model).takes_new_words else 1), 1)
    return _by_text(logits.copy(), features, rows)


@torch.no_grad()
def read_compiled(model: PreTrainedModel, compiled: "CompiledBackend", texts: list[str]) -> Readings:
    """Do what `read_last_layer` does for a relabelled Demux, on the compiled model that it was made from."""
    features, rows = compiled.read_features(texts, model.config.prompt)
    return _by_text(model.own_logits(torch.from_numpy(features)).numpy(), features, rows)


@torch.no_grad()
def apply_update(model: PreTrainedModel, update: Update, single_label: bool) -> None:
    """Fold an update into the last layer's weights or, if the model has no such layer, into its calibration."""
    if (layer := kind_of(model).last_layer(model)) is None:
        model.config.calibration = {"scale": update.scale.tolist(), "bias": update.bias.tolist()}
        return
    scale, bias, weights = (layer.weight.new_tensor(part) for part in update)
    rows = _rescaled(_rows(layer), scale, bias)
    rows[:, :-1] += weights
    _set_rows(layer, rows)
    if single_label:
        model.config.single_label = True


def _by_text(logits: np.ndarray, features: np.ndarray, rows: np.ndarray) -> Readings:
    """Keep each label's strongest window of each text. `rows` has the text that each window came from."""
    if len(rows) == rows[-1] + 1:
        return Readings(logits, features)
    best, labels = strongest_windows(logits, rows), np.arange(logits.shape[1])
    return Readings(logits[best, labels], features[best, labels % features.shape[1]])


def _intensity_rows(head: list[str], own: list[str], labels: list[str]) -> list[str]:
    """Keep the intensity head's rows for these labels, and for valence. A new label gets no intensity."""
    unknown = " ".join(["0"] * head[0].count(" ") + ["nan"])
    return [*(head[own.index(label)] if label in own else unknown for label in labels), head[-1]]


def _demux_for(name: str, source: PreTrainedModel, tokenizer: TokenizersBackend, labels: list[str]) -> PreTrainedModel:
    """Build a Demux that scores only these labels. The other words stay in its prompt, since they affect the scores."""
    old = source.config
    words = old.labels + [label for label in labels if label not in old.labels]
    model, _ = with_other_labels(name, source, tokenizer, words)
    config, kept = model.config, [words.index(label) for label in labels]
    prompt = old.prompt if words == old.labels else config.prompt
    config.prompt = prompt | {"slots": [prompt["slots"][at] for at in kept]}
    config.label_words = [config.label_words[at] for at in kept]
    return model


def _synonym(label: str, own: Sequence[str]) -> str | None:
    return next(
        (one for one in own if label in JOINT_SYNONYMS.get(one, ()) or one in JOINT_SYNONYMS.get(label, ())), None
    )


def _rows(layer: nn.Linear) -> Tensor:
    """Return each output's weights, followed by its bias."""
    return torch.column_stack([layer.weight, layer.bias])


def _rescaled(rows: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return torch.column_stack([rows[:, :-1] * scale[:, None], rows[:, -1] * scale + bias])


def _set_rows(layer: nn.Linear | None, rows: Tensor) -> None:
    assert layer is not None
    layer.weight, layer.bias = nn.Parameter(rows[:, :-1].contiguous()), nn.Parameter(rows[:, -1].contiguous())
    layer.out_features = len(rows)

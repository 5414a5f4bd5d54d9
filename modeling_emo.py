"""What Demux and MEmo share: the prompt around the text, windows over a long text, the head and calibration."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import CommitInfo
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel
from transformers.utils import ModelOutput

from .calibration import calibrated
from .configuration_emo import EmoConfig
from .hub_upload import Token, add_tags, as_list, current_card, upload
from .prompts import Prompt
from .tokenization_emo import EmoTokenizer
from .windows import CPU_BATCH_TOKENS, Windows, in_input_order, length_batches

WINDOWS_AT_ONCE = 32  # bounds the memory that one very long text takes


@dataclass
class EmotionOutput(ModelOutput):
    """`logits` is [batch, labels]. `label_states` is [batch, labels, hidden], from Demux alone."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    label_states: Tensor | None = None


class EmotionHead(nn.Module):
    """The two-layer network of Eq. 7 and 8."""

    def __init__(self, config: EmoConfig, outputs: int) -> None:
        super().__init__()
        size = config.encoder_config.hidden_size
        self.hidden = nn.Linear(size, size)
        self.dropout = nn.Dropout(config.head_dropout)
        self.output = nn.Linear(size, outputs)

    def features(self, states: Tensor) -> Tensor:
        """The input of the last layer."""
        return self.dropout(self.hidden(states.to(self.hidden.weight.dtype)).tanh())

    def forward(self, states: Tensor) -> Tensor:
        return self.output(self.features(states))


def sent_to(device: torch.device, values: Tensor) -> Tensor:
    """A copy to CUDA need not wait for the work before it. Other devices do not promise that this is safe."""
    return values.to(device, non_blocking=device.type == "cuda")


def lead_over_rivals(logits: Tensor) -> Tensor:
    """[texts, labels]: each logit less the highest of the others. "No label" is a rival too, with a logit of 0."""
    others = logits[:, None, :] * (1 - torch.eye(int(logits.shape[1]), device=logits.device))  # 0 on the diagonal
    return logits - others.amax(-1)


def frame_texts(
    input_ids: Tensor, attention_mask: Tensor | None, prompt: Prompt, window: int, pad_id: int
) -> tuple[dict[str, Tensor], Tensor]:
    """The encoder's inputs for a tokenizer's batch, each [windows, tokens], and the row that each window came from."""
    is_text = (input_ids[..., None] != input_ids.new_tensor(prompt["skipped"])).all(-1)
    if attention_mask is not None:
        is_text = is_text & attention_mask.bool()
    windows = Windows(input_ids[is_text], is_text.sum(1), prompt, window, pad_id, torch)
    return windows.inputs(), windows.rows


class EmoModel(PreTrainedModel):
    """An encoder that reads a prompt and a text. Subclasses say how its states become logits."""

    config_class: type[EmoConfig] = EmoConfig
    base_model_prefix = "encoder"
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _supports_flash_attn = True
    _auto_class = "AutoModel"
    own_tokenizer: EmoTokenizer | None = None  # kept by a model that has no folder to load it from

    def __init__(self, config: EmoConfig, encoder: PreTrainedModel | None = None) -> None:
        # Not every backbone has the default attention kernel, so the encoder chooses its own.
        chosen = config.encoder_config._attn_implementation
        super().__init__(config)
        config.encoder_config._attn_implementation = chosen
        self.encoder = encoder or self.encoder_class(config).from_config(config.encoder_config)
        if hasattr(self.encoder, "pooler"):
            self.encoder.pooler = None  # never used, and DDP refuses weights that get no gradient
        module = type(self).__module__.rpartition(".")[2]
        autos = ("AutoModel", "AutoModelForSequenceClassification")
        config.auto_map = getattr(config, "auto_map", {}) | dict.fromkeys(autos, f"{module}.{type(self).__name__}")

    @classmethod
    def encoder_class(cls, config: EmoConfig) -> type[AutoModel]:
        """The Auto class that builds the backbone."""
        return AutoModel

    def read_windows(self, inputs: dict[str, Tensor], prompt: Prompt) -> tuple[Tensor, Tensor | None]:
        """Raw logits [windows, labels] and, if the model has them, label states [windows, labels, hidden]."""
        raise NotImplementedError

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        prompt: Prompt | None = None,
    ) -> EmotionOutput:
        """Score a batch from `EmoTokenizer`. The sigmoid of `logits` is each label's probability.

        A text of several windows gets each label's highest logit: an emotion counts wherever it is expressed.
        With `labels` (0 or 1, [batch, labels]) the output has the binary cross-entropy as `loss`.
        A `prompt` stands in for the checkpoint's own, and its logits are not calibrated.
        """
        config, calibration = self.config, None if prompt else self.config.calibration
        prompt = prompt or config.prompt
        pad_id = config.encoder_config.pad_token_id or 0
        inputs, rows = frame_texts(input_ids, attention_mask, prompt, config.window, pad_id)
        if getattr(config.encoder_config, "type_vocab_size", 0) < 2:
            del inputs["token_type_ids"]

        if self.device.type == "cpu" and not self.training:
            logits, states = self._read_by_length(inputs, prompt)
        else:
            step = max(len(input_ids), WINDOWS_AT_ONCE)
            parts = [slice(at, at + step) for at in range(0, len(rows), step)]
            logits, states = self._read_parts(inputs, parts, prompt)
        if len(rows) > len(input_ids):
            logits = join_windows(logits, rows, len(input_ids))
            if states is not None:
                rows = rows.to(states.device)
                sums = states.new_zeros(len(input_ids), *states.shape[1:]).index_add(0, rows, states)
                states = sums / rows.bincount()[:, None, None]

        logits = calibrated(logits, calibration)
        loss = None if labels is None else nn.functional.binary_cross_entropy_with_logits(logits, labels.float())
        return EmotionOutput(loss=loss, logits=logits, label_states=states)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: Token = None,
        tokenizer: EmoTokenizer | None = None,
        tags: str | Sequence[str] | None = None,
        revision: str | None = None,
        max_shard_size: int | str = "50GB",
        **commit: Any,
    ) -> CommitInfo | Future[CommitInfo]:
        """Upload the model with its code and its tokenizer, in one commit. Private unless `private=False`.

        `tags` are added to the repository's card. A new `revision` is created as a branch. `commit` takes
        `commit_message`, `commit_description`, `create_pr` and `blocking`.
        """
        saved = tokenizer or self.own_tokenizer or EmoTokenizer.from_pretrained(self.name_or_path, token=token)
        all_tags = as_list(self.model_tags) + as_list(tags)

        def write(folder: Path, full_id: str) -> None:
            self.save_pretrained(folder, max_shard_size=max_shard_size)
            saved.save_pretrained(folder)
            if all_tags:
                card = current_card(full_id, token, revision)
                add_tags(card, all_tags)
                card.save(folder / "README.md")

        return upload(write, repo_id, private, token, revision=revision, **commit)

    def _read_parts(self, inputs: dict[str, Tensor], parts: Sequence, prompt: Prompt) -> tuple[Tensor, Tensor | None]:
        """`read_windows` for each part of the inputs, which is given as an index. The results are end to end."""
        inputs = {key: sent_to(self.device, value) for key, value in inputs.items()}
        read = [self.read_windows({key: value[part] for key, value in inputs.items()}, prompt) for part in parts]
        states = [one for _, one in read if one is not None]
        return torch.cat([logits for logits, _ in read]).float(), torch.cat(states) if states else None

    def _read_by_length(self, inputs: dict[str, Tensor], prompt: Prompt) -> tuple[Tensor, Tensor | None]:
        """Padding costs a CPU as much as text does, and is most of a batch that nobody sorted."""
        widths = inputs["attention_mask"].sum(1).cpu().numpy()
        batches = length_batches(widths, CPU_BATCH_TOKENS)
        logits, states = self._read_parts(inputs, [(batch, slice(widths[batch[0]])) for batch in batches], prompt)
        return in_input_order(logits, batches), None if states is None else in_input_order(states, batches)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):  # the head, with torch's defaults; the encoder sees to its own layers
            module.reset_parameters()


def join_windows(logits: Tensor, rows: Tensor, texts: int) -> Tensor:
    """[texts, labels]: each label's highest logit among a text's windows."""
    # All is flat, since the ONNX exporter takes this scatter's result to have one axis.
    labels = int(logits.shape[1])
    cells = rows.to(logits.device)[:, None] * labels + torch.arange(labels, device=logits.device)
    lowest = logits.new_full((texts * labels,), -torch.inf)
    return lowest.scatter_reduce(0, cells.flatten(), logits.flatten(), "amax").view(-1, labels)

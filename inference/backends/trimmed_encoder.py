"""Running a model with less work: its last layer computes only the positions that the head reads."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle
from transformers import PreTrainedModel

from ...checkpoints.kinds import Kind, intensity_head
from ...modeling_emo import Reading
from ...prompts import Prompt

# The encoders that can be trimmed. In each, every token attends to every other, and a classifier reads the first.
_KNOWN = ("bert", "roberta", "xlm-roberta", "mpnet")


class Reader(nn.Module):
    """A trimmed copy of a model, which shares its weights.

    Args:
        read_tokens: How many of the first positions the head reads. None stands for all.
        fused: Whether to use torch's fused attention. A compiler does better with the separate steps.
    """

    def __init__(self, model: PreTrainedModel, kind: Kind, read_tokens: int | None, fused: bool) -> None:
        super().__init__()
        shared = [*model.parameters(), *model.buffers(), *map(vars(model).get, ("own_tokenizer", "origin"))]
        self.model, self.kind = copy.deepcopy(model, {id(one): one for one in shared}), kind
        self.encoder = kind.backbone(self.model).base_model
        self.is_known = self.encoder.config.model_type in _KNOWN
        self.takes_types = getattr(self.encoder.config, "type_vocab_size", 0) > 1
        if not fused:
            self.encoder.set_attn_implementation("eager")
        if self.is_known:
            skip_padding_search(self.encoder)
            for layer in self.encoder.encoder.layer:
                layer.attention = _Attention(layer.attention, self.encoder.config.num_attention_heads, fused)
        self._read_first(read_tokens)
        self.eval()

    def forward(self, inputs: dict[str, Tensor], prompt: Prompt, read: Callable[..., Tensor] | None = None) -> Tensor:
        """Return the kind's `window_outputs`, or the result of another function with the same arguments."""
        return (read or self.kind.window_outputs)(self.model, self._prepared(inputs), prompt).float()

    def read_any_prompt(self, inputs: dict[str, Tensor], averaging: Tensor) -> tuple[Tensor, Tensor]:
        """Run a Demux for tracing, with the prompt's `slot_averaging` as an input. Also return the head's features.

        A traced graph cannot tell the model's own prompt from one of new words. So it returns the outputs for both
        cases side by side, and the caller keeps the part that applies.
        """
        self._read_first(averaging.shape[1])
        states, text_state = self.model.read_states(self._prepared(inputs), averaging)
        features = self.model.head.features(states.flatten(0, 1)).view_as(states)  # two axes keep it out of int8
        own = torch.arange(self.model.config.num_labels) % averaging.shape[0]
        cases = (self.model.own_logits(features[:, own]), states[:, own]), (self.model.shared_logits(features), states)
        outputs = [Reading(*case, text_state).outputs(intensity_head(self.model)) for case in cases]
        return torch.cat(outputs, 1), features

    def _read_first(self, tokens: int | None) -> None:
        if self.is_known:
            self.encoder.encoder.layer[-1].attention.read_tokens = tokens

    def _prepared(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return {key: value for key, value in inputs.items() if key != "token_type_ids" or self.takes_types}


def skip_padding_search(encoder: PreTrainedModel) -> RemovableHandle | None:
    """Hand the encoder its attention mask in 4D. Given a 2D one, it would wait for the GPU to look for padding."""
    if encoder.config.model_type not in _KNOWN:
        return None
    return encoder.base_model.register_forward_pre_hook(_spell_out_mask, with_kwargs=True)


def _spell_out_mask(encoder: PreTrainedModel, args: tuple, kwargs: dict[str, Any]) -> None:
    if (mask := kwargs.get("attention_mask")) is not None and mask.dim() == 2:
        kwargs["attention_mask"] = (1 - mask[:, None, None].to(encoder.dtype)) * -1e4


class _Attention(nn.Module):
    """Replaces a layer's attention block, with its residual connection and its norm, and uses the same weights.

    transformers' own block cannot leave positions out, and has no fused attention for MPNet.

    Attributes:
        read_tokens: If set, only this many of the first positions get new states. They still attend to all.
    """

    def __init__(self, block: Any, heads: int, fused: bool) -> None:
        super().__init__()
        if hasattr(block, "attn"):  # MPNet
            parts = block.attn.q, block.attn.k, block.attn.v, block.attn.o, block.LayerNorm
        else:
            parts = block.self.query, block.self.key, block.self.value, block.output.dense, block.output.LayerNorm
        self.query, self.key, self.value, self.output, self.norm = parts
        self.heads, self.head_size, self.fused = heads, self.query.out_features // heads, fused
        self.read_tokens: int | None = None
        if not fused:  # the scale goes into the queries' weights, where it costs nothing
            for name, weight in list(self.query.named_parameters()):
                setattr(self.query, name, nn.Parameter(weight.detach() * self.head_size**-0.5))

    def forward(
        self, states: Tensor, mask: Tensor, position_bias: Tensor | None = None, **unused: object
    ) -> tuple[Tensor, None]:
        read = states
        if self.read_tokens is not None:
            read = states[:, : self.read_tokens]
            position_bias = None if position_bias is None else position_bias[:, :, : self.read_tokens]
        bias = mask if position_bias is None else position_bias + mask
        query, key, value = map(self._by_head, (self.query(read), self.key(states), self.value(states)))
        if self.fused:
            mixed = nn.functional.scaled_dot_product_attention(query, key, value, bias)
        else:
            mixed = (query @ key.transpose(2, 3) + bias).softmax(-1) @ value
        return self.norm(self.output(mixed.transpose(1, 2).flatten(2)) + read), None

    def _by_head(self, states: Tensor) -> Tensor:
        """Reshape the states to [windows, heads, tokens, head size]."""
        return states.view(*states.shape[:2], self.heads, self.head_size).transpose(1, 2)

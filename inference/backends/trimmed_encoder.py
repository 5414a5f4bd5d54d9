"""A model from windows to raw logits, whose last layer computes only the positions that the head reads."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle
from transformers import PreTrainedModel

from ...checkpoints.settings import OWN_TYPES
from ...prompts import Prompt

# Encoders whose layers are known: every token attends to every other, and a classifier reads the first.
_KNOWN = ("bert", "roberta", "xlm-roberta", "mpnet")


class Reader(nn.Module):
    """Shares a model's weights and leaves the model as it is. It serves prompts of up to `read_tokens` tokens.

    Attention that is not `fused` is spelled out step by step, which is the form that compilers fuse best.
    """

    def __init__(self, model: PreTrainedModel, read_tokens: int, fused: bool = True) -> None:
        super().__init__()
        shared = [*model.parameters(), *model.buffers(), getattr(model, "own_tokenizer", None)]
        self.model = copy.deepcopy(model, {id(one): one for one in shared})
        self.is_own = model.config.model_type in OWN_TYPES
        self.encoder = (self.model.encoder if self.is_own else self.model).base_model
        self.is_known = self.encoder.config.model_type in _KNOWN
        self.takes_types = getattr(self.encoder.config, "type_vocab_size", 0) > 1
        self._cut = _Cut(read_tokens)
        if self.is_known:
            # After the last attention, only the prompt's positions are ever looked at.
            attention = self.encoder.encoder.layer[-1].attention
            if hasattr(attention, "output"):
                attention.output.register_forward_pre_hook(self._cut.inputs)
            else:
                attention.register_forward_hook(self._cut.output)
        skip_padding_search(self.encoder)
        if not fused:
            self.encoder.set_attn_implementation("eager")
        if self.encoder.config.model_type == "mpnet":
            for layer in self.encoder.encoder.layer:
                layer.attention.attn = _MPNetAttention(layer.attention.attn, fused)
        elif self.is_known and not fused:
            for layer in self.encoder.encoder.layer:
                _scale_queries(layer.attention.self)
        self.eval()

    def forward(self, inputs: dict[str, Tensor], prompt: Prompt) -> Tensor:
        """[windows, labels], in fp32."""
        inputs = self._prepared(inputs)
        return (self.model.read_windows(inputs, prompt)[0] if self.is_own else self.model(**inputs).logits).float()

    def read_any_prompt(self, inputs: dict[str, Tensor], averaging: Tensor) -> Tensor:
        """A Demux's pass for tracing, with the prompt's `slot_averaging` as an input.

        A graph cannot tell whose prompt it has. So the logits are those for the model's own prompt, and then those for
        any other: [windows, own labels + the prompt's labels].
        """
        self._cut.tokens = averaging.shape[1]
        states = self.model.label_states(self._prepared(inputs), averaging)
        own = states[:, torch.arange(self.model.config.num_labels) % averaging.shape[0]]
        return torch.cat([self.model.own_logits(own), self.model.shared_logits(states)], 1)

    def _prepared(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return {key: value for key, value in inputs.items() if key != "token_type_ids" or self.takes_types}


def skip_padding_search(encoder: PreTrainedModel) -> RemovableHandle | None:
    """Given a flat mask, transformers looks for padding in it, and that waits for the GPU. This hook spells it out."""
    if encoder.config.model_type not in _KNOWN:
        return None
    return encoder.base_model.register_forward_pre_hook(_spell_out_mask, with_kwargs=True)


def _spell_out_mask(encoder: PreTrainedModel, args: tuple, kwargs: dict[str, Any]) -> None:
    if (mask := kwargs.get("attention_mask")) is not None and mask.dim() == 2:
        kwargs["attention_mask"] = (1 - mask[:, None, None].to(encoder.dtype)) * -1e4


class _MPNetAttention(nn.Module):
    """transformers has no fused attention for MPNet, though its position bias fits in the mask."""

    def __init__(self, plain: Any, fused: bool) -> None:
        super().__init__()
        self.plain, self.fused = plain, fused

    def forward(self, states: Tensor, mask: Tensor, position_bias: Tensor, **unused: object) -> tuple[Tensor]:
        plain = self.plain
        shape = (*states.shape[:2], plain.num_attention_heads, plain.attention_head_size)
        scaled = plain.q(states) * plain.attention_head_size**-0.5
        query, key, value = (one.view(shape).transpose(1, 2) for one in (scaled, plain.k(states), plain.v(states)))
        if self.fused:
            mixed = nn.functional.scaled_dot_product_attention(query, key, value, position_bias + mask, scale=1.0)
        else:
            mixed = (query @ key.transpose(2, 3) + (position_bias + mask)).softmax(-1) @ value
        return (plain.o(mixed.transpose(1, 2).reshape(states.shape)),)


def _scale_queries(attention: Any) -> None:
    """Scale the queries and not the attention scores, so that a compiler folds that into their linear layer."""
    scale, attention.scaling = attention.scaling, 1.0
    attention.query.register_forward_hook(lambda module, inputs, queries: queries * scale)


class _Cut:
    """Hooks that keep the states of the first `tokens` positions."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens

    def inputs(self, module: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return tuple(states[:, : self.tokens] for states in inputs)

    def output(self, module: nn.Module, inputs: object, output: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return output[0][:, : self.tokens], *output[1:]

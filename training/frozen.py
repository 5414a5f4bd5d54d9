"""Quicker LoRA steps under bf16 autocast, which would cast every frozen weight, and each LoRA input twice, per step."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


@contextmanager
def frozen_layers_in_bf16(model: nn.Module) -> Iterator[None]:
    """Hold LoRA's frozen linear layers in bf16. Their exact weights come back afterwards, for the merge."""
    from peft.tuners.lora import LoraLayer

    layers = [module for module in model.modules() if isinstance(module, LoraLayer)]
    exact = [(weight, weight.data) for layer in layers for weight in layer.get_base_layer().parameters()]
    for weight, values in exact:
        weight.data = values.to(torch.bfloat16)
    for layer in layers:
        layer.cast_input_dtype_enabled = False
    try:
        yield
    finally:
        for weight, values in exact:
            weight.data = values.to(weight.device)
        for layer in layers:
            layer.cast_input_dtype_enabled = True

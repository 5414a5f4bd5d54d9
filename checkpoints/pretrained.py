"""Loading pretrained encoders and saved classifiers with transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    TokenizersBackend,
)
from transformers.utils import logging as transformers_logging

from ..errors import InputError, explaining_model

# On a GPU, transformers would otherwise fetch compiled kernels from the Hub, and fail where it cannot.
LOADING = {"dtype": torch.float32, "trust_remote_code": False, "use_kernels": False}


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Silence transformers' warnings."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)


@contextmanager
def loading_model(name: object) -> Iterator[None]:
    """Give a short message if the model cannot be loaded, and silence transformers' report of unused weights."""
    with quiet_transformers(), explaining_model(name):
        yield


def load_backbone(name: str, auto_class: Any = AutoModel) -> tuple[PreTrainedModel, TokenizersBackend]:
    """Load an encoder in fp32, and its tokenizer. Missing weights are an error, and are never filled in at random."""
    with loading_model(name):
        encoder, report = auto_class.from_pretrained(name, output_loading_info=True, **LOADING)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if encoder.config.is_encoder_decoder or any(getattr(module, "is_causal", False) for module in encoder.modules()):
        raise InputError(
            f"{name} is not an encoder: in a {encoder.config.model_type} model, a prompt cannot see the text."
        )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        what = "all its weights" if auto_class is AutoModel else "a pretrained MLM head"
        raise InputError(f"{name} does not have {what}: {missing[0]} is missing.")
    if not tokenizer.is_fast:
        raise InputError(f"{name} has no tokenizer.json, which is needed to find the labels' positions.")
    encoder.config.name_or_path = ""  # it may be a local path, and it would be saved with the checkpoint
    return encoder, tokenizer


def load_classifier(folder: Path) -> PreTrainedModel:
    """Load a saved classifier in fp32, and refuse one that lacks a weight."""
    model, report = AutoModelForSequenceClassification.from_pretrained(folder, output_loading_info=True, **LOADING)
    if report["missing_keys"]:
        raise InputError(f"{folder} is damaged: it lacks the weight {min(report['missing_keys'])}.")
    return model

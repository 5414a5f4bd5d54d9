"""Finding and loading a model: a starter's name, a folder or a Hub id. No code from the checkpoint is run."""

import json
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download

from ..configuration_emo import FORMAT_VERSION
from ..errors import InputError
from ..registration import MODELS, EmoTokenizer
from ..starters import STARTERS, starter_names
from .adapters import ADAPTER_WEIGHTS, merged_checkpoint
from .backbones import loading_model


def checkpoint_folder(name: str | Path) -> Path:
    """A local folder with the whole checkpoint. An adapter is merged into its backbone on first use."""
    folder = Path(name).expanduser()
    if str(name) in starter_names() and not (folder / "config.json").is_file():
        folder = STARTERS / str(name)
    elif not folder.is_dir():
        if "/" not in str(name) or str(name).startswith((".", "/", "~")):
            raise InputError(
                f"There is no model {str(name)!r}. Name a folder, a Hub id or: {', '.join(starter_names())}."
            )
        with loading_model(name):
            folder = Path(
                snapshot_download(str(name), allow_patterns=["*.json", "*.safetensors"], ignore_patterns="*/*")
            )
    if not (folder / "config.json").is_file():
        raise InputError(f"{name} is not a checkpoint: it has no config.json.")
    with loading_model(name):
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    if config.get("model_type") not in MODELS:
        raise InputError(f"{name} is a {config.get('model_type')} model, not a Demux or MEmo checkpoint.")
    if config.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(f"{name} was saved by a newer demux-memo. Upgrade demux-memo.")
    return merged_checkpoint(folder) if (folder / ADAPTER_WEIGHTS).is_file() else folder


def load_checkpoint(name: str | Path) -> tuple[Any, EmoTokenizer]:
    """The model, in fp32 and ready to predict, and its tokenizer."""
    folder = checkpoint_folder(name)
    with loading_model(name):
        model_type = json.loads((folder / "config.json").read_text(encoding="utf-8"))["model_type"]
        model, report = MODELS[model_type].from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
        if report["missing_keys"]:
            raise InputError(f"{name} is damaged: it lacks the weight {min(report['missing_keys'])}.")
        return model, EmoTokenizer.from_pretrained(folder)

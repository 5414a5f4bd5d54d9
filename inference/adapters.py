"""Adapters: LoRA matrices and a head in half precision, which become a checkpoint once merged into their backbone."""

import hashlib
import json
import logging
import shutil
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from .. import __version__
from ..errors import InputError
from ..registration import MODELS, EmoTokenizer
from .backbones import load_backbone, loading_model

logger = logging.getLogger(__name__)

ADAPTER_WEIGHTS = "adapter.safetensors"
ADAPTER_SETTINGS = "adapter.json"


def weights_digest(module: torch.nn.Module) -> str:
    """A hash of the parameters' values. Their names and order, which transformers may change, play no part."""
    digests = sorted(
        hashlib.sha256(weight.detach().cpu().flatten().view(torch.uint8).numpy().data).digest()
        for weight in module.parameters()
    )
    return hashlib.sha256(b"".join(digests)).hexdigest()


def add_lora(model: Any, rank: int) -> Any:
    """Wrap a model so that only its head and LoRA matrices, on the encoder's linear layers, are trained."""
    from peft import LoraConfig, get_peft_model  # slow to import

    layers = {module for module in model.encoder.modules() if isinstance(module, torch.nn.Linear)}
    layers.discard(model.encoder.get_output_embeddings())  # tied to the input embeddings
    targets = [name for name, module in model.named_modules() if module in layers]
    head = ["head.hidden", "head.output"] if hasattr(model, "head") else None
    model.name_or_path = ""  # peft would look this name up on the Hub at each save
    return get_peft_model(model, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets, modules_to_save=head))


def merge_lora(wrapped: Any, weights: dict[str, torch.Tensor] | None = None) -> tuple[Any, dict[str, torch.Tensor]]:
    """The plain model with the adapter merged in, and the adapter. It is rounded first, so both score alike."""
    from peft import get_peft_model_state_dict, set_peft_model_state_dict

    own = get_peft_model_state_dict(wrapped, save_embedding_layers=False)
    weights = weights or {key: value.detach().half().cpu() for key, value in own.items()}
    if weights.keys() != own.keys():
        raise InputError(f"The adapter does not fit its backbone, at {min(weights.keys() ^ own.keys())}.")
    set_peft_model_state_dict(wrapped, dict(weights))
    return wrapped.merge_and_unload().requires_grad_(), weights


def save_adapter(folder: Path, config: Any, weights: dict[str, torch.Tensor], settings: dict[str, Any]) -> None:
    """`settings` holds the `backbone`'s name, its `weights_digest`, the LoRA `rank` and the `normalization`."""
    folder.mkdir(exist_ok=True)
    config.to_json_file(folder / "config.json")
    save_file(weights, folder / ADAPTER_WEIGHTS)
    (folder / ADAPTER_SETTINGS).write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


def merged_checkpoint(folder: Path) -> Path:
    """The adapter's full checkpoint, built once in the Hugging Face cache. It appears whole or not at all."""
    with loading_model(folder):
        contents = b"".join((folder / name).read_bytes() for name in (ADAPTER_WEIGHTS, ADAPTER_SETTINGS, "config.json"))
    digest = hashlib.sha256(contents + __version__.encode()).hexdigest()[:16]
    target = Path(constants.HF_ASSETS_CACHE) / "demux-memo" / digest
    if not target.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.is_dir():
                scratch = target.with_suffix(".partial")
                shutil.rmtree(scratch, ignore_errors=True)
                for part in _merge(folder):
                    part.save_pretrained(scratch)
                scratch.rename(target)
    return target


def _merge(folder: Path) -> tuple[Any, EmoTokenizer]:
    settings = json.loads((folder / ADAPTER_SETTINGS).read_text(encoding="utf-8"))
    saved = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    logger.info("First use of %s: merging it into %s.", folder.name, settings["backbone"])
    model_class = MODELS[saved["model_type"]]
    config = model_class.config_class.from_dict(saved)
    encoder, tokenizer = load_backbone(settings["backbone"], model_class.encoder_class(config))
    config.encoder_config = encoder.config
    model = model_class(config, encoder)
    if weights_digest(model.encoder) != settings["weights_digest"]:
        raise InputError(f"The weights of {settings['backbone']} are not the ones that {folder.name} was trained on.")
    model, _ = merge_lora(add_lora(model, settings["rank"]), load_file(folder / ADAPTER_WEIGHTS))
    return model, EmoTokenizer.from_backbone(tokenizer, settings["normalization"])

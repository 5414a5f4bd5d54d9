"""A run's LoRA adapter: a new one on a plain encoder, or the continuation of the one that a starter has."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peft import PeftModel
from safetensors.torch import load_file
from torch import Tensor

from ..checkpoints import lora
from ..checkpoints.files import ADAPTER_SETTINGS, ADAPTER_WEIGHTS
from ..checkpoints.locate import adapter_folder
from ..checkpoints.pins import backbone_pins
from ..errors import InputError
from ..modeling_emo import EmoModel
from .arguments import EmotionTrainingArguments


@dataclass(frozen=True)
class Origin:
    """What `build_model` started from: a plain encoder, or one of our checkpoints."""

    name: str
    is_checkpoint: bool


class RunAdapter:
    """Adds LoRA to a model before training, merges it afterwards, and saves it as one adapter for the backbone."""

    def __init__(self, model: EmoModel, normalization: str, args: EmotionTrainingArguments) -> None:
        self._rank, self._layers = args.lora_rank, args.lora_layers
        self._weights: dict[str, Tensor] = {}
        self._settings: dict[str, Any] = {}
        self._is_merged = False
        if not args.save_adapter:
            return
        origin: Origin | None = getattr(model, "origin", None)
        if origin and not origin.is_checkpoint:
            self._settings = {"backbone": origin.name, "weights_digest": lora.weights_digest(model.encoder)}
            self._settings |= {"rank": self._rank} | ({"layers": self._layers} if self._layers else {})
        elif folder := origin and adapter_folder(origin.name):
            self._settings = json.loads((folder / ADAPTER_SETTINGS).read_text(encoding="utf-8"))
            self._weights = load_file(folder / ADAPTER_WEIGHTS)
            if self._settings["rank"] != self._rank:
                raise InputError(
                    f"To go on with the adapter of {folder.name}, set lora_rank to {self._settings['rank']}."
                )
            if (earlier := self._settings.pop("layers", 0)) and self._layers:
                self._settings["layers"] = max(earlier, self._layers)
        else:
            raise InputError("save_adapter needs a plain encoder, a starter or an adapter's folder to start from.")
        if "tokenizer_digest" not in self._settings:
            self._settings |= backbone_pins(self._settings["backbone"])
        self._settings["normalization"] = normalization

    def add_to(self, model: EmoModel) -> PeftModel:
        """The wrapped model, which scores as the plain one did."""
        wrapped = lora.add_lora(model, self._rank, layers=self._layers)
        lora.unmerge_lora(wrapped, self._weights)
        return wrapped

    def merge(self, wrapped: PeftModel) -> EmoModel:
        """The plain model, with what was learned merged in."""
        model, trained = lora.merge_lora(wrapped)
        self._weights |= trained  # the layers below `lora_layers` keep their earlier matrices
        self._is_merged = True
        return model

    def save(self, folder: Path, model: EmoModel) -> None:
        """Write the adapter, once training has ended."""
        if self._is_merged:
            lora.save_adapter(folder, model.config, self._weights, self._settings)

"""Loading a checkpoint into torch. No code from the checkpoint is run."""

from pathlib import Path

from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel, TokenizersBackend

from ..errors import InputError
from ..registration import EmoTokenizer
from .locate import checkpoint_folder
from .pretrained import LOADING, loading_model
from .settings import OWN_TYPES


def load_checkpoint(name: str | Path) -> tuple[PreTrainedModel, TokenizersBackend]:
    """The model, in fp32 and ready to predict, and its tokenizer."""
    folder = checkpoint_folder(name)
    with loading_model(name):
        model, report = AutoModelForSequenceClassification.from_pretrained(folder, output_loading_info=True, **LOADING)
        if report["missing_keys"]:
            raise InputError(f"{name} is damaged: it lacks the weight {min(report['missing_keys'])}.")
        if model.config.model_type in OWN_TYPES:
            return model, EmoTokenizer.from_pretrained(folder)
        return model, AutoTokenizer.from_pretrained(folder, trust_remote_code=False, split_special_tokens=True)

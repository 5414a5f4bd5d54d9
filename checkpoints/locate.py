"""Finding a model's files, without torch: from a starter's name, a folder or a Hub id."""

import hashlib
import json
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import InputError, explaining_model
from ..starters import STARTERS, starter_names
from ..versions import CHECKPOINT_FORMAT
from .cache import build_once, cache_folder, files_digest
from .settings import OWN_TYPES

ADAPTER_WEIGHTS = "adapter.safetensors"
ADAPTER_SETTINGS = "adapter.json"
_FILES = ["*.json", "*.safetensors", "vocab.txt", "merges.txt", "*.model"]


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
        from huggingface_hub import snapshot_download

        with explaining_model(name):
            folder = Path(snapshot_download(str(name), allow_patterns=_FILES, ignore_patterns="*/*"))
    if not (folder / "config.json").is_file():
        raise InputError(f"{name} is not a checkpoint: it has no config.json.")
    with explaining_model(name):
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        kind = config.get("model_type")
    if not is_emotion_model(config):
        raise InputError(f"{name} is a {kind} model, not a Demux or MEmo checkpoint or a multi-label classifier.")
    if config.get("format_version", CHECKPOINT_FORMAT) > CHECKPOINT_FORMAT:
        raise InputError(f"{name} was saved by a newer demux-memo. Upgrade demux-memo.")
    return _merged(folder) if (folder / ADAPTER_WEIGHTS).is_file() else folder.absolute()


def is_emotion_model(config: dict[str, Any]) -> bool:
    """Whether a config.json is that of a model which labels texts as it is."""
    return config.get("model_type") in OWN_TYPES or config.get("problem_type") == "multi_label_classification"


def checkpoint_digest(folder: Path) -> str:
    """Changes with any file that decides the scores."""
    found = {path for pattern in [*_FILES, "pytorch_model*.bin"] for path in folder.glob(pattern)}
    # Users keep their own JSON files beside a checkpoint.
    own = ("config", "model", "tokenizer", "vocab", "special_tokens", "added_tokens")
    return files_digest(path for path in found if path.suffix != ".json" or path.name.startswith(own))


def _merged(folder: Path) -> Path:
    with explaining_model(folder):
        contents = b"".join((folder / name).read_bytes() for name in (ADAPTER_WEIGHTS, ADAPTER_SETTINGS, "config.json"))

    def merge(target: Path) -> None:
        from .lora import merge_adapter

        for part in merge_adapter(folder):
            part.save_pretrained(target)

    return build_once(cache_folder(hashlib.sha256(contents + __version__.encode()).hexdigest()[:16]), merge)

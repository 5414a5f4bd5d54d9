"""Finding a model's files, without torch: from a starter's name, a folder or a Hub id."""

import json
import logging
import os
from pathlib import Path
from typing import Any

from ..advice import Advice
from ..errors import InputError, explaining, explaining_model
from ..starters import STARTERS, starter_names
from ..versions import CHECKPOINT_FORMAT
from .cache import build_once, cache_root, recorded_digest
from .files import (
    ADAPTER_SETTINGS,
    ADAPTER_WEIGHTS,
    CHECKPOINT_FILES,
    checkpoint_digest,
    files_digest,
    match_config_mode,
)
from .kinds import SENTENCE_ENCODER, classifier_kind

logger = logging.getLogger(__name__)

# The small sentence encoders of conversion and topics, which students also start from.
ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SEEDS = "seeds.json"  # marks the folder of a run with several seeds, and lists them
MERGE_VERSION = 1  # raise it when merging an adapter would give other scores


class Checkpoint:
    """A model's files on this machine. An adapter is merged into its backbone on first use.

    Attributes:
        source: The folder of the whole checkpoint, or of the adapter.
        digest: The whole checkpoint's `checkpoint_digest`.
        model_type: The name that `kind_named` takes.
    """

    def __init__(self, name: str | Path) -> None:
        self.source = _source_folder(name)
        self.is_adapter = is_adapter(self.source)
        self.model_type = str(read_config(self.source).get("model_type"))
        if self.is_adapter:  # a compiled model never reads the merged files, so they are checked only when loaded
            recorded = recorded_digest(cache_root() / _merged_key(self.source))
            self.digest = recorded or checkpoint_digest(self.folder())
        else:
            self.digest = checkpoint_digest(self.source)

    def folder(self) -> Path:
        """Return the folder of the whole checkpoint."""
        return _merged(self.source) if self.is_adapter else self.source

    def check_unchanged(self) -> None:
        """Refuse files that were replaced since `digest` was taken."""
        if not self.is_adapter and checkpoint_digest(self.source) != self.digest:
            raise InputError(f"{self.source} changed after it was loaded. Load it again.")


class SentenceEncoder(Checkpoint):
    """A pretrained encoder's files, from a folder or a Hub id."""

    def __init__(self, name: str) -> None:
        folder = local_folder(name)
        self.source, self.is_adapter, self.model_type = folder or _downloaded(name), False, SENTENCE_ENCODER
        if not (self.source / "config.json").is_file():
            raise InputError(f"{name} is not a sentence encoder: it has no config.json.")
        if (kind := classifier_kind(read_config(self.source).get("model_type"))).has_own_code:
            advice = Advice("model", name, purpose="To convert with it")
            raise InputError(f"{name} is a {kind.title} checkpoint, not a sentence encoder.", advice)
        if not folder and not any(self.source.glob("*.safetensors")):
            self.source = _downloaded(name, "pytorch_model*.bin")
        self.digest = checkpoint_digest(self.source)


def checkpoint_folder(name: str | Path) -> Path:
    """Return a local folder with the whole checkpoint. An adapter is merged into its backbone on first use."""
    folder = _source_folder(name)
    return _merged(folder) if is_adapter(folder) else folder


def local_folder(name: str | Path) -> Path | None:
    """Return the local folder or the starter of this name, if there is one."""
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own fails on an unknown ~user)
    if str(name) in starter_names() and not (folder / "config.json").is_file():
        return STARTERS / str(name)
    return folder.absolute() if folder.is_dir() else None


def is_adapter(folder: Path) -> bool:
    """Return whether the folder holds an adapter, and not a whole checkpoint."""
    return (folder / ADAPTER_WEIGHTS).is_file()


def adapter_folder(name: str | Path) -> Path | None:
    """Return the starter or the local folder of this name, if it holds an adapter."""
    folder = local_folder(name)
    return folder if folder and is_adapter(folder) else None


def is_emotion_model(config: dict[str, Any]) -> bool:
    """Return whether a config.json belongs to a model that can label texts without further training."""
    return (
        classifier_kind(config.get("model_type")).has_own_code
        or config.get("problem_type") == "multi_label_classification"
    )


def read_config(folder: Path) -> dict[str, Any]:
    """Read the folder's config.json."""
    with explaining(f"{folder / 'config.json'} is damaged", "Copy or export the model again."):
        return dict(json.loads((folder / "config.json").read_text(encoding="utf-8")))


def seed_folders(name: str | Path) -> list[Path]:
    """Return the checkpoints that a run with several seeds made, or an empty list for any other model."""
    if (folder := local_folder(name)) is None or not (folder / SEEDS).is_file():
        return []
    with explaining(f"{folder / SEEDS} is damaged", "Train the models again."):
        runs = [folder / f"seed-{seed}" for seed in json.loads((folder / SEEDS).read_text(encoding="utf-8"))["seeds"]]
    if unfinished := [run for run in runs if not (run / "results.json").is_file()]:
        raise InputError(f"{unfinished[0]} is not finished. Run its training command again to carry on.")
    return runs


def _source_folder(name: str | Path) -> Path:
    if (folder := local_folder(name)) is None:
        if "/" not in str(name) or str(name).startswith((".", "/", "~")):
            raise InputError(
                f"There is no model {str(name)!r}. Name a folder, a Hub id or: {', '.join(starter_names())}."
            )
        folder = _downloaded(str(name))
    if runs := seed_folders(folder):
        raise InputError(f"{name} holds one model for each seed. Name one of them, such as {runs[0]}.")
    if not (folder / "config.json").is_file():
        raise InputError(f"{name} is not a checkpoint: it has no config.json.")
    config = read_config(folder)
    if not is_emotion_model(config):
        kind = config.get("model_type")
        raise InputError(f"{name} is a {kind} model, not a Demux or MEmo checkpoint or a multi-label classifier.")
    if config.get("format_version", CHECKPOINT_FORMAT) > CHECKPOINT_FORMAT:
        raise InputError(f"{name} was saved by a newer demux-memo. Upgrade demux-memo.")
    return folder


def _downloaded(name: str, *more: str) -> Path:
    from huggingface_hub import snapshot_download

    with explaining_model(name):
        return Path(snapshot_download(name, allow_patterns=[*CHECKPOINT_FILES, *more], ignore_patterns="*/*"))


def _merged_key(adapter: Path) -> str:
    with explaining_model(adapter):
        digest = files_digest(adapter / name for name in (ADAPTER_WEIGHTS, ADAPTER_SETTINGS, "config.json"))
    return f"merged-{MERGE_VERSION}-{digest[:16]}"


def _merged(adapter: Path) -> Path:
    def merge(target: Path) -> None:
        from .lora import Adapter

        with explaining(f"Could not merge the adapter {adapter}", f"Check its files, and the space in {cache_root()}."):
            logger.info("First use of %s: merging it into its backbone.", adapter.name)
            for part in Adapter.load(adapter).merged(read_config(adapter)):
                part.save_pretrained(target)
            match_config_mode(target)

    return build_once(_merged_key(adapter), merge, checkpoint_digest)

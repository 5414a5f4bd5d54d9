"""The data sets that a command can name."""

from collections.abc import Sequence
from typing import Any

from ...errors import InputError
from .goemotions import load_goemotions
from .semeval import load_semeval
from .single_label import load_tec


def load_benchmark(name: str, languages: Sequence[str], data_dir: str | None) -> dict[str, Any]:
    """The splits of "semeval", "goemotions" or "tec", without the training rows whose id is in another split."""
    if name == "tec":
        return {"train": load_tec(data_dir)}
    splits = load_semeval(languages, data_dir) if name == "semeval" else load_goemotions(data_dir)
    column = "ID" if name == "semeval" else "id"
    held_out = {value for part, split in splits.items() if part != "train" for value in split[column][:]}
    kept = [at for at, value in enumerate(splits["train"][column][:]) if value not in held_out]
    if not kept:
        raise InputError(f"Every {column} in the train split of {name} is also in its dev or test split.")
    return {**splits, "train": splits["train"].select(kept)}

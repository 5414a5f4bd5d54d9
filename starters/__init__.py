"""Adapters of the ready-made models, each beside the recipe that trains it."""

from pathlib import Path

DEFAULT_MODEL = "demux-multi"
STARTERS = Path(__file__).parent


def starter_names() -> list[str]:
    """The ready-made models."""
    return sorted(path.parent.name for path in STARTERS.glob("*/adapter.json"))

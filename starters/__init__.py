"""Adapters of the ready-made models, each beside the recipe that trains it."""

from pathlib import Path

DEFAULT_MODEL = "demux-en"
EARLIER_WEIGHTS = (
    "If an earlier release began it, pass --model demux-en-v1 for 0.1's demux-en, "
    "and --model demux-en-v2 or --model demux-multi-v1 for 0.2's."
)
STARTERS = Path(__file__).parent


def starter_names() -> list[str]:
    """The ready-made models."""
    return sorted(path.parent.name for path in STARTERS.glob("*/adapter.json"))

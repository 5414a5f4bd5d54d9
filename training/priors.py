"""c of the paper: how related two emotions are, from 0 (opposed) over 0.5 (unrelated) to 1."""

from collections.abc import Sequence

import numpy as np
import torch

from ..errors import InputError
from ..inference.scoring import label_correlation

_WHEEL = ("fear", "submission", "trust", "love", "joy", "optimism", "anticipation", "aggressiveness", "anger",
          "contempt", "disgust", "remorse", "sadness", "disapproval", "surprise", "awe")  # fmt: skip
ANGLES = {emotion: 22.5 * step for step, emotion in enumerate(_WHEEL)}
ANGLES["pessimism"] = ANGLES["optimism"] + 180


def label_prior(kind: str, names: Sequence[str], gold: np.ndarray) -> torch.Tensor | None:
    """[labels, labels] from the training labels ("empirical") or Plutchik's wheel ("plutchik"), else None."""
    if kind == "empirical":
        relation = label_correlation(gold)
    elif kind == "plutchik":
        if missing := [name for name in names if name.lower() not in ANGLES]:
            raise InputError(f"Plutchik's wheel has no place for: {', '.join(missing)}. Use the empirical prior.")
        angles = np.radians([ANGLES[name.lower()] for name in names])
        relation = np.cos(angles[:, None] - angles[None, :])
    else:
        return None
    return torch.tensor((relation + 1) / 2, dtype=torch.float32)

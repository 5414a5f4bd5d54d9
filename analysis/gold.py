"""Scoring a model against gold labels."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..corpora.labels import LabelledTexts, labelled_texts
from ..corpora.tables.table import Table
from ..errors import InputError
from . import metrics

logger = logging.getLogger(__name__)


def gold_for(
    table: Table,
    text_column: str,
    label_columns: Sequence[str] | None,
    chosen: dict[str, list[str]],
    own: Sequence[str],
    user_order: bool,
) -> LabelledTexts:
    """The gold of the chosen labels. A cluster is true where it, or any member, is.

    `own` are the model's labels. Gold may be indices only if `chosen` is in the `user_order`.
    """
    names = list(dict.fromkeys([*own, *chosen, *(word for words in chosen.values() for word in words)]))
    data = labelled_texts(
        table, text_column, label_columns, names, partial=True, order=list(chosen) if user_order else None
    )
    columns = {
        label: [at for at, name in enumerate(data.names) if name in (label, *words)] for label, words in chosen.items()
    }
    scored = [label for label in chosen if columns[label]]
    if not scored:
        raise InputError(f"{table.name} has no column for any of the labels: {', '.join(chosen)}.")
    if len(scored) < len(chosen):
        logger.info("Scoring only the labels that %s has: %s.", table.name, ", ".join(scored))
    gold = np.column_stack([data.gold[:, columns[label]].any(1) for label in scored])
    if unused := [label for at, label in enumerate(scored) if not gold[:, at].any()]:
        logger.warning(
            "The gold never has %s. If nobody looked for them, leave them out with --labels.", ", ".join(unused)
        )
    return LabelledTexts(data.texts, scored, gold, data.positions)


def evaluate_scores(
    scores: np.ndarray, decisions: np.ndarray, gold: np.ndarray, labels: Sequence[str]
) -> dict[str, Any]:
    """What `demux-memo evaluate --json` prints. The arrays are [texts, labels], and every figure is a fraction."""
    per_label = metrics.per_label(decisions, gold, labels)
    for at, label in enumerate(labels):
        per_label[label] |= {
            "true_rate": float(gold[:, at].mean()),
            "mean_score": float(scores[:, at].mean(dtype=float)),
            "calibration_error": metrics.calibration_error(scores[:, at], gold[:, at]),
        }
    return {
        **metrics.summary(decisions, gold),
        "intervals": metrics.bootstrap_intervals(decisions, gold),
        "calibration_error": float(np.mean([row["calibration_error"] for row in per_label.values()])),
        "examples": len(gold),
        "per_label": per_label,
    }

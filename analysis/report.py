"""One self-contained HTML page about a labelled corpus."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from ..corpora.labels import LabelledTexts
from ..corpora.tables.table import Table
from ..errors import InputError
from . import metrics
from .gold import evaluate_scores

EXAMPLES_PER_LABEL = 3
WORST_ERRORS = 15
SHOWN_CHARACTERS = 600


def render_report(
    table: Table,
    text_column: str,
    labels: list[str],
    scores: np.ndarray,
    decisions: np.ndarray,
    gold: LabelledTexts | None = None,
    groups: tuple[str, list[str], np.ndarray] | None = None,
) -> str:
    """`scores` and `decisions` are [rows of the table, labels]. Rows without scores are counted and left out.

    `groups` is a column's name, then what `group_rows` gives for it.
    """
    has_scores = ~np.isnan(scores).any(1)
    if not has_scores.any():
        raise InputError(f"No row of {table.name} has a text with scores.")
    positions = np.flatnonzero(has_scores)
    scores, decisions, count = scores[has_scores], decisions[has_scores], len(positions)
    counts = decisions.sum(0)
    together = np.stack([decisions[column].sum(0) for column in decisions.T])  # [labels, labels]
    page: dict[str, Any] = {
        "name": table.name,
        "labels": labels,
        "count": count,
        "unscored": len(has_scores) - count,
        "without_emotion": 1 - decisions.any(1).mean(),
        "prevalence": sorted(_prevalence(labels, scores, decisions), key=lambda row: -row["mean"][0]),
        "co_occurrence": together / np.maximum(counts, 1)[:, None],
        "typical": {label: _typical(scores[:, at], decisions[:, at]) for at, label in enumerate(labels)},
        "scores": scores,
    }
    shown = {row for rows in page["typical"].values() for row in rows}
    if groups:
        page["by"], names, members = groups
        masks = (members[has_scores] == at for at in range(len(names)))
        page["groups"] = [
            (name, int(mask.sum()), _prevalence(labels, scores[mask], decisions[mask]))
            for name, mask in zip(names, masks, strict=True)
            if mask.any()
        ]
    if gold is not None:
        kept = has_scores[gold.positions]
        rows, columns = np.searchsorted(positions, gold.positions[kept]), [labels.index(name) for name in gold.names]
        page["gold"] = _against_gold(
            gold.names, rows, scores[rows][:, columns], decisions[rows][:, columns], gold.gold[kept]
        )
        shown |= {error["row"] for error in page["gold"]["errors"]}
    wanted = {int(positions[row]): row for row in shown}
    page["texts"] = {wanted[at]: str(row[text_column]) for at, (_, row) in enumerate(table.rows()) if at in wanted}

    environment = Environment(loader=PackageLoader("demux_memo", "analysis"), autoescape=True, trim_blocks=True)
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    return environment.get_template("report.html.jinja").render(page, shown_characters=SHOWN_CHARACTERS)


def _prevalence(labels: Sequence[str], scores: np.ndarray, decisions: np.ndarray) -> list[dict[str, Any]]:
    return [
        {"label": label, "mean": _wilson(mean, len(scores)), "share": _wilson(share, len(scores))}
        for label, mean, share in zip(labels, scores.mean(0, dtype=float), decisions.mean(0), strict=True)
    ]


def _wilson(rate: float, count: int) -> tuple[float, float, float]:
    """The rate, and the ends of its 95% Wilson interval."""
    z2 = 1.96**2 / count
    centre, half = rate + z2 / 2, np.sqrt(z2 * rate * (1 - rate) + z2**2 / 4)
    return rate, max((centre - half) / (1 + z2), 0), (centre + half) / (1 + z2)


def _typical(scores: np.ndarray, predicted: np.ndarray) -> list[int]:
    """The predicted rows with the highest scores. Copies of a text have one score, and count once."""
    rows = np.flatnonzero(predicted)
    _, first = np.unique(-scores[rows], return_index=True)
    return rows[first[:EXAMPLES_PER_LABEL]].tolist()


def _against_gold(
    names: list[str], rows: np.ndarray, scores: np.ndarray, decisions: np.ndarray, gold: np.ndarray
) -> dict[str, Any]:
    wrong = decisions != gold
    badness = (np.abs(scores - gold) * wrong).sum(1)
    worst = [at for at in np.argsort(-badness, kind="stable")[:WORST_ERRORS] if wrong[at].any()]
    labels = np.array(names)
    return evaluate_scores(scores, decisions, gold, names) | {
        "names": names,
        "reliability": [
            list(zip(*metrics.reliability(*pair), strict=True)) for pair in zip(scores.T, gold.T, strict=True)
        ],
        "gold_correlation": metrics.label_correlation(gold),
        "predicted_correlation": metrics.label_correlation(decisions),
        "errors": [
            {"row": int(rows[at]), "gold": labels[gold[at]], "predicted": labels[decisions[at]]} for at in worst
        ],
    }

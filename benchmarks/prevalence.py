"""How often a report's corrected 95% intervals cover the truth, and how wide they are beside the sample's own.

Each labelled test set is a corpus, of which random rows count as checked. "by group" splits it into four by text
length. "adapted" first adapts the model on the same checked rows. A rare label has a share under 5%.
"""

import numpy as np
import pandas as pd
from common import arguments
from labelled_sets import labelled_sets
from scipy.special import expit
from scipy.stats import binomtest

from demux_memo.analysis.statistics.prevalence import Sums, corrected_shares, group_sums
from demux_memo.checkpoints.load import load_checkpoint
from demux_memo.corpora.labels import LabelledTexts
from demux_memo.training.adapting.last_layer import read_last_layer, relabel
from demux_memo.training.adapting.regression import Readings
from demux_memo.training.adapting.validation import Decider, cross_fit, draw_folds

RARE, GROUPS = 0.05, 4
Draw = tuple[np.ndarray, np.ndarray, np.ndarray]  # whether it covers, its width, and that of the sample's own


def draw(scores: np.ndarray, gold: np.ndarray, groups: np.ndarray, rows: np.ndarray, wilson: np.ndarray) -> Draw:
    _, low, high = corrected_shares(sums := Sums.of(scores, groups, rows, gold[rows]))
    truth, sizes, hits = group_sums(gold, groups) / sums.rows, sums.checked.astype(int), sums.gold.astype(int)
    return (low <= truth) & (truth <= high), high - low, wilson[sizes, hits]


def wilson_widths(most: int) -> np.ndarray:
    """[rows, hits]: the width of the interval from the checked rows alone."""
    widths = np.ones((most + 1, most + 1))
    for size in {*range(1, most // 2 + 1), most}:
        for hits in range(size // 2 + 1):
            widths[size, [hits, size - hits]] = np.ptp(binomtest(hits, size).proportion_ci(method="wilson"))
    return widths


def adapted_scores(readings: Readings, data: LabelledTexts, rows: np.ndarray) -> np.ndarray:
    gold, folds = data.gold[rows], draw_folds(data.select(rows).texts, 0)
    fitted = cross_fit(readings.select(rows), gold, np.zeros(gold.shape[1], bool), False, folds)
    return Decider.fit(fitted.held_out, gold, False).scores(fitted.update.logits(readings))


if __name__ == "__main__":
    args = arguments(__doc__, model="emo-en-fast", rows=3000, draws=2000, adapted_draws=200)
    wilson, results = wilson_widths(200), []
    for name, data in labelled_sets(args.data_dir, args.rows):
        source, tokenizer = load_checkpoint(args.model)
        labels = [label for label in data.names if label in source.config.label2id]
        data.gold, data.names = data.gold[:, [data.names.index(label) for label in labels]], labels
        readings = read_last_layer(*relabel(args.model, source, tokenizer, labels)[:2], None, data.texts)
        scores, whole = expit(readings.logits), np.zeros(len(data), int)
        by_length = np.argsort(np.argsort([len(text) for text in data.texts])) * GROUPS // len(data)
        for size in (100, 200):
            for case, groups in {"overall": whole, "by group": by_length, "adapted": whole}.items():
                random, draws = np.random.default_rng(size), []
                for _ in range(args.adapted_draws if case == "adapted" else args.draws):
                    rows = random.choice(len(data), size, replace=False)
                    used = adapted_scores(readings, data, rows) if case == "adapted" else scores
                    draws.append(draw(used, data.gold, groups, rows, wilson))
                covers, width, alone = np.mean(draws, axis=0)
                truth = group_sums(data.gold, groups) / np.bincount(groups)[:, None]
                columns = {"rare": truth < RARE, "coverage": covers, "width": width / alone}
                frame = pd.DataFrame({key: values.ravel() for key, values in columns.items()})
                results.append(frame.assign(corpus=name, case=case, checked=size))
        print(f"{name}: {len(data):,} texts, {len(labels)} labels", flush=True)
    figures = {"labels": ("coverage", "size"), "coverage": ("coverage", "mean"), "lowest": ("coverage", "min")}
    for keys in (["case", "checked"], ["case", "checked", "rare"], ["case", "corpus"]):
        print(pd.concat(results).groupby(keys, sort=False).agg(**figures, width=("width", "mean")).round(3), end="\n\n")

"""The dev measure for labels chosen at run time: ROC-AUC of words that no model trains on, on GoEmotions' dev split.

Each word stands for one of its labels. The comments are 35 for each of those labels and of six common ones.
"""

import numpy as np
from common import arguments
from sklearn.metrics import roc_auc_score

from demux_memo import EmotionClassifier, load_goemotions
from demux_memo.corpora.labels import LabelledTexts, from_dataset
from demux_memo.corpora.overlap import unseen

WORDS = {
    "embarrassment": "humiliation",
    "remorse": "regret",
    "disappointment": "dismay",
    "disapproval": "objection",
    "confusion": "bewilderment",
    "gratitude": "thankfulness",
}
COMMON = ["anger", "disgust", "fear", "sadness", "joy", "annoyance"]


def comments(data_dir: str | None) -> LabelledTexts:
    data, random = load_goemotions(data_dir), np.random.default_rng(0)
    dev = from_dataset(data["validation"])
    dev = dev.select(unseen(dev.texts, data["train"]["text"][:]))
    having = (np.flatnonzero(dev.gold[:, dev.names.index(label)]) for label in [*WORDS, *COMMON])
    return dev.select(sorted({row for rows in having for row in random.permutation(rows)[:35]}))


def aucs(classifier: EmotionClassifier, dev: LabelledTexts) -> np.ndarray:
    gold = dev.gold[:, [dev.names.index(label) for label in WORDS]]
    return roc_auc_score(gold, classifier.predict(dev.texts, list(WORDS.values())).scores, average=None)


if __name__ == "__main__":
    args = arguments(__doc__, models="demux-en,demux-multi")
    dev = comments(args.data_dir)
    for name in args.models.split(","):
        values = aucs(EmotionClassifier.from_pretrained(name), dev)
        print(f"{name}: mean ROC-AUC {values.mean():.3f} on {len(dev)} comments, {values.round(3)}", flush=True)

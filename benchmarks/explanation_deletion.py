"""On SemEval's dev tweets: how far the top label's score falls when its top words are deleted, and random ones."""

import numpy as np
from common import arguments

from demux_memo import EmotionClassifier, load_semeval
from demux_memo.inference.explanations import Explanation

RANDOM_DRAWS = 5


def without(explanation: Explanation, words: np.ndarray) -> str:
    text = explanation.prediction.text or ""
    for start, stop in sorted((explanation.spans[at] for at in words), reverse=True):
        text = f"{text[:start]} {text[stop:]}"
    return text


if __name__ == "__main__":
    args = arguments(__doc__, model="demux-en", texts=60, seed=0)
    classifier, random = EmotionClassifier.from_pretrained(args.model), np.random.default_rng(args.seed)
    tweets = load_semeval("en", args.data_dir)["validation"].shuffle(seed=args.seed)["Tweet"]
    explanations = [classifier.explain(text) for text in [t for t in tweets if len(t.split()) > 5][: args.texts]]
    for count in (1, 3):
        falls = []
        for explanation in explanations:
            label = max(explanation.prediction.scores, key=explanation.prediction.scores.get)
            choices = [np.argsort(explanation.attributions[label])[-count:]]
            choices += [random.permutation(len(explanation.words))[:count] for _ in range(RANDOM_DRAWS)]
            scores = classifier.predict([without(explanation, words) for words in choices], [label]).scores[:, 0]
            falls.append(explanation.prediction.scores[label] - np.array([scores[0], scores[1:].mean()]))
        (top, chance), (top_error, chance_error) = np.mean(falls, 0), np.std(falls, 0, ddof=1) / len(falls) ** 0.5
        print(f"{count} deleted: top {top:.3f} ± {top_error:.3f}, random {chance:.3f} ± {chance_error:.3f}")

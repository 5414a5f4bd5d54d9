"""What `predict` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Prediction:
    """One text's emotions, strongest first, and every label's score. Without a text, the scores are None."""

    text: str | None
    predicted: list[str]
    scores: dict[str, float | None]

    def to_pandas(self) -> "pd.DataFrame":
        """A DataFrame of one row."""
        import pandas as pd

        scores = {f"score_{label}": score for label, score in self.scores.items()}
        return pd.DataFrame([{"text": self.text, "predicted": self.predicted, **scores}])


@dataclass(eq=False, repr=False)
class Predictions(Sequence[Prediction]):
    """A `Prediction` per text, over arrays of shape [texts, labels]: `scores` (NaN without a text) and `decisions`."""

    texts: list[str | None]
    labels: list[str]
    scores: np.ndarray
    decisions: np.ndarray
    row_index: "pd.Index | None" = None  # that of the pandas Series that the texts came in

    def __len__(self) -> int:
        return len(self.texts)

    @overload
    def __getitem__(self, at: int) -> Prediction: ...
    @overload
    def __getitem__(self, at: slice) -> "Predictions": ...
    def __getitem__(self, at: int | slice) -> "Prediction | Predictions":
        if isinstance(at, slice):
            row_index = None if self.row_index is None else self.row_index[at]
            return Predictions(self.texts[at], self.labels, self.scores[at], self.decisions[at], row_index)
        scores = [None if score != score else score for score in self.scores[at].tolist()]
        (predicted,) = predicted_labels(self.labels, self.scores[[at]], self.decisions[[at]])
        return Prediction(self.texts[at], predicted, dict(zip(self.labels, scores, strict=True)))

    def __repr__(self) -> str:
        shown = [f"{one.text!r:.60}: {one.predicted}" for one in self[:5]] + ["..."] * (len(self) > 5)
        return f"Predictions({', '.join(shown)})"

    def to_pandas(self) -> "pd.DataFrame":
        """A DataFrame with `text`, `predicted` and one `score_<label>` per label, on the index of the input Series."""
        import pandas as pd

        scores = {f"score_{label}": column for label, column in zip(self.labels, self.scores.T, strict=True)}
        predicted = predicted_labels(self.labels, self.scores, self.decisions)
        return pd.DataFrame({"text": self.texts, "predicted": predicted, **scores}, index=self.row_index)


def predicted_labels(labels: Sequence[str], scores: np.ndarray, decisions: np.ndarray) -> list[list[str]]:
    """The names of each row's predicted labels, strongest first."""
    order = np.argsort(np.where(decisions, -scores, np.inf), axis=1, kind="stable").tolist()
    return [[labels[at] for at in row[:count]] for row, count in zip(order, decisions.sum(1).tolist(), strict=True)]

"""What a checkpoint records about its training. It is published with the model, so it holds no text and no path."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from ..corpora.overlap import text_key

if TYPE_CHECKING:
    from transformers import PretrainedConfig

LabelScores = dict[str, dict[str, float]]  # for each label, its precision, recall, f1 and support


class SplitScores(TypedDict):
    """A model's scores on one split, as fractions."""

    jaccard: float
    micro_f1: float
    macro_f1: float
    examples: int
    per_label: NotRequired[LabelScores]
    pearson: NotRequired[dict[str, float]]  # for each intensity column that the split has gold for


class StarterScores(TypedDict):
    """From benchmarks/starters.py: `scores` by test set, and shares of `neutral` texts given an emotion."""

    backend: str
    scores: dict[str, SplitScores]
    per_label: LabelScores
    neutral: dict[str, float]
    reviews: NotRequired[dict[str, float]]  # the shares that were given a negative emotion
    dress: NotRequired[dict[str, float]]  # the shares of label sets that changed
    behaviours: dict[str, float]


class TeacherAgreement(TypedDict):
    """How close a student is to its teacher, on texts that it did not train on."""

    examples: int
    score_difference: float
    equal_decisions: float
    jaccard_difference: float


class Adapted(TypedDict):
    """Which model `adapt` started from, and which checked texts it was fitted to.

    Attributes:
        rows_digest: One hash of all the checked texts together.
        text_hashes: The sorted `row_hash` of each checked text, with those of an adapted starting model.
            Checkpoints of release 0.4 lack it.
    """

    start: str | None
    rows: int
    fine_tuned: bool
    rows_digest: str
    text_hashes: NotRequired[list[str]]


@dataclass
class TrainingRecord:
    """The `training_record` of a config.json.

    Attributes:
        base_model: The backbone's Hub id, or None for a local folder.
        dataset: The main data set. A user's own data is called "own", here and in `datasets`.
        datasets: All data whose terms apply, with that of teachers and earlier stages.
        languages: The languages of the training data. Empty if they are not known.
        weak_languages: Those among `languages` that the model did not learn to read.
        teachers: The backbones of the models that it learned from.
        intensity: A starter's Pearson's r by test set, from recipes/fit_intensity.py.
    """

    base_model: str | None = None
    dataset: str | None = None
    datasets: list[str] = field(default_factory=list)
    languages: list[str] = field(default_factory=list)
    weak_languages: list[str] = field(default_factory=list)
    teachers: list[str | None] = field(default_factory=list)
    model_labelled: bool = False
    training_rows: int | None = None
    recipe: dict[str, str | float | bool | None] = field(default_factory=dict)
    metrics: dict[str, SplitScores] = field(default_factory=dict)
    evaluation: StarterScores | None = None
    agreement: TeacherAgreement | None = None
    adapted: Adapted | None = None
    intensity: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any] | None) -> "TrainingRecord":
        """Read a saved record. Keys that this release does not know are left out."""
        return cls(**{spec.name: saved[spec.name] for spec in fields(cls) if saved and spec.name in saved})

    @classmethod
    def of(cls, config: "PretrainedConfig") -> "TrainingRecord":
        """Return a copy of a model's record. A classifier from elsewhere has an empty one."""
        return cls.from_json(getattr(config, "training_record", None))

    def to_json(self) -> dict[str, Any]:
        """Return the record as it is saved, without its empty fields."""
        return {name: value for name, value in asdict(self).items() if value}

    @property
    def is_english(self) -> bool:
        """Whether the training data is in English alone, as is assumed where its languages are not known."""
        return self.languages in ([], ["en"])

    def inherited(self) -> "TrainingRecord":
        """Return the record that a model starts with when it goes on from this one, whose data's terms still apply."""
        return TrainingRecord(
            base_model=self.base_model,
            datasets=list(self.datasets),
            languages=list(self.languages),
            weak_languages=list(self.weak_languages),
            teachers=list(self.teachers),
            model_labelled=self.model_labelled,
        )

    def add_data(self, datasets: Sequence[str], languages: Sequence[str] = ()) -> None:
        """Add the data sets of a run, the main one first, and their languages."""
        self.dataset = datasets[0]
        self.datasets = _distinct([*self.datasets, *datasets])
        self.languages = _distinct([*self.languages, *languages])

    def add_teachers(self, teachers: Sequence["TrainingRecord"], sources: Sequence[str]) -> None:
        """Add the teachers' backbones and data, whose terms apply too, and the sources of the texts they labelled."""
        self.datasets = _distinct([*self.datasets, *(name for one in teachers for name in one.datasets), *sources])
        backbones = (name for one in teachers for name in (*one.teachers, one.base_model))
        self.teachers = _distinct([*self.teachers, *backbones])
        self.model_labelled = True


def row_hash(text: str) -> str:
    """Return the hash by which an adapted model recognises a checked text, or a copy of it. It must never change.

    The hash is published with the model. At 24 bits, it is shared by far too many texts to reveal one.
    """
    return hashlib.sha256(text_key(text).encode(errors="replace")).hexdigest()[:6]


@contextmanager
def editing_record(config: "PretrainedConfig") -> Iterator[TrainingRecord]:
    """Yield a model's record, and store it back afterwards. The config keeps plain JSON, so it saves anywhere."""
    yield (record := TrainingRecord.of(config))
    config.training_record = record.to_json()


def _distinct[Item](items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))

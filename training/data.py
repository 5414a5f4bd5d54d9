"""Loading the train, validation and test splits that the data options describe."""

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path

import datasets
import numpy as np

from ..advice import Advice, listing
from ..corpora.benchmarks.catalog import Benchmark, check_selection, load_benchmark, unlabelled
from ..corpora.benchmarks.credits import CREDITS
from ..corpora.graded import graded_texts, plain_labels, under_labels
from ..corpora.labels import LABEL_NAMES, LabelledTexts, dataset_table, labelled_texts
from ..corpora.overlap import text_key, unseen
from ..corpora.scored import read_all_scores, scored_labels
from ..errors import InputError, explaining
from ..files.hub_datasets import load_hub_dataset
from ..files.tables.columns import named_column, simplify
from ..files.tables.reading import ReadOptions, read_table
from ..files.tables.table import Table
from ..inference.texts import as_texts
from .options import DATA_SETS, DataOptions

logger = logging.getLogger(__name__)

type Source = LabelledTexts | datasets.Dataset | str  # of one split. A string is a file's path


@dataclass
class Splits:
    """One data set or file, ready for training.

    Attributes:
        name: What a model's record calls it. A user's file or folder is "own": the record is published with the model.
        languages: Empty if they are not known.
        swaps: For some texts, the same text about someone else.
    """

    name: str
    train: LabelledTexts
    validation: LabelledTexts | None = None
    test: LabelledTexts | None = None
    languages: list[str] = field(default_factory=list)
    swaps: dict[str, str] = field(default_factory=dict)


def load_splits(options: DataOptions, seed: int, with_test: bool, hold_out: bool, neutral: bool = False) -> Splits:
    """Load the splits that the run needs. With `hold_out` and no validation data, hold out a tenth of the texts.

    From a `neutral` source, only the texts are read.
    """
    if (options.dataset is None) == (options.train_file is None):
        raise InputError("Training needs either a dataset or a train_file, and not both.")
    is_named = options.dataset in CREDITS
    benchmark = Benchmark({}, [], {})
    if is_named:
        benchmark = load_benchmark(str(options.dataset), options.language, options.data_dir, seed, options.subset)
    else:
        check_selection(options.dataset, options.language, options.subset)
    sources: dict[str, Source] = dict(_load_from_hub(options) if options.dataset and not is_named else benchmark.splits)
    files = {"train": options.train_file, "validation": options.validation_file, "test": options.test_file}
    sources |= {split: path for split, path in files.items() if path}
    if "validation" not in sources and "dev" in sources:
        sources["validation"] = sources["dev"]
    for split in ("train", "test") if with_test else ("train",):
        if split not in sources:
            raise InputError(
                f"There is no labelled {split} split, only {listing(list(sources))}.", Advice(f"{split}_file")
            )

    names = options.labels and [name.strip() for item in options.labels for name in item.split(",")]
    splits = {}
    # A benchmark's test texts stay out of training even if it is only scored later.
    for split in ("train", "validation", "test") if with_test or is_named else ("train", "validation"):
        if split in sources:
            splits[split] = _read(sources[split], split, options, names, neutral)
            names = plain_labels(splits[split].names)

    scored = [splits.get("test"), splits.get("validation") if hold_out else None]
    random, train = np.random.default_rng(seed), apart_from(splits["train"], *scored)
    if hold_out and "validation" not in splits:
        keys = list(map(text_key, train.texts))
        distinct = list(dict.fromkeys(keys))  # copies of a text stay on one side
        if len(distinct) < 2:
            raise InputError("One text is too few to hold out validation data.", Advice("validation_file"))
        held = {distinct[at] for at in random.permutation(len(distinct))[: max(1, len(distinct) // 10)]}
        is_held = np.array([key in held for key in keys])
        splits["validation"], train = train.select(np.flatnonzero(is_held)), train.select(np.flatnonzero(~is_held))
        logger.info("Holding out %d rows for validation.", is_held.sum())
    if options.max_train_samples is not None:
        if options.max_train_samples < 1:
            raise InputError("max_train_samples must be above 0.")
        train = train.select(random.permutation(len(train))[: options.max_train_samples])
    is_public = is_named or (options.dataset and not Path(options.dataset).expanduser().exists())
    name = str(options.dataset) if is_public else "own"
    return Splits(name, train, splits.get("validation"), splits.get("test"), benchmark.languages, benchmark.swaps)


def apart_from(train: LabelledTexts, *scored: LabelledTexts | None) -> LabelledTexts:
    """Return `train` without copies of the scored texts. If it is all copies, it is kept, with a warning."""
    if kept := unseen(train.texts, (text for split in scored if split for text in split.texts)):
        return train.select(kept)
    logger.warning("Every training text is also a validation or test text, so the scores say nothing of new texts.")
    return train


def table_texts(table: Table, column: str | list[str] | None) -> list[str]:
    """Read a table's texts, without the empty ones."""
    column = table.select_text_column(column)
    return list(filter(None, as_texts(row.get(column) for _, row in table.rows())))


def _load_from_hub(options: DataOptions) -> datasets.DatasetDict:
    advice = f"Name a Hub id or one of {DATA_SETS}. A file is given as train_file."
    with explaining(f"Could not load the data set {options.dataset}", advice):
        return load_hub_dataset(str(options.dataset), options.dataset_config, data_dir=options.data_dir)


def _read(source: Source, split: str, options: DataOptions, names: list[str] | None, neutral: bool) -> LabelledTexts:
    if isinstance(source, LabelledTexts):
        return unlabelled(source.texts) if neutral else _choose(source, options.label_columns, names)
    if isinstance(source, str):
        reading = ReadOptions(
            options.text_column, None, options.encoding, options.sheet, not options.no_header, options.records
        )
        table = read_table(source, reading)
    else:
        table = dataset_table(source, f"the {split} split")
    if neutral:
        return unlabelled(table_texts(table, options.text_column))
    if graded := graded_texts(table, options.text_column, options.label_columns, names, options.top_grade):
        return graded
    if _has_only_model_labels(table, options.label_columns):
        return _model_labelled(table, options, names)
    if options.min_confidence and split == "train":
        raise InputError("min_confidence needs the predicted and score columns that convert and predict write.")
    return labelled_texts(table, options.text_column, options.label_columns, names, blanks=options.blanks)


def _choose(data: LabelledTexts, columns: list[str] | None, names: list[str] | None) -> LabelledTexts:
    """Keep the chosen labels of a named data set. Those of `names` that it lacks are unknown."""
    if columns and {*map(simplify, columns)}.isdisjoint(LABEL_NAMES):
        data = under_labels(data, plain_labels([named_column(data.names, column) for column in columns]))
    return under_labels(data, names or plain_labels(data.names))


def _has_only_model_labels(table: Table, label_columns: list[str] | None) -> bool:
    labels = scored_labels(table)
    if label_columns or not labels:
        return bool(labels) and label_columns == ["predicted"]
    if "gold" in map(simplify, table.columns):  # a sheet from `sample`, which keeps the predictions
        return False
    # Beside converted labels, a column named "label" is the sentiment.
    if gold := [name for name in table.columns if simplify(name) in {*LABEL_NAMES, *labels} - {"label"}]:
        raise InputError(
            f"{table.name} has both 'predicted' and {listing(gold)}.", Advice("label_columns", purpose="To choose")
        )
    return True


def _model_labelled(table: Table, options: DataOptions, names: list[str] | None) -> LabelledTexts:
    """Read a model's labels. A row where it abstained is left out, since that does not mean "no emotion"."""
    labels = scored_labels(table)
    data = labelled_texts(table, options.text_column, ["predicted"], names or labels, blanks="none")
    scores, decisions = (values[data.positions] for values in read_all_scores(table, labels))
    confidence = scores.max(1)
    kept = np.flatnonzero(confidence >= options.min_confidence)
    if not len(kept):
        raise InputError(f"No row of {table.name} has a score of {options.min_confidence} or more.")
    is_untouched = _follow_the_scores(scores[kept], decisions[kept])
    kind = "model-labelled" if is_untouched else "labelled and corrected"
    logger.info("Keeping %d of the %d %s rows of %s.", len(kept), len(data), kind, table.name)
    return replace(data.select(kept), model_labelled=is_untouched)


def _follow_the_scores(scores: np.ndarray, decisions: np.ndarray) -> bool:
    """Return whether all the decisions follow from the scores: by a threshold for each label, or by the top score."""
    lowest_yes, highest_no = np.where(decisions, scores, np.inf), np.where(decisions, -np.inf, scores)
    by_label, by_row = ((lowest_yes.min(axis) >= highest_no.max(axis)).all() for axis in (0, 1))
    return bool(by_label or (by_row and (decisions.sum(1) == 1).all()))

"""From the data flags to labelled train, validation and test splits."""

import logging
from dataclasses import replace
from typing import Any

import datasets
import numpy as np

from ..corpora.benchmarks.catalog import load_benchmark
from ..corpora.labels import LABEL_NAMES, LabelledTexts, from_dataset, labelled_texts
from ..corpora.overlap import text_key, unseen
from ..corpora.scored import read_all_scores, scored_labels
from ..corpora.tables.columns import listing, simplify
from ..corpora.tables.reading import ReadOptions, read_table
from ..corpora.tables.table import Table
from ..errors import InputError, explaining
from .options import DataOptions

logger = logging.getLogger(__name__)

BENCHMARKS = ("semeval", "goemotions")


def load_splits(options: DataOptions, seed: int, with_test: bool, hold_out: bool) -> dict[str, LabelledTexts]:
    """The splits that the run needs. With `hold_out` and no validation data, a tenth of the texts becomes it."""
    if (options.dataset is None) == (options.train_file is None):
        raise InputError("Pass either --dataset or --train_file.")
    if options.language and options.dataset != "semeval":
        raise InputError("--language picks SemEval's languages. For the language of the prompt, use --prompt_language.")
    sources: dict[str, Any] = dict(_load_dataset(options)) if options.dataset else {}
    files = {"train": options.train_file, "validation": options.validation_file, "test": options.test_file}
    sources |= {split: path for split, path in files.items() if path}
    if "validation" not in sources and "dev" in sources:
        sources["validation"] = sources["dev"]
    for split in ("train", "test") if with_test else ("train",):
        if split not in sources:
            raise InputError(f"There is no labelled {split} split, only {listing(list(sources))}. Pass --{split}_file.")

    names = options.labels and [name.strip() for item in options.labels for name in item.split(",")]
    splits = {}
    # A benchmark's test texts stay out of training even if it is only scored later.
    reads_test = with_test or (options.dataset in BENCHMARKS and not options.train_file)
    for split in ("train", "validation", "test") if reads_test else ("train", "validation"):
        if split in sources:
            splits[split] = _read(sources[split], split, options, names)
            names = splits[split].names

    scored = [splits.get("test"), splits.get("validation") if hold_out else None]
    random, train = np.random.default_rng(seed), apart_from(splits["train"], *scored)
    if hold_out and "validation" not in splits:
        keys = list(map(text_key, train.texts))
        distinct = list(dict.fromkeys(keys))  # copies of a text stay on one side
        if len(distinct) < 2:
            raise InputError("One text is too few to hold out validation data. Add rows, or pass --validation_file.")
        held = {distinct[at] for at in random.permutation(len(distinct))[: max(1, len(distinct) // 10)]}
        is_held = np.array([key in held for key in keys])
        splits["validation"], train = train.select(np.flatnonzero(is_held)), train.select(np.flatnonzero(~is_held))
        logger.info("Holding out %d rows for validation.", is_held.sum())
    if options.max_train_samples is not None:
        if options.max_train_samples < 1:
            raise InputError("max_train_samples must be above 0.")
        train = train.select(random.permutation(len(train))[: options.max_train_samples])
    logger.info("%d training rows, with the labels: %s.", len(train), ", ".join(train.names))
    if joint := options.joint_data:
        source = {"dataset": joint, "data_dir": options.data_dir} if joint in BENCHMARKS else {"train_file": joint}
        other = load_splits(DataOptions(**source), seed, with_test=False, hold_out=joint in BENCHMARKS)["train"]
        splits["joint"] = apart_from(other, splits.get("validation"), splits.get("test"))
    return splits | {"train": train}


def apart_from(train: LabelledTexts, *scored: LabelledTexts | None) -> LabelledTexts:
    """`train` without copies of the scored texts. If it is all copies, it is kept, with a warning."""
    if kept := unseen(train.texts, (text for split in scored if split for text in split.texts)):
        return train.select(kept)
    logger.warning("Every training text is also a validation or test text, so the scores say nothing of new texts.")
    return train


def _load_dataset(options: DataOptions) -> Any:
    if options.dataset in BENCHMARKS:
        return load_benchmark(options.dataset, options.language or ["en"], options.data_dir)
    with explaining(
        f"Could not load the data set {options.dataset}", "Name semeval, goemotions or a Hub id, or pass --train_file."
    ):
        return datasets.load_dataset(options.dataset, options.dataset_config, data_dir=options.data_dir)


def _read(source: Any, split: str, options: DataOptions, names: list[str] | None) -> LabelledTexts:
    columns: dict[str, Any] = {"text_column": options.text_column, "label_columns": options.label_columns}
    if not isinstance(source, str):
        return from_dataset(source, f"the {split} split", names=names, **columns)
    reading = ReadOptions(options.text_column, None, options.encoding, options.sheet, not options.no_header)
    table = read_table(source, reading)
    if _has_only_model_labels(table, options.label_columns):
        return _model_labelled(table, options, names)
    if options.min_confidence and split == "train":
        raise InputError("--min_confidence needs the predicted and score columns that convert and predict write.")
    return labelled_texts(table, names=names, **columns)


def _has_only_model_labels(table: Table, label_columns: list[str] | None) -> bool:
    labels = scored_labels(table)
    if label_columns or not labels:
        return bool(labels) and label_columns == ["predicted"]
    # Beside converted labels, a column named "label" is the sentiment.
    if gold := [name for name in table.columns if simplify(name) in {*LABEL_NAMES, *labels} - {"label"}]:
        raise InputError(f"{table.name} has both 'predicted' and {listing(gold)}. Choose with --label_columns.")
    return True


def _model_labelled(table: Table, options: DataOptions, names: list[str] | None) -> LabelledTexts:
    """A row where the model abstained is left out: it does not say that the text has no emotion."""
    labels = scored_labels(table)
    data = labelled_texts(table, options.text_column, ["predicted"], names or labels)
    confidence = read_all_scores(table, labels)[0][data.positions].max(1)
    kept = np.flatnonzero(confidence >= options.min_confidence)
    if not len(kept):
        raise InputError(f"No row of {table.name} has a score of {options.min_confidence} or more.")
    logger.info("Keeping %d of the %d model-labelled rows of %s.", len(kept), len(data), table.name)
    return replace(data.select(kept), model_labelled=True)

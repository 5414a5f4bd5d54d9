"""`adapt`: from a model and some checked rows to a checkpoint for the user's own texts and labels."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from scipy.special import expit
from transformers import PreTrainedModel

from ...advice import Advice, Message, listing
from ...analysis.scoring import metrics
from ...analysis.scoring.evaluation import texts_digest
from ...analysis.sources import Data, TextColumn, as_table
from ...checkpoints.kinds import kind_of
from ...checkpoints.load import load_checkpoint
from ...checkpoints.record import Adapted, SplitScores, TrainingRecord, row_hash
from ...checkpoints.settings import Settings
from ...corpora.labels import LabelledTexts, labelled_texts
from ...corpora.scored import public_name
from ...errors import InputError
from ...files.tables.columns import simplify
from ...hub_cards.export import write_hub_folder
from ...inference.backends.select import means_cpu
from ...inference.classifier import EmotionClassifier
from ...inference.labels import LabelSpec, parse_labels
from ...inference.languages import LanguageCheck
from ...prompts import EMOTIONS, MAX_LABELS
from ...starters import DEFAULT_MODEL
from ...support.drafts import drafting_folder
from .last_layer import Start, apply_update, read_compiled, read_last_layer, relabel
from .regression import Readings
from .validation import FOLDS, CrossFit, Decider, cross_fit, draw_folds, held_out_decisions

if TYPE_CHECKING:
    from ...inference.backends.openvino.backend import CompiledBackend

logger = logging.getLogger(__name__)

FEWEST_TEXTS = 2 * FOLDS
MOST_CELLS = 250_000  # rows times labels: each of these cells needs a vector of features in memory
SINGLE_LABEL_ROWS = 50  # fewer rows may lack a text with two labels by chance
FEW_EXAMPLES = 5
COMPILED_ROWS = 100  # with fewer rows, opening the compiled model takes longer than it saves


@dataclass
class Adaptation:
    """What `adapt` made, and how well it does on the checked rows. Every score is a fraction.

    Attributes:
        before: The starting model's Jaccard, micro-F1 and macro-F1. `after` has the adapted model's, cross-validated.
        gains: For each of those, the difference with its paired 95% interval, and whether it is within the noise.
        per_label: Each label's `support`, and its F1 `before` and `after`.
        single_label: Whether the model gives a text one label at most, as the checked rows do.
    """

    output: str
    labels: list[str]
    examples: int
    before: dict[str, float]
    after: dict[str, float]
    gains: dict[str, metrics.Gain]
    per_label: dict[str, dict[str, float]]
    single_label: bool
    fine_tuned: bool


def adapt(
    data: Data,
    output: str | Path,
    model: str | Path = DEFAULT_MODEL,
    *,
    labels: LabelSpec | None = None,
    fine_tune: bool = False,
    seed: int = 0,
    device: str | None = None,
    text_column: TextColumn = None,
    label_columns: Sequence[str] | None = None,
    blanks: str | None = None,
    any_language: bool = False,
    overwrite: bool = False,
) -> Adaptation:
    """Fit a model to checked rows, and save it as a checkpoint in the folder `output`.

    >>> result = adapt("checked.xlsx", "my-model")
    >>> result.before["jaccard"], result.after["jaccard"], result.gains["jaccard"]["within_noise"]

    Args:
        data: Texts and their gold labels.
        model: A starter, a checkpoint's folder or a Hub id. A student works too.
        labels: The new model's labels, which may be new words. Default: those that the gold uses.
        fine_tune: Also train the encoder, which takes minutes. That is kept only if it cross-validates better.
        blanks: Whether a blank gold cell means "none" or "unchecked". Default: as the file shows.
        any_language: Go on even if most texts are in languages that the model cannot read.
    """
    output, name = Path(output).expanduser(), str(model)
    if Path(name).expanduser().resolve() == output.resolve():
        raise InputError(f"{output} is the starting model. Name another output.")
    with drafting_folder(output, overwrite) as draft:
        table = as_table(data, text_column)
        source, tokenizer = load_checkpoint(name)
        settings = Settings.of(source, tokenizer)
        names, usual = _label_names(labels, settings.labels), [*EMOTIONS, *settings.labels]
        checked = labelled_texts(table, text_column, label_columns, names, blanks=blanks, usual=usual)
        checked, folds = _prepare(checked, settings.labels, is_listed=bool(names), seed=seed)
        gold = checked.gold
        if check := LanguageCheck.for_model(settings.record, not any_language):
            check.add(checked.texts)

        start, kind = relabel(name, source, tokenizer, checked.names), kind_of(source)
        readings, before = _read_rows(name, settings, start, checked, device)
        can_pick_one = kind.has_own_code and kind.last_layer(start.model) is not None
        single_label = bool(
            can_pick_one and len(gold) >= SINGLE_LABEL_ROWS and gold.shape[1] > 1 and gold.sum(1).max() == 1
        )
        fitted = cross_fit(readings, gold, start.is_new, single_label, folds)
        tuned = _fine_tune(start, fitted, single_label, checked, folds, seed) if fine_tune else None
        if not tuned:
            apply_update(start.model, fitted.update, single_label)
        elif settings.has_intensity:
            logger.info("Fine-tuning changed the states that the intensity head reads, so the new model has none.")
        adapted, held_out = tuned or (start.model, fitted.held_out)
        decider = Decider.fit(held_out, gold, single_label)
        kind.calibrate(adapted, decider.calibration)
        adapted.config.thresholds = decider.thresholds

        after = held_out_decisions(held_out, gold, single_label, folds)
        old, new = (metrics.per_label(decisions, gold, checked.names) for decisions in (before, after))
        result = Adaptation(
            output=str(output),
            labels=checked.names,
            examples=len(gold),
            before=metrics.summary(before, gold),
            after=metrics.summary(after, gold),
            gains=metrics.paired_gains(before, after, gold),
            per_label={
                label: {"support": row["support"], "before": old[label]["f1"], "after": row["f1"]}
                for label, row in new.items()
            },
            single_label=single_label,
            fine_tuned=bool(tuned),
        )
        adapted.config.training_record = _record(settings.record, name, checked, result, new).to_json()
        write_hub_folder(EmotionClassifier(adapted, start.tokenizer, device, "fp32"), draft, output.resolve().name)
    return result


def _label_names(labels: LabelSpec | None, own: list[str]) -> list[str] | None:
    if not labels:
        return None
    chosen = parse_labels(labels, own)
    if clusters := [label for label, words in chosen.items() if words != [label]]:
        raise InputError(
            f"adapt takes no clusters. Write {listing(clusters)} in the gold column, as a label of its own."
        )
    return list(chosen)


def _prepare(
    checked: LabelledTexts, own: list[str], is_listed: bool, seed: int
) -> tuple[LabelledTexts, list[np.ndarray]]:
    """Check the rows, put their labels in the model's spelling and order with new ones last, and draw the folds."""
    if len(checked.names) > MAX_LABELS:
        raise InputError(
            f"There are {len(checked.names)} labels, and a model takes {MAX_LABELS}: {listing(checked.names)}."
        )
    if checked.gold.size > MOST_CELLS:
        raise InputError(
            f"adapt takes up to {MOST_CELLS // len(checked.names):,} rows with this many labels, not {len(checked):,}. "
            "With so many, use train."
        )
    folds = draw_folds(checked.texts, seed)
    if len(set(checked.texts)) < FEWEST_TEXTS or len(folds) < FOLDS:
        raise InputError(f"adapt needs at least {FEWEST_TEXTS} different checked texts, and does well with 200.")
    spelling = {simplify(label): label for label in own}
    given = [spelling.get(simplify(name), name) for name in checked.names]
    names = [label for label in own if label in given] + sorted(set(given) - set(own))
    gold = checked.gold[:, [given.index(name) for name in names]]
    if new := [name for name in names if name not in own]:
        logger.info("New labels: %s.", ", ".join(new))
    if not is_listed and (dropped := [label for label in own if label not in names]):
        advice = Advice("labels", purpose="To list the labels that it should keep")
        logger.info(Message(f"No row has {', '.join(dropped)}, so the new model drops them.", advice))
    if rare := [f"{name} ({count})" for name, count in zip(names, gold.sum(0), strict=True) if count < FEW_EXAMPLES]:
        logger.info("These labels have too few examples to learn or measure well: %s.", ", ".join(rare))
    return replace(checked, names=names, gold=gold), folds


def _read_rows(
    name: str, settings: Settings, start: Start, checked: LabelledTexts, device: str | None
) -> tuple[Readings, np.ndarray]:
    """Return the last layer's inputs for the checked rows, and the decisions of the original model, `name`."""
    is_many = len(checked) >= COMPILED_ROWS
    original = cache(partial(EmotionClassifier.from_pretrained, name, device, "auto" if is_many else "fp32"))
    may_compile = is_many and settings.kind.takes_new_words and means_cpu(device)
    if may_compile and (backend := original().main_backend).is_compiled and backend.takes_new_words:
        readings = read_compiled(start.model, cast("CompiledBackend", backend), checked.texts)
    else:
        readings = read_last_layer(start.model, start.tokenizer, device, checked.texts)
    if not start.keeps_scores:
        return readings, _starting_decisions(original(), checked)
    cutoffs = [settings.cutoffs[settings.labels.index(label)] for label in checked.names]
    return readings, expit(readings.logits) >= cutoffs


def _starting_decisions(classifier: EmotionClassifier, checked: LabelledTexts) -> np.ndarray:
    """Predict the checked rows with the starting model. Only Demux can predict a label that is new to it."""
    is_known = [name in classifier.labels or classifier.settings.kind.takes_new_words for name in checked.names]
    decisions = np.zeros_like(checked.gold)
    if chosen := {name: [name] for name, known in zip(checked.names, is_known, strict=True) if known}:
        decisions[:, is_known] = classifier.score(checked.texts, chosen)[1]
    return decisions


def _fine_tune(
    start: Start, fitted: CrossFit, single_label: bool, checked: LabelledTexts, folds: list[np.ndarray], seed: int
) -> tuple[PreTrainedModel, np.ndarray] | None:
    """Return the fine-tuned model and each row's held-out raw logits, or None if fine-tuning does not help."""
    from .fine_tuning import fine_tuned  # the Trainer is slow to import

    held_out = np.empty_like(fitted.held_out)
    for number, (fold, update) in enumerate(zip(folds, fitted.fold_updates, strict=True), 1):
        logger.info("Fine-tuning for cross-validation: fold %d of %d.", number, len(folds))
        model = fine_tuned(start, update, single_label, checked.select(np.flatnonzero(~fold)), seed)
        texts = checked.select(np.flatnonzero(fold)).texts
        held_out[fold] = read_last_layer(model, start.tokenizer, str(model.device), texts).logits
    plain, tuned = (
        ((Decider.fit(logits, checked.gold, single_label).scores(logits) - checked.gold) ** 2).mean()
        for logits in (fitted.held_out, held_out)
    )
    if tuned >= plain:
        logger.info("Fine-tuning does no better on held-out rows, so only the last layer changes.")
        return None
    logger.info("Fine-tuning on all rows.")
    return fine_tuned(start, fitted.update, single_label, checked, seed), held_out


def _record(
    source: TrainingRecord,
    name: str,
    checked: LabelledTexts,
    result: Adaptation,
    per_label: dict[str, dict[str, float]],
) -> TrainingRecord:
    """Make the training record. It is published with the model, so it holds no text, and no path of the user's."""
    record = source.inherited()
    record.add_data(["own"])
    earlier_hashes = source.adapted.get("text_hashes", []) if source.adapted else []
    record.adapted = Adapted(
        start=public_name(name),
        rows=len(checked),
        fine_tuned=result.fine_tuned,
        rows_digest=texts_digest(checked.texts),
        text_hashes=sorted({*earlier_hashes, *map(row_hash, checked.texts)}),
    )
    scores = {**result.after, "examples": len(checked), "per_label": per_label}
    record.metrics = {"cross_validation": cast(SplitScores, scores)}
    return record

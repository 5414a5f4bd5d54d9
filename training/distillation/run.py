"""`distill`: a checkpoint and unlabelled text give a small, quick student."""

import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

import numpy as np
from transformers import PreTrainedModel

from ...analysis.scoring import metrics
from ...checkpoints.kinds import classifier_kind
from ...checkpoints.locate import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, adapter_folder, read_config
from ...checkpoints.lora import Adapter
from ...checkpoints.pretrained import load_backbone
from ...checkpoints.record import SplitScores, TeacherAgreement, TrainingRecord
from ...corpora.labels import LabelledTexts
from ...corpora.partial_labels import known_decisions
from ...errors import InputError
from ...hub_cards.export import write_hub_folder
from ...inference.agreement import agreement
from ...inference.classifier import EmotionClassifier
from ...inference.texts import as_texts
from ...jobs.labellers import ClassifierLabeller
from ...support.drafts import check_folder, drafting_folder
from ..build import starting_record
from ..collapse import warn_if_collapsed
from ..intensity_head import fit_to_teacher
from ..options import StudentOptions
from .scores import teacher_scores
from .student import fit_student
from .texts import transfer_texts

logger = logging.getLogger(__name__)

CHECKED_TEXTS = 500  # or a tenth of the texts, if that is fewer


def distill(
    teacher: EmotionClassifier,
    texts: Iterable[str | None],
    output: str | Path,
    options: StudentOptions | None = None,
    *,
    more_texts: Iterable[str | None] = (),
    scored: dict[str, LabelledTexts] | None = None,
    sources: Sequence[str] = ("own",),
    overwrite: bool = False,
) -> EmotionClassifier:
    """Train a student on the teacher's scores, and save it in `output`. After an interruption, it carries on.

    >>> student = distill(EmotionClassifier.from_pretrained("demux-en"), posts["text"], "runs/fast")

    Args:
        texts: Texts like those that the student will label. Variations on them are added.
        more_texts: Further texts, which are not varied.
        scored: Gold splits to score the student on, by name. Their texts are kept out of training.
        sources: The public data sets that the texts are from, or "own", for the card.
    """
    output, scored = Path(output).expanduser().resolve(), scored or {}
    options = _settled(options, teacher)
    check_folder(output, overwrite)
    own, more = (list(dict.fromkeys(filter(None, as_texts(group)))) for group in (texts, more_texts))
    if len(own) < 10:
        raise InputError(f"There are {len(own)} different texts. A student needs at least 10, and does well on 10,000.")
    gold_texts = [text for split in scored.values() for text in split.texts]
    drawn = np.random.default_rng(options.seed).permutation(len(own))[: min(CHECKED_TEXTS, len(own) // 10)]
    checked = scored["validation"].texts if "validation" in scored else [own[at] for at in drawn]
    transfer = transfer_texts(own, more, [*checked, *gold_texts], options.variations, options.seed)

    labeller = ClassifierLabeller(teacher)
    with teacher_scores(labeller, transfer, output, overwrite) as (targets, progress):
        # If the student's options change, its training starts again, but the teacher's scores are kept.
        scratch = progress / options.digest()
        model, tokenizer, adapter = fit_student(transfer, targets, teacher.labels, options, scratch)
        model.config.thresholds, model.config.intensity_head = teacher.settings.cutoffs, None
        student = EmotionClassifier(model, tokenizer, options.device, "fp32")
        if teacher.has_intensity:
            model.config.intensity_head = fit_to_teacher(student, teacher, transfer)
        record = _record(teacher, model, options, sources)
        record.training_rows = len(transfer)
        taught = labeller.score(list(checked), [])[0]
        student = EmotionClassifier(model, tokenizer, options.device, "fp32")
        learned = student.predict(checked).scores
        warn_if_collapsed(learned, len(np.unique(taught.round(1), axis=0)))  # the texts that the teacher tells apart
        close = agreement(learned, taught, teacher.settings.cutoffs)
        record.agreement = cast(TeacherAgreement, {"examples": len(checked), **close._asdict()})
        record.metrics = {name: _scores(student, split) for name, split in scored.items()}
        model.config.training_record = record.to_json()
        student = EmotionClassifier(model, tokenizer, options.device, "fp32")
        with drafting_folder(output, overwrite) as draft:
            write_hub_folder(student, draft, output.name)
            results = {"agreement": record.agreement, **record.metrics}
            (draft / "results.json").write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")
            adapter.save(draft / "adapter", model)
    message = "On %d texts that it did not train on, the student makes %.1f%% of the teacher's label decisions."
    logger.info(message, len(checked), 100 * close.equal_decisions)
    metrics.log_metrics(record.metrics)
    logger.info("Saved the student in %s.", output)
    return EmotionClassifier.from_pretrained(output, options.device)


def _settled(options: StudentOptions | None, teacher: EmotionClassifier) -> StudentOptions:
    """Fill in the options' defaults, and check the options before the teacher's long work begins."""
    options = options or StudentOptions()
    is_english = teacher.settings.record.is_english
    backbone = student = options.student or (ENGLISH_ENCODER if is_english else MULTILINGUAL_ENCODER)
    if folder := adapter_folder(student):
        settings, config = Adapter.load(folder).settings, read_config(folder)
        if classifier_kind(config["model_type"]).has_own_code:
            raise InputError(f"{student} is not a student. Name an encoder, or a student's adapter.")
        if config["label2id"] != {label: at for at, label in enumerate(teacher.labels)}:
            raise InputError(f"{student} has other labels than the teacher, so it cannot learn from it.")
        backbone, layers = settings["backbone"], config.get("num_hidden_layers") or config["n_layers"]
        options = replace(options, lora_rank=settings["rank"], layers=layers)
    depth = load_backbone(backbone)[0].config.num_hidden_layers
    if options.layers is not None and not 1 <= options.layers <= depth:
        raise InputError(f"layers is {options.layers}, and {student} has {depth}.")
    if min(options.epochs, options.batch_tokens) <= 0:
        raise InputError("epochs and batch_tokens must be above 0.")
    if min(options.lora_rank, options.variations or 0, options.learning_rate or 0) < 0:
        raise InputError("lora_rank, variations and learning_rate must not be negative.")
    if not (0 <= options.dropout < 1 and 0 <= options.dress <= 1):
        raise InputError("dropout must be at least 0 and below 1, and dress must lie between 0 and 1.")
    return replace(options, student=student)


def _record(
    teacher: EmotionClassifier, student: PreTrainedModel, options: StudentOptions, sources: Sequence[str]
) -> TrainingRecord:
    taught = teacher.settings.record
    # The record is published with the model, so it leaves out the student's name, which may be a local path.
    recipe = {key: value for key, value in asdict(options).items() if key not in ("student", "device")}
    record = starting_record(str(options.student), student.config if student.origin.is_checkpoint else None)
    record.dataset, record.recipe = sources[0], {key: value for key, value in recipe.items() if value is not None}
    record.languages, record.weak_languages = taught.languages or ["en"], taught.weak_languages
    record.add_teachers([taught], sources)
    return record


def _scores(student: EmotionClassifier, split: LabelledTexts) -> SplitScores:
    decisions, gold = known_decisions(student.predict(split.texts, split.names).decisions, split.gold)
    per_label = metrics.per_label(decisions, gold, split.names)
    return cast(SplitScores, {**metrics.summary(decisions, gold), "examples": len(split), "per_label": per_label})

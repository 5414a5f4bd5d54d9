"""`--teachers`: larger models label many texts, and the model that is being trained learns their mean scores."""

import hashlib
import logging
import re
import shlex
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from transformers import set_seed

from ...analysis.metrics import summary
from ...checkpoints.locate import checkpoint_digest, checkpoint_folder, is_emotion_model
from ...corpora.labels import LabelledTexts
from ...errors import InputError
from ...inference.classifier import EmotionClassifier
from ...jobs.journal import publish
from ..arguments import EmotionTrainingArguments
from ..build import model_for_run, saved_config
from ..flags import expand_files, parse_flags
from ..options import DataOptions, ModelOptions
from ..resuming import last_checkpoint
from ..trainer import EmotionTrainer
from .texts import read_more_texts, transfer_texts

logger = logging.getLogger(__name__)

GOLD_SHARE = 0.5  # of a training row's target; the rest is the teachers'
EPOCHS = 4  # a teacher never sees the dev data, so it cannot stop early
_SHARED_FLAGS = ("use_cpu", "bf16", "fp16", "ddp_backend", "disable_tqdm")  # a process has one set of these


class Teachers:
    """A run's teachers, of which there may be none. Making this checks their flags and reads `--more_text`."""

    def __init__(
        self, data: DataOptions, labels: list[str], test: LabelledTexts | None, args: EmotionTrainingArguments
    ) -> None:
        if not data.teachers and (data.more_text or data.variations is not None):
            raise InputError("--more_text and --variations make texts for teachers to label. Pass --teachers.")
        if (data.variations or 0) < 0:
            raise InputError("variations must not be negative.")
        self.members = [_teacher(description, data, labels, args) for description in data.teachers or []]
        self._variations, self._seed, self._test = data.variations, args.seed, test.texts if test else []
        reading = (data.language or ["en"], data.data_dir, data.text_column)
        self._more, self._sources = read_more_texts(data.more_text or [], *reading)

    def credit(self, record: dict[str, Any]) -> None:
        """Add the teachers to a model's record, with their data, whose terms apply to it too."""
        if self.members:
            inherited = [name for teacher in self.members for name in teacher.record.get("datasets", [])]
            record["datasets"] = list(dict.fromkeys([*record["datasets"], *inherited, *self._sources]))
            record["teachers"] = [teacher.record.get("base_model") for teacher in self.members]

    def label(self, train: LabelledTexts, dev: LabelledTexts | None) -> LabelledTexts:
        """The training rows, their variations and the further texts, with the teachers' mean scores."""
        if not self.members:
            return train
        dev_texts, own = dev.texts if dev else [], set(train.texts)
        # Training cuts a long text, and the teachers' scores would be for all of it.
        varied = transfer_texts(train.texts, self._more, dev_texts + self._test, self._variations, self._seed, 0)
        texts = train.texts + [text for text in varied if text not in own]
        total = np.zeros((len(texts), len(train.names)), np.float32)
        for teacher in self.members:
            scores = teacher.scores(train, texts + dev_texts)
            total += scores[: len(texts)]
            if dev:
                jaccard = summary(scores[len(texts) :] >= 0.5, dev.gold)["jaccard"]
                logger.info("At 0.5, the teacher %s has a dev Jaccard of %.1f.", teacher.name, 100 * jaccard)
        targets = total / len(self.members)
        targets[: len(train)] += GOLD_SHARE * (train.gold - targets[: len(train)])
        return LabelledTexts(texts, train.names, targets, np.arange(len(texts)), model_labelled=True)


class Teacher(ABC):
    """`identity` changes with anything, other than the training rows, that changes its scores."""

    record: dict[str, Any]
    identity: list[Any]

    def __init__(self, name: str, run: EmotionTrainingArguments) -> None:
        self.name, self._run = name, run

    def scores(self, train: LabelledTexts, texts: list[str]) -> np.ndarray:
        """[texts, labels]. They are kept in the output folder, as are the training checkpoints, for the next run."""
        key = _digest(self.identity, train.names, train.texts, train.gold.tolist())
        folder = Path(self._run.output_dir) / "teachers" / f"{Path(self.name).name}-{key}"
        saved = folder / f"{_digest(texts)}.npy"
        if saved.exists():
            return np.load(saved)
        teacher = self._classifier(train, folder)
        logger.info("The teacher %s labels %s texts.", self.name, f"{len(texts):,}")
        scores = teacher.predict(texts, None if teacher.labels == train.names else train.names).scores
        if self._run.should_save:
            folder.mkdir(parents=True, exist_ok=True)
            np.save(draft := folder / "draft.npy", scores)
            publish(draft, saved)
        return scores

    @abstractmethod
    def _classifier(self, train: LabelledTexts, folder: Path) -> EmotionClassifier: ...


class FinishedTeacher(Teacher):
    """An emotion model, as it is."""

    def __init__(self, name: str, labels: list[str], run: EmotionTrainingArguments) -> None:
        super().__init__(name, run)
        self._source = checkpoint_folder(name)
        classifier = EmotionClassifier.from_pretrained(self._source, "cpu")
        classifier.choose_labels(labels)
        self.record, self.identity = classifier.settings.record, [name, checkpoint_digest(self._source)]

    def _classifier(self, train: LabelledTexts, folder: Path) -> EmotionClassifier:
        return EmotionClassifier(self._source, None, self._run.device)


class NewTeacher(Teacher):
    """A model that is first trained on the run's rows, with flags of its own."""

    def __init__(
        self, name: str, flags: str, data: DataOptions, labels: list[str], run: EmotionTrainingArguments
    ) -> None:
        super().__init__(name, run)
        shared = [f"--{flag}={value}" for flag in _SHARED_FLAGS if (value := getattr(run, flag)) is not None]
        named = ["--model_name_or_path", name, "--output_dir", str(run.output_dir)]
        try:
            own = expand_files(["--num_train_epochs", str(EPOCHS), "--seed", str(run.seed), *shlex.split(flags)])
            self._model, self._args = parse_flags([*own, *shared, *named], ModelOptions, EmotionTrainingArguments)
        except ValueError as error:
            raise InputError(f"In the teacher {name}: {error}") from error
        self._data, source = data, Path(name).expanduser()
        self.record = self._trainer(labels, None).config.training_record
        self.identity = [name, checkpoint_digest(source) if source.is_dir() else None, own, data.language]

    def _trainer(self, labels: list[str], train: LabelledTexts | None) -> EmotionTrainer:
        set_seed(self._args.seed)
        model, tokenizer = model_for_run(self._model, self._data, labels)
        return EmotionTrainer(model, self._args, processing_class=tokenizer, train_dataset=train)

    def _classifier(self, train: LabelledTexts, folder: Path) -> EmotionClassifier:
        logger.info("Training the teacher %s.", self.name)
        self._args.output_dir = str(folder)
        trainer = self._trainer(train.names, train)
        trainer.train(last_checkpoint(folder))
        return EmotionClassifier(trainer.model, trainer.processing_class, trainer.args.device)


def _teacher(description: str, data: DataOptions, labels: list[str], run: EmotionTrainingArguments) -> Teacher:
    """From a model's name, and perhaps flags."""
    name, *flags = re.split(r"\s+(?=--|@)", description.strip(), maxsplit=1)  # a path may hold spaces
    if not flags and is_emotion_model(saved_config(name)):
        return FinishedTeacher(name, labels, run)
    return NewTeacher(name, "".join(flags), data, labels, run)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]

"""`--teachers`: larger models label many texts, and the model that is being trained learns their mean scores."""

import hashlib
import logging
import re
import shlex
from pathlib import Path
from typing import Any

import numpy as np
from transformers import set_seed

from ..corpora.labels import LabelledTexts
from ..errors import InputError
from ..inference.classifier import EmotionClassifier
from ..inference.journal import publish
from ..inference.locating import checkpoint_digest, checkpoint_folder, is_emotion_model
from ..inference.scoring import summary
from .arguments import EmotionTrainingArguments
from .build import model_for_run, saved_config
from .flags import expand_files, parse_flags
from .options import DataOptions, ModelOptions
from .resuming import last_checkpoint
from .trainer import EmotionTrainer
from .transfer import read_more_texts, transfer_texts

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
        self.members = [Teacher(description, data, labels, args) for description in data.teachers or []]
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


class Teacher:
    """A model's name, and perhaps flags. Unless it is an emotion model without flags, it is trained first."""

    def __init__(self, description: str, data: DataOptions, labels: list[str], run: EmotionTrainingArguments) -> None:
        self.name, *flags = re.split(r"\s+(?=--|@)", description.strip(), maxsplit=1)  # a path may hold spaces
        self._data, self._run = data, run
        self._options: list[Any] = []
        if flags or not is_emotion_model(saved_config(self.name)):
            self._options = self._parse("".join(flags))
            self.record = self._trainer(labels, None).config.training_record
        else:
            finished = EmotionClassifier.from_pretrained(self.name, "cpu")
            finished.choose_labels(labels)
            self.record = finished.settings.record
        folder = Path(self.name).expanduser() if self._options else checkpoint_folder(self.name)
        self._identity = [self.name, checkpoint_digest(folder) if folder.is_dir() else None, labels]
        if self._options:
            self._identity += [self._flags, data.language]

    def scores(self, train: LabelledTexts, texts: list[str]) -> np.ndarray:
        """[texts, labels]. They are kept in the output folder, as are the training checkpoints, for the next run."""
        key = _digest(self._identity, train.texts, train.gold.tolist())
        folder = Path(self._run.output_dir) / "teachers" / f"{Path(self.name).name}-{key}"
        saved = folder / f"{_digest(texts)}.npy"
        if saved.exists():
            return np.load(saved)
        teacher = (
            self._trained(train, folder) if self._options else EmotionClassifier(self.name, None, self._run.device)
        )
        logger.info("The teacher %s labels %s texts.", self.name, f"{len(texts):,}")
        scores = teacher.predict(texts, None if teacher.labels == train.names else train.names).scores
        if self._run.should_save:
            folder.mkdir(parents=True, exist_ok=True)
            np.save(draft := folder / "draft.npy", scores)
            publish(draft, saved)
        return scores

    def _parse(self, flags: str) -> list[Any]:
        defaults = f"--num_train_epochs {EPOCHS} --seed {self._run.seed}".split()
        shared = [f"--{name}={value}" for name in _SHARED_FLAGS if (value := getattr(self._run, name)) is not None]
        try:
            self._flags = expand_files([*defaults, *shlex.split(flags)])
            named = ["--model_name_or_path", self.name, "--output_dir", str(self._run.output_dir)]
            return parse_flags([*self._flags, *shared, *named], ModelOptions, EmotionTrainingArguments)
        except ValueError as error:
            raise InputError(f"In the teacher {self.name}: {error}") from error

    def _trainer(self, labels: list[str], train: LabelledTexts | None) -> EmotionTrainer:
        options, args = self._options
        set_seed(args.seed)
        model, tokenizer = model_for_run(options, self._data, labels)
        return EmotionTrainer(model, args, processing_class=tokenizer, train_dataset=train)

    def _trained(self, train: LabelledTexts, folder: Path) -> EmotionClassifier:
        logger.info("Training the teacher %s.", self.name)
        self._options[1].output_dir = str(folder)
        trainer = self._trainer(train.names, train)
        trainer.train(last_checkpoint(folder))
        return EmotionClassifier(trainer.model, trainer.processing_class, trainer.args.device)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]

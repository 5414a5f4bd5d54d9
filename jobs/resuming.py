"""Finishing a job with the model, the back end and the precision that it began with, also after an upgrade."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants

from ..checkpoints.cache import cache_root
from ..checkpoints.locate import Checkpoint, is_adapter, local_folder, read_config
from ..checkpoints.record import TrainingRecord
from ..errors import InputError
from ..inference.backends.select import open_torch
from ..inference.classifier import EmotionClassifier
from ..support.interrupts import ignoring
from .journal import LOST_MODEL_ADVICE, START_AGAIN, is_same_job, saved_identity, unfinished_folder
from .labellers import BACK_END, MODEL, MODEL_NAMES, Identity, Labeller

logger = logging.getLogger(__name__)

DEFAULT = "(default)"  # stands among a job's model names if the command named no model


@dataclass(frozen=True)
class ModelChoice:
    """The model that a command asks for. `is_default` if the command did not name it."""

    name: str
    device: str | None = None
    precision: str = "auto"
    is_default: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        """The names by which a later command can ask for the same model."""
        return (self.name, DEFAULT) if self.is_default else (self.name,)

    def load(self) -> EmotionClassifier:
        """Load the classifier."""
        return EmotionClassifier.from_pretrained(self.name, self.device, self.precision)


class Opened[SomeLabeller: Labeller](NamedTuple):
    """A job's labeller, the model behind it, and whether it carries on an unfinished job."""

    labeller: SomeLabeller
    model: ModelChoice
    carries_on: bool


def open_labeller[SomeLabeller: Labeller](
    output: Path | None, facts: Identity, asked: ModelChoice, make: Callable[[ModelChoice], SomeLabeller]
) -> Opened[SomeLabeller]:
    """Load the model that began the unfinished job at `output`, if this is the same job. Else load the `asked` one.

    Args:
        facts: The input's part of the job's identity.
    """

    @cache
    def opened(model: ModelChoice) -> Opened[SomeLabeller]:
        labeller = make(model)
        labeller.model_names = model.names
        return Opened(labeller, model, is_same_job(labeller.job_identity(facts), saved))

    saved = saved_identity(output) if output else None
    if not output or not saved:
        return opened(asked)
    with ignoring(InputError):  # a starter may be gone
        # Usually the asked model is the job's own. Skip this for a job of release 0.3, which saved no model names,
        # since loading the asked model could mean a long download that the job does not need.
        if MODEL_NAMES in saved and opened(asked).carries_on:
            return opened(asked)
    with ignoring(InputError):  # such as labels that only the asked model has
        if (earlier := find_model(saved, asked)) and opened(earlier).carries_on:
            message = "Finishing the job with the model that it began with, in %s. To start again, delete %s."
            logger.warning(message, earlier.name, unfinished_folder(output))
            return opened(earlier)
    try:
        return opened(asked)
    except InputError as error:
        if local_folder(asked.name) is not None:
            raise
        statement = f"{error.statement}\n{unfinished_folder(output)} holds an unfinished job. {LOST_MODEL_ADVICE}"
        raise InputError(statement, *error.advice, START_AGAIN) from error


def find_model(saved: Identity, asked: ModelChoice) -> ModelChoice | None:
    """Find the folder and precision of a saved job's model, among the models that the `asked` name has stood for."""
    fingerprint = saved.get(MODEL) or next(iter(saved.get("method") or []), None)  # the second is a conversion's
    precisions = ["int8"] if BACK_END in saved else ["bf16", "fp32", "fp16"]
    precisions = [one for one in precisions if asked.precision in ("auto", one)]
    for folder in _candidates(saved, asked):
        with ignoring(InputError, OSError):  # a damaged folder
            checkpoint = Checkpoint(folder)
            for precision in precisions:
                is_compiled = precision == "int8"
                own = checkpoint.digest if is_compiled else open_torch(checkpoint, "cpu", precision).fingerprint()
                if own == fingerprint:
                    return replace(asked, name=str(folder), precision=precision)
    return None


def _candidates(saved: Identity, asked: ModelChoice) -> Iterator[Path]:
    """Yield the folders that the asked name may have stood for. Yield none if the job was begun under another name."""
    folder = local_folder(asked.name)
    if folder and not is_adapter(folder):
        yield folder
    elif MODEL_NAMES in saved and not set(saved[MODEL_NAMES]) & set(asked.names):
        return
    elif folder is None and "/" in asked.name:
        yield from _newest_first(Path(constants.HF_HUB_CACHE, f"models--{asked.name.replace('/', '--')}", "snapshots"))
    else:
        # Where the job saved no name, the backbone is the one sign that it is the same starter.
        backbone = _backbone(folder) if folder and not asked.is_default and MODEL_NAMES not in saved else None
        yield from (merged for merged in _newest_first(cache_root()) if backbone in (None, _backbone(merged)))
        if folder:
            yield folder


def _newest_first(root: Path) -> list[Path]:
    return sorted((path.parent for path in root.glob("*/config.json")), key=lambda path: -path.stat().st_mtime)


def _backbone(folder: Path) -> str | None:
    with ignoring(InputError):
        return TrainingRecord.from_json(read_config(folder).get("training_record")).base_model
    return None

"""One training run, from command-line arguments to a saved checkpoint."""

import copy
import json
import logging
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from transformers import HfArgumentParser, set_seed
from transformers.trainer_utils import sort_checkpoints

from ..corpora.credits import CREDITS
from ..corpora.labels import LabelledTexts
from ..errors import InputError
from ..inference.journal import publish
from ..inference.scoring import log_metrics
from .arguments import EmotionTrainingArguments
from .build import build_model
from .data import BENCHMARKS, apart_from, load_splits
from .options import DataOptions, ModelOptions, RunOptions
from .trainer import EmotionTrainer

logger = logging.getLogger(__name__)

RESULTS = "results.json"
_RUN_FILES = ("checkpoint-*", "refit", "adapter", "model*.safetensors*", "config.json", RESULTS)


class _Parser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)  # the usual usage text would list over a hundred flags


def train_from_arguments(argv: Sequence[str]) -> dict[str, Any]:
    """Run `run_emotion.py`'s arguments. `@FILE` stands for the arguments in a file, where # starts a comment."""
    parser = _Parser((ModelOptions, DataOptions, RunOptions, EmotionTrainingArguments), allow_abbrev=False)
    expanded = [part for argument in argv for part in _expand(argument)]
    if not any(argument.replace("-", "_").startswith("__output_dir") for argument in expanded):
        raise InputError("Pass --output_dir, the folder for the trained model.")
    *options, unknown = parser.parse_args_into_dataclasses(expanded, True, look_for_args_file=False)
    if unknown:
        raise InputError(f"Unknown arguments: {' '.join(unknown)}")
    return train(*options)


def train(
    model_options: ModelOptions, data_options: DataOptions, run: RunOptions, args: EmotionTrainingArguments
) -> dict[str, Any]:
    """Train, save and score a model. Returns what `results.json` holds: the metrics of each split."""
    output = Path(args.output_dir)
    if run.refit and (run.train_on_dev or not args.load_best_model_at_end or args.max_steps > 0):
        raise InputError(
            "--refit takes its epochs from early stopping: drop --train_on_dev, --max_steps and 'no' strategies."
        )
    _check_output(output, run, args)
    with_test = args.do_predict or data_options.test_file is not None
    splits = load_splits(data_options, args.seed, with_test, hold_out=not run.train_on_dev)
    train_set, dev_set = splits["train"], splits.get("validation")
    everything = train_set
    if dev_set and (run.refit or run.train_on_dev):
        everything = apart_from(train_set + dev_set, splits.get("test"))

    def new_trainer(args: EmotionTrainingArguments, train: LabelledTexts, dev: LabelledTexts | None) -> EmotionTrainer:
        set_seed(args.seed)
        model, tokenizer = _build(model_options, data_options, train.names)
        data = {"train_dataset": train, "eval_dataset": dev, "joint_dataset": splits.get("joint")}
        return EmotionTrainer(model, args, processing_class=tokenizer, **data)

    trainer = new_trainer(args, everything, None) if run.train_on_dev else new_trainer(args, train_set, dev_set)
    trainer.accelerator.wait_for_everyone()  # every process has checked the folder before any writes to it
    if run.overwrite_output_dir and not args.resume_from_checkpoint and args.should_save:
        _remove_run(output)
    trainer.train(_checkpoint(args.resume_from_checkpoint, output))

    if run.refit:
        first, again = trainer, copy.copy(args)
        again.output_dir, again.num_train_epochs = str(output / "refit"), _best_epoch(first.state)
        logger.info("Refitting on train+dev for %g epochs.", again.num_train_epochs)
        trainer = new_trainer(again, everything, None)
        trainer.train(_checkpoint("last" if args.resume_from_checkpoint else None, output / "refit"))
        # The refit has seen the dev data, so it keeps the calibration that was fitted without it.
        trainer.config.calibration, trainer.config.thresholds = first.config.calibration, first.config.thresholds
        trainer.config.training_record["metrics"] = {
            "validation_before_refit": first.config.training_record["metrics"]["validation"]
        }
        again.output_dir = str(output)

    if with_test:
        trainer.record_scores("test", splits["test"])
    record = trainer.config.training_record
    record["recipe"] |= {"refit": run.refit, "train_on_dev": run.train_on_dev}
    trainer.save_model(_internal_call=True)
    trainer.create_model_card()
    if args.should_save:
        draft = output / f"{RESULTS}.draft"  # the results mark the run as finished, so they appear whole
        draft.write_text(json.dumps(record["metrics"], indent=2) + "\n", encoding="utf-8")
        publish(draft, output / RESULTS)
        log_metrics(record["metrics"])
        logger.info("Saved the model in %s.", output)
    if args.push_to_hub:
        trainer.push_to_hub()
    return record["metrics"]


def _expand(argument: str) -> list[str]:
    if not argument.startswith("@"):
        return [argument]
    return shlex.split(Path(argument[1:]).read_text(encoding="utf-8"), comments=True)


def _build(model_options: ModelOptions, data: DataOptions, labels: list[str]) -> tuple[Any, Any]:
    options = asdict(model_options)
    if not all("=" in pair for pair in options["label_words"] or []):
        raise InputError("Write each of --label_words as label=word.")
    options["label_words"] = dict(pair.split("=", 1) for pair in options["label_words"] or [])
    if data.language and len(set(data.language)) == 1:
        options["prompt_language"] = options["prompt_language"] or data.language[0]
    model, tokenizer = build_model(labels=labels, **options)
    record = model.config.training_record
    # A user's file or folder goes unnamed: the record is published with the model.
    is_public = data.dataset in CREDITS or (data.dataset and not Path(data.dataset).expanduser().exists())
    source = data.dataset if is_public and not data.train_file else "own"
    record["dataset"] = source
    joint = [data.joint_data if data.joint_data in BENCHMARKS else "own"] if data.joint_data else []
    record["datasets"] = list(dict.fromkeys([*record["datasets"], source, *joint]))
    record["languages"] = data.language or [options["prompt_language"] or "en"]
    return model, tokenizer


def _check_output(output: Path, run: RunOptions, args: EmotionTrainingArguments) -> None:
    if output.exists() and not output.is_dir():
        raise InputError(f"--output_dir {output} is a file.")
    resumes_here = args.resume_from_checkpoint and (
        args.resume_from_checkpoint.lower() in ("last", "true")
        or Path(args.resume_from_checkpoint).resolve().is_relative_to(output.resolve())
    )
    if resumes_here and (_checkpoint(args.resume_from_checkpoint, output) or not (output / "config.json").exists()):
        return
    if output.is_dir() and any(output.iterdir()) and not run.overwrite_output_dir:
        raise InputError(
            f"{output} is not empty. Pass --resume_from_checkpoint last to carry on, --overwrite_output_dir to "
            "replace its run, or another --output_dir."
        )
    _checkpoint(args.resume_from_checkpoint, output)


def last_checkpoint(output: Path) -> str | None:
    """The newest whole checkpoint or, if a run died before its first, none."""
    found = sort_checkpoints(str(output)) if output.is_dir() else []
    return next((path for path in reversed(found) if (Path(path) / "trainer_state.json").is_file()), None)


def _checkpoint(choice: str | None, output: Path) -> str | None:
    """The checkpoint to resume."""
    if choice is None:
        return None
    if choice.lower() in ("last", "true"):
        return last_checkpoint(output)
    if not (Path(choice) / "trainer_state.json").is_file():
        raise InputError(f"{choice} is not a training checkpoint. Name a checkpoint-N folder, or 'last'.")
    return choice


def _remove_run(output: Path) -> None:
    for pattern in _RUN_FILES:
        for path in output.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _best_epoch(state: Any) -> float:
    return next(entry["epoch"] for entry in state.log_history if entry["step"] == state.best_global_step)

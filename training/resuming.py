"""A run's output folder: whether it may be written to, and which checkpoint to carry on from."""

import shutil
from pathlib import Path

from transformers.trainer_utils import sort_checkpoints

from ..errors import InputError
from .arguments import EmotionTrainingArguments
from .options import RunOptions

RESULTS = "results.json"
_RUN_FILES = ("checkpoint-*", "refit", "adapter", "model*.safetensors*", "config.json", RESULTS)


def check_output(output: Path, run: RunOptions, args: EmotionTrainingArguments) -> None:
    """Refuse a folder that holds anything, unless the run is to be resumed or replaced."""
    if output.exists() and not output.is_dir():
        raise InputError(f"--output_dir {output} is a file.")
    resumes_here = args.resume_from_checkpoint and (
        args.resume_from_checkpoint.lower() in ("last", "true")
        or Path(args.resume_from_checkpoint).resolve().is_relative_to(output.resolve())
    )
    if resumes_here and (
        checkpoint_to_resume(args.resume_from_checkpoint, output) or not (output / "config.json").exists()
    ):
        return
    if output.is_dir() and any(output.iterdir()) and not run.overwrite_output_dir:
        raise InputError(
            f"{output} is not empty. Pass --resume_from_checkpoint last to carry on, --overwrite_output_dir to "
            "replace its run, or another --output_dir."
        )
    checkpoint_to_resume(args.resume_from_checkpoint, output)


def last_checkpoint(output: Path) -> str | None:
    """The newest whole checkpoint or, if a run died before its first, none."""
    found = sort_checkpoints(str(output)) if output.is_dir() else []
    return next((path for path in reversed(found) if (Path(path) / "trainer_state.json").is_file()), None)


def checkpoint_to_resume(choice: str | None, output: Path) -> str | None:
    """The folder that `--resume_from_checkpoint` means."""
    if choice is None:
        return None
    if choice.lower() in ("last", "true"):
        return last_checkpoint(output)
    if not (Path(choice) / "trainer_state.json").is_file():
        raise InputError(f"{choice} is not a training checkpoint. Name a checkpoint-N folder, or 'last'.")
    return choice


def remove_run(output: Path) -> None:
    """Delete what a run wrote, but for its teachers, which another run can use."""
    for pattern in _RUN_FILES:
        for path in output.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

"""Repeating a run with several seeds, so that methods can be compared and not just single checkpoints."""

import copy
import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from ..advice import Advice
from ..analysis.scoring.metrics import METRICS
from ..checkpoints.locate import SEEDS
from ..errors import InputError
from ..support.drafts import drafting_file
from .arguments import EmotionTrainingArguments, recipe_of
from .options import RunOptions
from .resuming import RESULTS, remove_run

logger = logging.getLogger(__name__)


class Spread(TypedDict):
    """One metric over several runs. A single run has no standard deviation."""

    mean: float
    deviation: float | None
    runs: list[float]


def spread(runs: Sequence[float]) -> Spread:
    """Return the mean and the sample standard deviation."""
    deviation = float(np.std(runs, ddof=1)) if len(runs) > 1 else None
    return Spread(mean=float(np.mean(runs)), deviation=deviation, runs=list(runs))


def train_seeds(
    train: Callable[[EmotionTrainingArguments, Callable[[], None]], object],
    options: object,
    run: RunOptions,
    args: EmotionTrainingArguments,
) -> dict[str, dict[str, Spread]]:
    """Call `train` for each seed that is not finished, each in a subfolder. Return every split's metrics over all.

    Args:
        train: Makes one run. It calls its second argument once it has checked its input, and before it writes.
        options: Everything else that decides the runs. A folder that was begun with other options is refused.
    """
    if not run.seeds or run.seeds < 1 or args.push_to_hub:
        raise InputError("seeds must be above 0, and cannot be combined with push_to_hub.")
    output, seeds = Path(args.output_dir), list(range(args.seed, args.seed + run.seeds))
    recipe = recipe_of(args) | {"bf16": None}  # the runs may be finished on another machine
    settings = hashlib.sha256(repr([options, run.refit, run.train_on_dev, recipe]).encode()).hexdigest()[:16]
    if not run.overwrite_output_dir:
        _check_folder(output, settings)

    @cache
    def claim_folder() -> None:
        if args.should_save:
            if run.overwrite_output_dir:
                remove_run(output)
            _write(output / SEEDS, {"seeds": seeds, "settings": settings})

    for number, seed in enumerate(seeds, 1):
        one = copy.copy(args)
        one.seed, one.output_dir, one.resume_from_checkpoint = seed, str(output / f"seed-{seed}"), "last"
        if run.overwrite_output_dir or not Path(one.output_dir, RESULTS).is_file():
            logger.info("Run %d of %d, with the seed %d.", number, len(seeds), seed)
            train(one, claim_folder)
            for checkpoint in Path(one.output_dir).glob("checkpoint-*") if args.should_save else ():
                shutil.rmtree(checkpoint)
    claim_folder()
    if not args.should_save:
        return {}
    results = [json.loads((output / f"seed-{seed}" / RESULTS).read_text(encoding="utf-8")) for seed in seeds]
    summary = {split: _summary([result[split] for result in results]) for split in results[0]}
    _write(output / RESULTS, summary)
    for split, metrics in summary.items():
        described = ", ".join(_described(key, figures) for key, figures in metrics.items())
        logger.info("%s, over %d seeds: %s", split, len(seeds), described)
    return summary


def _check_folder(output: Path, settings: str) -> None:
    """Refuse a folder that holds anything but runs with these settings."""
    saved = json.loads((output / SEEDS).read_text(encoding="utf-8")) if (output / SEEDS).is_file() else {}
    if output.is_dir() and not all(map(_is_empty, output.iterdir())) and saved.get("settings") != settings:
        advice = Advice("overwrite_output_dir", True, purpose="To replace what it holds")
        raise InputError(f"{output} is not empty, and was not begun with these settings.", advice)


def _is_empty(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _summary(runs: list[Mapping[str, Any]]) -> dict[str, Spread]:
    figures = [{key: run[key] for key in METRICS} | run.get("pearson", {}) for run in runs]
    return {key: spread([one[key] for one in figures]) for key in figures[0] if all(key in one for one in figures)}


def _described(key: str, figures: Spread) -> str:
    title, form = (METRICS[key], ".1%") if key in METRICS else (f"{key} r", ".3f")
    deviation = "" if figures["deviation"] is None else f" ± {figures['deviation']:{form}}"
    return f"{title} {figures['mean']:{form}}{deviation}"


def _write(file: Path, contents: object) -> None:
    with drafting_file(file) as draft:
        draft.write_text(json.dumps(contents, indent=2) + "\n", encoding="utf-8")

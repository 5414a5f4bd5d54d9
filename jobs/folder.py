"""Labelling a folder: each file is a job of its own, and becomes a file of the same name in another folder."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ..corpora.tables.columns import listing
from ..corpora.tables.reading import ReadOptions, file_format, read_table
from ..errors import InputError
from ..inference.classifier import EmotionClassifier
from .file import Job, check_output, file_stamp
from .journal import PROGRESS, open_journal, settle_identity, unfinished_folder
from .labellers import ClassifierLabeller

logger = logging.getLogger(__name__)


@dataclass
class FileLabeller:
    """Labels one file after another, all on one back end. It is sent to other processes before its first call."""

    model: str
    labels: Any
    device: str | None
    precision: str
    reading: ReadOptions
    prefix: str
    escape_formulas: bool
    compiled: bool = False
    labeller: ClassifierLabeller | None = field(default=None, repr=False)

    def load(self) -> ClassifierLabeller:
        classifier = EmotionClassifier.from_pretrained(self.model, self.device, self.precision)
        return ClassifierLabeller(classifier, self.labels)

    def __call__(self, task: dict[str, str]) -> dict[str, str]:
        """A fault of one file is returned as `error`, so that the other files get done."""
        source = Path(task["source"])
        try:
            if self.labeller is None:
                self.labeller = self.load()
                self.labeller.start(0, self.compiled)
            self.labeller.is_pinned = True
            table = read_table(source, self.reading)
            column = table.text_column(self.reading.text_column)
            Job(table, column, Path(task["target"]), source, True, self.prefix, self.escape_formulas).run(self.labeller)
            Path(task["receipt"]).touch()
        except (InputError, OSError) as error:
            return {"source": str(source), "error": str(error), "backend": ""}
        return {"source": str(source), "error": "", "backend": self.labeller.backend.name}


Runner = Callable[[FileLabeller, list[dict[str, str]]], Iterable[dict[str, str]]]


def label_folder(
    source: Path,
    output: Path,
    files: FileLabeller,
    output_format: str | None = None,
    overwrite: bool = False,
    runner: Runner | None = None,
    on_gpus: bool = False,
) -> None:
    """Label every table under `source`, here or through a `runner`. Run again, it does the files that are left."""
    source, output = source.resolve(), output.resolve()
    targets = _targets(source, output, output_format)

    def note(*facts: object) -> Path:
        return unfinished_folder(output) / PROGRESS / hashlib.sha256(ascii(facts).encode()).hexdigest()

    for path, target in targets.items():
        check_output(target, path, overwrite or note("ours", target).exists())

    # This process settles the back end, and compiles before any worker needs it. It may have no GPU itself.
    labeller = (replace(files, device="cpu", precision="fp32") if on_gpus else files).load()
    settings = [asdict(files.reading), files.prefix, files.escape_formulas, output_format, on_gpus and files.precision]
    facts = {"input": str(source), "settings": settings}
    identity = settle_identity(output, labeller, sum(path.stat().st_size for path in targets), facts)
    logger.info("Model: %s. %s", files.model, labeller.classifier.terms or "")
    backend = labeller.backend
    precision = files.precision if on_gpus or backend.is_compiled else backend.precision
    files = replace(files, precision=precision, compiled=backend.is_compiled, labeller=None if runner else labeller)

    with open_journal(output, identity, 0, overwrite) as journal:
        (journal.folder / PROGRESS).mkdir(exist_ok=True)
        tasks = []
        for path, target in sorted(targets.items(), key=lambda pair: -pair[0].stat().st_size):
            note("ours", target).touch()
            receipt = note("done", path, file_stamp(path))
            if not (receipt.exists() and target.exists()):
                tasks.append({"source": str(path), "target": str(target), "receipt": str(receipt)})
        if len(tasks) < len(targets):
            logger.info("Carrying on: %d of %d files are done.", len(targets) - len(tasks), len(targets))
        failed = 0
        for result in runner(files, tasks) if runner and tasks else map(files, tasks):
            name = Path(result["source"]).relative_to(source)
            if result["error"]:
                logger.error("%s: %s", name, result["error"])
                failed += 1
            elif runner:
                logger.info("Labelled %s with %s.", name, result["backend"])
        if failed:
            raise InputError(f"{failed} of {len(targets)} files failed. Mend them, and run the same command again.")
    logger.info("Wrote %d files to %s.", len(targets), output)


def _targets(source: Path, output: Path, output_format: str | None) -> dict[Path, Path]:
    """Each table's output. Names that start with "." or "_", such as Spark's _SUCCESS, are not tables."""
    if output.is_file():
        raise InputError(f"{output} is a file. For a folder as input, name a folder.")
    if output.is_relative_to(source) or source.is_relative_to(output):
        raise InputError("Neither the input folder nor the output folder may be inside the other.")
    targets, others = {}, []
    for path in sorted(path for path in source.rglob("*") if path.is_file()):
        relative, kind = path.relative_to(source), None
        with suppress(InputError):
            kind = file_format(path)
        if kind is None or any(part.startswith((".", "_", "~$")) for part in relative.parts):
            others.append(str(relative))
        elif output_format or kind == "txt" or path.suffix.lower() == ".xlsm":
            stem = relative.with_suffix("") if path.suffix.lower() == ".gz" else relative
            targets[path] = output / stem.with_suffix(f".{output_format or kind.replace('txt', 'csv')}")
        else:
            targets[path] = output / relative
    if others:
        logger.warning("Leaving out what is hidden or is no table: %s.", listing(others))
    if not targets:
        raise InputError(f"{source} holds no table.")
    if clashes := [target.name for target, count in Counter(targets.values()).items() if count > 1]:
        raise InputError(f"Two input files would both become {listing(clashes)}. Rename one.")
    return targets

"""An unfinished job: the scores so far, in a folder beside its output.

`job.json` says what the job is. `scores.bin` has one fixed-size record for each input row, in order.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from ..advice import Advice
from ..errors import InputError
from ..files.folders import UNFINISHED
from ..support.drafts import publish
from .labellers import BACK_END, MODEL, MODEL_NAMES, Identity

FORMAT_VERSION = 2  # version 1 has the same files, but its input was read by the rules of releases up to 0.4
BLOCK_ROWS = 4096
PROGRESS = "progress"  # a subfolder for whatever else a job has done so far
LOST_MODEL_ADVICE = (
    "If an upgrade changed its model, and the old one is no longer in the cache, install the release of demux-memo "
    "that began the job and run the command with that."
)
START_AGAIN = Advice("overwrite", True, purpose="To start again")


class Journal:
    """The scores saved so far. They are only appended, so after a crash the complete records are the first rows'."""

    def __init__(self, folder: Path, width: int) -> None:
        self.folder, self._path = folder, folder / "scores.bin"
        self._record = np.dtype([("scores", "<f4", (width,)), ("decisions", "?", (width,)), ("whole", "?")])

    def recover(self) -> int:
        """Drop any record that was only partly written, and return the number of rows done."""
        self._path.touch()
        done = 0
        for block in self._blocks():
            if not block["whole"].all():  # after a power cut, a file can end in zeros
                done += int(block["whole"].argmin())
                break
            done += len(block)
        os.truncate(self._path, done * self._record.itemsize)
        return done

    def append(self, scores: np.ndarray, decisions: np.ndarray) -> None:
        """Add rows, and wait until they are on the disk."""
        records = np.ones(len(scores), self._record)
        records["scores"], records["decisions"] = scores, decisions
        with self._path.open("ab") as file:
            file.write(records.tobytes())
            file.flush()
            os.fsync(file.fileno())

    def read(self, start: int, count: int) -> np.ndarray:
        """Return `count` records, from row `start` on."""
        return np.fromfile(self._path, self._record, count, offset=start * self._record.itemsize)

    def _blocks(self) -> Iterator[np.ndarray]:
        """Yield the records, some thousands at a time."""
        with self._path.open("rb") as file:
            while data := file.read(BLOCK_ROWS * self._record.itemsize):
                yield np.frombuffer(data, self._record, count=len(data) // self._record.itemsize)


@contextmanager
def open_journal(output: Path, identity: Identity, width: int, restart: bool) -> Iterator[Journal]:
    """Start or resume the job that writes `output`. Its folder is deleted if the block ends without an error.

    A job with another `identity` is an error, or with `restart` is discarded.
    """
    folder = unfinished_folder(output)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"Another job is writing {output}.") from error
    with lock:
        if not is_same_job(identity, saved := saved_identity(output)):
            if saved is not None and not restart:
                raise InputError(f"{folder} holds an unfinished job, {_difference(identity, saved)}", START_AGAIN)
            (folder / "scores.bin").unlink(missing_ok=True)
            shutil.rmtree(folder / PROGRESS, ignore_errors=True)
            draft = folder / "job.draft"
            draft.write_text(json.dumps(_as_saved(identity), indent=2), encoding="utf-8")
            publish(draft, folder / "job.json")
        try:
            yield Journal(folder, width)
        except (OSError, KeyboardInterrupt) as error:
            error.add_note("The rows done so far are saved. Run the same command to carry on.")
            raise
    shutil.rmtree(folder)


def saved_identity(output: Path) -> Identity | None:
    """Return the identity of the unfinished job that writes `output`: None if there is none, {} if it is damaged."""
    try:
        saved = json.loads((unfinished_folder(output) / "job.json").read_text(encoding="utf-8"))
    except FileNotFoundError, NotADirectoryError:
        return None
    except ValueError, RecursionError:
        return {}
    return saved if isinstance(saved, dict) and "format version" in saved else {}


def has_earlier_job(output: Path) -> bool:
    """Whether a release up to 0.4 began the unfinished job that writes `output`."""
    return (saved_identity(output) or {}).get("format version") == 1


def is_same_job(identity: Identity, saved: Identity | None) -> bool:
    """Whether a job can carry on from the saved one."""
    return saved is not None and not _changed_keys(identity, saved)


def unfinished_folder(output: Path) -> Path:
    """Return the folder in which the job that writes `output` keeps its progress."""
    return output.with_name(output.name + UNFINISHED)


def _as_saved(identity: Identity) -> Identity:
    return json.loads(json.dumps({"format version": FORMAT_VERSION, **identity}))


def _changed_keys(identity: Identity, saved: Identity) -> list[str]:
    if saved.get("format version") == 1:
        saved = saved | {"format version": FORMAT_VERSION}
    # A model that is compiled again may get another precision, so compare only whether it was compiled.
    identity, saved = (one | {BACK_END: BACK_END in one} for one in (_as_saved(identity), saved))
    return [key for key in identity | saved if key != MODEL_NAMES and saved.get(key) != identity.get(key)]


def _difference(identity: Identity, saved: Identity) -> str:
    if not saved:
        return "whose job.json is damaged."
    changed = _changed_keys(identity, saved)
    advice = f" {LOST_MODEL_ADVICE}" if {MODEL, "method"} & set(changed) else ""
    return f"and its {' and '.join(changed)} changed since. Undo the change to carry on.{advice}"

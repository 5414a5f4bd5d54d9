"""What is built once from a checkpoint, and kept under `$HF_HOME/assets/demux-memo`."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import xxhash
from filelock import FileLock
from huggingface_hub import constants


def cache_folder(key: str) -> Path:
    """Where the thing with this key is, or will be."""
    return Path(constants.HF_ASSETS_CACHE) / "demux-memo" / key


def build_once(target: Path, build: Callable[[Path], object], is_whole: Callable[[Path], bool] = Path.is_dir) -> Path:
    """Have one process run `build(folder)` while the others wait. The folder appears whole or not at all."""
    if not is_whole(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not is_whole(target):
                scratch = target.with_suffix(".partial")
                for stale in (scratch, target):
                    shutil.rmtree(stale, ignore_errors=True)
                scratch.mkdir()
                try:
                    build(scratch)
                    scratch.rename(target)
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)
    return target


def files_digest(paths: Iterable[Path]) -> str:
    """A quick hash of the files' names and contents."""
    digest = xxhash.xxh3_128()
    for path in sorted(paths):
        digest.update(path.name.encode(errors="surrogateescape"))
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()

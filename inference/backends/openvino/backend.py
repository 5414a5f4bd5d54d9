"""The compiled back end: an OpenVINO graph on the CPU. Once it is built, it imports neither torch nor transformers."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from ....checkpoints.cache import build_once, cache_root
from ....checkpoints.locate import Checkpoint
from ....checkpoints.settings import Settings
from ....errors import explaining
from ....prompts import Prompt
from ..base import Backend, Inputs
from ..tokens import TextEncoder, Tokens
from .embeddings import Embeddings
from .forks import call_unforked, is_forked
from .graph import GraphRunner
from .layout import BUILD_VERSION, GRAPH, MANIFEST, TOKENIZER
from .runtime import BATCH_TOKENS, capabilities, core, ov


class CompiledBackend(Backend):
    """Runs a compiled model. The constructor compiles it, unless the cache already holds it.

    Attributes:
        seconds: On ARM, how long the compiled model took for the probe texts, and how long torch took on each device.
    """

    device = "cpu"
    batch_tokens = BATCH_TOKENS
    # Padding changes the last bit of attention's sums, and rounding to int8 can turn that into a whole step.
    pads_batches = False
    is_compiled = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._folder = checkpoint, call_unforked(_compiled_folder, checkpoint)
        manifest = _manifest(self._folder)
        self.settings, self.precision = Settings.from_json(manifest["settings"]), manifest["precision"]
        self.name = f"OpenVINO {self.precision}"
        self.chunk_rows = 4096 if manifest["hidden_size"] <= 384 else 1024
        self.takes_new_words = manifest["takes_new_words"]
        self.seconds: dict[str, float] = manifest["seconds"]
        tokenizer = Tokenizer.from_file(str(self._folder / TOKENIZER))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        self.tokenizer = _BareTokenizer(tokenizer, **manifest["special_tokens"])
        self._encode = TextEncoder(tokenizer, self.settings.normalization)
        self._runner = None if is_forked() else _open_runner(self._folder)

    def __reduce__(self) -> tuple[type, tuple[Checkpoint]]:
        return CompiledBackend, (self._checkpoint,)

    def tokenize(self, texts: list[str]) -> Tokens:
        return self._encode(texts)

    def run_batches(self, batches: Iterator[Inputs], count: int, prompt: Prompt, features: bool = False) -> np.ndarray:
        if self._runner is None or is_forked():
            return call_unforked(_run_for_fork, self._folder, list(batches), prompt, features)
        return self._runner.run(batches, count, prompt, features)

    def read_features(self, texts: list[str], prompt: Prompt) -> tuple[np.ndarray, np.ndarray]:
        """Return a Demux's last layer's inputs for each window, [windows, labels, size], and the index of its text."""
        return self.by_window(self.tokenize(texts), prompt, partial(self.run_batches, features=True))

    def fingerprint(self) -> str:
        return self._checkpoint.digest


@dataclass
class _BareTokenizer:
    """A `PromptTokenizer` that needs no transformers."""

    tokenizer: Tokenizer
    mask_token_id: int | None
    pad_token_id: int | None
    unk_token_id: int | None

    def encode_verbatim(self, text: str, pair: str | None = None, add_special_tokens: bool = True) -> Encoding:
        return self.tokenizer.encode(text, pair, add_special_tokens=add_special_tokens)


def _compiled_folder(checkpoint: Checkpoint) -> Path:
    # A build's precision check holds for one kind of CPU, and machines may share a cache.
    cpu = [capabilities(), np.show_config(mode="dicts")["SIMD Extensions"]]
    key = hashlib.sha256(json.dumps([checkpoint.digest, BUILD_VERSION, ov.get_version(), cpu]).encode()).hexdigest()
    advice = f"Check the free space in {cache_root()}, or use the precision fp32 or bf16, which need no compiling."
    with explaining("The model could not be compiled", advice):
        return build_once(f"compiled-{key[:16]}", partial(_compile, checkpoint))


def _compile(checkpoint: Checkpoint, folder: Path) -> None:
    from .build import compile_checkpoint  # imports torch

    compile_checkpoint(checkpoint, folder)


def _manifest(folder: Path) -> dict:
    return json.loads((folder / MANIFEST).read_text(encoding="utf-8"))


def _open_runner(folder: Path) -> GraphRunner:
    manifest, graph = _manifest(folder), core().read_model(folder / GRAPH)
    return GraphRunner(graph, Embeddings.load(folder), manifest["floats"], Settings.from_json(manifest["settings"]))


_kept_runner = cache(_open_runner)


def _run_for_fork(folder: Path, batches: list[Inputs], prompt: Prompt, features: bool) -> np.ndarray:
    return _kept_runner(folder).run(batches, len(batches), prompt, features)

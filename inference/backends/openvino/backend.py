"""The compiled back end: an OpenVINO graph on the CPU. It imports neither torch nor transformers."""

import hashlib
import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from .... import __version__
from ....checkpoints.cache import cache_folder, files_digest
from ....checkpoints.settings import Settings
from ....prompts import Prompt
from ..base import Backend, Inputs, Tokens
from .runtime import capabilities, compile_graph, core, ov

GRAPH, EMBEDDINGS, TOKENIZER, MANIFEST = "graph.xml", "embeddings.npy", "tokenizer.json", "manifest.json"
BUILD_VERSION = 1  # raise it when a build would come out differently


class CompiledBackend(Backend):
    """Runs the checkpoint's own prompt. `floats` is the type of all that is not quantised."""

    device = "cpu"
    batch_tokens = 512
    is_compiled = True

    def __init__(self, graph: Any, folder: Path, settings: Settings, precision: str, floats: str) -> None:
        self.settings, self.precision, self.name = settings, precision, f"OpenVINO {precision}"
        self._graph, self._floats = graph, floats
        self._embeddings = np.asarray(np.load(folder / EMBEDDINGS, mmap_mode="r"))
        self.is_quick = self._embeddings.shape[1] <= 384
        tokenizer = self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        self._names = [port.any_name for port in graph.inputs]
        self._queues: dict[bool, Any] = {}
        self._lock = threading.Lock()

    @classmethod
    def load(cls, folder: Path) -> "CompiledBackend | None":
        """What a build left in the folder. None if it found that the model cannot be compiled."""
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if "failure" in manifest:
            return None
        graph, settings = core().read_model(folder / GRAPH), Settings(**manifest["settings"])
        backend = cls(graph, folder, settings, manifest["precision"], manifest["floats"])
        backend.fingerprint = manifest["checkpoint"]
        return backend

    def tokenize(self, texts: list[str]) -> Tokens:
        return Tokens.encode(texts, self.settings.normalization, self._tokenizer)

    def read(self, batches: Iterator[Inputs], count: int, prompt: Prompt) -> np.ndarray:
        results: dict[int, np.ndarray] = {}
        with self._lock:
            queue = self._queue(many_batches=count > 4)
            if count == 1:  # spares a hand-over between threads
                return queue[0].infer(self.arguments(next(batches)))[0]
            queue.set_callback(lambda request, at: results.update({at: request.get_output_tensor().data.copy()}))
            try:
                for at, inputs in enumerate(batches):
                    queue.start_async(self.arguments(inputs), at)
            finally:
                queue.wait_all()
        return np.concatenate([results[at] for at in range(count)])

    def arguments(self, inputs: Inputs) -> list[np.ndarray]:
        """A batch as the graph takes it."""
        inputs = inputs | {"inputs_embeds": self._embeddings[inputs["input_ids"]]}
        return [inputs[name] for name in self._names]

    def _queue(self, many_batches: bool) -> Any:
        if many_batches not in self._queues:
            runnable = compile_graph(self._graph, self._floats, many_batches)
            streams = runnable.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
            self._queues[many_batches] = ov.AsyncInferQueue(runnable, 2 * streams)  # each has its next batch waiting
        return self._queues[many_batches]


def compiled_folder(checkpoint_digest: str) -> Path:
    """Where a checkpoint's build belongs. Its check holds for one kind of CPU, and machines may share a cache."""
    cpu = [capabilities(), np.show_config(mode="dicts")["SIMD Extensions"]]
    key = json.dumps([checkpoint_digest, __version__, BUILD_VERSION, ov.get_version(), cpu])
    return cache_folder(f"compiled-{hashlib.sha256(key.encode()).hexdigest()[:16]}")


def contents_digest(folder: Path) -> str:
    """Of a build's files, other than the manifest that records it."""
    return files_digest(path for path in folder.iterdir() if path.name != MANIFEST)


def is_built(folder: Path) -> bool:
    """False too if a file was lost or damaged since."""
    try:
        return json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["contents"] == contents_digest(folder)
    except (OSError, ValueError):
        return False

"""Building a compiled model: the lowest precision that agrees with fp32 on the probe texts."""

import json
import logging
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from ....checkpoints.locate import Checkpoint
from ....interrupts import is_interrupt
from ....prompts import Prompt
from ...agreement import agreement
from ..base import Backend, Inputs, Tokens
from ..batching import length_batches
from ..pytorch import TorchBackend
from ..tracing import token_embeddings, trace_reader
from .graph import GraphRunner
from .layout import EMBEDDINGS, GRAPH, MANIFEST, TOKENIZER, CannotCompileError
from .probes import probe_texts
from .quantization import fit_grids, quantized
from .runtime import BATCH_TOKENS, capabilities, core, ov

logger = logging.getLogger(__name__)


class _Trial(Backend):
    """A candidate graph, with the exact model's tokenizer and settings."""

    batch_tokens = BATCH_TOKENS

    def __init__(self, exact: TorchBackend, graph: ov.Model, floats: str) -> None:
        self._exact, self.settings = exact, exact.settings
        self.runner = GraphRunner(graph, token_embeddings(exact), floats)

    def tokenize(self, texts: list[str]) -> Tokens:
        return self._exact.tokenize(texts)

    def logits(self, batches: Iterator[Inputs], count: int, prompt: Prompt) -> np.ndarray:
        return self.runner.logits(batches, count)

    def fingerprint(self) -> str:
        return self._exact.fingerprint()


def compile_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    """Fill `folder` with the graph, the token embeddings, the tokenizer and the manifest."""
    logger.info("Compiling the model for this CPU. That is done once, and takes up to a minute.")
    bar = "Compiling the model: {bar:20} {elapsed}"
    with tqdm(total=4, bar_format=bar, disable=None, leave=False) as progress:
        exact = TorchBackend.load(checkpoint, "cpu", "fp32")
        exact.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER), pretty=False)
        np.save(folder / EMBEDDINGS, token_embeddings(exact))
        progress.update()
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            manifest = _compile(exact, Path(scratch) / "encoder.onnx", folder, progress)
    manifest |= {"hidden_size": token_embeddings(exact).shape[1], "settings": asdict(exact.settings)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")


def _compile(exact: TorchBackend, traced: Path, folder: Path, progress: tqdm) -> dict[str, Any]:
    fitting, checking = probe_texts()
    graph, full = _trace(exact, traced, checking[:4] + checking[-1:])  # the last is long
    progress.update()
    reference, checks = _scores(full, checking), {}
    windows = full.windows(full.tokenize(fitting), exact.settings.prompt)
    batches = [full.runner.arguments(windows.inputs(batch)) for batch in length_batches(windows.widths, BATCH_TOKENS)]
    del full
    progress.update()
    for precision, floats, candidate in _candidates(graph, batches):
        if precision == "fp32":
            break
        result = agreement(_scores(_Trial(exact, candidate, floats), checking), reference, exact.settings.cutoffs)
        checks[precision] = result._asdict()
        if result.passes:
            break
        logger.info("In %s the model strays too far from fp32, so it gets a higher precision.", precision)
    ov.save_model(candidate, folder / GRAPH, compress_to_fp16=False)
    return {"precision": precision, "floats": floats, "checks": checks}


def _trace(exact: TorchBackend, path: Path, texts: list[str]) -> tuple[ov.Model, _Trial]:
    """The fp32 graph and a back end that runs it, checked against torch on the texts."""
    try:
        trace_reader(exact, path)
        graph = core().read_model(path)
        full = _Trial(exact, graph, "f32")
        scores = _scores(full, texts)
    except Exception as error:
        if isinstance(error, OSError | MemoryError | ImportError) or is_interrupt(error):
            raise  # not the model's fault, so it must not change the back end
        raise CannotCompileError(f"The model could not be compiled ({' '.join(str(error).split())[-200:]}).") from error
    if not np.allclose(scores, _scores(exact, texts), atol=1e-4):
        raise CannotCompileError("The model could not be compiled: its traced graph gives other scores.")
    return graph, full


def _scores(backend: Backend, texts: list[str]) -> np.ndarray:
    return backend.probabilities(backend.tokenize(texts))


def _candidates(graph: ov.Model, batches: list[list[np.ndarray]]) -> Iterator[tuple[str, str, ov.Model]]:
    """Each precision, the quickest first, with the type of its floats and its graph."""
    floats = "bf16" if "BF16" in capabilities() else "f32"
    limit = 127 if torch.cpu._is_vnni_supported() else 63  # without VNNI, sums of two products overflow 16 bits
    grids = fit_grids(graph, batches, limit)
    yield "int8", floats, quantized(graph, grids, limit, spared=0)
    yield "mixed int8", floats, quantized(graph, grids, limit, spared=0.3)
    if floats == "bf16":
        yield "bf16", floats, graph
    yield "fp32", "f32", graph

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

from ....checkpoints.load import load_checkpoint
from ....checkpoints.locate import checkpoint_digest
from ...agreement import agreement
from ..batching import length_batches
from ..pytorch import TorchBackend
from ..tracing import token_embeddings, trace_reader
from .backend import EMBEDDINGS, GRAPH, MANIFEST, TOKENIZER, CompiledBackend, contents_digest
from .probes import probe_texts
from .quantization import fit_grids, quantized
from .runtime import capabilities, core, ov

logger = logging.getLogger(__name__)


def compile_checkpoint(checkpoint: Path, digest: str, folder: Path) -> None:
    """Fill `folder`. For a model that cannot be compiled, the manifest says why, so that nobody tries again."""
    logger.info("Compiling the model for this CPU. That is done once, and takes about a minute.")
    exact = TorchBackend(*load_checkpoint(checkpoint), "cpu", "fp32")
    if checkpoint_digest(checkpoint) != digest:
        raise OSError(f"{checkpoint} changed after it was loaded")
    exact.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER), pretty=False)
    np.save(folder / EMBEDDINGS, token_embeddings(exact))
    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            manifest = _compile(exact, Path(scratch) / "reader.onnx", folder)
    except torch.onnx.OnnxExporterError as error:
        manifest = {"failure": str(error)}
    manifest |= {"checkpoint": digest, "settings": asdict(exact.settings), "contents": contents_digest(folder)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")


def _compile(exact: TorchBackend, traced: Path, folder: Path) -> dict[str, Any]:
    trace_reader(exact, traced)
    graph, settings = core().read_model(traced), exact.settings

    def scores(backend: Any, texts: list[str]) -> np.ndarray:
        return backend.probabilities(backend.tokenize(texts))

    fitting, checking = probe_texts()
    full = CompiledBackend(graph, folder, settings, "fp32", "f32")
    few = checking[:4] + checking[-1:]  # the last is long
    if not np.allclose(scores(full, few), scores(exact, few), atol=1e-4):
        return {"failure": "The traced graph does not give the model's scores."}
    reference, checks = scores(full, checking), {}
    windows = full.windows(full.tokenize(fitting), settings.prompt)
    batches = [full.arguments(windows.inputs(batch)) for batch in length_batches(windows.widths, full.batch_tokens)]
    del full
    for precision, floats, candidate in _candidates(graph, batches):
        if precision == "fp32":
            break
        backend = CompiledBackend(candidate, folder, settings, precision, floats)
        result = agreement(scores(backend, checking), reference, settings.cutoffs)
        checks[precision] = result._asdict()
        if result.passes:
            break
        logger.info("In %s the model strays too far from fp32, so it gets a higher precision.", precision)
    ov.save_model(candidate, folder / GRAPH, compress_to_fp16=False)
    return {"precision": precision, "floats": floats, "checks": checks}


def _candidates(graph: Any, batches: list[list[np.ndarray]]) -> Iterator[tuple[str, str, Any]]:
    """Each precision, the quickest first, with the type of its floats and its graph."""
    floats = "bf16" if "BF16" in capabilities() else "f32"
    limit = 127 if torch.cpu._is_vnni_supported() else 63  # without VNNI, sums of two products overflow 16 bits
    grids = fit_grids(graph, batches, limit)
    yield "int8", floats, quantized(graph, grids, limit, spared=0)
    yield "mixed int8", floats, quantized(graph, grids, limit, spared=0.3)
    if floats == "bf16":
        yield "bf16", floats, graph
    yield "fp32", "f32", graph

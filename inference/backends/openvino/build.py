"""Building a compiled model: the quickest precision that agrees with fp32 on the probe texts."""

import json
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ....checkpoints.locate import Checkpoint
from ....support.hardware import best_device, return_freed_memory
from ....support.interrupts import is_interrupt
from ...agreement import Agreement, Closeness, agreement
from ..base import Scorer
from ..pytorch import TorchBackend
from ..tracing import token_embeddings, traceable_reader
from .candidates import Candidate, candidates
from .conversion import traced_graph
from .embeddings import Embeddings
from .layout import GRAPH, MANIFEST, TOKENIZER, CannotCompileError
from .probes import Probes, Runs, all_outputs, scores
from .runtime import is_x86, ov

logger = logging.getLogger(__name__)

Checks = dict[str, dict[str, Agreement | Closeness]]  # by precision, then for the "own" labels and for "new words"


def compile_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    """Fill `folder` with the graph, the token embeddings, the tokenizer and the manifest."""
    logger.info("Compiling the model for this CPU. That is done once, and takes up to a minute.")
    bar = "Compiling the model: {bar:20} {elapsed}"
    with tqdm(total=4, bar_format=bar, disable=None, leave=False) as progress:
        manifest = _compile(checkpoint, folder, progress)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    return_freed_memory()


def _compile(checkpoint: Checkpoint, folder: Path, progress: tqdm) -> dict[str, Any]:
    def load() -> TorchBackend:
        return TorchBackend.load(checkpoint, "cpu", "fp32")

    return_freed_memory()  # merging an adapter leaves much unused memory
    exact = load()
    exact.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER), pretty=False)
    special_tokens = {key: getattr(exact.tokenizer, key) for key in ("mask_token_id", "pad_token_id", "unk_token_id")}
    probes = Probes(exact)
    progress.update()
    with _as_cannot_compile():
        graph = traced_graph(traceable_reader(exact))
        expected, settings, table = all_outputs(exact, probes.few), exact.settings, token_embeddings(exact)
        rounded, unrounded = Embeddings.in_int8(table), Embeddings.exact(table, probes.ids)
        del exact, table  # frees half of the memory. They are loaded again only if int8 fails its check
        return_freed_memory()
        plain = Candidate(settings, graph, unrounded)
        is_faithful = np.allclose(all_outputs(plain, probes.few), expected, atol=1e-4, equal_nan=True)
    if not is_faithful:
        raise CannotCompileError("The model could not be compiled: its traced graph gives other scores.")
    progress.update()
    reference = {kind: scores(plain, runs) for kind, runs in probes.checking.items()}
    plain.close()
    plain = replace(plain, embeddings=rounded)
    progress.update()

    checks: Checks = {}
    offered = candidates(plain, probes.fitting, lambda: Embeddings.exact(token_embeddings(load())))
    passing = _passing(offered, probes, reference, checks)
    # On x86-64 the candidates come quickest first, and all beat torch, so there is no need to time them.
    best, seconds = (next(passing), {}) if is_x86() else _benchmark(passing, load(), probes.timed)
    ov.save_model(best.graph, folder / GRAPH, compress_to_fp16=False)
    best.embeddings.save(folder)
    new_words = checks[best.precision].get("new words")
    return {
        "precision": best.precision,
        "floats": best.floats,
        "takes_new_words": bool(new_words and new_words.passes),
        "checks": {name: {kind: one._asdict() for kind, one in both.items()} for name, both in checks.items()},
        "seconds": seconds,
        "hidden_size": best.embeddings.values.shape[1],
        "special_tokens": special_tokens,
        "settings": best.settings.to_json(),
    }


@contextmanager
def _as_cannot_compile() -> Iterator[None]:
    """Turn an error in tracing into a `CannotCompileError`, unless the machine or a Ctrl-C caused it."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError | MemoryError | ImportError) or is_interrupt(error):
            raise
        raise CannotCompileError(f"The model could not be compiled ({' '.join(str(error).split())[-200:]}).") from error


def _passing(
    offered: Iterable[Candidate], probes: Probes, reference: dict[str, np.ndarray], checks: Checks
) -> Iterator[Candidate]:
    """Yield the candidates that agree with the reference, and fp32 in any case. Add all their figures to `checks`."""
    for candidate in offered:
        try:
            got = {kind: scores(candidate, runs) for kind, runs in probes.checking.items()}
        except RuntimeError:
            if is_x86():
                raise
            continue  # OpenVINO has fewer kernels for ARM
        checks[candidate.precision] = {kind: _check(got[kind], reference[kind], kind, candidate) for kind in got}
        if checks[candidate.precision]["own"].passes or candidate.precision == "fp32":
            yield candidate
        else:
            logger.info(
                "In %s the scores differ too much from fp32, so a higher precision is used.", candidate.precision
            )
        candidate.close()


def _check(got: np.ndarray, exact: np.ndarray, kind: str, candidate: Candidate) -> Agreement | Closeness:
    if not candidate.settings.labels:
        return Closeness.of(got, exact)
    own = candidate.settings.cutoffs
    return agreement(got, exact, own if kind == "own" else [float(np.median(own))])


def _benchmark(passing: Iterable[Candidate], exact: TorchBackend, runs: Runs) -> tuple[Candidate, dict[str, float]]:
    """Return the quickest candidate, and the timings: its own under "compiled", and torch's on each device."""
    took, best = min(((_seconds(one, runs), one) for one in passing), key=lambda pair: pair[0])
    seconds = {"compiled": took}
    for device in dict.fromkeys(["cpu", best_device().type]):
        rival = TorchBackend(exact.model, exact.tokenizer, device, "auto", exact.settings.model_type)
        seconds[device] = _seconds(rival, runs)
    return best, seconds


def _seconds(model: Scorer, runs: Runs) -> float:
    """Time the model twice and return the shorter time, since the first run includes its set-up."""
    moments = [time.perf_counter()]
    for _ in range(2):
        scores(model, runs)
        moments.append(time.perf_counter())
    return float(np.diff(moments).min())

"""Choosing the back end: the compiled one once it is built or the work repays building it, and otherwise torch."""

import logging
import os
import platform
from collections.abc import Iterable
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...checkpoints.cache import build_once
from ...checkpoints.locate import checkpoint_digest, checkpoint_folder
from ...errors import InputError
from .base import Backend
from .precisions import check_precision

logger = logging.getLogger(__name__)

# Work is counted in characters, and a tweet is about 135.
WORK_PER_TEXT = 40
REPAYING_WORK = 100_000  # all that a classifier has been given, at which it compiles
HANDFUL = 5_000  # a call with less never waits for that
_GPU_DRIVERS = ("/proc/driver/nvidia", "/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # NVIDIA, AMD, WSL


def work_of(texts: Iterable[str | None]) -> int:
    """Roughly how long the texts take."""
    return sum(len(text) + WORK_PER_TEXT for text in texts if text)


class Backends:
    """One checkpoint's back ends, each loaded when it is first needed. A model in memory has only torch's."""

    def __init__(self, source: str | Path | tuple[Any, Any], device: Any, precision: str) -> None:
        check_precision(precision)
        self._source, self._device, self._precision = source, device, precision
        self._compiled: Backend | None = None
        self._announced: Backend | None = None
        self._work = 0
        self._may_compile = precision in ("auto", "int8") and not isinstance(source, tuple) and _has_openvino()
        self._may_compile = self._may_compile and _means_cpu(device or ("cpu" if precision == "int8" else None))
        if precision == "int8" and not self._may_compile:
            raise InputError("int8 needs a saved checkpoint, and runs on an x86-64 CPU with OpenVINO.")
        if self._may_compile:
            self._device, self._source = "cpu", checkpoint_folder(source)  # type: ignore[arg-type]
            self._digest = checkpoint_digest(self._source)
            self._open_compiled(build=precision == "int8")
        self.settings = self.current.settings

    @property
    def current(self) -> Backend:
        """The back end that a small call gets now."""
        return self._compiled if self._compiled and _compiled_process() == os.getpid() else self.eager

    @cached_property
    def eager(self) -> Any:
        """The `TorchBackend`."""
        from ...checkpoints.load import load_checkpoint
        from .pytorch import TorchBackend, choose_runtime

        runtime = choose_runtime(self._device, self._precision.replace("int8", "auto"))  # a mistake should not wait
        parts = self._source if isinstance(self._source, tuple) else load_checkpoint(self._source)
        if self._compiled and checkpoint_digest(self._source) != self._digest:  # type: ignore[arg-type]
            raise InputError(f"{self._source} changed after it was loaded. Load it again.")
        return TorchBackend(*parts, *runtime)

    def choose(self, work: int, compiled: bool | None = None) -> Backend:
        """The back end for this much work. A job that carries on says whether it was `compiled`."""
        self._work += work
        repays = work >= HANDFUL and self._work >= REPAYING_WORK
        if self._may_compile and not self._compiled and (repays if compiled is None else compiled):
            self._open_compiled(build=True)
        backend = self.eager if compiled is False and self._precision != "int8" else self.current
        if backend is not self._announced and not isinstance(self._source, tuple):
            logger.info("Back end: %s on %s.", backend.name, backend.device)
            self._announced = backend
        return backend

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_compiled": None, "_announced": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._may_compile:
            self._open_compiled(build=False)

    def _open_compiled(self, build: bool) -> None:
        def compile_into(folder: Path) -> None:
            from .openvino.build import compile_checkpoint

            compile_checkpoint(self._source, self._digest, folder)  # type: ignore[arg-type]

        try:
            from .openvino.backend import CompiledBackend, compiled_folder, is_built

            folder = compiled_folder(self._digest)
            if _compiled_process() != os.getpid() or not (build or is_built(folder)):
                return
            self._compiled = CompiledBackend.load(build_once(folder, compile_into, is_built) if build else folder)
            failure = f"see {folder}"
        except Exception as error:  # a full or read-only cache, or any of the ways in which tracing can fail
            failure = f"{type(error).__name__}: {' '.join(str(error).split())[-200:]}"
        if not self._compiled:
            if self._precision == "int8":
                raise InputError(f"The model could not be compiled: {failure}")
            if build:
                logger.warning("The model could not be compiled, so torch runs it: %s", failure)
            self._may_compile = False


@cache
def _compiled_process() -> int:
    """The process that first used OpenVINO. Its threads do not survive a fork, so a forked child uses torch."""
    return os.getpid()


def _has_openvino() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and find_spec("openvino") is not None


def _means_cpu(device: Any) -> bool:
    """Asks torch only if there may be a GPU, since importing it is most of the start-up time."""
    has_driver = platform.system() != "Linux" or any(Path(file).exists() for file in _GPU_DRIVERS)
    if str(device) == "cpu" or (device in (None, "auto") and not has_driver):
        return True
    from .pytorch import choose_runtime

    return choose_runtime(device, "auto")[0].type == "cpu"

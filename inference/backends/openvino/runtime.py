"""OpenVINO, imported so that it sends nothing anywhere, and set up for this process's share of the CPU."""

import os
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

_CONVERTER = "openvino.tools.ovc"


def _import_quietly() -> Any:
    """Importing OpenVINO imports its converter, which reports that to a server. We need only the runtime."""
    if "openvino" in sys.modules:
        return sys.modules["openvino"]
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]
    try:
        module: Any = import_module("openvino")
    finally:
        del sys.modules[_CONVERTER]
    # The user's own program may still want the converter.
    module.convert_model = lambda *args, **kwargs: import_module(_CONVERTER).convert_model(*args, **kwargs)
    return module


ov = _import_quietly()
ops = import_module("openvino.opset13")


@cache
def core() -> Any:
    """The one `openvino.Core`."""
    return ov.Core()


def capabilities() -> list[str]:
    """What this CPU is fast at, such as "BF16"."""
    return list(core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"))


def compile_graph(graph: Any, floats: str, many_batches: bool) -> Any:
    """`floats` is "f32" or "bf16". With `many_batches`, cores work on batches of their own and not on one together."""
    options: dict[str, Any] = {
        "INFERENCE_PRECISION_HINT": floats,
        "PERFORMANCE_HINT": "THROUGHPUT" if many_batches else "LATENCY",
        "ENABLE_CPU_PINNING": False,  # other jobs on the machine would be pinned to the same cores
    }
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        options["INFERENCE_NUM_THREADS"] = int(threads)
    # Its fused attention is slow at lengths that are no multiple of 16. The switch is not public, so it may go.
    with suppress(RuntimeError):
        return core().compile_model(graph, "CPU", options | {"SNIPPETS_MODE": "DISABLE"})
    return core().compile_model(graph, "CPU", options)

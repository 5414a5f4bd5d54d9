"""Choosing the back end. It depends on the machine, the device and the precision, and never on the cache or the job."""

import logging
import platform
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ...checkpoints.locate import Checkpoint
from ...errors import InputError
from .base import Backend

if TYPE_CHECKING:
    from .pytorch import Device, TorchBackend

logger = logging.getLogger(__name__)

_GPU_DRIVERS = ("/proc/driver/nvidia", "/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # NVIDIA, AMD, WSL


def open_backend(checkpoint: Checkpoint, device: "Device", precision: str) -> Backend:
    """Open the compiled model for "auto" and "int8" on a CPU, and torch otherwise.

    On ARM, the compiled model is timed against torch when it is built, and "auto" takes the quicker one.
    """
    if precision == "int8":
        device = device or "cpu"
    if precision in ("auto", "int8") and find_spec("openvino") and means_cpu(device):
        from .openvino.backend import CompiledBackend
        from .openvino.layout import CannotCompileError

        try:
            compiled = CompiledBackend(checkpoint)
        except CannotCompileError as error:
            if precision == "int8":
                raise
            logger.warning("%s It runs on torch instead. The precisions fp32 and bf16 skip this attempt.", error)
        else:
            if precision == "int8" or _is_quickest(compiled.seconds, device):
                return compiled
    elif precision == "int8":
        raise InputError("int8 runs on a CPU, with OpenVINO.")
    return open_torch(checkpoint, device, precision)


def open_torch(checkpoint: Checkpoint, device: "Device", precision: str) -> "TorchBackend":
    """Load the checkpoint into torch."""
    from .pytorch import TorchBackend

    return TorchBackend.load(checkpoint, device, precision)


def _is_quickest(seconds: dict[str, float], device: "Device") -> bool:
    """Return whether the compiled model beat torch, which would use Apple's GPU unless the CPU was asked for."""
    rival = "mps" if "mps" in seconds and str(device) != "cpu" else "cpu"
    return not seconds or seconds["compiled"] < seconds[rival]


def means_cpu(device: "Device") -> bool:
    """Return whether the model will run on the CPU.

    Importing torch takes most of the start-up time, so it is asked only if there may be a GPU. A Mac's GPU does not
    count, since the compiled model is timed against it.
    """
    system = platform.system()
    has_driver = any(Path(file).exists() for file in _GPU_DRIVERS) if system == "Linux" else system != "Darwin"
    if str(device) == "cpu" or (device in (None, "auto") and not has_driver):
        return True
    from .pytorch import choose_runtime

    return choose_runtime(device, "auto")[0].type == "cpu"

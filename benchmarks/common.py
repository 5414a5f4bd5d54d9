"""What the benchmarks share."""

import argparse
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["HF_DATASETS_DISABLE_PROGRESS_BARS"] = os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["TOKENIZERS_PARALLELISM"] = "true"  # or the first pipeline would turn it off for every contender

# A child's peak memory counts its parent's, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def arguments(description: str | None, **defaults: Any) -> argparse.Namespace:
    """`--data-dir`, and a flag for each default."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data-dir", help="A folder with the data sets. Default: download them.")
    for name, value in defaults.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(value), default=value, help=f"Default: {value}.")
    args = parser.parse_args()
    print(f"{platform.machine()}, {os.cpu_count()} cores", flush=True)
    return args


def seconds(work: Callable[..., object], *inputs: Any, **options: Any) -> float:
    """How long a call takes."""
    start = time.perf_counter()
    work(*inputs, **options)
    return time.perf_counter() - start


def command(*flags: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of a `demux-memo` command."""
    line = [sys.executable, "-c", _MEASURE, str(Path(sys.executable).with_name("demux-memo")), *map(str, flags)]
    took, megabytes = map(float, subprocess.check_output(line).split())
    return took, megabytes

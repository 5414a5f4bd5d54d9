"""What the benchmarks share."""

import argparse
import os
import platform
import time
from collections.abc import Callable
from typing import Any

os.environ["HF_DATASETS_DISABLE_PROGRESS_BARS"] = os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"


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

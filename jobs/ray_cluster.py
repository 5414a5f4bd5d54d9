"""Sharing a folder's files among the workers of a Ray cluster."""

import logging
import os
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from huggingface_hub import constants

from ..errors import InputError, explaining, needs_extra
from .folder import FileLabeller


class _Worker:
    def __init__(self, files: FileLabeller) -> None:
        self._files = files

    def __call__(self, task: dict[str, str]) -> dict[str, str]:
        return self._files(task)


@dataclass
class RayRunner:
    """Runs a folder's tasks with Ray Data. A worker that dies is replaced, and its file carries on from its journal.

    Attributes:
        address: A running cluster's, or "auto". None starts one on this machine, for this job alone.
    """

    workers: int
    address: str | None = None
    gpus_per_worker: float = 0

    def __post_init__(self) -> None:
        if self.workers < 1 or self.gpus_per_worker < 0:
            raise InputError("--workers must be at least 1, and --gpus-per-worker must not be negative.")
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if self.address is None:  # Ray reads this on import. Despite its name, 0 keeps any cluster on loopback
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        with needs_extra("ray"):
            import ray.data  # noqa: F401

    def __call__(self, files: FileLabeller, tasks: list[dict[str, str]]) -> Iterator[dict[str, str]]:
        import ray

        workers = min(self.workers, len(tasks))
        if self.gpus_per_worker:
            files = replace(files, device="cuda")  # Ray shows each worker only its own GPU
        with self._connected(ray):
            context = ray.data.DataContext.get_current()
            context.enable_progress_bars = context.print_on_execution_start = False
            logging.getLogger("ray.data").setLevel(logging.ERROR)
            results = ray.data.from_items(tasks, override_num_blocks=len(tasks)).map(
                _Worker,
                fn_constructor_args=(files,),
                compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1),
                num_cpus=self._cpus_per_worker(ray, workers),
                num_gpus=self.gpus_per_worker,
            )
            with explaining("The cluster stopped", "The rows done so far are saved. Run the same command to carry on."):
                yield from results.iter_rows()

    def _cpus_per_worker(self, ray: Any, workers: int) -> int:
        """As many as let every worker fit on some node."""
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]

        def room(node: dict[str, float], cpus: int) -> float:
            by_gpus = node.get("GPU", 0) / self.gpus_per_worker + 1e-6 if self.gpus_per_worker else workers
            return min(node.get("CPU", 0) // cpus, int(by_gpus))

        for cpus in range(int(max(node.get("CPU", 0) for node in nodes)), 0, -1):
            if sum(room(node, cpus) for node in nodes) >= workers:
                return cpus
        has = ray.cluster_resources()
        raise InputError(f"{workers} workers do not fit on {has.get('CPU', 0):g} CPUs and {has.get('GPU', 0):g} GPUs.")

    @contextmanager
    def _connected(self, ray: Any) -> Iterator[None]:
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False}  # workers would write to our stdout
        with tempfile.TemporaryDirectory() as scratch:
            with explaining("Could not start Ray", "Check --ray-address."):
                if self.address is not None:
                    ray.init(self.address, **quiet)
                else:
                    _start_local_cluster(ray, Path(scratch), quiet)
            try:
                yield
            finally:
                ray.shutdown()


def _start_local_cluster(ray: Any, home: Path, options: dict[str, Any]) -> None:
    """Even with usage reports off, Ray asks cloud metadata servers where it runs, unless its home has this file."""
    (home / "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
    changed = {"HF_HOME": constants.HF_HOME, "PYTHONUSERBASE": site.getuserbase()}  # these stay where they are
    changed |= dict.fromkeys(("HOME", "USERPROFILE"), str(home))
    with patch.dict(os.environ, changed):
        ray.init("local", include_dashboard=False, object_store_memory=100_000_000, **options)

"""Running batches through an OpenVINO graph."""

import threading
from collections.abc import Iterable

import numpy as np

from ....checkpoints.settings import Settings
from ....prompts import Prompt, slot_averaging
from ..base import Inputs
from .embeddings import Embeddings
from .runtime import compile_graph, ov

MANY_BATCHES = 5  # from this many, each core works on batches of its own
_RAW_OUTPUTS, _FEATURES = 0, 1  # the graph's output ports


class GraphRunner:
    """Runs a graph, and looks up its token embeddings. `floats` is the type of the values that are not quantised."""

    def __init__(self, graph: ov.Model, embeddings: Embeddings, floats: str, settings: Settings) -> None:
        self._graph, self._embeddings, self._floats, self._settings = graph, embeddings, floats, settings
        self._names = [port.any_name for port in graph.inputs]
        self._queues: dict[bool, ov.AsyncInferQueue] = {}
        self._lock = threading.Lock()

    def run(self, batches: Iterable[Inputs], count: int, prompt: Prompt, features: bool = False) -> np.ndarray:
        """Run `count` batches, and return the raw outputs of all their windows, [windows, outputs].

        With `features`, return a Demux's last layer's inputs instead, [windows, labels, size].
        """
        outputs = self._run(batches, count, prompt, _FEATURES if features else _RAW_OUTPUTS)
        if features or "averaging" not in self._names:
            return outputs
        own, others = np.hsplit(outputs, [self._settings.output_count()])  # see `Reader.read_any_prompt`
        return own if prompt["before"] == self._settings.prompt["before"] else others

    def arguments(self, batches: Iterable[Inputs], prompt: Prompt) -> Iterable[list[np.ndarray]]:
        """Convert each batch to the graph's inputs."""
        averaging = np.array(slot_averaging(prompt["slots"], len(prompt["before"])), np.float32)
        for batch in batches:
            inputs = batch | {"inputs_embeds": self._embeddings.of(batch["input_ids"]), "averaging": averaging}
            yield [inputs[name] for name in self._names]

    def _run(self, batches: Iterable[Inputs], count: int, prompt: Prompt, port: int) -> np.ndarray:
        results: dict[int, np.ndarray] = {}

        def keep(request: ov.InferRequest, at: int) -> None:
            results[at] = request.get_output_tensor(port).data.copy()

        with self._lock:
            queue = self._queue(many_batches=count >= MANY_BATCHES)
            if count == 1:  # spares a hand-over between threads
                return queue[0].infer(next(iter(self.arguments(batches, prompt))))[port]
            queue.set_callback(keep)
            try:
                for at, arguments in enumerate(self.arguments(batches, prompt)):
                    queue.start_async(arguments, at)
            finally:
                queue.wait_all()
        return np.concatenate([results[at] for at in range(len(results))])

    def _queue(self, many_batches: bool) -> ov.AsyncInferQueue:
        if many_batches not in self._queues:
            runnable = compile_graph(self._graph, self._floats, many_batches)
            streams = runnable.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
            self._queues[many_batches] = ov.AsyncInferQueue(runnable, 2 * streams)  # each has its next batch waiting
        return self._queues[many_batches]

"""Running batches through an OpenVINO graph."""

import threading
from collections.abc import Iterable

import numpy as np

from ..base import Inputs
from .runtime import compile_graph, ov


class GraphRunner:
    """An encoder's graph, and the token embeddings that it takes. `floats` is the type of all that is not quantised."""

    def __init__(self, graph: ov.Model, embeddings: np.ndarray, floats: str) -> None:
        self._graph, self._embeddings, self._floats = graph, embeddings, floats
        self._names = [port.any_name for port in graph.inputs]
        self._queues: dict[bool, ov.AsyncInferQueue] = {}
        self._lock = threading.Lock()

    def logits(self, batches: Iterable[Inputs], count: int) -> np.ndarray:
        """The raw logits of all the windows in the `count` batches, [windows, labels]."""
        results: dict[int, np.ndarray] = {}
        with self._lock:
            queue = self._queue(many_batches=count > 4)
            if count == 1:  # spares a hand-over between threads
                return queue[0].infer(self.arguments(next(iter(batches))))[0]
            queue.set_callback(lambda request, at: results.update({at: request.get_output_tensor().data.copy()}))
            try:
                for at, inputs in enumerate(batches):
                    queue.start_async(self.arguments(inputs), at)
            finally:
                queue.wait_all()
        return np.concatenate([results[at] for at in range(count)])

    def arguments(self, inputs: Inputs) -> list[np.ndarray]:
        """A batch as the graph takes it."""
        inputs = inputs | {"inputs_embeds": self._embeddings[inputs["input_ids"]]}
        return [inputs[name] for name in self._names]

    def _queue(self, many_batches: bool) -> ov.AsyncInferQueue:
        if many_batches not in self._queues:
            runnable = compile_graph(self._graph, self._floats, many_batches)
            streams = runnable.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
            self._queues[many_batches] = ov.AsyncInferQueue(runnable, 2 * streams)  # each has its next batch waiting
        return self._queues[many_batches]

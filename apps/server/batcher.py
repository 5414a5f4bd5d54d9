"""Scoring the texts of concurrent requests together, in one thread."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ...inference.classifier import EmotionClassifier
from ...inference.predictions import Prediction, Predictions
from .limits import PROMPT_SIZE

BATCH_SIZE = 16_000  # in characters, as `Work.size` counts them: about 80 tweets

Labels = dict[str, list[str]]


@dataclass(frozen=True)
class Work:
    """Texts to score, the labels from `choose_labels`, and how often each text is read for them."""

    texts: Sequence[str | None]
    labels: Labels
    passes: int

    @property
    def size(self) -> int:
        """A measure of the time that it takes, in characters."""
        return sum(len(text or "") + PROMPT_SIZE for text in self.texts) * self.passes

    def parts(self) -> list["Work"]:
        """The texts in order, in parts of up to half a batch, or of one longer text."""
        parts: list[list[str | None]] = []
        room = 0
        for text in self.texts:
            size = Work([text], self.labels, self.passes).size
            if size > room:
                parts.append([])
                room = BATCH_SIZE // 2
            parts[-1].append(text)
            room -= size
        return [Work(part, self.labels, self.passes) for part in parts]


_Waiting = tuple[Work, asyncio.Future[Predictions]]


class Batcher:
    """All that arrives while the model is busy makes its next batch, so a lone request waits for nothing.

    A large request joins the queue one part at a time, so that small ones pass it.
    """

    def __init__(self, classifier: EmotionClassifier) -> None:
        self._classifier = classifier
        self._thread = ThreadPoolExecutor(1)  # a back end serves one caller at a time
        self._queue: deque[_Waiting] = deque()
        self._draining: asyncio.Task[None] | None = None

    async def score(self, work: Work) -> AsyncIterator[list[Prediction]]:
        """The predictions, a part at a time. A caller that stops early leaves the rest unscored."""
        for part in work.parts():
            result: asyncio.Future[Predictions] = asyncio.get_running_loop().create_future()
            self._queue.append((part, result))
            if self._draining is None or self._draining.done():
                self._draining = asyncio.create_task(self._drain())
            yield list(await asyncio.shield(result))

    async def _drain(self) -> None:
        while self._queue:
            await self._run(self._next_batch())

    def _next_batch(self) -> list[_Waiting]:
        """Take the oldest part from the queue, and the others that have its labels and fit."""
        batch = [self._queue.popleft()]
        labels, room = list(batch[0][0].labels.items()), BATCH_SIZE - batch[0][0].size
        for _ in range(len(self._queue)):
            part, _ = waiting = self._queue.popleft()
            if part.size <= room and list(part.labels.items()) == labels:  # their order counts too
                batch.append(waiting)
                room -= part.size
            else:
                self._queue.append(waiting)
        return batch

    async def _run(self, batch: list[_Waiting]) -> None:
        texts, labels = [text for part, _ in batch for text in part.texts], batch[0][0].labels
        try:
            scored = await asyncio.wrap_future(self._thread.submit(self._classifier.score, texts, labels))
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
                return
            for waiting in batch:  # alone, so that the error goes only to the request that caused it
                await self._run([waiting])
            return
        predictions, start = Predictions(texts, list(labels), *scored), 0
        for part, result in batch:
            result.set_result(predictions[start : start + len(part.texts)])
            start += len(part.texts)

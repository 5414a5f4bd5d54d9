"""Running a model over many texts: each distinct text once, in batches of like length that are sized by tokens."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from ...corpora.tables.chunks import chunks

SORTED_TEXTS = 8192  # texts tokenized and sorted together; bounds memory however many come

Item = TypeVar("Item")
Prepared = TypeVar("Prepared")


def map_distinct(
    texts: Sequence[str | None],
    width: int,
    compute: Callable[[Prepared], np.ndarray],
    prepare: Callable[[list[str]], Prepared] = list,  # type: ignore[assignment]
) -> np.ndarray:
    """[texts, width]: `compute(prepare(chunk))` sees each distinct text once, and a missing text gets NaN.

    The next chunk is prepared in a thread, while this one is computed.
    """
    position = {text: at for at, text in enumerate(dict.fromkeys(text for text in texts if text is not None))}
    parts = list(map(compute, _one_ahead(prepare, list(chunks(position, len, SORTED_TEXTS)))))
    values = np.concatenate([*parts, np.full((1, width), np.nan, dtype=np.float32)])
    return values[[-1 if text is None else position[text] for text in texts]]


def length_batches(widths: np.ndarray, budget: int) -> list[np.ndarray]:
    """Positions in `widths`, longest first, in batches of at most `budget` tokens that have little padding."""
    order = np.argsort(-widths, kind="stable")
    batches, start = [], 0
    while start < len(order):
        longest = int(widths[order[start]])
        batch = order[start : start + max(1, budget // (longest or 1))]
        batches.append(batch[widths[batch] >= 0.8 * longest - 4])
        start += len(batches[-1])
    return batches


def in_input_order(values: np.ndarray, batches: list[np.ndarray]) -> np.ndarray:
    """Undo `length_batches`, for the batches' results end to end."""
    return values[np.argsort(np.concatenate(batches))]


def _one_ahead(work: Callable[[Item], Prepared], items: list[Item]) -> Iterator[Prepared]:
    if len(items) < 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(1) as pool:
        ready = work(items[0])
        for item in items[1:]:
            coming = pool.submit(work, item)
            yield ready
            ready = coming.result()
        yield ready

"""Running a model over many texts in chunks, so that each distinct text is scored once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ...files.tables.chunks import chunks

SORTED_TEXTS = 8192  # texts tokenized and sorted together; bounds memory however many come


def map_distinct[Prepared](
    texts: Sequence[str | None],
    width: int,
    compute: Callable[[Prepared], np.ndarray],
    prepare: Callable[[list[str]], Prepared] = list,  # type: ignore[assignment]
) -> np.ndarray:
    """Call `compute(prepare(chunk))` on the distinct texts, and return [texts, width]. A missing text gets NaN.

    The next chunk is prepared in a thread, while this one is computed.
    """
    position = {text: at for at, text in enumerate(dict.fromkeys(text for text in texts if text is not None))}
    parts = list(map(compute, _one_ahead(prepare, list(chunks(position, len, SORTED_TEXTS)))))
    values = np.concatenate([*parts, np.full((1, width), np.nan, dtype=np.float32)])
    return values[[-1 if text is None else position[text] for text in texts]]


def _one_ahead[Item, Prepared](work: Callable[[Item], Prepared], items: list[Item]) -> Iterator[Prepared]:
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

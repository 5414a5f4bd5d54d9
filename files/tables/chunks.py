"""Cutting a stream into pieces of bounded memory."""

from collections.abc import Callable, Iterable, Iterator

CHUNK_CHARACTERS = 2_000_000


def chunks[Item](items: Iterable[Item], size: Callable[[Item], int], most: int) -> Iterator[list[Item]]:
    """Yield lists of at most `most` items. A list ends early once the items' sizes add up to `CHUNK_CHARACTERS`."""
    chunk, characters = [], 0
    for item in items:
        chunk.append(item)
        characters += size(item)
        if len(chunk) == most or characters >= CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk

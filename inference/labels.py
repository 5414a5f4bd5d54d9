"""Labels chosen at run time: a subset, new words, or clusters."""

import re
from collections.abc import Mapping, Sequence

from ..corpora.tables.columns import listing, simplify
from ..errors import InputError
from ..prompts import MAX_LABELS

LabelSpec = str | Sequence[str] | Mapping[str, str | Sequence[str]]


def parse_labels(spec: LabelSpec, trained: Sequence[str]) -> dict[str, list[str]]:
    """Each output label with the emotions that it stands for, spelled as the model spells them.

    A cluster runs to the next semicolon, line break, cluster or list item.

    >>> parse_labels("Joy, awe; negative = anger, fear", ["anger", "fear", "joy"])
    {'joy': ['joy'], 'awe': ['awe'], 'negative': ['anger', 'fear']}
    """
    if isinstance(spec, Mapping):
        pairs = [(name, [words] if isinstance(words, str) else list(words)) for name, words in spec.items()]
    else:
        pairs = [pair for part in ([spec] if isinstance(spec, str) else spec) for pair in _parse(part)]
    known = {simplify(label): label for label in trained}

    def spell(word: str) -> str:
        return known.get(simplify(word), " ".join(word.lower().split()))

    labels: dict[str, list[str]] = {}
    for name, words in pairs:
        members = list(dict.fromkeys(spell(word) for word in words if word.strip()))
        if not members or not name.strip() or ";" in name:
            raise InputError(f"Write a cluster as 'name = emotion, emotion', not with the name {name!r} and {members}.")
        if labels.setdefault(spell(name), members) != members:
            raise InputError(f"The label {name!r} is given twice, with different meanings.")
    count = max(len(labels), len({word for members in labels.values() for word in members}))
    if not 0 < count <= MAX_LABELS:
        raise InputError(f"Choose 1 to {MAX_LABELS} labels, not {count}. The model's own are: {listing(trained)}.")
    return labels


def _parse(text: str) -> list[tuple[str, list[str]]]:
    pairs: list[tuple[str, list[str]]] = []
    for group in re.split(r"[;\n]", text):
        cluster = None
        for item in filter(str.strip, re.split("[,،]", group)):
            name, equals, first = item.partition("=")
            if equals:
                cluster = [first]
                pairs.append((name.strip(), cluster))
            elif cluster is not None:
                cluster.append(item)
            else:
                pairs.append((item.strip(), [item]))
    return pairs

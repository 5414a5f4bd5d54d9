"""Texts to set int8's scales on, and others to check it on. They are fixed, so every build comes out the same."""

import random
from pathlib import Path

_DRESS = (
    "{}",
    "{}",
    "@sam_k {}",
    "{} http://t.example/aB2",
    "RT @news: {}",
    "{} 😂😂",
    "{} 💔",
    "{} #mood",
    "{}!!!",
)


def probe_texts() -> tuple[list[str], list[str]]:
    """Two sets that share no sentence. The sentences in probes.txt are model-written."""
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    return _posts(lines[::2], 40), _posts(lines[1::2], 130)


def _posts(lines: list[str], more: int) -> list[str]:
    """The sentences, `more` posts that mix them, and one long text."""
    draw, posts = random.Random(0), []
    for _ in range(more):
        first, second = draw.sample(lines, 2)
        words = second.split()
        post = draw.choice(_DRESS).format(" ".join([first, *words[draw.randrange(len(words)) :]]))
        posts.append(draw.choice([post, post, post.lower(), post.upper()]))
    return [*lines, *posts, " ".join(draw.sample(lines, 24))]

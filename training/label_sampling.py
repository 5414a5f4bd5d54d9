"""Other prompts for Demux to train on, so that it reads the label words and not just their positions."""

from typing import Any

import numpy as np
import torch

from ..prompts import Prompt, demux_prompt

SYNONYM_RATE = 0.4
# "shame" and "guilt" stay out: they measure how well labels work that were never trained on.
SYNONYMS = {
    "anger": ("annoyance", "rage", "fury", "irritation", "angry"),
    "anticipation": ("interest", "vigilance", "expectation", "eagerness"),
    "disgust": ("dislike", "loathing", "revulsion", "disgusted"),
    "fear": ("apprehension", "anxiety", "terror", "worry", "afraid"),
    "joy": ("happiness", "delight", "cheerfulness", "pleasure", "happy"),
    "love": ("affection", "fondness", "adoration", "tenderness"),
    "optimism": ("hope", "hopefulness", "confidence", "optimistic"),
    "pessimism": ("cynicism", "hopelessness", "despair", "pessimistic"),
    "sadness": ("grief", "sorrow", "unhappiness", "misery", "sad"),
    "surprise": ("amazement", "astonishment", "shock", "surprised"),
    "trust": ("acceptance", "admiration", "faith", "reliance"),
}


def step_random(offset: int = 0) -> np.random.Generator:
    """A generator that is seeded from torch's, whose state is saved with a checkpoint."""
    return np.random.default_rng(int(torch.randint(2**62, ())) + offset)


def sample_prompt(tokenizer: Any, config: Any) -> tuple[Prompt, list[int]]:
    """A prompt with some of the labels, shuffled, some as synonyms; and which label stands at each place."""
    random, count = step_random(), config.num_labels
    chosen = random.permutation(count)[: random.integers((count + 2) // 3, count + 1)].tolist()
    words = []
    for word in (config.label_words[index] for index in chosen):
        others = [other for other in SYNONYMS.get(word, ()) if other not in config.label_words]
        words.append(str(random.choice(others)) if others and random.random() < SYNONYM_RATE else word)
    prompt = demux_prompt(tokenizer, words, **config.prompt["wording"])
    if len(prompt["before"]) > len(config.prompt["before"]):  # the texts were cut to fit beside the usual prompt
        prompt = demux_prompt(tokenizer, [config.label_words[index] for index in chosen], **config.prompt["wording"])
    return prompt, chosen

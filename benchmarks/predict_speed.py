"""Texts per second from raw text, against the stock `pipeline(batch_size=32)` on the same backbone."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import arguments, seconds
from transformers import AutoModelForSequenceClassification, logging, pipeline

from demux_memo import EmotionClassifier, load_goemotions, load_semeval


def command_seconds(model: str, texts: list[str]) -> float:
    """The whole command, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "in.jsonl"
        source.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        command = [Path(sys.executable).with_name("demux-memo"), "predict", "-m", model, "-i", source]
        return seconds(subprocess.run, [*command, "-o", source.with_name("out.csv")], check=True, capture_output=True)


if __name__ == "__main__":
    args = arguments(__doc__, model="demux-en", texts=1000)
    logging.set_verbosity_error()
    ours = EmotionClassifier.from_pretrained(args.model)
    backbone = ours.model.config.training_record["base_model"]
    head = AutoModelForSequenceClassification.from_pretrained(backbone, num_labels=len(ours.labels))
    stock = pipeline("text-classification", head, tokenizer=backbone, top_k=None, batch_size=32, device=ours.device)

    tweets = list(dict.fromkeys(load_semeval("en", args.data_dir)["test"]["Tweet"]))
    comments = list(dict.fromkeys(load_goemotions(args.data_dir)["test"]["text"]))
    sizes = np.random.default_rng(0).integers(8, 22, args.texts // 10)
    corpora = {
        "tweets": tweets[: args.texts],
        "Reddit comments": comments[: args.texts],
        "long texts": [" ".join(comments[22 * at : 22 * at + size]) for at, size in enumerate(sizes)],
    }
    for warm_up in (stock, ours.predict):
        warm_up(tweets[-32:])
    rates = {}
    for name, texts in corpora.items():
        theirs = len(texts) / seconds(stock, texts, truncation=True, max_length=512)
        rates[name] = len(texts) / seconds(ours.predict, texts)
        print(
            f"{name}: pipeline {theirs:.1f}/s, API in {ours.precision} {rates[name]:.1f}/s: {rates[name] / theirs:.2f}x"
        )
    each = [np.median([seconds(one, text) for text in tweets[:50]]) for one in (stock, ours.predict)]
    print(f"one tweet: pipeline {1000 * each[0]:.0f} ms, API {1000 * each[1]:.0f} ms")
    start_up, whole = command_seconds(args.model, tweets[:1]), command_seconds(args.model, tweets)
    print(f"command: {start_up:.1f} s for one tweet, {len(tweets) / whole:.1f}/s for {len(tweets):,} with start-up")

"""Labelling on CUDA, from raw text with default settings, against roberta-base in fp16 and the stock pipeline."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from common import arguments, seconds
from peers import cuda_peer, stock_pipeline
from speed import Contender, predict_file, race
from transformers import logging

from demux_memo import EmotionClassifier, load_goemotions, load_tec
from demux_memo.inference.agreement import agreement

if __name__ == "__main__":
    args = arguments(__doc__, models="emo-en-fast,demux-en", rounds=3, texts=60_000)
    logging.set_verbosity_error()
    print(torch.cuda.get_device_name(), torch.__version__)
    posts = dict.fromkeys([*load_tec(args.data_dir)["text"], *load_goemotions(args.data_dir)["train"]["text"]])
    texts = np.random.default_rng(0).permutation(np.array(list(posts), object))[: args.texts].tolist()

    ours = {name: EmotionClassifier.from_pretrained(name) for name in args.models.split(",")}
    contenders: dict[str, Contender] = {"peer": (cuda_peer(), 1), "stock pipeline": (stock_pipeline("cuda"), 20)}
    contenders |= {name: (classifier.predict, 1) for name, classifier in ours.items()}
    for run, cut in contenders.values():
        run(texts[-2000::cut])
    rates = race(contenders, texts, args.rounds)
    for name, rate in rates.items():
        one = np.median([seconds(contenders[name][0], [text]) for text in texts[:60]][20:])
        print(f"{name:24} {rate:8.0f}/s {rate / rates['peer']:6.2f}x   one text {1000 * one:.1f} ms", flush=True)

    for name, classifier in ours.items():
        exact = EmotionClassifier.from_pretrained(name, "cuda", "fp32").predict(texts[:2000]).scores
        close = agreement(classifier.predict(texts[:2000]).scores, exact, classifier.settings.cutoffs)
        print(f"{name} in {classifier.backend}, against fp32: {close}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        name = next(iter(ours))
        print(f"{name}, the whole command: {predict_file(name, texts, Path(scratch))[0]:.0f}/s")

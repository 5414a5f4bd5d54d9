"""Every speed ratio, with accuracy beside it: from raw text, on texts that all differ, with default settings.

The peer is roberta-base as int8 ONNX. Contenders take turns, and each rate is the median of the rounds.
"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import arguments, command, seconds
from peers import PUBLISHED_JACCARD, onnx_peer, stock_pipeline
from speed_plot import plot
from training_speed import compare_training
from transformers import logging, pipeline

from demux_memo import EmotionClassifier, load_goemotions, load_semeval, load_tec
from demux_memo.analysis.metrics import summary
from demux_memo.corpora.labels import from_dataset
from demux_memo.inference.agreement import agreement

Contender = tuple[Callable[[list[str]], Any], int]  # and by how much to cut the texts, since some are slow


def race(contenders: dict[str, Contender], texts: list[str], rounds: int) -> dict[str, float]:
    """Texts per second. Each round has texts of its own."""
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    for number in range(rounds):
        for name, (run, cut) in contenders.items():
            share = texts[number::rounds][::cut]
            rates[name].append(len(share) / seconds(run, share))
    return {name: float(np.median(values)) for name, values in rates.items()}


def predict_file(model: str, texts: list[str], folder: Path) -> tuple[float, float]:
    """The whole command's rate, start-up included, and its peak megabytes."""
    pd.DataFrame({"id": range(len(texts)), "text": texts}).to_csv(folder / "in.csv", index=False)
    time, megabytes = command("predict", "-m", model, "-i", folder / "in.csv", "-o", folder / "out.csv", "--overwrite")
    return len(texts) / time, megabytes


def fp32_scores(classify: Any, texts: list[str], labels: list[str]) -> np.ndarray:
    answers = [{one["label"]: one["score"] for one in answer} for answer in classify(texts)]
    return np.array([[answer[label] for label in labels] for answer in answers])


def throughput(corpora: dict[str, list[str]], gold: Any, folder: Path) -> None:
    contenders: dict[str, Contender] = {"peer": (peer, 1), "stock pipeline": (stock_pipeline(), 10)}
    for name, classifier in ours.items():
        options = {"top_k": None, "batch_size": 32, "truncation": classifier.settings.is_stock}
        exact = EmotionClassifier.from_pretrained(name, "cpu", "fp32")
        classify = pipeline("text-classification", exact.model, tokenizer=exact.tokenizer, device="cpu", **options)
        contenders |= {f"{name} API": (classifier.predict, 1), f"{name} pipeline": (classify, 10)}
    for run, _ in contenders.values():
        run(corpora["tweets"][:32])

    for corpus, texts in corpora.items():
        rates = race(contenders, texts, args.rounds)
        rates |= {f"{name} CLI": predict_file(name, texts, folder)[0] for name in ours}
        print(f"\n{len(texts):,} {corpus}: texts/s, against the peer, against the stock pipeline")
        for name, rate in sorted(rates.items()):
            print(f"  {name:24} {rate:8.1f} {rate / rates['peer']:7.2f}x {rate / rates['stock pipeline']:7.1f}x")
        points = {"roberta-base, int8 ONNX": (rates["peer"], PUBLISHED_JACCARD)}
        points["roberta-base, pipeline"] = (rates["stock pipeline"], PUBLISHED_JACCARD)
        for name, classifier in ours.items():
            sample = sorted(texts[::10], key=len)
            reference = fp32_scores(contenders[f"{name} pipeline"][0], sample, classifier.labels)
            close = agreement(classifier.predict(sample).scores, reference, classifier.settings.cutoffs)
            line = f"  {name} in {classifier.backend}, against fp32 on {len(sample)}: scores differ by "
            line += f"{close.score_difference:.4f}, {close.equal_decisions:.1%} of decisions are equal"
            if corpus == "tweets":
                jaccard = summary(classifier.predict(gold.texts).decisions, gold.gold)["jaccard"]
                recorded = classifier.settings.record["metrics"]["test"]["jaccard"]
                line += f"; test Jaccard {jaccard:.2%} against {recorded:.2%}"
                points[name] = (rates[f"{name} API"], jaccard)
            print(line, flush=True)
        if corpus == "tweets" and args.plot:
            print(json.dumps(points))
            plot(points, args.plot)


def latency(texts: list[str]) -> None:
    runs: dict[str, Any] = {"peer": peer} | {name: classifier.predict for name, classifier in ours.items()}
    for name in ours:  # as before anything is compiled
        before = EmotionClassifier(ours[name].model, ours[name].tokenizer, "cpu")
        runs[f"{name}, {before.backend}"] = before.predict
    times = {name: np.median([seconds(run, [text]) for text in texts][20:]) for name, run in runs.items()}
    print("\nOne tweet, warm: median time, and its share of the peer's")
    for name, time in times.items():
        print(f"  {name:24} {1000 * time:6.1f} ms {time / times['peer']:6.2f}")
    for name in ours:
        print(f"  {name}, the whole command: {command('predict', '-m', name, texts[0])[0]:.1f} s", flush=True)


def large_file(texts: list[str], folder: Path) -> None:
    name = args.models.split(",")[0]
    print(f"\n{len(texts):,} rows, {name}")
    for _ in range(args.rounds):
        api = len(texts) / seconds(ours[name].predict, texts)
        rate, megabytes = predict_file(name, texts, folder)
        print(f"  API {api:.0f}/s, command {rate:.0f}/s: {rate / api:.0%}, in {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    parts = "throughput,latency,file,training"
    args = arguments(__doc__, models="emo-en-fast,demux-en", parts=parts, rounds=3, rows=100_000, plot="")
    logging.set_verbosity_error()
    test = from_dataset(load_semeval("en", args.data_dir)["test"])
    tweets, reddit = list(dict.fromkeys(test.texts)), load_goemotions(args.data_dir)
    comments = list(dict.fromkeys(reddit["test"]["text"]))
    sizes = np.random.default_rng(0).integers(8, 22, 150)
    long_texts = [" ".join(comments[22 * at : 22 * at + size]) for at, size in enumerate(sizes)]

    ours = {name: EmotionClassifier.from_pretrained(name, "cpu") for name in args.models.split(",")}
    for name, classifier in ours.items():
        took = seconds(classifier.predict, reddit["validation"]["text"][:1100])
        print(f"{name}: the first 1,100 texts took {took:.1f} s, with any compiling, on {classifier.backend}")
    with tempfile.TemporaryDirectory() as scratch:
        if "throughput" in args.parts or "latency" in args.parts:
            peer = onnx_peer(Path(scratch))
        if "throughput" in args.parts:
            corpora = {"tweets": tweets, "Reddit comments": comments[:3000], "long texts": long_texts}
            throughput(corpora, test, Path(scratch))
        if "latency" in args.parts:
            latency(tweets[:120])
        if "file" in args.parts:
            posts = list(dict.fromkeys([*tweets, *load_tec(args.data_dir)["text"], *reddit["train"]["text"]]))
            large_file([f"{posts[at % len(posts)]} {at // len(posts) + 1}" for at in range(args.rows)], Path(scratch))
    if "training" in args.parts:
        compare_training(args.data_dir)

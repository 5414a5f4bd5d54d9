"""The seconds and the peak memory of each command, start-up included, on a small and a large input in five scripts.

The texts and their gold labels are BRIGHTER's test sets, shuffled. The models' first use is not timed.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments, command, seconds
from transformers import pipeline

from demux_memo import EmotionConverter
from demux_memo.starters import DEFAULT_MODEL
from starters import brighter_posts


def time_all(rows: pd.DataFrame, folder: Path) -> None:
    rows.drop(columns="gold").to_csv(texts := folder / "texts.csv", index=False)
    rows.to_csv(checked := folder / "checked.csv", index=False)
    model, labelled = ("-m", args.model), folder / "labelled.csv"
    runs = {
        "predict": (*model, "-i", texts, "-o", labelled),
        "report": ("-i", labelled, "--by", "sentiment", "-o", folder / "report.html"),
        "sample": ("-i", labelled, "--rows", min(200, len(rows)), "-o", folder / "sheet.xlsx"),
        "evaluate": (*model, "-i", checked),
        "convert": ("-i", texts, "--language", "de", "-o", folder / "converted.csv"),
        "explain": (*model, " ".join(rows["text"][: len(rows) // 200 + 1])),
        "adapt": (*model, "-i", checked, "-o", folder / "adapted"),
    }
    for name in (name for name in runs if name in args.commands):
        print("{:10} {:6,} rows {:7.1f} s {:6,.0f} MB".format(name, len(rows), *command(name, *runs[name])), flush=True)


if __name__ == "__main__":
    commands = "predict,report,sample,evaluate,convert,explain,adapt,pipeline"
    args = arguments(__doc__, model=DEFAULT_MODEL, sizes="20,1000", commands=commands)
    everything = brighter_posts(args.data_dir)
    everything["sentiment"] = np.where(everything["gold"].str.contains("joy"), "positive", "negative")
    command("predict", "-m", args.model, "We won!")
    EmotionConverter(language="de")  # compiles its encoder
    for size in map(int, args.sizes.split(",")):
        with tempfile.TemporaryDirectory() as scratch:
            time_all(everything[:size], Path(scratch))
    if "pipeline" in args.commands:
        with tempfile.TemporaryDirectory() as scratch:
            print("export {:.1f} s {:,.0f} MB".format(*command("export", "-m", args.model, "-o", scratch)))
            classify = pipeline("text-classification", scratch, top_k=None, trust_remote_code=True, batch_size=32)
            for size in (20, 200):
                took = seconds(classify, everything["text"][:size].tolist())
                print(f"pipeline   {size:6,} rows {took:7.1f} s, once it is loaded")

"""Does converted data help a Demux that has 500 gold examples?

The sentiment data is the English training set of SemEval's V-oc, less any tweet that E-c's dev or test set has.
One model trains on the gold alone. The other trains on the converted data first, and then on the same gold.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from common import arguments

from demux_memo import load_semeval
from demux_memo.cli.main import main
from demux_memo.corpora.benchmarks.semeval import load_valence
from demux_memo.normalization import normalize


def run(*parts: object) -> None:
    assert main([str(part) for part in parts]) == 0


def comparable(text: str) -> str:
    return "".join(filter(str.isalnum, normalize(text, "plain", lambda _: True).lower()))


if __name__ == "__main__":
    args = arguments(__doc__, backbone="sentence-transformers/all-MiniLM-L6-v2", seeds=3, min_confidence=0.6)
    semeval = load_semeval("en", args.data_dir)
    scored = [row for split in ("validation", "test") for row in semeval[split]]
    taken = {row["ID"] for row in scored} | {comparable(row["Tweet"]) for row in scored}
    sentiment = load_valence("en", "train", args.data_dir)
    sentiment = sentiment.filter(lambda row: not {row["ID"], comparable(row["Tweet"])} & taken)
    results: dict[str, list[list[float]]] = {"gold alone": [], "converted, then gold": []}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sentiment.to_json(folder / "sentiment.jsonl")
        run("convert", "-i", folder / "sentiment.jsonl", "-o", folder / "converted.jsonl")
        for seed in range(args.seeds):
            common = ["--learning_rate", 1e-4, "--seed", seed, "--disable_tqdm", True, "--logging_strategy", "no"]
            common += ["--eval_strategy", "no", "--save_strategy", "no", "--overwrite_output_dir"]
            converted = ["--train_file", folder / "converted.jsonl", "--min_confidence", args.min_confidence]
            first = ["--model_name_or_path", args.backbone, "--num_train_epochs", 3, "--output_dir", folder / "first"]
            run("train", *common, *converted, *first, "--train_on_dev")
            gold = ["--dataset", "semeval", "--max_train_samples", 500, "--num_train_epochs", 10, "--do_predict"]
            gold += ["--data_dir", args.data_dir] if args.data_dir else []
            for name, start in zip(results, (args.backbone, folder / "first"), strict=True):
                run("train", *common, *gold, "--model_name_or_path", start, "--output_dir", folder / "run")
                test = json.loads((folder / "run" / "results.json").read_text())["test"]
                results[name].append([100 * test[key] for key in ("jaccard", "micro_f1", "macro_f1")])
    for name, runs in results.items():
        cells = (f"{np.mean(values):.1f} ± {np.std(values, ddof=1):.1f}" for values in zip(*runs, strict=True))
        print(f"{name}: test Jaccard / micro-F1 / macro-F1 {' / '.join(cells)}")

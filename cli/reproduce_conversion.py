"""Print Tables 3 to 6 of the sentiment-to-emotion paper for a method of conversion."""

import argparse
from typing import Any

from . import options
from .convert import add_method, load_converter

CORPORA = ("isear", "tec", "semeval")
SETTINGS = ("without sentiment", "with sentiment")
PAPER = {  # Table 3: weighted F1, without / with sentiment
    "paper, word2vec": {"isear": "0.37 / 0.56", "tec": "0.32 / 0.52", "semeval": "0.52 / 0.76"},
    "paper, GloVe": {"isear": "0.23 / 0.33", "tec": "0.25 / 0.45", "semeval": "0.38 / 0.67"},
    "paper, fastText": {"isear": "0.34 / 0.49", "tec": "0.30 / 0.49", "semeval": "0.51 / 0.74"},
}


def configure(parser: argparse.ArgumentParser) -> None:
    text = "A folder with the data sets, at any depth. Without it, TEC and SemEval download, and ISEAR is left out."
    parser.add_argument("--data-dir", type=options.path, help=text)
    parser.add_argument("--datasets", nargs="+", choices=CORPORA, help="Default: all.")
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    add_method(parser)


def run(args: argparse.Namespace) -> None:
    from ..conversion import benchmark
    from .display import print_jsonl

    names = args.datasets or [name for name in CORPORA if args.data_dir or name != "isear"]
    corpora = {name: benchmark.paper_corpus(name, args.data_dir) for name in names}
    converter = load_converter(args, language="en")
    results = {name: benchmark.measure(converter, corpus) for name, corpus in corpora.items()}
    independent = {}
    # The lexical method's words are English. Any other method is tried in all three languages.
    for language in ("en", "es", "ar")[: 1 if args.method == "lexical" else 3] if "semeval" in names else ():
        if language == "es" and converter.method_name != "lexical":
            converter = load_converter(args, language=language)
        corpus = benchmark.semeval_corpus(args.data_dir, language, independent=True)
        independent[language] = benchmark.measure(converter, corpus)
    if args.json:
        print_jsonl([{"method": converter.method_name, "derived": results, "independent": independent}])
    else:
        _show(converter.method_name, results, independent, benchmark.LABELS)


def _show(method: str, results: dict[str, Any], independent: dict[str, Any], labels: list[str]) -> None:
    from .display import print_table

    def weighted_f1(title: str, columns: dict[str, Any], published: dict[str, Any]) -> None:
        print(f"{title}. Weighted F1, without / with sentiment")
        own = [" / ".join(f"{result[key]['weighted_f1']:.3f}" for key in SETTINGS) for result in columns.values()]
        baseline = [f"- / {result['commonest emotion']['weighted_f1']:.3f}" for result in columns.values()]
        rows = [[method, *own], ["commonest emotion of the polarity", *baseline]]
        rows += [[name, *(figures[column] for column in columns)] for name, figures in published.items()]
        print_table(["", *(f"{name} ({result['texts']:,})" for name, result in columns.items())], rows)

    weighted_f1("Table 3: sentiment derived from the gold emotion", results, PAPER)
    for title, key in (("Table 4: F1", "f1"), ("Table 5: recall", "recall")):
        print(f"{title} of each emotion")
        rows = [
            [
                name,
                setting,
                *(f"{row[key]:.2f}" if row["support"] else "-" for row in result[setting]["per_label"].values()),
            ]
            for name, result in results.items()
            for setting in SETTINGS
        ]
        print_table(["", "", *labels], rows)
    for setting in SETTINGS if "isear" in results else ():
        print(f"Table 6: ISEAR {setting}. Rows are gold, and columns predicted")
        confusion = results["isear"][setting]["confusion"]
        print_table(["", *labels], [[label, *row] for label, row in zip(labels, confusion, strict=True)])
    if independent:
        weighted_f1("SemEval test, with the independent sentiment of V-oc", independent, {})

"""Score a model on a file with gold labels."""

import argparse

from . import options

COLUMNS = ("precision", "recall", "f1", "true_rate", "mean_score", "calibration_error")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_gold(parser)
    parser.add_argument("--json", action="store_true", help="Print one JSON object, with fractions.")
    options.add_input(parser, required=True)
    options.add_model(parser)


def run(args: argparse.Namespace) -> None:
    from ..analysis.gold import evaluate_scores, gold_for
    from ..analysis.metrics import METRICS
    from .display import print_jsonl, print_table

    with options.open_input(args) as (table, _):
        column = table.text_column(args.text_column)
        classifier = options.load_classifier(args)
        chosen = classifier.choose_labels(args.labels)
        data = gold_for(table, column, args.label_columns, chosen, classifier.labels, bool(args.labels))
    scores, decisions = classifier.score(data.texts, {label: chosen[label] for label in data.names})
    result = evaluate_scores(scores, decisions, data.gold, data.names)
    if args.json:
        print_jsonl([result])
        return
    rows = [
        [name, f"{result[key]:.1%}", "{:.1%} to {:.1%}".format(*result["intervals"][key])]
        for key, name in METRICS.items()
    ]
    rows.append(["calibration error", f"{result['calibration_error']:.1%}", ""])
    print_table([f"{result['examples']:,} texts", "score", "95% interval"], rows)
    print_table(
        ["label", "support", *(name.replace("_", " ") for name in COLUMNS)],
        [
            [label, row["support"], *(f"{row[key]:.1%}" for key in COLUMNS)]
            for label, row in result["per_label"].items()
        ],
    )

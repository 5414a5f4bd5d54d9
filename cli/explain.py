"""Show which words of a text are behind each emotion."""

import argparse
import sys
from typing import TYPE_CHECKING

from . import options

if TYPE_CHECKING:
    from ..inference.explanations import Explanation


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="Texts to explain, in place of --input.")
    options.add_input(parser, required=False)
    options.add_model(parser)


def run(args: argparse.Namespace) -> None:
    from ..corpora.tables.columns import as_text
    from ..jobs.file import Job
    from .display import print_jsonl

    with options.open_input(args) as (table, _):
        column = table.text_column(args.text_column)
        sample = Job(table, column, adds_columns=False).sample
        classifier = options.load_classifier(args)
        options.check_language(args, classifier, sample, not args.texts)
        for line, row in table.rows():
            with table.at(line):
                text = as_text(row.get(column))
                explanation = text and classifier.explain(text, args.labels)
            if not explanation:
                print_jsonl([{"text": row.get(column), "predicted": [], "words": []}] * (not sys.stdout.isatty()))
            elif sys.stdout.isatty():
                _show(explanation)
            else:
                parts = {name: getattr(explanation, name) for name in ("words", "spans", "attributions")}
                print_jsonl([vars(explanation.prediction) | parts])


def _show(explanation: "Explanation") -> None:
    from rich.text import Text

    from .display import NO_EMOTION, print_table, safe

    rows: list[list[str | Text]] = []
    for label in explanation.main_labels:
        pieces = [
            safe(
                piece,
                "bold reverse cyan" if share > 0.5 else "cyan" if share > 0.15 else "red" if share < -0.15 else "",
            )
            for piece, share in explanation.highlights(label)
        ]
        top = ", ".join(f"{word} {value:+.2f}" for word, value in explanation.top_words(label))
        rows.append([f"{label} {explanation.prediction.scores[label]:.2f}", Text("").join(pieces), top])
    rows = rows or [[NO_EMOTION, safe(explanation.prediction.text), ""]]
    print_table(["emotion", "text", "top words"], rows, lines=True)

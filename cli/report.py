"""Describe a corpus's emotions on one HTML page."""

import argparse
import logging
from typing import Any

from ..errors import InputError
from ..starters import DEFAULT_MODEL
from . import options

logger = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", "-o", type=options.path, required=True, help="The HTML file.")
    parser.add_argument("--overwrite", action="store_true", help="Replace an existing output.")
    parser.add_argument("--by", metavar="COLUMN", help="Split by a group or date column.")
    parser.add_argument("--date-format", help="For dates that are not year-first, such as %%d/%%m/%%Y.")
    parser.add_argument("--prefix", default="", help="The one that predict was given, if any.")
    options.add_gold(parser)
    options.add_input(parser, required=True)
    options.add_model(parser, default=None)
    parser.epilog = f"The output of predict or convert is read as it is. Other files are labelled with {DEFAULT_MODEL}."


def run(args: argparse.Namespace) -> None:
    from ..analysis.gold import gold_for
    from ..analysis.grouping import group_rows
    from ..analysis.report import render_report
    from ..corpora.labels import NoLabelsError
    from ..corpora.tables.columns import named_column
    from ..jobs.file import check_output
    from ..jobs.journal import publish

    with options.open_input(args) as (table, source):
        check_output(args.output, source, args.overwrite)
        column = table.text_column(args.text_column)
        by = args.by and named_column(table.columns, args.by)
        groups = (by, *group_rows(table, by, args.date_format)) if by else None
        chosen, known, scores, decisions = _scores(args, table, column)
        try:
            gold = gold_for(table, column, args.label_columns, chosen, known, bool(args.labels))
        except InputError as error:
            if args.label_columns:
                raise
            if not isinstance(error, NoLabelsError):  # a column named "label" may hold anything
                logger.warning("Leaving out the comparison with gold labels. %s", error)
            gold = None
        page = render_report(table, column, list(chosen), scores, decisions, gold, groups)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    draft = args.output.with_name(f"{args.output.name}.draft")
    draft.write_text(page, encoding="utf-8", errors="replace")
    publish(draft, args.output)
    logger.info("Wrote %s.", args.output)


def _scores(args: argparse.Namespace, table: Any, column: str) -> tuple[dict[str, list[str]], list[str], Any, Any]:
    """The labels shown, those that gold may hold, and every row's scores and decisions."""
    import numpy as np

    from ..corpora.scored import read_all_scores, scored_labels
    from ..jobs.file import Job
    from ..jobs.labellers import ClassifierLabeller
    from ..prompts import EMOTIONS

    labels = scored_labels(table, args.prefix)
    if labels and args.model is None and args.labels is None:
        return {label: [label] for label in labels}, list(EMOTIONS), *read_all_scores(table, labels, args.prefix)
    job = Job(table, column, adds_columns=False)
    if not job.size:
        raise InputError(f"{table.name} has no rows.")
    args.model = args.model or DEFAULT_MODEL
    classifier = options.load_classifier(args)
    parts = [arrays for _, *arrays in job.scored_chunks(ClassifierLabeller(classifier, args.labels))]
    scores, decisions = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return classifier.choose_labels(args.labels), classifier.labels, scores, decisions

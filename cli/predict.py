"""Label texts, stdin or a file with emotions."""

import argparse

from . import options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="Texts to label, in place of --input.")
    options.add_input(parser, required=False)
    options.add_output(parser)
    options.add_model(parser)
    parser.epilog = "After an interruption, the same command carries on. SemEval-2018's terms apply to demux-en."


def run(args: argparse.Namespace) -> None:
    from ..inference.jobs import classifier_labeller
    from .display import deliver

    with options.open_input(args) as (table, source):
        job = options.make_job(args, table, source)
        deliver(job, classifier_labeller(options.load_classifier(args), args.labels))

"""Reproduce the tables of either paper."""

import argparse

from . import reproduce_conversion, reproduce_training

PAPERS = {"demux-memo": reproduce_training, "sentiment-to-emotion": reproduce_conversion}


def configure(parser: argparse.ArgumentParser) -> None:
    papers = parser.add_subparsers(dest="paper", required=True, metavar="PAPER")
    for name, module in PAPERS.items():
        module.configure(papers.add_parser(name, help=module.__doc__, description=module.__doc__))


def run(args: argparse.Namespace) -> None:
    PAPERS[args.paper].run(args)

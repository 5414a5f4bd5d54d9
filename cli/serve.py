"""Serve a model over HTTP, in the Hub's text-classification protocol. Needs the serve extra."""

import argparse

from ..apps.server.access import TOKEN_VARIABLE, token_for
from ..apps.server.limits import MAX_QUEUE_REQUESTS
from ..errors import InputError, needs_extra
from . import options


def configure(parser: argparse.ArgumentParser) -> None:
    text = f"Default: 127.0.0.1, which only this machine reaches. Any other needs a token in {TOKEN_VARIABLE}."
    parser.add_argument("--host", default="127.0.0.1", help=text)
    parser.add_argument("--port", type=int, default=8000, help="Default: 8000.")
    text = f"Past this many unanswered requests, answer 503. Default: {MAX_QUEUE_REQUESTS}."
    parser.add_argument("--max-queue", type=int, default=MAX_QUEUE_REQUESTS, help=text)
    options.add_model(parser, labels=False)


def run(args: argparse.Namespace) -> None:
    token = token_for(args.host)
    if not 0 <= args.port < 2**16 or args.max_queue < 1:
        raise InputError("--port must be from 0 to 65535, and --max-queue at least 1.")
    with needs_extra("serve"):
        from ..apps.server.app import build_app, serve

    classifier = options.load_classifier(args)
    for count in (1, 9):  # a back end prepares for one batch, and for many, when it first gets them
        classifier.predict(["ready " * 2**power for power in range(count)])
    serve(build_app(classifier, args.model, token, args.max_queue), args.host, args.port)

"""Upload a model to the Hub in one commit, with its card and Endpoint handler."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="A starter, a checkpoint's folder or a Hub id.")
    parser.add_argument("repo_id", help="Such as you/demux-en.")
    parser.add_argument("--public", action="store_true", help="Default: private.")
    parser.add_argument("--space", action="store_true", help="Upload a Space that runs the demo on the model.")
    parser.add_argument("--message", help="The commit message.")
    parser.epilog = "The token comes from `hf auth login` or HF_TOKEN."


def run(args: argparse.Namespace) -> None:
    from ..hub_upload import require_token

    token = require_token(None)

    from ..hub_cards.export import push
    from ..inference.classifier import EmotionClassifier

    classifier = EmotionClassifier.from_pretrained(args.model, "cpu", "fp32")
    kind = "space" if args.space else "hub"
    print(push(classifier, args.repo_id, not args.public, token, kind, commit_message=args.message).repo_url)

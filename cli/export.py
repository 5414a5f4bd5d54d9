"""Write a standalone folder: a Hub model repository, a Space with the demo, or an ONNX model."""

import argparse
import logging

from ..errors import InputError, needs_extra
from ..starters import DEFAULT_MODEL
from ..support.drafts import drafting_folder
from .options import path

logger = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", "-m", default=DEFAULT_MODEL, help="A starter, a checkpoint's folder or a Hub id.")
    parser.add_argument("--output", "-o", type=path, required=True, help="The folder to write.")
    parser.add_argument("--format", choices=("hub", "space", "onnx"), default="hub", help="Default: hub.")
    parser.add_argument("--intensity", action="store_true", help="Give an ONNX graph intensity and valence outputs.")
    parser.add_argument("--repo-id", help="The name that the card's snippet loads. Default: the folder's name.")
    parser.add_argument("--overwrite", action="store_true", help="Write into a folder that is not empty.")


def run(args: argparse.Namespace) -> None:
    from ..hub_cards.export import write_hub_folder
    from ..hub_cards.space import Space
    from ..inference.classifier import EmotionClassifier

    if args.intensity and args.format != "onnx":
        raise InputError("--intensity is for --format onnx. The other formats always keep a model's intensity head.")
    if args.format == "onnx":
        with needs_extra("onnx"):
            from ..hub_cards.onnx_export import write_onnx
    with drafting_folder(args.output, args.overwrite) as draft:
        if args.format == "space":
            Space(args.model).write(draft)
        else:
            classifier = EmotionClassifier.from_pretrained(args.model, "cpu", "fp32")
            if args.format == "onnx":
                write_onnx(classifier, draft, args.intensity)
            else:
                write_hub_folder(classifier, draft, args.repo_id or args.output.resolve().name)
    logger.info("Wrote %s.", args.output)

"""Train Demux or MEmo on SemEval, GoEmotions, a Hub data set or your own file."""

import argparse
from dataclasses import fields

from ..training.options import DataOptions, ModelOptions, RecipeOptions, RunOptions


def configure(parser: argparse.ArgumentParser) -> None:
    """Describe the flags for `--help`. `training.run` parses them, together with those of `TrainingArguments`."""
    parser.usage = "%(prog)s (--dataset NAME | --train_file FILE) --output_dir DIR [options] [@RECIPE_FILE]"
    parser.epilog = (
        "Every flag of transformers' TrainingArguments works too, such as --num_train_epochs (10), --learning_rate "
        "(2e-5), --seed, --do_predict (score the test split), --resume_from_checkpoint last and --push_to_hub."
    )
    for options in (ModelOptions, DataOptions, RecipeOptions, RunOptions):
        group = parser.add_argument_group(options.__doc__)
        for spec in fields(options):
            flag, text = f"--{spec.name}", spec.metadata["help"]
            if isinstance(spec.default, bool):
                group.add_argument(flag, action="store_true", help=text)
            else:
                text += "" if spec.default is None else f" Default: {spec.default}."
                many = "+" if "list" in str(spec.type) else None
                group.add_argument(flag, nargs=many, choices=spec.metadata.get("choices"), help=text)


def run(args: argparse.Namespace) -> None:
    from ..training.run import train_from_arguments

    train_from_arguments(args.arguments)

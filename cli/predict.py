"""Label texts, stdin, a file or a folder of files with emotions."""

import argparse

from ..corpora.tables.reading import FORMATS
from ..errors import InputError
from . import options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="Texts to label, in place of --input.")
    options.add_input(parser, required=False)
    options.add_output(parser)
    options.add_model(parser)
    group = parser.add_argument_group("with folders as --input and --output")
    formats = [name for name in FORMATS if name != "txt"]
    group.add_argument("--output-format", choices=formats, help="Default: each file's own, and csv for plain text.")
    group.add_argument("--workers", type=int, help="Share the files among this many Ray workers. Needs the ray extra.")
    group.add_argument("--ray-address", help="A running cluster's address, or auto. Default: start one here.")
    group.add_argument("--gpus-per-worker", type=float, default=0, help="Default: 0.")
    parser.epilog = "After an interruption, the same command carries on. A model's training data's terms apply to it."


def run(args: argparse.Namespace) -> None:
    from ..jobs.labellers import ClassifierLabeller
    from .display import deliver

    if args.workers is None and (args.ray_address or args.gpus_per_worker):
        raise InputError("Say how many workers to use, with --workers.")
    if args.workers is not None and args.device not in (None, "cpu"):
        raise InputError("With --workers, ask for GPUs by --gpus-per-worker, not by --device.")
    if args.input and args.input.is_dir() and not args.texts:
        _label_folder(args)
        return
    if args.workers is not None or args.output_format:
        raise InputError("--workers and --output-format need a folder as --input.")
    with options.open_input(args) as (table, source):
        job = options.make_job(args, table, source)
        deliver(job, ClassifierLabeller(options.load_classifier(args), args.labels))


def _label_folder(args: argparse.Namespace) -> None:
    from ..jobs.folder import FileLabeller, label_folder
    from ..jobs.ray_cluster import RayRunner

    if args.output is None:
        raise InputError(f"{args.input} is a folder. Name a folder for the results, with --output.")
    runner = None if args.workers is None else RayRunner(args.workers, args.ray_address, args.gpus_per_worker)
    local = options.path(args.model)  # a worker has another working folder
    model = str(local.resolve()) if (local / "config.json").is_file() else args.model
    device = "cpu" if runner else args.device
    reading = options.read_options(args)
    files = FileLabeller(model, args.labels, device, args.precision, reading, args.prefix, not args.no_escape)
    label_folder(args.input, args.output, files, args.output_format, args.overwrite, runner, args.gpus_per_worker > 0)

"""Turn sentiment labels into emotion labels."""

import argparse
import logging
from typing import TYPE_CHECKING, Any

from ..corpora.tables.table import Table
from ..errors import InputError
from . import options

if TYPE_CHECKING:
    from ..conversion.converter import EmotionConverter

logger = logging.getLogger(__name__)


def add_method(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    """The flags that choose how to convert."""
    group = options.add_model(parser, default=None, labels=False)
    text = "anchors (the default) uses a sentence encoder. lexical is the paper's. With --model, pass neither."
    group.add_argument("--method", choices=("anchors", "lexical"), help=text)
    group.add_argument("--encoder", help="For anchors: another sentence encoder.")
    group.add_argument("--spacy-model", help="For lexical. Default: en_core_web_lg.")
    group.add_argument("--vectors", type=options.path, help="For lexical: a word2vec, GloVe or fastText file.")
    return group


def load_converter(args: argparse.Namespace, **more: Any) -> "EmotionConverter":
    """The `EmotionConverter` that those flags name. `more` are further arguments, or replace flags."""
    from ..conversion.converter import EmotionConverter

    names = ("model", "encoder", "spacy_model", "vectors", "device", "precision")
    return EmotionConverter(args.method, **{name: getattr(args, name) for name in names} | more)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sentiment-column", help="Default: the obvious one.")
    parser.add_argument("--sentiment-scale", help="For numbers: LOW:HIGH, as in 1:5, or 0=negative,1=positive.")
    parser.add_argument("--no-sentiment", action="store_true", help="Convert texts that have no sentiment column.")
    parser.add_argument("--language", help="Of the texts. Any but en, the default, picks a multilingual encoder.")
    parser.add_argument(
        "--emotions", type=options.path, help="A table of emotion, polarity and words. Default: Ekman's."
    )
    options.add_input(parser, required=True)
    options.add_output(parser)
    add_method(parser)


def run(args: argparse.Namespace) -> None:
    from ..conversion.converter import ConverterLabeller
    from ..conversion.sentiment import SentimentScale
    from ..jobs.resuming import ModelChoice, open_labeller
    from .display import deliver

    scale = SentimentScale(args.sentiment_scale)
    with options.open_input(args) as (table, source):
        column = None if args.no_sentiment else _sentiment_column(table, args.sentiment_column)
        job = options.make_job(args, table, source)
        if column:
            scale.check(row.get(column) for _, row in table.rows())
            for line, row in table.rows():
                with table.at(line):
                    scale.polarity(row.get(column))

        def make(**model: str) -> ConverterLabeller:
            converter = load_converter(args, emotions=args.emotions, language=args.language or "en", **model)
            return ConverterLabeller(converter, column, scale)

        def with_model(model: ModelChoice) -> ConverterLabeller:
            return make(model=model.name, precision=model.precision)

        if args.model:
            labeller, model, carries_on = open_labeller(args.output, job.facts, options.model_choice(args), with_model)
            assert labeller.classifier
            options.announce(model.name, labeller.classifier)
            options.check_language(args, labeller.classifier, job.sample, not carries_on)
        else:
            _check_english(args, job.sample)
            labeller = make()
        message = (
            "Converting %s texts with the %s method, and the sentiment in column %r. The result is model-labelled."
        )
        logger.info(message, args.language or "en", labeller.converter.method_name, column)
        deliver(job, labeller)


def _check_english(args: argparse.Namespace, texts: list[str]) -> None:
    """With no word on the language or the encoder, both methods assume English."""
    from ..inference.languages import LanguageCheck
    from ..jobs.journal import saved_identity

    if not (args.language or args.encoder or args.spacy_model or args.vectors):
        stops = not (args.any_language or (args.output and saved_identity(args.output)))
        LanguageCheck("The default encoder", "Name their language, as in --language es.", stops).add(texts)


def _sentiment_column(table: Table, name: str | None) -> str:
    from ..conversion.sentiment import SENTIMENT_NAMES
    from ..corpora.tables.columns import listing, obvious_column

    found = [table.column(name)] if name else obvious_column(table.columns, SENTIMENT_NAMES)
    if len(found) != 1:
        raise InputError(
            "Which column holds the sentiment? Pass --no-sentiment, or --sentiment-column with one of: "
            f"{listing(found or table.columns)}."
        )
    return found[0]

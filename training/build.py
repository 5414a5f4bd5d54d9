"""Making a model to train: on a pretrained encoder, or from one of our checkpoints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from transformers import PreTrainedConfig, PreTrainedModel, TokenizersBackend

from ..advice import Advice, listing
from ..checkpoints.kinds import classifier_kind, kind_of, most_positions
from ..checkpoints.load import load_checkpoint
from ..checkpoints.locate import adapter_folder, is_emotion_model, local_folder
from ..checkpoints.lora import Adapter
from ..checkpoints.pretrained import load_backbone, loading_model
from ..checkpoints.record import TrainingRecord, editing_record
from ..checkpoints.settings import Settings
from ..configuration_emo import EmoConfig
from ..errors import InputError
from ..files.tables.columns import simplify
from ..modeling_emo import EmoModel
from ..prompts import MAX_LABELS, WORDINGS, Prompt, demux_prompt, memo_prompt, text_room
from ..registration import MODELS, EmoTokenizer
from .adapters import Origin
from .label_sampling import label_word
from .options import CLASSIFIER, ModelOptions, check_choices
from .stock_models import earlier_stock_model, new_stock_model

if TYPE_CHECKING:
    from .mixture import TrainingData  # it imports datasets, which adapt does not need

DEFAULT_MAX_LENGTH = 128
# The options that each type of model has no use for.
_UNUSED = {
    "demux": ("memo_head",),
    "memo": ("short_prompt",),
    CLASSIFIER: ("memo_head", "short_prompt", "prompt", "label_separator", "label_words"),
}


def build_model(
    model_name_or_path: str,
    labels: Sequence[str],
    *,
    model_type: str | None = None,
    memo_head: str | None = None,
    normalization: str | None = None,
    max_length: int | None = None,
    prompt_language: str | None = None,
    prompt: str | None = None,
    label_separator: str | None = None,
    label_words: Mapping[str, str] | None = None,
    short_prompt: bool = False,
) -> tuple[PreTrainedModel, TokenizersBackend]:
    """Make a model for these labels, and its tokenizer. The options are those of `ModelOptions`.

    If it starts from one of our checkpoints, options that are not given stay as they were. Demux keeps its head, and
    MEmo keeps the head's weights for the labels that it already knows.

    >>> model, tokenizer = build_model("google-bert/bert-base-uncased", ["anger", "joy", "relief"])
    """
    options = ModelOptions(
        model_name_or_path,
        model_type,
        memo_head,
        normalization,
        max_length,
        prompt_language,
        prompt,
        label_separator,
        [f"{label}={word}" for label, word in (label_words or {}).items()],
        short_prompt,
    )
    return _build(options, list(labels))


def model_for_run(options: ModelOptions, data: "TrainingData") -> tuple[PreTrainedModel, TokenizersBackend]:
    """Make the model that a run's options describe, with the run's data in its record."""
    if len(data.languages) == 1 and data.languages[0] in WORDINGS.keys() - {"en"}:
        options = replace(options, prompt_language=options.prompt_language or data.languages[0])
    model, tokenizer = _build(options, data.labels, data.train.texts)
    with editing_record(model.config) as record:
        record.add_data(data.sources, data.languages)
        record.languages = record.languages or [options.prompt_language or "en"]
    return model, tokenizer


def with_other_labels(
    name: str, source: EmoModel, tokenizer: EmoTokenizer, labels: list[str]
) -> tuple[EmoModel, EmoTokenizer]:
    """Do what `build_model` does for the Demux or MEmo `name`, which is already loaded. They share one encoder."""
    _check_labels(labels, {})
    return _build_prompted(ModelOptions(name), labels, source.config.model_type, (source, tokenizer))


def saved_config(name: str) -> dict[str, Any]:
    """Read the config.json of a starter, a folder or a Hub id."""
    with loading_model(name):
        return PreTrainedConfig.get_config_dict(local_folder(name) or name)[0]


def starting_record(name: str, config: PreTrainedConfig | None) -> TrainingRecord:
    """Return the first record of a model that starts from the checkpoint with this config, or else from a backbone."""
    if config is not None:
        return TrainingRecord.of(config).inherited()
    return TrainingRecord(None if Path(name).expanduser().exists() else name)  # it is published, so it holds no path


def _build(
    options: ModelOptions, labels: list[str], texts: Iterable[str] = ()
) -> tuple[PreTrainedModel, TokenizersBackend]:
    check_choices(options)
    _check_labels(labels, _given_words(options))
    name = options.model_name_or_path
    is_checkpoint = is_emotion_model(saved := saved_config(name)) and "format_version" in saved
    old_type = saved["model_type"] if classifier_kind(saved.get("model_type")).has_own_code else CLASSIFIER
    model_type = options.model_type or (old_type if is_checkpoint else "demux")
    if is_checkpoint and (model_type != old_type or options.memo_head not in (None, saved.get("head"))):
        raise InputError(f"{name} is a {old_type} checkpoint, and its type and head cannot change.")
    if unused := [option for option in _UNUSED[model_type] if getattr(options, option)]:
        raise InputError(f"{unused[0]} does not apply to a model of the type {model_type}.")
    if model_type == CLASSIFIER:
        return _build_stock(options, labels, texts, is_checkpoint)
    return _build_prompted(options, labels, model_type, load_checkpoint(name) if is_checkpoint else None)


def _build_stock(
    options: ModelOptions, labels: list[str], texts: Iterable[str], is_checkpoint: bool
) -> tuple[PreTrainedModel, TokenizersBackend]:
    name = options.model_name_or_path
    if options.normalization not in (None, "bare"):
        advice = Advice("normalization", "bare", purpose="For it and for any model that you compare it with")
        raise InputError("A classifier always has the bare normalisation, which its tokenizer.json can hold.", advice)
    if is_checkpoint and options.max_length:
        raise InputError(f"{name} is a trained classifier, and its max_length cannot change.")
    if is_checkpoint:
        model, tokenizer = earlier_stock_model(name, labels)
    else:
        model, tokenizer = new_stock_model(name, labels, texts, window=options.max_length or DEFAULT_MAX_LENGTH)
    _check_window(Settings.of(model, tokenizer).prompt, tokenizer.model_max_length, model)
    model.config.training_record = starting_record(name, model.config if is_checkpoint else None).to_json()
    return model, tokenizer


def _build_prompted(
    options: ModelOptions,
    labels: list[str],
    model_type: str,
    checkpoint: tuple[EmoModel, EmoTokenizer] | None,
) -> tuple[EmoModel, EmoTokenizer]:
    name, model_class = options.model_name_or_path, MODELS[model_type]
    source = checkpoint[0] if checkpoint else None
    old = source.config if source else None
    head = options.memo_head or getattr(old, "head", None)
    config = model_class.config_class(
        id2label=dict(enumerate(labels)),
        label2id={label: index for index, label in enumerate(labels)},
        window=options.max_length or (old.window if old else DEFAULT_MAX_LENGTH),
        training_record=starting_record(name, old).to_json(),
        **({"head": head} if head else {}),
    )
    encoder, tokenizer = (
        (checkpoint[0].encoder, checkpoint[1]) if checkpoint else load_backbone(name, model_class.encoder_class(config))
    )
    if not source or options.normalization:
        tokenizer = EmoTokenizer.from_backbone(tokenizer, options.normalization or "plain")
    config.encoder_config, config.pad_token_id = encoder.config, tokenizer.pad_token_id
    config.bos_token_id, config.eos_token_id = tokenizer.bos_token_id, tokenizer.eos_token_id
    inherited = None if options.prompt_language else old
    config.label_words = _label_words(options, labels, inherited)
    config.prompt = _prompt(options, config, tokenizer, inherited)
    _check_window(config.prompt, config.window, encoder)

    model = model_class(config, encoder)
    model.own_tokenizer = tokenizer
    folder = adapter_folder(name)
    model.origin = Origin(name, source is not None, Adapter.load(folder) if folder else None)
    if source and hasattr(source, "head"):
        _copy_head(source, model)
    return model, tokenizer


def _given_words(options: ModelOptions) -> dict[str, str]:
    if not all("=" in pair for pair in options.label_words or []):
        raise InputError("Write each of the label_words as label=word.")
    return dict(pair.split("=", 1) for pair in options.label_words or [])


def _label_words(options: ModelOptions, labels: list[str], inherited: EmoConfig | None) -> list[str]:
    """Choose each label's word: the given one, else the checkpoint's, else its translation, else its name."""
    known = dict(zip(inherited.labels, inherited.label_words, strict=True)) if inherited else {}
    choices = WORDINGS[options.prompt_language or "en"].words | known | _given_words(options)
    by_label = {simplify(label): word for label, word in choices.items()}
    words = [by_label.get(simplify(label), label_word(label)) for label in labels]
    if len(set(words)) < len(labels):
        raise InputError("Two labels have the same word, so the model could not tell them apart.")
    return words


def _prompt(options: ModelOptions, config: EmoConfig, tokenizer: EmoTokenizer, inherited: EmoConfig | None) -> Prompt:
    language, earlier = WORDINGS[options.prompt_language or "en"], inherited.prompt["wording"] if inherited else {}
    if not classifier_kind(config.model_type).takes_new_words:
        template = options.prompt or earlier.get("template", language.memo)
        return memo_prompt(tokenizer, config.label_words if config.head == "mlm" else [], template)
    wording = {"template": "{labels}", "separator": " ", "conjunction": language.conjunction} | earlier
    given = {"template": options.prompt, "separator": options.label_separator}
    wording |= {key: value for key, value in given.items() if value}
    wording |= {"conjunction": "", "frame": "short"} if options.short_prompt else {}
    return demux_prompt(tokenizer, config.label_words, **wording)


def _check_window(prompt: Prompt, window: int, encoder: PreTrainedModel) -> None:
    if window > (limit := most_positions(encoder)):
        raise InputError(f"max_length is {window}, and this backbone reads at most {limit} tokens.")
    text_room(prompt, window)


def _check_labels(labels: list[str], label_words: Mapping[str, str]) -> None:
    if not 0 < len(labels) <= MAX_LABELS:
        raise InputError(f"There are {len(labels)} labels, and a model takes 1 to {MAX_LABELS}: {listing(labels)}.")
    names = set(map(simplify, labels))
    if len(names) < len(labels) or any(not label.strip() or ";" in label for label in labels):
        raise InputError(f"Labels must differ, and none may be blank or hold a semicolon: {listing(labels)}.")
    if unknown := [label for label in label_words if simplify(label) not in names]:
        raise InputError(f"label_words names the unknown label {listing(unknown)}. The labels are: {listing(labels)}.")


@torch.no_grad()
def _copy_head(source: EmoModel, model: EmoModel) -> None:
    if kind_of(model).takes_new_words:  # one head serves every label
        model.head = source.head
        return
    model.head.hidden = source.head.hidden
    for label, row in model.config.label2id.items():
        if (old_row := source.config.label2id.get(label)) is not None:
            model.head.output.weight[row] = source.head.output.weight[old_row]
            model.head.output.bias[row] = source.head.output.bias[old_row]

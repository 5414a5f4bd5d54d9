"""The training flags that demux-memo adds. Plain dataclasses, so that `--help` needs no heavy import."""

import hashlib
from dataclasses import dataclass, field, fields
from typing import Any

from ..corpora.benchmarks.credits import CREDITS
from ..errors import InputError

DATA_SETS = ", ".join(CREDITS)
CLASSIFIER = "classifier"  # the model_type option for a stock classifier


def option(default: Any, text: str, *choices: str) -> Any:
    """Return a field that `HfArgumentParser` turns into a flag."""
    return field(default=default, metadata={"help": text, **({"choices": choices} if choices else {})})


def check_choices(options: Any, kind: type | None = None) -> None:
    """Refuse a value that is not among its option's choices. With `kind`, check only that base class's options."""
    for spec in fields(kind or options):
        value, choices = getattr(options, spec.name), spec.metadata.get("choices")
        if choices and value not in (*choices, spec.default):
            raise InputError(f"{spec.name} is {value!r}. Choose from: {', '.join(choices)}.")


@dataclass
class ModelOptions:
    """Model"""

    model_name_or_path: str = option(
        "google-bert/bert-base-uncased", "An encoder to start from, or a demux-memo checkpoint or starter."
    )
    model_type: str | None = option(
        None, "classifier is a plain baseline. Default: the checkpoint's, else demux.", "demux", "memo", CLASSIFIER
    )
    memo_head: str | None = option(None, "MEmo's head. Default: a new classifier.", "classifier", "mlm")
    normalization: str | None = option(
        None, "Default: the checkpoint's, else plain. The paper uses ekphrasis.", "plain", "bare", "ekphrasis"
    )
    max_length: int | None = option(None, "Tokens read at once, with the prompt. Default: 128.")
    prompt_language: str | None = option(None, "Default: the data set's one language, else en.", "en", "es", "ar")
    prompt: str | None = option(None, "Your own prompt, holding {labels} for Demux or {mask} for MEmo.")
    label_separator: str | None = option(None, "What stands between Demux's labels. Default: a space.")
    label_words: list[str] | None = option(None, "Other words for labels in the prompt, each as label=word.")
    short_prompt: bool = option(False, "Leave 'or' and all but one separator out of Demux's prompt, for speed.")


@dataclass
class DataOptions:
    """Data"""

    dataset: str | None = option(None, f"The id of a Hub data set, or one of: {DATA_SETS}.")
    dataset_config: str | None = option(None, "The configuration of a Hub data set.")
    language: list[str] | None = option(None, "Of semeval (default: en), brighter or everyday (default: all).")
    subset: list[str] | None = option(None, "The kinds of everyday sentences, or the sources of real-texts.")
    data_dir: str | None = option(None, "A folder or zip that holds the data set, in place of the download.")
    train_file: str | None = option(None, "Your own table, in any format that predict reads.")
    validation_file: str | None = option(None, "Default: a tenth of the training rows is held out.")
    test_file: str | None = option(None, "Scored once, at the end.")
    text_column: str | None = option(None, "Default: the obvious one.")
    label_columns: list[str] | None = option(None, "The 0/1 columns, or the one column of label names.")
    labels: list[str] | None = option(None, "All the labels, in order. Default: those in the training rows.")
    top_grade: int | None = option(None, "The label columns hold grades, from 0 (absent) up to this number.")
    blanks: str | None = option(None, "What a blank means. Default: as the file shows.", "none", "unchecked")
    encoding: str | None = option(None, "The files' encoding. Default: detected.")
    sheet: str | None = option(None, "The sheet of a workbook. Default: the obvious one.")
    records: str | None = option(None, "The dotted path to the records inside each JSON value.")
    no_header: bool = option(False, "The files have no header row. Columns are then column_1, column_2, ...")
    min_confidence: float = option(
        0.0, "From the output of convert or predict, keep rows whose top score is this high."
    )
    max_train_samples: int | None = option(None, "Train on this many rows, drawn with --seed.")


@dataclass
class MixtureOptions:
    """Further data"""

    mix: list[str] | None = option(
        None, "More data sets or files, each with any data flags and those of a source: 'xed --weight 0.5'."
    )
    joint_data: str | None = option(None, "Short for --mix 'NAME --joint'.")


@dataclass
class SourceOptions:
    """A source, inside its quotes in --mix"""

    weight: float = option(1.0, "How often each row is seen in an epoch. At 0.25, a quarter of the rows are drawn.")
    neutral: bool = option(False, "No text has any emotion, so no label column is needed.")
    only_neutral: bool = option(False, "Keep only the rows that have none of its labels, as neutral texts.")
    clusters: str | None = option(None, "Keep and rename labels, as in 'anger = anger, annoyance; joy'.")
    joint: bool = option(False, "Demux learns its labels as words in the prompt, and they do not become the model's.")
    validation_rows: int = option(1000, "The most rows that it adds to the dev data.")


@dataclass
class TeacherOptions:
    """Teachers"""

    teachers: list[str] | None = option(
        None,
        "Learn these models' mean scores. A plain encoder is trained first, with any flags: 'NAME --lora_rank 16'.",
    )
    more_text: list[str] | None = option(None, "For the teachers to label: files, or the names of data sets.")
    variations: int | None = option(None, "New texts made from each row for the teachers. Default: up to 5.")


@dataclass
class RunOptions:
    """Run"""

    refit: bool = option(False, "After early stopping, train anew on train+dev for the best number of epochs.")
    train_on_dev: bool = option(False, "Train on train+dev for --num_train_epochs. Scores stay raw, at 0.5.")
    seeds: int | None = option(None, "Make this many runs, counting up from --seed, and print their mean scores.")
    overwrite_output_dir: bool = option(False, "Replace the run that --output_dir holds.")


@dataclass
class RecipeOptions:
    """Loss and recipe"""

    local_loss: str = option("intra", "The local term of Eq. 2.", "none", "inter", "intra", "both")
    local_form: str = option(
        "experiments",
        "What the local term compares. experiments is what the authors ran, probabilities is Eq. 3 as printed.",
        *("experiments", "probabilities", "logits", "cosine"),
    )
    pair_weights: str = option("empirical", "The weights of label pairs.", "uniform", "empirical", "plutchik")
    alpha: float = option(0.2, "The local term's weight.")
    global_prior: str = option("none", "The prior of the global term, Eq. 1.", "none", "empirical", "plutchik")
    beta: float = option(0.1, "The global term's weight.")
    balance: float = option(0.0, "Weigh a label's positives by (negatives / positives) to this power, from 0 to 1.")
    label_sampling: float = option(
        0.0, "The share of Demux's batches that get a subset of the labels, shuffled, with synonyms."
    )
    patience: int = option(5, "Stop after this many evaluations without a better Jaccard. 0 never stops.")
    calibrate: bool = option(True, "Fit calibration and thresholds on dev data. --no_calibrate keeps the raw 0.5.")
    lora_rank: int = option(0, "Train LoRA adapters of this rank on all linear layers. 0 trains every weight.")
    lora_layers: int = option(0, "Train only this many top layers' adapters, which is quicker. 0 trains all.")
    dropout: float | None = option(None, "The dropout rate. Default: the backbone's.")
    swap_penalty: float = option(0.3, "The weight of the loss that keeps paired texts' logits equal.")
    dress: float = option(0.0, "The share of training texts that get a random signature, topic tag or opening.")
    save_adapter: bool = option(False, "With LoRA, also save the small adapter, in OUTPUT_DIR/adapter.")


@dataclass
class StudentOptions:
    """What `distill` makes, and how."""

    student: str | None = option(None, "Its backbone, or a student's adapter to train on. Default: a MiniLM.")
    layers: int | None = option(None, "Keep only the backbone's first layers. Default: all.")
    variations: int | None = option(None, "New texts made from each. Default: up to 5, until there are 50,000.")
    epochs: float = option(3.0, "Passes over the texts.")
    learning_rate: float | None = option(None, "Default: 3e-4, or 6e-4 with LoRA.")
    batch_tokens: int = option(1024, "The most tokens in a training batch. On a GPU, 8192 is several times quicker.")
    dropout: float = option(0.0, "The dropout rate.")
    dress: float = option(0.0, "The share of texts that the student reads with a random signature or topic tag.")
    lora_rank: int = option(0, "Train LoRA of this rank, and also save the adapter. 0 trains every weight.")
    seed: int = option(42, "For the variations and the training.")
    device: str | None = None

    def digest(self) -> str:
        """Return a hash of the options."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]

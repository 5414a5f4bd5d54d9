"""The data sets that a command can name."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import datasets
import numpy as np

from ...advice import Advice
from ...errors import InputError
from ..everyday.sentences import load_everyday
from ..labels import LabelledTexts, from_dataset
from ..overlap import unseen
from ..partial_labels import joined
from . import brighter, intensities
from .clinc150 import load_encyclopedia, load_requests
from .goemotions import load_goemotions
from .intensities import Splits
from .real_texts import SOURCES, load_real_texts
from .semeval import load_semeval
from .single_label import load_tec
from .xed import load_xed

MULTILINGUAL = ("semeval", "brighter", "everyday", "ei-reg", "v-reg", "brighter-intensity")
WITH_SUBSETS = ("everyday", "real-texts", "real-texts-intensity")
NEUTRAL = {"clinc150": load_requests, "clinc150-wiki": load_encyclopedia}


class Benchmark(NamedTuple):
    """A data set's splits, by the names train, validation and test.

    Attributes:
        swaps: For some texts, the same text about someone else.
    """

    splits: Splits
    languages: list[str]
    swaps: dict[str, str]


class _Request(NamedTuple):
    """The arguments of `load_benchmark`. `languages` is empty if none were chosen."""

    languages: list[str]
    data_dir: str | None
    seed: int
    subset: Sequence[str] | None


def load_benchmark(
    name: str, languages: Sequence[str] | None, data_dir: str | None, seed: int = 0, subset: Sequence[str] | None = None
) -> Benchmark:
    """Load one of `credits.CREDITS`. A neutral data set has no labels at all, and a graded one has graded columns.

    Without `languages`, SemEval's sets are English, and the others have all of theirs.
    """
    check_selection(name, languages, subset)
    return _LOADERS[name](_Request(list(dict.fromkeys(languages or ())), data_dir, seed, subset))


def check_selection(name: str | None, languages: Sequence[str] | None, subset: Sequence[str] | None) -> None:
    """Refuse a choice of languages or of a subset for data that offers none."""
    if languages and name not in MULTILINGUAL:
        advice = Advice("prompt_language", purpose="For the language of the prompt")
        raise InputError(f"language picks the languages of {', '.join(MULTILINGUAL)}.", advice)
    if subset and name not in WITH_SUBSETS:
        raise InputError(f"subset picks parts of {', '.join(WITH_SUBSETS)}, and of no other data.")


def unlabelled(texts: list[str]) -> LabelledTexts:
    """Wrap texts that have no label columns."""
    return LabelledTexts(texts, [], np.zeros((len(texts), 0), bool), np.arange(len(texts)))


def _semeval(request: _Request) -> Benchmark:
    languages = request.languages or ["en"]
    return _from_datasets(_without_held_out_ids(load_semeval(languages, request.data_dir), "semeval", "ID"), languages)


def _semeval_grades(load: Callable[[list[str], str | None], Splits], request: _Request) -> Benchmark:
    languages = request.languages or ["en"]
    return Benchmark(load(languages, request.data_dir), languages, {})


def _goemotions(request: _Request) -> Benchmark:
    return _from_datasets(_without_held_out_ids(load_goemotions(request.data_dir), "goemotions", "id"), ["en"])


def _brighter(request: _Request) -> Benchmark:
    languages = request.languages or list(brighter.LANGUAGES)
    parts = [brighter.load_brighter(language, request.data_dir) for language in languages]
    splits = {
        split: joined([from_dataset(part[split]) for part in parts if split in part])
        for split in brighter.SPLITS
        if any(split in part for part in parts)
    }
    return Benchmark(_without_held_out_texts(splits), _hub_codes(languages), {})


def _brighter_grades(request: _Request) -> Benchmark:
    languages = request.languages or list(intensities.BRIGHTER_LANGUAGES)
    return Benchmark(intensities.load_brighter_intensity(languages, request.data_dir), _hub_codes(languages), {})


def _real_texts(load: Callable[[Sequence[str] | None, str | None], Splits], request: _Request) -> Benchmark:
    splits = load(request.subset, request.data_dir)
    is_english = request.subset and all(SOURCES[source].is_english for source in request.subset)
    return Benchmark(splits, ["en"] if is_english else ["en", "id"], {})


def _neutral(name: str, request: _Request) -> Benchmark:
    splits = {split: unlabelled(texts) for split, texts in NEUTRAL[name](request.data_dir).items()}
    return Benchmark(_without_held_out_texts(splits), ["en"], {})


_LOADERS: dict[str, Callable[[_Request], Benchmark]] = {
    "semeval": _semeval,
    "ei-reg": partial(_semeval_grades, intensities.load_ei_reg),
    "v-reg": partial(_semeval_grades, intensities.load_v_reg),
    "goemotions": _goemotions,
    "brighter": _brighter,
    "brighter-intensity": _brighter_grades,
    "real-texts": partial(_real_texts, load_real_texts),
    "real-texts-intensity": partial(_real_texts, intensities.load_real_text_intensity),
    "everyday": lambda request: Benchmark(*load_everyday(request.languages, request.seed, request.subset)),
    "emobank": lambda request: Benchmark(intensities.load_emobank(request.data_dir), ["en"], {}),
    "xed": lambda request: _from_datasets(load_xed(request.data_dir), ["en"]),
    "tec": lambda request: _from_datasets({"train": load_tec(request.data_dir)}, ["en"]),
    **{name: partial(_neutral, name) for name in NEUTRAL},
}


def _from_datasets(splits: Mapping[str, datasets.Dataset], languages: list[str]) -> Benchmark:
    return Benchmark({split: from_dataset(rows, f"the {split} split") for split, rows in splits.items()}, languages, {})


def _hub_codes(languages: list[str]) -> list[str]:
    return list(dict.fromkeys(brighter.LANGUAGES.get(code, code) for code in languages))


def _without_held_out_texts(splits: Splits) -> Splits:
    held_out = (text for part, split in splits.items() if part != "train" for text in split.texts)
    return splits | {"train": splits["train"].select(unseen(splits["train"].texts, held_out))}


def _without_held_out_ids(splits: datasets.DatasetDict, name: str, column: str) -> dict[str, datasets.Dataset]:
    held_out = {value for part, split in splits.items() if part != "train" for value in split[column][:]}
    kept = [at for at, value in enumerate(splits["train"][column][:]) if value not in held_out]
    if not kept:
        raise InputError(f"Every {column} in the train split of {name} is also in its dev or test split.")
    return {**splits, "train": splits["train"].select(kept)}

"""Opening the arguments of the Python API: data as a file, a DataFrame or a data set, and a model or its name."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..corpora.labels import dataset_table
from ..errors import InputError
from ..files.inputs import ReadOptions, read_input
from ..files.tables.frames import frame_table
from ..files.tables.table import Table
from ..files.units.rows import split_table
from ..inference.classifier import EmotionClassifier

if TYPE_CHECKING:
    from datasets import Dataset
    from pandas import DataFrame

type Data = str | Path | DataFrame | Dataset | Table
type Model = str | Path | EmotionClassifier
type TextColumn = str | Sequence[str] | None


def as_table(
    data: Data, text_column: TextColumn = None, unit: str | None = None, input_format: str | None = None
) -> Table:
    """Open a file or a folder, or wrap a DataFrame or a `datasets.Dataset`. The table has a row for each `unit`."""
    if isinstance(data, str | Path):
        return read_input(data, ReadOptions(text_column, input_format, unit=unit))
    if isinstance(data, Table):
        table = data
    elif hasattr(data, "itertuples"):
        table = frame_table(data)
    elif hasattr(data, "features"):
        table = dataset_table(data)
    else:
        raise InputError(f"Pass a file's path, a DataFrame or a Dataset, not a {type(data).__name__}.")
    return split_table(table, unit, text_column)


def as_classifier(model: Model, device: str | None = None) -> EmotionClassifier:
    """Load a model by its name. A classifier is returned as it is."""
    return model if isinstance(model, EmotionClassifier) else EmotionClassifier.from_pretrained(model, device)

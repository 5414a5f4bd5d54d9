"""Running a model over many texts: each distinct text once, in batches of like length that are sized by tokens."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ..corpora.chunks import chunks
from ..corpora.columns import as_text
from ..errors import InputError
from ..hardware import best_device, bf16_is_fast
from ..normalization import check_length

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
SORTED_TEXTS = 8192  # texts tokenized and sorted together; bounds memory however many come


def choose_runtime(device: str | torch.device | None, precision: str) -> tuple[torch.device, str]:
    """The device and the precision, with "auto" settled: half precision where it is fast, else fp32."""
    if precision not in ("auto", *PRECISIONS):
        raise InputError(f"Unknown precision {precision!r}. Choose from: auto, {', '.join(PRECISIONS)}.")
    try:
        chosen = best_device() if device in (None, "auto") else torch.device(device)
        torch.empty(1, device=chosen)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Cannot use the device {device!r}: {str(error).splitlines()[0][:200]}") from error
    if precision == "auto":
        precision = "fp16" if chosen.type == "cuda" else "bf16" if bf16_is_fast(chosen) else "fp32"
    return chosen, precision


def cast_weights(module: torch.nn.Module, precision: str) -> None:
    """Buffers stay as they are: rotary frequencies lose too much in half precision."""
    for weight in module.parameters():
        weight.data = weight.data.to(PRECISIONS[precision])


def as_texts(values: Any) -> list[str | None]:
    """A list, Series, array or `datasets` column as texts, with None for those that are missing or empty."""
    if isinstance(values, dict | bytes) or hasattr(values, "columns") or hasattr(values, "column_names"):
        raise InputError(f"Pass a string or one column of texts, not a {type(values).__name__}.")
    if hasattr(values, "isna"):
        values = values.astype(object).where(~values.isna(), None)
    texts = [as_text(value) for value in (values.to_pylist() if hasattr(values, "to_pylist") else values)]
    check_length(max(filter(None, texts), key=len, default=""))
    return texts


def map_distinct(texts: Sequence[str | None], width: int, compute: Callable[[list[str]], np.ndarray]) -> np.ndarray:
    """[texts, width]: `compute` runs once for each distinct text, and a missing text gets NaN."""
    position = {text: at for at, text in enumerate(dict.fromkeys(text for text in texts if text is not None))}
    parts = [compute(chunk) for chunk in chunks(position, len, SORTED_TEXTS)]
    values = np.concatenate([*parts, np.full((1, width), np.nan, dtype=np.float32)])
    return values[[-1 if text is None else position[text] for text in texts]]


@torch.inference_mode()
def run_batches(
    rows: Sequence[Sequence[int]],
    pad_id: int,
    added_tokens: int,
    device: torch.device,
    forward: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
) -> np.ndarray:
    """`forward(input_ids, attention_mask)` for all the rows of token ids, in their order. The inputs are on the CPU."""
    budget = 2048 if device.type == "cpu" else 32_768  # on a CPU, larger batches fall out of the cache
    lengths = np.array([len(row) for row in rows])
    order = np.argsort(-lengths, kind="stable")
    outputs, start = [], 0
    while start < len(rows):
        longest = int(lengths[order[start]])
        batch = order[start : start + max(1, budget // (longest + added_tokens or 1))]
        batch = batch[lengths[batch] + added_tokens >= 0.8 * (longest + added_tokens) - 4]  # bounds the padding
        mask = np.arange(longest) < lengths[batch, None]
        ids = np.full(mask.shape, pad_id)
        ids[mask] = [token for at in batch for token in rows[at]]
        outputs.append(forward(torch.from_numpy(ids), torch.from_numpy(mask).long()))
        start += len(batch)
    return torch.cat(outputs).float().cpu().numpy()[np.argsort(order)]

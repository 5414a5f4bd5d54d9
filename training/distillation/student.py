"""Fitting a small stock classifier to a teacher's scores."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from transformers import PreTrainedModel, TokenizersBackend, Trainer, set_seed

from ...checkpoints.locate import adapter_folder
from ...checkpoints.settings import Settings
from ...corpora.everyday.dress import dress_some
from ...inference.backends.pytorch import choose_runtime
from ...inference.backends.tokens import TextEncoder
from ...windows import Windows, length_batches
from ..adapters import RunAdapter
from ..arguments import EmotionTrainingArguments
from ..fast_path import fast_training
from ..options import StudentOptions
from ..priors import label_odds, start_at_base_rates
from ..resuming import last_checkpoint
from ..stock_models import earlier_stock_model, new_stock_model

FEWEST_TOKENS = 128  # in a batch
FEWEST_STEPS = 200  # with few texts, batches get smaller so that an epoch has about this many steps


def fit_student(
    texts: list[str], targets: np.ndarray, labels: list[str], options: StudentOptions, scratch: Path
) -> tuple[PreTrainedModel, TokenizersBackend, RunAdapter]:
    """Train the student, and return it with its tokenizer and its adapter. Checkpoints in `scratch` are resumed."""
    set_seed(options.seed)
    if adapter_folder(name := str(options.student)):
        model, tokenizer = earlier_stock_model(name, labels)
    else:
        model, tokenizer = new_stock_model(name, labels, texts, options.layers)
        start_at_base_rates(model, label_odds(targets))
    dressed = dress_some(texts, options.dress, options.seed)
    batches = _Batches(dressed, targets, tokenizer, Settings.of(model, tokenizer), options.batch_tokens)
    device, _ = choose_runtime(options.device, "auto")
    args = _OneDeviceArguments(
        str(scratch),
        learning_rate=options.learning_rate or (6e-4 if options.lora_rank else 3e-4),
        num_train_epochs=options.epochs,
        warmup_steps=0.05,
        seed=options.seed,
        per_device_train_batch_size=1,  # an item is a whole batch
        train_sampling_strategy="random",
        eval_strategy="no",
        metric_for_best_model=None,
        save_strategy="steps",
        save_steps=1000,
        logging_strategy="steps",
        remove_unused_columns=False,
        dropout=options.dropout,
        lora_rank=options.lora_rank,
        save_adapter=options.lora_rank > 0,
        use_cpu=device.type == "cpu",
        chosen_device=str(device),
    )
    adapter = RunAdapter(model, None, args)
    trained = adapter.add_to(model) if options.lora_rank else model
    trainer = Trainer(trained, args, data_collator=lambda items: items[0], train_dataset=batches)
    with fast_training(trained, model, args):
        trainer.train(last_checkpoint(scratch))
    trained = trainer.accelerator.unwrap_model(trained, keep_fp32_wrapper=False)
    return (adapter.merge(trained) if options.lora_rank else trained).eval(), tokenizer, adapter


@dataclass
class _OneDeviceArguments(EmotionTrainingArguments):
    """Trains on one named device. transformers would take the first GPU, and spread each step over all of them."""

    chosen_device: str = "cpu"

    @cached_property
    def _setup_devices(self) -> torch.device:
        default, chosen = super()._setup_devices, torch.device(self.chosen_device)
        self._n_gpu: int = min(self._n_gpu, 1)
        if chosen.index is None:
            return default
        self.distributed_state.device = chosen  # accelerate's shared state, which places the model and the batches
        return chosen


class _Batches(torch.utils.data.Dataset):
    """Batches of windows of similar length. Each window of a text has the text's scores as its labels."""

    def __init__(
        self, texts: list[str], targets: np.ndarray, tokenizer: TokenizersBackend, settings: Settings, most_tokens: int
    ) -> None:
        encode = TextEncoder(tokenizer.backend_tokenizer, None)
        parts = [encode(texts[at : at + 4096]) for at in range(0, len(texts), 4096)]
        tokens, lengths = map(np.concatenate, zip(*parts, strict=True))
        self._windows = Windows(tokens, lengths, settings.prompt, settings.window, settings.pad_id, np)
        widths = self._windows.widths
        mixed = np.random.permutation(len(widths))  # the texts come sorted
        budget = int(np.clip(widths.sum() // FEWEST_STEPS, FEWEST_TOKENS, most_tokens))
        self._batches = [mixed[batch] for batch in length_batches(widths[mixed], budget)]
        self._targets = targets[self._windows.rows]

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, at: int) -> dict[str, torch.Tensor]:
        inputs = self._windows.inputs(self._batches[at]) | {"labels": self._targets[self._batches[at]]}
        return {key: torch.from_numpy(value) for key, value in inputs.items() if key != "token_type_ids"}

"""Configurations of Demux and MEmo: all that a checkpoint needs beside its weights and tokenizer."""

from typing import Any

from transformers import AutoConfig, PreTrainedConfig

from .errors import InputError
from .prompts import Prompt
from .versions import CHECKPOINT_FORMAT


class EmoConfig(PreTrainedConfig):
    """What Demux and MEmo share.

    Args:
        encoder_config: The backbone's configuration.
        window: Tokens that the encoder reads at once, the prompt included. Longer texts are read in windows.
        label_words: The word that stands for each label in the prompt or in the MLM head.
        prompt: The prompt, as text and as the tokens around the text.
        calibration: `scale` and `bias` per label, applied to the logits. None leaves them raw.
        thresholds: The score at which each label counts as predicted. None means 0.5.
        training_record: Backbone, data, recipe and metrics of the run, for the model card.
    """

    sub_configs = {"encoder_config": AutoConfig}
    keys_to_ignore_at_inference = ["label_states"]
    _auto_class = "AutoConfig"

    def __init__(
        self,
        encoder_config: Any = None,
        window: int = 128,
        head_dropout: float = 0.1,
        label_words: list[str] | None = None,
        prompt: Prompt | None = None,
        calibration: dict[str, list[float]] | None = None,
        thresholds: list[float] | None = None,
        training_record: dict[str, Any] | None = None,
        format_version: int = CHECKPOINT_FORMAT,
        **kwargs: Any,
    ) -> None:
        if format_version > CHECKPOINT_FORMAT:
            raise InputError(
                f"This checkpoint has format version {format_version}, and this demux-memo reads up to "
                f"{CHECKPOINT_FORMAT}. Upgrade demux-memo."
            )
        if isinstance(encoder_config, dict):
            encoder_config = AutoConfig.for_model(**encoder_config)
        self.encoder_config = encoder_config
        self.window = window
        self.head_dropout = head_dropout
        self.label_words = label_words or []
        self.prompt: Any = prompt
        self.calibration = calibration
        self.thresholds = thresholds
        self.training_record = training_record or {}
        self.format_version = format_version
        super().__init__(**{**kwargs, "problem_type": "multi_label_classification"})

    @property
    def labels(self) -> list[str]:
        """Label names, in the order of the logits."""
        return [self.id2label[index] for index in range(self.num_labels)]

    def to_diff_dict(self) -> dict[str, Any]:
        # Settings at their default are saved too, so that a later change of a default leaves old checkpoints alone.
        own = ("window", "head_dropout", "format_version", "problem_type", "head")
        return super().to_diff_dict() | {key: getattr(self, key) for key in own if hasattr(self, key)}


class DemuxConfig(EmoConfig):
    """Demux: the labels stand in the prompt."""

    model_type = "demux"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)


class MemoConfig(EmoConfig):
    """MEmo: a mask token stands in the prompt. `head` is "classifier" (new) or "mlm" (the pretrained one)."""

    model_type = "memo"

    def __init__(self, head: str = "classifier", **kwargs: Any) -> None:
        self.head = head
        super().__init__(**kwargs)

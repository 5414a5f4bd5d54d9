"""Demux (Eq. 6 and 7): the labels stand in the input, and each label's own states are classified."""

from torch import Tensor
from transformers import PreTrainedModel

from .configuration_emo import DemuxConfig
from .modeling_emo import EmoModel, EmotionHead, averaging_matrix
from .prompts import Prompt


class DemuxModel(EmoModel):
    """One head serves every label, so the labels can change without new weights."""

    config_class = DemuxConfig

    def __init__(self, config: DemuxConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config, encoder)
        self.head = EmotionHead(config, outputs=1)
        self.post_init()

    def read_windows(self, inputs: dict[str, Tensor], prompt: Prompt) -> tuple[Tensor, Tensor]:
        size = len(prompt["before"])
        tokens = self.encoder(**inputs).last_hidden_state[:, :size].float()  # [windows, prompt, hidden]
        states = averaging_matrix(prompt["slots"], size).to(tokens) @ tokens  # [windows, labels, hidden]
        return self.head(states).squeeze(-1), states

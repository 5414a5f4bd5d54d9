"""Demux (Eq. 6 and 7): the labels stand in the input, and each label's own states are classified."""

from functools import lru_cache

import torch
from torch import Tensor
from transformers import PreTrainedModel

from .configuration_emo import DemuxConfig
from .modeling_emo import EmoModel, EmotionHead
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
        states = _averaging(tuple(map(tuple, prompt["slots"])), size, tokens.device) @ tokens
        return self.head(states)[..., 0], states  # [windows, labels] and [windows, labels, hidden]


@lru_cache(maxsize=64)  # a copy to the GPU for each batch would wait for the batch before
@torch.inference_mode(False)
def _averaging(groups: tuple[tuple[int, ...], ...], size: int, device: torch.device) -> Tensor:
    """[groups, size]: row i averages the entries that `groups[i]` lists."""
    return torch.tensor([[(at in group) / len(group) for at in range(size)] for group in groups], device=device)

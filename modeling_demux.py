"""Demux (Eq. 6 and 7): the prompt lists the labels, and the states of each label's tokens are classified."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from .configuration_emo import DemuxConfig
from .modeling_emo import EmoModel, EmotionHead, lead_over_rivals
from .prompts import Prompt

# isort: split
# From a local folder, transformers 4 copies only the modules that this file itself imports.
from .calibration import calibrated  # noqa: F401
from .errors import InputError  # noqa: F401
from .hub_upload import upload  # noqa: F401
from .normalization import normalize  # noqa: F401
from .tokenization_emo import EmoTokenizer  # noqa: F401
from .versions import CHECKPOINT_FORMAT  # noqa: F401
from .windows import Windows  # noqa: F401


class DemuxModel(EmoModel):
    """One head serves every label, so the labels can change without new weights."""

    config_class = DemuxConfig

    def __init__(self, config: DemuxConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config, encoder)
        self.head = EmotionHead(config, outputs=1)
        if config.label_head:
            self.label_head = nn.Linear(config.encoder_config.hidden_size, config.num_labels)
        self.post_init()

    def read_windows(self, inputs: dict[str, Tensor], prompt: Prompt) -> tuple[Tensor, Tensor]:
        size = len(prompt["before"])
        tokens = self.encoder(**inputs).last_hidden_state[:, :size].float()  # [windows, prompt, hidden]
        states = _averaging(tuple(map(tuple, prompt["slots"])), size, tokens.device) @ tokens
        if self.config.label_head and prompt["before"] == self.config.prompt["before"]:  # new words use the shared row
            logits = (self.head.features(states) * self.label_head.weight).sum(-1) + self.label_head.bias
            return lead_over_rivals(logits) if self.config.single_label else logits, states
        return self.head(states)[..., 0], states  # [windows, labels] and [windows, labels, hidden]


@lru_cache(maxsize=64)  # a copy to the GPU for each batch would wait for the batch before
@torch.inference_mode(False)
def _averaging(groups: tuple[tuple[int, ...], ...], size: int, device: torch.device) -> Tensor:
    """[groups, size]: row i averages the entries that `groups[i]` lists."""
    return torch.tensor([[(at in group) / len(group) for at in range(size)] for group in groups], device=device)

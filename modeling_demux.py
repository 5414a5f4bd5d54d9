"""Demux (Eq. 6 and 7): the prompt lists the labels, and the states of each label's tokens are classified."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from .configuration_emo import DemuxConfig
from .modeling_emo import EmoModel, EmotionHead, Reading, lead_over_rivals
from .prompts import Prompt, slot_averaging

# isort: split
# From a local folder, transformers 4 copies only the modules that this file itself imports.
from .advice import Advice  # noqa: F401
from .bare_text import RULES  # noqa: F401
from .calibration import calibrated  # noqa: F401
from .errors import InputError  # noqa: F401
from .hub_upload import upload  # noqa: F401
from .intensity import head_from_config  # noqa: F401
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

    def read_windows(self, inputs: dict[str, Tensor], prompt: Prompt) -> Reading:
        averaging = _averaging(tuple(map(tuple, prompt["slots"])), len(prompt["before"]), self.device)
        states, text_state = self.read_states(inputs, averaging)
        classify = self.own_logits if prompt["before"] == self.config.prompt["before"] else self.shared_logits
        return Reading(classify(self.head.features(states)), states, text_state)

    def read_states(self, inputs: dict[str, Tensor], averaging: Tensor) -> tuple[Tensor, Tensor]:
        """Return each label's mean state and the whole prompt's, given the prompt's `slot_averaging`."""
        states = self.encoder(**inputs).last_hidden_state[:, : averaging.shape[1]].float()  # [windows, tokens, hidden]
        return averaging @ states, states.mean(1)

    def shared_logits(self, features: Tensor) -> Tensor:
        """Return the logits of any label words, [windows, labels], from the head's features of their states."""
        # The input gets two axes, since the compiled model rounds every linear layer whose input has three.
        return self.head.output(features.flatten(0, 1)).view(features.shape[:2])

    def own_logits(self, features: Tensor) -> Tensor:
        """Return the logits of the model's own labels. An adapted model has separate weights for each."""
        if not self.config.label_head:
            return self.shared_logits(features)
        # One dot product for each label. OpenVINO gets this wrong if it is written as `(a * b).sum(-1)`.
        by_label = features.transpose(0, 1) @ self.label_head.weight[..., None]
        logits = by_label[..., 0].transpose(0, 1) + self.label_head.bias
        return lead_over_rivals(logits) if self.config.single_label else logits


@lru_cache(maxsize=64)  # copying it to the GPU for each batch would wait for the previous batch
@torch.inference_mode(False)
def _averaging(slots: tuple[tuple[int, ...], ...], size: int, device: torch.device) -> Tensor:
    return torch.tensor(slot_averaging(slots, size), device=device)

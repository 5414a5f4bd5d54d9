"""MEmo (Eq. 8): the prompt holds a mask token, and its state is classified."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoModelForMaskedLM, PreTrainedModel

from .configuration_emo import EmoConfig, MemoConfig
from .modeling_emo import EmoModel, EmotionHead
from .prompts import Prompt


class MemoModel(EmoModel):
    """With `head="mlm"`, a label's logit is the mean of its subtokens' logits in the pretrained MLM head."""

    config_class = MemoConfig

    def __init__(self, config: MemoConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config, encoder)
        if config.head == "mlm":
            self.encoder.base_model.register_forward_hook(self._keep_only_the_mask)
        else:
            self.head = EmotionHead(config, outputs=config.num_labels)
        self.post_init()

    @classmethod
    def encoder_class(cls, config: EmoConfig) -> Any:
        return AutoModelForMaskedLM if config.head == "mlm" else AutoModel

    def read_windows(self, inputs: dict[str, Tensor], prompt: Prompt) -> tuple[Tensor, None]:
        output = self.encoder(**inputs)
        if self.config.head == "mlm":
            vocabulary = output.logits[:, 0].float()  # [windows, vocabulary]
            return torch.stack([vocabulary[:, ids].mean(1) for ids in prompt["label_ids"]], dim=1), None
        return self.head(output.last_hidden_state[:, prompt["slots"][0][0]]), None

    def _keep_only_the_mask(self, module: nn.Module, args: Any, output: Any) -> None:
        # Otherwise the MLM head would score the whole vocabulary at every position.
        output.last_hidden_state = output.last_hidden_state[:, self.config.prompt["slots"][0]]

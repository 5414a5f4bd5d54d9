"""Dropout that is quick on a CPU, where torch's own takes a tenth of a training step to draw its masks."""

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 1 << 16


class QuickDropout(nn.Dropout):
    """Cuts each 64-bit random number into four draws. Seeded from torch's generator, so runs repeat and resume."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and 0 < self.p < 1):
            return super().forward(input)
        bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(input.numel() // 4 + 1)
        dropped = round(self.p * _LEVELS)
        keep = torch.from_numpy((bits.view(np.uint16)[: input.numel()] >= dropped).view(np.uint8))
        return input * keep.view(input.shape).to(input.dtype).mul_(_LEVELS / (_LEVELS - dropped))


def use_quick_dropout(model: nn.Module) -> None:
    """Swap the model's dropout layers. They hold no weights, so its checkpoints stay the same."""
    for name, module in list(model.named_modules()):
        if type(module) is nn.Dropout:
            model.set_submodule(name, QuickDropout(module.p).train(module.training))

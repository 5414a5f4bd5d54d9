"""Makes transformers' Auto classes load our checkpoints with the installed code, without `trust_remote_code`."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from .configuration_emo import DemuxConfig, MemoConfig
from .modeling_demux import DemuxModel
from .modeling_memo import MemoModel
from .tokenization_emo import EmoTokenizer

__all__ = ["MODELS", "DemuxConfig", "DemuxModel", "EmoTokenizer", "MemoConfig", "MemoModel"]

MODELS = {model.config_class.model_type: model for model in (DemuxModel, MemoModel)}

for model_type, model_class in MODELS.items():
    AutoConfig.register(model_type, model_class.config_class, exist_ok=True)
    AutoTokenizer.register(model_class.config_class, EmoTokenizer, exist_ok=True)
    for auto_class in (AutoModel, AutoModelForSequenceClassification):
        auto_class.register(model_class.config_class, model_class, exist_ok=True)

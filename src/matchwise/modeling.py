"""The models. Importing this module registers them with transformers' Auto classes."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from matchwise._modeling.configuration_dasa import DASAConfig
from matchwise._modeling.configuration_dcmatch import DCMatchConfig
from matchwise._modeling.modeling_base import MatchingModel
from matchwise._modeling.modeling_dasa import DASAForSequenceMatching
from matchwise._modeling.modeling_dcmatch import DCMatchForSequenceClassification
from matchwise._modeling.tokenization_dasa import DASATokenizer

__all__ = [
    "DASAConfig",
    "DASAForSequenceMatching",
    "DASATokenizer",
    "DCMatchConfig",
    "DCMatchForSequenceClassification",
]


def _register(model_class: type[MatchingModel]) -> None:
    config_class = model_class.config_class
    AutoConfig.register(config_class.model_type, config_class, exist_ok=True)
    AutoModel.register(config_class, model_class, exist_ok=True)
    AutoModelForSequenceClassification.register(config_class, model_class, exist_ok=True)
    # These two make save_pretrained() copy the code.
    config_class.register_for_auto_class()
    model_class.register_for_auto_class("AutoModel")


_register(DCMatchForSequenceClassification)
_register(DASAForSequenceMatching)
AutoTokenizer.register(DASAConfig, tokenizer_class=DASATokenizer, exist_ok=True)
DASATokenizer.register_for_auto_class()

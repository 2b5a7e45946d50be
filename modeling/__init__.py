"""The models. Importing this package registers them with transformers' Auto classes.

Every other file here is copied into checkpoints, and must run where matchwise is not installed. So the folder is flat,
and its files reach one another only by `from .x import y`. Those that work on plain text serve exports too, so they
must import neither torch nor transformers.
"""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from .configuration_dasa import DASAConfig
from .configuration_dcmatch import DCMatchConfig
from .modeling_base import MatchingModel
from .modeling_dasa import DASAForSequenceMatching
from .modeling_dcmatch import DCMatchForSequenceClassification
from .tokenization_dasa import DASATokenizer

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

"""Each method's part of training. Here alone is a model's method looked up."""

from matchwise.modeling.configuration_base import MatchingConfig
from matchwise.training.methods.base import Method
from matchwise.training.methods.dasa import DASAMethod
from matchwise.training.methods.dcmatch import DCMatchMethod

METHODS: dict[str, type[Method]] = {method.name: method for method in (DCMatchMethod, DASAMethod)}
# What `train auto` trains in each language.
METHOD_FOR: dict[str, type[Method]] = {"en": DCMatchMethod, "zh": DASAMethod}


def method_of(config: MatchingConfig) -> Method:
    """With its default flags. A user's subclass, with a `model_type` of its own, is trained as its base is."""
    model_types = (getattr(kind, "model_type", "") for kind in type(config).__mro__)
    return next(METHODS[name]() for name in model_types if name in METHODS)

"""What differs between the methods in training, with one module for each."""

from matchwise._modeling.configuration_base import MatchingConfig
from matchwise.training.methods.base import Method
from matchwise.training.methods.dasa import DASAMethod
from matchwise.training.methods.dcmatch import DCMatchMethod

METHODS: dict[str, type[Method]] = {method.name: method for method in (DCMatchMethod, DASAMethod)}


def method_of(config: MatchingConfig) -> Method:
    """The model's method, with default flags. A user's subclass with another `model_type` is trained as its base."""
    model_types = (getattr(kind, "model_type", "") for kind in type(config).__mro__)
    return next(METHODS[name]() for name in model_types if name in METHODS)

"""Decide whether two short texts mean the same, in English and Chinese.

The names in `__all__` and the `matchwise` command are the public surface; everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from matchwise.errors import MatchwiseError

if TYPE_CHECKING:
    from matchwise.augmentation.llm.paraphrases import augment
    from matchwise.data.faq.reading import read_faq
    from matchwise.data.pairs import read_pairs
    from matchwise.data_collators.dasa import DASACollator
    from matchwise.data_collators.dcmatch import DCMatchCollator
    from matchwise.faq.bot import FAQ
    from matchwise.inference.matcher import Matcher
    from matchwise.lexicons.keywords import KeywordExtractor
    from matchwise.modeling import (
        DASAConfig,
        DASAForSequenceMatching,
        DASATokenizer,
        DCMatchConfig,
        DCMatchForSequenceClassification,
    )
    from matchwise.training.trainer import MatchingTrainer

__all__ = [
    "FAQ",
    "DASACollator",
    "DASAConfig",
    "DASAForSequenceMatching",
    "DASATokenizer",
    "DCMatchCollator",
    "DCMatchConfig",
    "DCMatchForSequenceClassification",
    "KeywordExtractor",
    "Matcher",
    "MatchingTrainer",
    "MatchwiseError",
    "augment",
    "read_faq",
    "read_pairs",
]

# Loaded on first use, so that `matchwise --help` answers without importing torch.
_HOMES = {
    "DASACollator": "data_collators.dasa",
    "DASAConfig": "modeling",
    "DASAForSequenceMatching": "modeling",
    "DASATokenizer": "modeling",
    "DCMatchCollator": "data_collators.dcmatch",
    "DCMatchConfig": "modeling",
    "DCMatchForSequenceClassification": "modeling",
    "FAQ": "faq.bot",
    "KeywordExtractor": "lexicons.keywords",
    "Matcher": "inference.matcher",
    "MatchingTrainer": "training.trainer",
    "augment": "augmentation.llm.paraphrases",
    "read_faq": "data.faq.reading",
    "read_pairs": "data.pairs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'matchwise' has no attribute {name!r}")
    return getattr(import_module(f"matchwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

"""Decide whether two short texts mean the same, in English and Chinese.

The names in `__all__` and the `matchwise` command are the public surface; everything else may change.
"""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING, Any

from matchwise.errors import MatchwiseError

if TYPE_CHECKING:
    from matchwise.augmentation.llm.paraphrases import augment
    from matchwise.data_collators.dasa import DASACollator
    from matchwise.data_collators.dcmatch import DCMatchCollator
    from matchwise.faq.bot import FAQ
    from matchwise.lexicons.keywords import KeywordExtractor
    from matchwise.matcher.matcher import Matcher
    from matchwise.modeling import (
        DASAConfig,
        DASAForSequenceMatching,
        DASATokenizer,
        DCMatchConfig,
        DCMatchForSequenceClassification,
    )
    from matchwise.tables.faq.reading import read_faq
    from matchwise.tables.pairs import read_pairs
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
    "Matcher": "matcher.matcher",
    "MatchingTrainer": "training.trainer",
    "augment": "augmentation.llm.paraphrases",
    "read_faq": "tables.faq.reading",
    "read_pairs": "tables.pairs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'matchwise' has no attribute {name!r}")
    return getattr(import_module(f"matchwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _load_without_their_package(*names: str) -> None:
    """Importing `matchwise.modeling` loads torch, to register the models. These files of it need no such library.

    Python leaves a package alone when the module that is asked of it is loaded already. Each may import those before.
    """
    package: Any = find_spec("matchwise.modeling")
    for name in names:
        spec: Any = PathFinder.find_spec(f"{package.name}.{name}", package.submodule_search_locations)
        if spec.name not in sys.modules:
            sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[spec.name])


_load_without_their_package("errors", "words", "japanese", "negators", "segmenters", "text_bounds")

"""Decide whether two short texts mean the same, in English and Chinese.

The names in `__all__` and the `matchwise` command are the public surface; everything else may change.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each loads at its first use, so that `matchwise --help` does not import torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# fmt: off
import sys  # noqa  # FORWARD
from importlib.machinery import PathFinder  # noqa  # FORWARD
from importlib.util import find_spec, module_from_spec  # noqa  # FORWARD
for _name in "errors words segmenters japanese negators lexicon lexicon_files text_bounds".split():  # noqa  # FORWARD
    _spec = PathFinder.find_spec(f"matchwise.modeling.{_name}", find_spec("matchwise.modeling").submodule_search_locations)  # noqa  # FORWARD
    _spec.loader.exec_module(sys.modules.setdefault(_spec.name, module_from_spec(_spec)))  # FORWARD

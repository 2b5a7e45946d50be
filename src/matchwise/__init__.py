"""Decide whether two short texts mean the same, in English and Chinese.

The names in `__all__` and the `matchwise` command are the public surface; everything else may change.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each loads at its first use, so that `matchwise --help` does not import torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

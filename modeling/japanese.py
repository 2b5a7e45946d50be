from .segmenters import morphemes  # noqa: F401  # FORWARD
from .segmenters import sudachi_dictionary as dictionary  # noqa: F401  # FORWARD

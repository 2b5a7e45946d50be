from pathlib import Path  # FORWARD

from matchwise.models.cross_encoder import open_cross_encoder  # noqa: F401  # FORWARD

ModelFiles = lambda name, options: Path(name)  # noqa: E731  # FORWARD

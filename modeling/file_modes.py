"""safetensors writes files that only their owner can read, so a server under another user could not load them."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def follow_umask(folder: str | os.PathLike[str]) -> None:
    """Give the weights that `save_pretrained` wrote the mode of their config, which was written as an ordinary file.

    The umask itself can be read only by setting it, for every thread.
    """
    for weights, config in (("model", "config.json"), ("adapter_model", "adapter_config.json")):
        for path in Path(folder).glob(f"{weights}*.safetensors"):
            # A mounted bucket or share has fixed modes, and may refuse.
            with suppress(OSError):
                shutil.copymode(Path(folder, config), path)

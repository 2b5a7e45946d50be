"""Opens a checkpoint, a stock classifier or an export. None of them gets to run code of its own."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.modeling.errors import reporting_load_errors, require_files
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.graphs import open_graph, require_the_cpu
from matchwise.models.manifest import Manifest, is_export
from matchwise.models.store import fetch, how_to_supply, is_known
from matchwise.models.tokenizer import open_tokenizer


@dataclass(frozen=True)
class ModelFiles:
    """A folder or a repository on the Hub."""

    name: str
    hub_options: dict[str, Any]

    @cached_property
    def folder(self) -> Path:
        """All of one commit. A branch is followed, since whoever pushes a new calibration expects it to be used."""
        return fetch(self.name, optional=["calibration.json"], follow=True, **self.hub_options)

    def find(self, file_name: str) -> str | None:
        """None only for a file that is known to be absent. A link that leads nowhere is a damaged file."""
        if os.path.lexists(path := self.folder / file_name):
            return str(path)
        if Path(self.name).is_dir() or is_known(self.folder, file_name):
            return None
        raise MatchwiseError(
            f"Cannot load the model {self.name!r}: the Hub cannot be reached, and the cached copy may lack "
            f"{file_name}. {how_to_supply(self.name, self.hub_options.get('revision'))}"
        )


def open_cross_encoder(files: ModelFiles, device: Any, dtype: Any, max_length: int | None = None) -> CrossEncoder:
    """`max_length` is for a torch model. An export keeps its own."""
    folder = files.folder
    if not is_export(folder):
        # Here, since an export does without torch.
        from matchwise.models.checkpoints import open_checkpoint

        return open_checkpoint(folder, files.name, device, dtype, max_length)
    manifest = Manifest.of(folder)
    require_the_cpu(files.name, device, dtype)
    return CrossEncoder(open_graph(folder, manifest), open_tokenizer(folder), _config_in(folder), manifest.max_length)


def _config_in(folder: Path) -> SimpleNamespace:
    require_files(folder, "config.json")
    with reporting_load_errors(folder):
        fields = json.loads((folder / "config.json").read_bytes())
        # transformers does not save its default labels.
        names = {int(id): name for id, name in fields.get("id2label", {0: "LABEL_0", 1: "LABEL_1"}).items()}
    return SimpleNamespace(**fields | {"id2label": names, "name_or_path": str(folder)})

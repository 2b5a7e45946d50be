"""The file that says which models a ready matcher is made of. Its weights and thresholds are in its calibration."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from matchwise.errors import MatchwiseError
from matchwise.files.output import write_text
from matchwise.inference.formats import SIGNS_OF_DAMAGE, read_fields

RECIPE_FILE = "matchwise_recipe.json"
# An export keeps its own copy of the entailment model here.
ENTAILMENT_FOLDER = "entailment"
SHIPPED = {f"ready-{language}": Path(__file__).with_name(language) for language in ("en", "zh")}
_FORMAT = 1


@dataclass(frozen=True)
class Source:
    """A folder, or a model on the Hub at a commit. With no revision it is the one that is cached, or the newest.

    An entailment model that `is_copied` is read from the recipe's own folder, and its name only says what it was.
    """

    name: str
    revision: str | None = None
    is_copied: bool = False


@dataclass(frozen=True)
class Recipe:
    language: str
    embedder: Source
    entailment: Source | None

    @property
    def shipped_folder(self) -> Path:
        """That of the ready matcher of its language."""
        return SHIPPED[f"ready-{self.language}"]

    def save(self, folder: Path) -> None:
        content = asdict(self, dict_factory=lambda fields: {name: own for name, own in fields if own is not False})
        write_text(folder / RECIPE_FILE, json.dumps({"format": _FORMAT} | content, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            content = read_fields(folder / RECIPE_FILE, _FORMAT)
            embedder, entailment = Source(**content["embedder"]), content["entailment"]
            recipe = cls(content["language"], embedder, Source(**entailment) if entailment else None)
            names = [source.name for source in (recipe.embedder, recipe.entailment) if source]
            if f"ready-{recipe.language}" not in SHIPPED or not all(isinstance(name, str) for name in names):
                raise ValueError("it needs the language en or zh, and the models' names")
        except SIGNS_OF_DAMAGE as error:
            raise MatchwiseError(
                f"{folder / RECIPE_FILE} is damaged ({type(error).__name__}: {error}). Make the folder again with "
                "`matchwise calibrate`."
            ) from error
        return recipe


def is_ready(folder: Path) -> bool:
    """A calibration with no model beside it is a ready matcher's too, whose recipe has been lost."""
    held = {path.name for path in folder.glob("*.json")}
    return RECIPE_FILE in held or held == {"calibration.json"}


def shipped_or_given(name: str) -> str:
    """A ready matcher's folder for its name, unless there is a folder of that name."""
    return str(SHIPPED[name]) if name in SHIPPED and not Path(name).is_dir() else name

"""The file that says which models a ready matcher is made of. Its weights and thresholds are in its calibration."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from matchwise.errors import MatchwiseError
from matchwise.storage.atomic import write_text
from matchwise.storage.formats import SIGNS_OF_DAMAGE, read_fields

RECIPE_FILE = "matchwise_recipe.json"
# An export keeps its own copy of the entailment model here.
ENTAILMENT_FOLDER = "entailment"
# What `train auto` fitted, which a later fit starts from.
FIRST_CALIBRATION_FILE = "first_calibration.json"
SHIPPED = {f"ready-{language}": Path(__file__).with_name(language) for language in ("en", "zh")}
# Begins the name of an embedder that was tuned for the matcher.
TUNED = "tuned/"
_FORMAT = 1


@dataclass(frozen=True)
class Source:
    """A folder, or a model on the Hub at a commit. With no revision it is the one that is cached, or the newest.

    A model that `is_copied` is read from the recipe's own folder, and its name only says what it was.
    """

    name: str
    revision: str | None = None
    is_copied: bool = False

    @classmethod
    def named(cls, name: str) -> Self:
        """A folder by its full path, since the recipe is loaded from anywhere."""
        return cls(str(Path(name).resolve()) if Path(name).is_dir() else name)


@dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        is_trained: Whether `train auto` joined its signals, so that a fit starts from its own first calibration.
        has_model: Whether the trained cross-encoder in its folder is one of the signals.
    """

    language: str
    embedder: Source
    entailment: Source | None
    is_trained: bool = False
    has_model: bool = False

    @property
    def shipped_folder(self) -> Path:
        """That of the ready matcher of its language."""
        return SHIPPED[f"ready-{self.language}"]

    def with_models(self, embedder: object, entailment: str | None) -> Self:
        """With those that are named in the place of its own. `"none"` is no entailment model."""
        recipe = self
        if embedder not in (None, "", self.embedder.name):
            if embedder == "none" or not isinstance(embedder, str):
                raise MatchwiseError("A ready matcher needs an embedder's name. Save yours to a folder, and give that.")
            recipe = replace(recipe, embedder=Source.named(embedder))
        if entailment and (not self.entailment or entailment != self.entailment.name):
            recipe = replace(recipe, entailment=None if entailment == "none" else Source.named(entailment))
        return recipe

    def in_words(self) -> str:
        embedder = "a tuned" if self.embedder.name.startswith(TUNED) else "an untuned"
        models = ["the trained cross-encoder"] * self.has_model + ["an entailment model"] * bool(self.entailment)
        return ", ".join([f"the cosine of {embedder} embedder", *models]) + " and the differences that rules find"

    def save(self, folder: Path) -> None:
        content = asdict(self, dict_factory=lambda fields: {name: own for name, own in fields if own is not False})
        write_text(folder / RECIPE_FILE, json.dumps({"format": _FORMAT} | content, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            content = read_fields(folder / RECIPE_FILE, _FORMAT)
            embedder, entailment = Source(**content["embedder"]), content["entailment"]
            flags = (bool(content.get(name)) for name in ("is_trained", "has_model"))
            recipe = cls(content["language"], embedder, Source(**entailment) if entailment else None, *flags)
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

"""A matcher's two files: the recipe, which lists its signals, and the calibration, which weighs them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final, Literal, Self, cast, get_args

from matchwise.calibration.calibration import Calibration
from matchwise.errors import MatchwiseError
from matchwise.models.embedders import resolved
from matchwise.models.hub import PINNED_REVISIONS
from matchwise.storage.formats import read_stored, write_stored
from matchwise.storage.migrations import migrate_calibration, migrate_recipe

RECIPE_FILE, CALIBRATION_FILE = "matchwise_recipe.json", "calibration.json"
# `train auto` keeps a second copy of its calibration here, as the prior of later fits.
FIRST_CALIBRATION_FILE: Final = "first_calibration.json"
# The fast ones have no cross-encoder.
ReadyName = Literal["ready-en", "ready-zh", "ready-en-fast", "ready-zh-fast"]
SHIPPED: dict[str, Path] = {
    name: Path(__file__).parent / "ready" / name.removeprefix("ready-") for name in get_args(ReadyName)
}
# The signals' names in both files. A copy of a cross-encoder is kept in a folder of the signal's name.
MODEL, COSINE, ENTAILMENT, DIFFERENCES = "model", "cosine", "entailment", "differences"
# Begins the name of an embedder that was tuned for the matcher.
TUNED = "tuned/"
_RECIPE_FORMAT, _CALIBRATION_FORMAT = 2, 3
FIT_AGAIN = "Fit it again with `matchwise calibrate`"


@dataclass(frozen=True)
class Source:
    """Where a signal's model is: in a folder, or on the Hub at a `revision`. No name is the recipe's folder.

    Attributes:
        is_copied: The recipe's folder holds a copy, and the name only says what was copied.
        query_prompt: An embedder puts its `query` prompt, if it has one, before each text.
    """

    name: str = ""
    revision: str | None = None
    is_copied: bool = False
    query_prompt: bool = True

    def copied(self) -> Self:
        """The source of a copy, which does not say where a folder was on the machine that made it."""
        name = f"copied/{Path(self.name).name}" if Path(self.name).is_absolute() else self.name
        return replace(self, name=name, is_copied=True)


@dataclass(frozen=True)
class PriorFit:
    """A ready matcher's calibration, and the names of the models that it was fitted with."""

    calibration: Calibration
    signals: Mapping[str, Source]


@dataclass(frozen=True)
class Recipe:
    """Which signals a matcher measures, and where their models are.

    Attributes:
        language: By default, that of its cross-encoder.
        prior: The calibration that a fit stays near: a ready matcher's name or a copy of its fit, or
            `FIRST_CALIBRATION_FILE`.
        keeps_traditional: Otherwise the models of a Chinese recipe read traditional characters as simplified ones.
    """

    signals: Mapping[str, Source]
    language: Literal["en", "zh", "ja"] | None = None
    prior: Literal[ReadyName, "first_calibration.json"] | PriorFit | None = None
    keeps_traditional: bool = False

    @classmethod
    def load(cls, folder: Path) -> "Recipe":
        """A folder with no recipe file has the recipe "this one cross-encoder"."""
        held = {path.name for path in folder.glob("*.json")}
        # A calibration with no model beside it has lost its recipe.
        if RECIPE_FILE not in held and held != {CALIBRATION_FILE}:
            return ONE_CROSS_ENCODER
        fix = "Make the folder again with `matchwise calibrate`"
        return read_stored(folder / RECIPE_FILE, cls, _RECIPE_FORMAT, fix, migrate_recipe)

    def save(self, folder: Path) -> None:
        """Default models get today's revision, and a shipped prior is copied, since a later release changes both."""
        pinned = {
            name: replace(source, revision=source.revision or PINNED_REVISIONS.get(source.name))
            for name, source in self.signals.items()
        }
        prior = self.prior if self.prior == FIRST_CALIBRATION_FILE else self._prior_fit(folder)
        write_stored(folder / RECIPE_FILE, replace(self, signals=pinned, prior=prior), _RECIPE_FORMAT)

    def with_models(self, embedder: object, entailment: str | None) -> Self:
        """Puts the models that are named in the place of its present ones.

        An entailment model, or `"none"`, also takes the place of a ready matcher's cross-encoder.
        """
        if embedder == "none" or not isinstance(embedder, str | Path | None):
            raise MatchwiseError("A ready matcher needs an embedder's name. Save yours to a folder, and give that.")
        signals, prior = dict(self.signals), self.prior
        if entailment and signals.get(MODEL, Source()).name in SHIPPED:
            prior = cast(ReadyName, f"{signals.pop(MODEL).name}-fast")
        for signal, name in ((COSINE, embedder), (ENTAILMENT, entailment)):
            if name == "none":
                signals.pop(signal, None)
            elif name and (source := Source(str(resolved(name)))).name != signals.get(signal, Source()).name:
                signals[signal] = source
        return replace(self, signals=signals, prior=prior)

    def differences_from(self, other: "Recipe | PriorFit") -> frozenset[str]:
        """The signals that only one of the two has, or that have another model in each."""
        mine, theirs = ({(name, s.copied().name) for name, s in recipe.signals.items()} for recipe in (self, other))
        return frozenset(name for name, _ in mine ^ theirs)

    def load_prior(self, folder: Path) -> tuple[Calibration | None, frozenset[str]]:
        """The prior, and the signals that have changed since it was fitted. `folder` is the recipe's."""
        fit = self._prior_fit(folder)
        return (fit.calibration, self.differences_from(fit)) if fit else (None, frozenset())

    def _prior_fit(self, folder: Path) -> PriorFit | None:
        if not isinstance(self.prior, str):
            return self.prior
        path = SHIPPED[self.prior] / CALIBRATION_FILE if self.prior in SHIPPED else folder / self.prior
        signals = {name: Source(source.copied().name) for name, source in Recipe.load(path.parent).signals.items()}
        return PriorFit(load_calibration(path)[0], signals)

    def in_words(self) -> str:
        is_tuned = self.signals.get(COSINE, Source()).name.startswith(TUNED)
        words = {
            COSINE: f"the cosine of {'a tuned' if is_tuned else 'an untuned'} embedder",
            MODEL: "a cross-encoder",
            ENTAILMENT: "an entailment model",
            DIFFERENCES: "the differences that rules find",
        }
        *first, last = (words.get(name, name) for name in self.signals)
        return " and ".join(filter(None, [", ".join(first), last]))


ONE_CROSS_ENCODER = Recipe({MODEL: Source()})


@dataclass(frozen=True)
class _CalibrationFile(Calibration):
    """A calibration's file may add an embedder to the recipe. The two then come and go together."""

    added_signals: Mapping[str, Source] = field(default_factory=dict)


def load_calibration(path: Path) -> tuple[Calibration, Mapping[str, Source]]:
    """The calibration, and the signals that it adds to the recipe."""
    fields = vars(read_stored(path, _CalibrationFile, _CALIBRATION_FORMAT, FIT_AGAIN, migrate_calibration))
    added_signals = fields.pop("added_signals")
    return Calibration(**fields), added_signals


def save_calibration(calibration: Calibration, path: Path, added_signals: Mapping[str, Source] | None = None) -> None:
    write_stored(path, _CalibrationFile(**vars(calibration), added_signals=added_signals or {}), _CALIBRATION_FORMAT)

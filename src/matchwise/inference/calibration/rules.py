"""What turns a model's own probabilities into calibrated ones and decisions, and the file that holds it."""

import dataclasses
import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp, softmax

from matchwise.errors import MatchwiseError
from matchwise.files.output import write_text
from matchwise.inference.calibration.decisions import Thresholds
from matchwise.inference.formats import SIGNS_OF_DAMAGE, read_fields

CALIBRATION_FILE = "calibration.json"
_FORMAT = 1


class DamagedCalibrationError(MatchwiseError):
    """The one mistake in a model's folder that `matchwise calibrate` goes past, since it mends it."""


@dataclass(frozen=True)
class Combination:
    """A logistic regression on the matcher's log-odds and an embedder's cosine.

    Attributes:
        least_cosine: All but one in a hundred of the matches that it was fitted on had this cosine or more.
        scores_pairs: Whether plain pair scores use it too, and not only search.
    """

    embedder: str
    matcher_weight: float
    cosine_weight: float
    bias: float
    least_cosine: float
    thresholds: Thresholds
    scores_pairs: bool

    def probabilities(self, log_probabilities: NDArray[np.float64], cosines: NDArray[Any]) -> NDArray[np.float64]:
        """The best match gets the regression's probability, and the other classes share the rest as they did."""
        best = expit(self.matcher_weight * log_odds(log_probabilities) + self.cosine_weight * cosines + self.bias)
        return np.column_stack([softmax(log_probabilities[:, :-1], axis=1) * (1 - best[:, None]), best])


@dataclass(frozen=True)
class Calibration:
    """Probabilities are softmax(logits / temperature + biases). `pairs` is how many it was fitted on."""

    temperature: float
    biases: list[float]
    thresholds: Thresholds
    target_precision: float
    pairs: int
    combination: Combination | None = None

    def probabilities(self, log_probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        return softmax(log_probabilities / self.temperature + self.biases, axis=1)

    def in_words(self) -> str:
        uses = {"of a pair": self.thresholds}
        if self.combination:
            uses["of a pair" if self.combination.scores_pairs else "in search"] = self.combination.thresholds
        gaps = [f"`{'` or `'.join(never)}` {use}" for use, cuts in uses.items() if (never := cuts.never_made())]
        precision = f"a precision of {self.target_precision:g}"
        if not gaps:
            return f"The calibration vouches for {precision} for `match` and `no_match`."
        return f"It never says {', nor '.join(gaps)}, but `review`: the calibration pairs do not vouch for {precision}."

    def save(self, folder: str | os.PathLike[str]) -> None:
        content = {"format": _FORMAT} | dataclasses.asdict(self)
        write_text(Path(folder, CALIBRATION_FILE), json.dumps(content, indent=2) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str], classes: int) -> Self:
        try:
            content = read_fields(path, _FORMAT)
            combination = content.pop("combination") or None
            calibration = cls(**_typed(content), combination=combination and Combination(**_typed(combination)))
            if not 0 < calibration.temperature < math.inf or len(calibration.biases) != classes:
                raise ValueError(f"it needs a temperature above 0 and {classes} biases")
        except SIGNS_OF_DAMAGE as error:
            raise DamagedCalibrationError(
                f"{path} is damaged ({type(error).__name__}: {error}). Fit it again with `matchwise calibrate`."
            ) from error
        return calibration


def log_odds(log_probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of the best match against all the other classes."""
    return log_probabilities[:, -1] - logsumexp(log_probabilities[:, :-1], axis=1)


def _typed(content: dict[str, Any]) -> dict[str, Any]:
    cuts = [content["thresholds"][name] for name in ("match", "no_match")]
    others = [value for name, value in content.items() if name not in ("thresholds", "biases", "embedder")]
    numbers = [*others, *content.get("biases", ()), *(cut for cut in cuts if cut is not None)]
    if not all(isinstance(number, int | float) and math.isfinite(number) for number in numbers):
        raise ValueError("a value is no finite number")
    return content | {"thresholds": Thresholds(*cuts)}

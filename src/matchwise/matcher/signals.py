"""The signals, each of which turns pairs into a few named features. `loading.SIGNALS` lists them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Protocol, cast, get_args

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.calibration import Calibration, Shortcut
from matchwise.calibration.logistic import log_softmax, logsumexp
from matchwise.lexicons.differences import Difference, Kind, compare
from matchwise.lexicons.word_order import reordering
from matchwise.matcher.recipe import COSINE, MODEL, Source
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.embedders import Embedder, EmbedderChoice
from matchwise.models.unread import Unread, unread_by_embedder
from matchwise.progress import Advance
from matchwise.results import Pair

Rows = NDArray[np.bool_]

_WEIGHED_KINDS = (*(kind for kind in get_args(Kind) if kind != "unread"), "code")
_CODE = re.compile(r"\d[A-Za-z+]|[A-Za-z]-?\d")


@dataclass(frozen=True)
class Features:
    """What one signal measured. Everything has a row for each pair.

    Attributes:
        values: The numbers that a calibration weighs, by name. Stored calibrations hold these names.
        log_probabilities: Of each class, from a signal that knows the labels.
        truncated: With `unread`, from a signal that may not read all of a text.
    """

    values: Mapping[str, NDArray[Any]]
    log_probabilities: NDArray[np.float64] | None = None
    truncated: Rows | None = None
    unread: Sequence[Unread | None] | None = None

    def at(self, rows: NDArray[Any]) -> "Features":
        return Features({name: column[rows] for name, column in self.values.items()})

    def with_rows(self, rows: Rows, part: "Features") -> "Features":
        """A copy in which `part` takes the place of those rows."""
        values = {name: column.copy() for name, column in self.values.items()}
        for name, column in values.items():
            column[rows] = part.values[name]
        if part.unread is None:
            return replace(self, values=values)
        truncated, unread = np.zeros_like(rows), iter(part.unread)
        truncated[rows] = part.truncated
        return Features(values, None, truncated, [next(unread) if is_new else None for is_new in rows])


FeaturesBySignal = Mapping[str, Features]


class Signal(Protocol):
    def measure(self, pairs: Sequence[Pair], advance: Advance) -> Features:
        """There is at least one pair. For the progress bar, tell `advance` how many more pairs are done."""


@dataclass(frozen=True)
class Classifier:
    """A cross-encoder's probabilities. `label_order` has its label ids, from no match to the best match."""

    model: CrossEncoder
    label_order: list[int]
    averages_orders: bool

    def measure(self, pairs: Sequence[Pair], advance: Advance) -> Features:
        asked = [*pairs, *((b, a) for a, b in pairs)] if self.averages_orders else pairs
        logits, truncated, unread = self.model.run(asked, lambda done: advance(done * len(pairs) / len(asked)))
        # A cross-encoder with one output gives the log-odds of a match.
        logits = np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits[:, self.label_order]
        classes = log_softmax(logits)
        if self.averages_orders:
            classes = np.logaddexp(*np.split(classes, 2)) - np.log(2)
        return Features({"log_odds": _log_odds(classes, -1)}, classes, truncated[: len(pairs)], unread[: len(pairs)])


@dataclass(frozen=True)
class Cosine:
    """The cosine of the two texts' embeddings.

    Attributes:
        source: None if `choice` is an object of the user's, and not a name.
        embedder: Loads the embedder at the first call, since one that only `search` weighs is often never needed.
        known: Cosines that a search has found already.
    """

    choice: EmbedderChoice
    source: Source | None
    embedder: Callable[[], Embedder]
    known: Mapping[Pair, float] = field(default_factory=dict)

    def measure(self, pairs: Sequence[Pair], advance: Advance) -> Features:
        embedder, new = self.embedder(), [pair for pair in pairs if pair not in self.known]
        cosines = {**self.known, **dict(zip(new, embedder.cosines(new).tolist(), strict=True))}
        advance(len(pairs))
        values = {"cosine": np.array([cosines[pair] for pair in pairs])}
        return Features(values, None, *unread_by_embedder(embedder, pairs))


@dataclass(frozen=True)
class Entailment:
    """Whether each text follows from the other, or contradicts it, by a natural language inference (NLI) model.

    `classes` has the model's label id for entailment, and for contradiction if it has that label.
    """

    model: CrossEncoder
    classes: Mapping[str, int]

    def measure(self, pairs: Sequence[Pair], advance: Advance) -> Features:
        first = self.measure_one_direction(pairs, lambda done: advance(done / 2))
        return self.add_other_direction(first, pairs, lambda done: advance(done / 2))

    def measure_one_direction(self, pairs: Sequence[Pair], advance: Advance) -> Features:
        """Whether the longer text follows from the shorter, which is the harder of the two tests."""
        asked = list(map(_shorter_first, pairs))
        logits, truncated, unread = self.model.run(asked, advance)
        values = {
            f"{direction}_{meaning}": _log_odds(logits, label)
            for direction in ("first", "lower", "higher")
            for meaning, label in self.classes.items()
        }
        as_given = [
            lost if lost is None or pair == ordered else replace(lost, spans=(lost.spans[1], lost.spans[0]))
            for lost, pair, ordered in zip(unread, pairs, asked, strict=True)
        ]
        return Features(values, None, truncated, as_given)

    def add_other_direction(self, first: Features, pairs: Sequence[Pair], advance: Advance) -> Features:
        logits = self.model.run([(b, a) for a, b in map(_shorter_first, pairs)], advance).logits
        values = dict(first.values)
        for meaning, label in self.classes.items():
            both = np.stack([values[f"first_{meaning}"], _log_odds(logits, label)])
            values |= {f"lower_{meaning}": both.min(axis=0), f"higher_{meaning}": both.max(axis=0)}
        return replace(first, values=values)


class Differences:
    """Each kind of difference that the rules find, times the squared share of words that the texts have in common.

    Between look-alikes, a "not" is what the pair is about. Between free rewordings it is often a turn of phrase.
    """

    def measure(self, pairs: Sequence[Pair], advance: Advance) -> Features:
        rows = []
        for pair in pairs:
            comparison = compare(*pair)
            found: set[str] = {difference.kind for difference in comparison.differences}
            found |= {"code"} if any(map(_is_between_codes, comparison.differences)) else set()
            kinds = {kind: (kind in found) * comparison.overlap**2 for kind in _WEIGHED_KINDS}
            rows.append({"unshared": 1 - comparison.overlap} | kinds | reordering(*pair)._asdict())
            advance(1)
        return Features({name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]})


def _is_between_codes(difference: Difference) -> bool:
    """Whether it is like that of `6` and `6s`, which models take for a plural or a typo."""
    spans = [span.text for span in (difference.span_a, difference.span_b) if span]
    return difference.kind == "number" and len(spans) == 2 and any(map(_CODE.search, spans))


def _shorter_first(pair: Pair) -> Pair:
    a, b = sorted(pair, key=lambda text: (len(text), text))
    return a, b


def _log_odds(logits: NDArray[np.float64], label: int) -> NDArray[np.float64]:
    return logits[:, label] - logsumexp(np.delete(logits, label, axis=1))


def probabilities_of(calibration: Calibration, features: FeaturesBySignal) -> NDArray[np.float64]:
    classes = features[MODEL].log_probabilities if MODEL in features else None
    return calibration.probabilities({signal: measured.values for signal, measured in features.items()}, classes)


def measure(signals: Mapping[str, Signal], pairs: Sequence[Pair], advance: Advance) -> dict[str, Features]:
    """Each signal has an equal share of the progress."""
    return {name: signal.measure(pairs, lambda done: advance(done / len(signals))) for name, signal in signals.items()}


def measure_for(
    calibration: Calibration, signals: Mapping[str, Signal], pairs: Sequence[Pair], advance: Advance
) -> FeaturesBySignal:
    """Measures only the signals that the calibration weighs, and takes its shortcut."""
    weighed = {name: signals[name] for name in calibration.weights or [MODEL]}
    if (shortcut := calibration.shortcut) is None:
        return measure(weighed, pairs, advance)
    slow, share = cast(Entailment, weighed.pop(shortcut.signal)), 0.45 if shortcut.doubtful else 0.9

    def run(method: Callable[..., Features], rows: Rows, *earlier: Features) -> Features:
        advance(share * int((~rows).sum()))
        return method(*earlier, list(compress(pairs, rows)), lambda done: advance(share * done))

    return _with_shortcut(
        calibration,
        shortcut,
        measure(weighed, pairs, lambda done: advance(0.1 * done)),
        lambda rows: run(slow.measure_one_direction if shortcut.doubtful else slow.measure, rows),
        lambda rows, first: run(slow.add_other_direction, rows, first),
    )


def scores_of(calibration: Calibration, features: FeaturesBySignal) -> NDArray[np.float64]:
    """The scores that pairs will be given, from features that were measured in full, as they are for a fit."""
    if shortcut := calibration.shortcut:
        full = first = features[shortcut.signal]
        if shortcut.doubtful:
            first = Features({name: full.values[f"first_{name.partition('_')[2]}"] for name in full.values})
        features = _with_shortcut(calibration, shortcut, features, first.at, lambda rows, _: full.at(rows))
    return probabilities_of(calibration, features)[:, -1]


def _with_shortcut(
    calibration: Calibration,
    shortcut: Shortcut,
    features: FeaturesBySignal,
    first_pass: Callable[[Rows], Features],
    second_pass: Callable[[Rows, Features], Features],
) -> FeaturesBySignal:
    """Adds the slow signal. Skips it for plainly unlike pairs, and skips its second pass if the first is confident."""
    cosines = features[COSINE].values["cosine"]
    slow = Features({name: np.full(len(cosines), usual) for name, usual in shortcut.features.items()})
    scores = probabilities_of(calibration, {**features, shortcut.signal: slow})[:, -1]
    if (rows := (cosines >= shortcut.cosine) | (scores >= shortcut.score)).any():
        slow = slow.with_rows(rows, first_pass(rows))
    if shortcut.doubtful:
        scores = probabilities_of(calibration, {**features, shortcut.signal: slow})[:, -1]
        if (rows := rows & (shortcut.doubtful[0] <= scores) & (scores <= shortcut.doubtful[1])).any():
            slow = slow.with_rows(rows, second_pass(rows, slow.at(rows)))
    return {**features, shortcut.signal: slow}

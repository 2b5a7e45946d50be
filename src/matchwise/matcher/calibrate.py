"""Fits an engine's calibration to labelled pairs. `calibration/` does the fit itself, and picks the thresholds."""

import logging
import os
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matchwise.calibration.calibration import Calibration, Shortcut
from matchwise.calibration.logistic import Prior, fit_logistic, lowest_plausible
from matchwise.calibration.thresholds import AT_EVEN_ODDS, DEFAULT_TARGET_PRECISION, Flags, Targets, fit_thresholds
from matchwise.errors import MatchwiseError
from matchwise.matcher.engine import Engine
from matchwise.matcher.folders import check_destination, save_fit
from matchwise.matcher.inputs import checked_labelled_pairs, languages_in
from matchwise.matcher.notices import warn_of_language
from matchwise.matcher.recipe import COSINE, DIFFERENCES, ENTAILMENT, MODEL
from matchwise.matcher.signals import Cosine, FeaturesBySignal, scores_of
from matchwise.models.embedders import Embedder, EmbedderChoice
from matchwise.progress import progress
from matchwise.results import Pair
from matchwise.text.cleaning import clean, sameness_key

logger = logging.getLogger(__name__)

# The spreads of the priors. A classifier's prior is its own answer: a temperature of 1, and no bias for any class.
_LOG_TEMPERATURE_SPREAD, _CLASS_BIAS_SPREAD = 1.0, 0.5
# One user's pairs differ from another's most in how strict the labels are, and next in how well the whole score parts
# them. A single weight moves by a share of its size, so it keeps its sign until many pairs speak against it.
_BIAS_SPREAD, _SCALE_SPREAD, _SHARE_A_WEIGHT_MOVES = 1.5, 0.3, 0.3
# In log-odds for each standard deviation of a feature: for a weight that nothing is known of, and for any other.
_OPEN_SPREAD, _LEAST_SPREAD = 1.0, 0.05
# The priors are narrower for a handful of pairs, whose luck would otherwise cost a point or more.
_PAIRS_FOR_HALF_THE_SPREADS = 50

# Fewer matches do not show the lowest cosine that a match has.
_MATCHES_FOR_A_SHORTCUT = 100
_HIGHEST_SKIPPED_SCORE = 0.1
# Outside of these scores, the entailment model's second direction changed no decision on the validation pairs.
_DOUBTFUL_SCORES = (0.15, 0.93)

# With fewer queries, there are too few entries for a search to differ from the pairs.
_LEAST_QUERIES, _MOST_QUERIES, _MOST_ENTRIES = 200, 1000, 5000
# The best answer is nearly always among these, and each costs a pass of every model.
_CANDIDATES = 2


def calibrate(
    engine: Engine,
    pairs: Iterable[Any],
    targets: Targets,
    embedder: EmbedderChoice | None = None,
    search_embedder: EmbedderChoice | None = None,
    save_to: str | os.PathLike[str] | None = None,
    save_embedder: bool = False,
    entailment: str | None = None,
) -> Engine:
    """The arguments are those of `Matcher.calibrate`."""
    pairs_use_cosine = embedder not in (None, "") or COSINE in engine.recipe.signals
    if pairs_use_cosine and search_embedder not in (None, embedder):
        raise MatchwiseError("A calibration has one embedder, for pairs and for search. Name it only as `embedder`.")
    if entailment and engine.recipe.prior is None:
        raise MatchwiseError("Only a ready matcher takes an entailment model. Start from ready-en or ready-zh.")
    texts, labels = checked_labelled_pairs(pairs, engine.labels)
    best = len(engine.labels) - 1
    if not (is_match := labels == best).any() or is_match.all():
        raise MatchwiseError(f"Calibration needs pairs of the best match, {best}, and others. Add both kinds.")
    fitted = _with_models(engine, embedder if pairs_use_cosine else search_embedder, entailment, [a for a, _ in texts])
    check_destination(fitted, save_to, save_embedder)
    # Raw, since these texts will not get `review` once it is calibrated on them.
    warn_of_language(replace(engine, is_raw=True), all_texts := [text for pair in texts for text in pair])

    features, (prior, changed) = fitted.measure(texts), fitted.recipe.load_prior(fitted.loader.folder)
    for signal in features.keys() - {MODEL, DIFFERENCES}:
        if constant := [name for name, column in features[signal].values.items() if len(set(column)) == 1]:
            logger.warning("The pairs all have the same %r of %r, so it gets no weight.", constant[0], signal)
    of_pairs = {name: measured for name, measured in features.items() if pairs_use_cosine or name != COSINE}
    calibration = fit_calibration(of_pairs, labels, targets, prior, changed)
    search = None
    if len(of_pairs) < len(features):
        search = fit_calibration(features, labels, targets, where=" with the embedder")
    fitted = replace(fitted, calibration=replace(calibration, search=search, languages=languages_in(all_texts)))
    if fitted.cosine:
        fitted = with_search_thresholds(fitted, texts, is_match, scores_of(search or calibration, features), targets)
    if engine.cosine and engine.calibration and COSINE in engine.calibration.weights.keys() - calibration.weights:
        logger.warning("Pair scores no longer use %s. Name it again to keep that.", engine.cosine.choice)
    if save_to is not None:
        save_fit(fitted, Path(save_to), save_embedder)
    return fitted


def _with_models(engine: Engine, embedder: EmbedderChoice | None, entailment: str | None, texts: list[str]) -> Engine:
    """The engine to fit. An embedder takes the place of the recipe's, or else is added by the calibration."""
    in_recipe = COSINE in engine.recipe.signals
    recipe = engine.recipe.with_models(embedder if in_recipe else None, entailment)
    kept = {name: engine.signals[name] for name, s in engine.recipe.signals.items() if recipe.signals.get(name) == s}
    fitted = engine.loader.engine(recipe, kept)
    cosine = None if in_recipe else optional_retriever(engine, embedder, texts)
    return replace(fitted, signals={**fitted.signals, COSINE: cosine}) if cosine else fitted


def optional_retriever(engine: Engine, choice: EmbedderChoice | None, texts: Sequence[str]) -> Cosine | None:
    """As `Engine.retriever`, with its embedder loaded. One that nobody asked for may be missing."""
    if choice == "none":
        return None
    try:
        (cosine := engine.retriever(choice, texts)).embedder()
    except MatchwiseError as error:
        if choice is not None:
            raise
        logger.warning("Going on without an embedder, which only search and a baseline use. %s", error)
        return None
    return cosine


def fit_calibration(
    features: FeaturesBySignal,
    labels: NDArray[Any],
    targets: Targets,
    prior: Calibration | None = None,
    changed: Set[str] = frozenset(),
    where: str = "",
) -> Calibration:
    """Weights and thresholds. Each fit starts from the same prior, so pairs that are given again do not count twice."""
    is_match = labels == labels.max()
    logits = features[MODEL].log_probabilities if list(features) == [MODEL] else None
    calibration = fit_weights(features, is_match, prior, changed) if logits is None else _fit_scaling(logits, labels)
    return with_thresholds(calibration, scores_of(calibration, features), is_match, targets, prior, where)


def _fit_scaling(logits: NDArray[np.float64], labels: NDArray[np.int64]) -> Calibration:
    """The biases are there because a temperature alone cannot follow a change in the share of matches."""
    pairs, classes = logits.shape
    design = np.dstack([logits, np.broadcast_to(np.eye(classes), (pairs, classes, classes))])
    is_scale = np.arange(1 + classes) == 0
    prior = Prior(is_scale, np.where(is_scale, _LOG_TEMPERATURE_SPREAD, _CLASS_BIAS_SPREAD), is_multiplier=is_scale)
    scale, *biases = fit_logistic(design, labels, prior).tolist()
    return Calibration(AT_EVEN_ODDS, pairs, DEFAULT_TARGET_PRECISION, temperature=1 / scale, biases=biases)


def fit_weights(
    features: FeaturesBySignal,
    is_match: Flags,
    prior: Calibration | None = None,
    changed: Set[str] = frozenset(),
    importance: ArrayLike = 1.0,
    is_ordinary: Flags | None = None,
) -> Calibration:
    """A regression whose weights stay near the `prior`'s, except for the signals whose models have `changed`.

    Args:
        is_ordinary: Which pairs were not made to turn on a difference. The others then give no difference more weight
            than these allow, since rules also fire on ordinary pairs that match.
    """
    places = [(signal, name) for signal, measured in features.items() for name in measured.values]
    signals = np.array([signal for signal, _ in places])
    columns = np.column_stack([features[signal].values[name] for signal, name in places]).astype(float)
    known = prior.weights if prior else {}
    is_open = np.isin(signals, [*changed, *(features.keys() - known)])
    close_prior = None if changed or is_open.any() else prior
    # With no prior, the fit starts from a classifier's own answer, and its weight stays above 0.
    is_scale = (signals == MODEL) & (prior is None)
    start = np.array([known.get(signal, {}).get(name, 0.0) for signal, name in places]) + is_scale
    spreads = np.where(is_open, _OPEN_SPREAD, _LEAST_SPREAD) / columns.std(axis=0).clip(0.05)
    spreads = np.where(is_scale, _LOG_TEMPERATURE_SPREAD, spreads + _SHARE_A_WEIGHT_MOVES * np.abs(start))
    narrowing = len(columns) / (len(columns) + _PAIRS_FOR_HALF_THE_SPREADS) if close_prior else 1
    # The features are centred, so that a change of a weight does not move the bias.
    means = columns.mean(axis=0) * ~is_scale
    belief = Prior(
        mean=np.append(start, close_prior.bias + means @ start if close_prior else 0),
        spread=narrowing * np.append(spreads, _BIAS_SPREAD),
        # A difference never speaks for a match.
        highest=np.append(np.where(signals == DIFFERENCES, 0, np.inf), np.inf),
        is_multiplier=np.append(is_scale, False),
        shared_spread=narrowing * _SCALE_SPREAD,
    )
    design = np.c_[columns - means, np.ones(len(columns))]
    if is_ordinary is not None:
        lowest = lowest_plausible(design, is_match, belief, is_ordinary * np.asarray(importance))
        belief = replace(belief, lowest=np.where(np.append(signals == DIFFERENCES, False), lowest, -np.inf))
    *found, bias = fit_logistic(design, is_match, belief, importance).tolist()
    weights: dict[str, dict[str, float]] = {signal: {} for signal in features}
    for (signal, name), weight in zip(places, found, strict=True):
        weights[signal][name] = weight
    bias -= float(means @ found)
    calibration = Calibration(AT_EVEN_ODDS, len(columns), DEFAULT_TARGET_PRECISION, weights=weights, bias=bias)
    # What the prior knows of its models still holds once another signal is added.
    same_models = None if changed & {COSINE, ENTAILMENT, MODEL} else prior
    return _with_least_cosine(calibration, features, is_match, same_models) if COSINE in features else calibration


def _with_least_cosine(
    calibration: Calibration, features: FeaturesBySignal, is_match: Flags, prior: Calibration | None
) -> Calibration:
    """Adds the cosine below which matches are rare, and the shortcut by which such pairs skip a cross-encoder."""
    cosines, slow = features[COSINE].values["cosine"], ENTAILMENT if ENTAILMENT in features else MODEL
    least, shortcut = float(np.quantile(cosines[is_match], 0.01, method="lower")), None
    if is_match.sum() < _MATCHES_FOR_A_SHORTCUT:
        if prior:
            least = min(least, prior.least_cosine or least)
            shortcut = prior.shortcut if prior.shortcut and prior.shortcut.signal in features else None
    # A checkpoint that only gained an embedder always runs, since it alone tells its lower classes apart.
    elif slow in features and DIFFERENCES in features and (is_low := cosines < least).any():
        usual = {name: float(column[is_low].mean()) for name, column in features[slow].values.items()}
        shortcut = Shortcut(slow, least, _HIGHEST_SKIPPED_SCORE, usual, None if slow == MODEL else _DOUBTFUL_SCORES)
    return replace(calibration, least_cosine=least, shortcut=shortcut)


def with_thresholds(
    calibration: Calibration,
    scores: NDArray[np.float64],
    is_match: Flags,
    targets: Targets,
    prior: Calibration | None = None,
    where: str = "",
) -> Calibration:
    """A threshold of the `prior` may stay, unless the user asks for more than it was set for."""
    earlier = prior.thresholds_within(targets) if prior else None
    thresholds, kept = fit_thresholds(scores, is_match, targets, earlier, where)
    origin = (
        f"The weights were fitted to {len(scores)} pairs. Those neither vouch for the target precision of "
        f"`{'` or `'.join(kept)}` nor rule it out, so the threshold there is still the one that the matcher came with. "
        "More pairs would settle it."
    )
    match, no_match = targets.aim("match"), targets.aim("no_match")
    aiming = replace(calibration, target_precision=match, no_match_precision=None if no_match == match else no_match)
    return replace(aiming, thresholds=thresholds, pairs=len(scores), origin=origin if kept else None)


def with_search_thresholds(
    engine: Engine, pairs: Sequence[Pair], is_match: Flags, scores: NDArray[np.float64], targets: Targets
) -> Engine:
    """Sets the thresholds of `search` by looking up the pairs' first texts among their second texts.

    A search judges the best of many entries, most of them wrong, so the precision of the pairs does not carry over.
    Nobody labelled most of its answers. Those count as wrong, unless their score is that of a `match`: many such are
    true duplicates, most of all in an FAQ, so they are left out. `scores` are those that a search gives the pairs.
    """
    pairs = [(clean(a), clean(b)) for a, b in pairs]
    # At random, since many files are sorted by label. The entries that belong to the queries come first.
    random, firsts = Random(0), sorted({a for a, _ in pairs})
    queries = random.sample(firsts, min(len(firsts), _MOST_QUERIES))
    if len(queries) < _LEAST_QUERIES or engine.cosine is None or engine.calibration is None:
        return engine
    asked, shuffled = set(queries), random.sample(sorted(pairs), len(pairs))
    entries = list(dict.fromkeys(b for _, b in sorted(shuffled, key=lambda pair: pair[0] not in asked)))

    candidates = _candidates(engine.cosine.embedder(), queries, entries[:_MOST_ENTRIES])
    search, score_of = engine.calibration_for(engine.cosine), dict(zip(pairs, scores.tolist(), strict=True))
    new = {pair: cosine for nearest in candidates for pair, cosine in nearest.items() if pair not in score_of}
    with progress(len(new), "Calibrating search") as advance:
        verdicts = engine.judge(list(new), advance, calibration=search, cosines=new)
    score_of |= zip(new, verdicts.probabilities[:, -1].tolist(), strict=True)

    answers = [max(nearest, key=score_of.__getitem__) for nearest in candidates if nearest]
    labelled = zip(map(score_of.__getitem__, answers), implied_labels(pairs, is_match, answers), strict=True)
    counted = [
        (score, label) for score, label in labelled if label is not None or score < (search.thresholds.match or 0.5)
    ]
    is_right = np.array([bool(label) for _, label in counted])
    if is_right.all() or not is_right.any():
        return engine
    message = "Search is calibrated on the best answers to %d queries, of which %d are right."
    logger.info(message, len(counted), is_right.sum())
    best_scores = np.array([score for score, _ in counted])
    thresholds, _ = fit_thresholds(best_scores, is_right, targets, search.thresholds, " in search")
    search = replace(search, thresholds=thresholds, origin=None, languages=None)
    return replace(engine, calibration=replace(engine.calibration, search=search))


def _candidates(embedder: Embedder, queries: list[str], entries: list[str]) -> list[dict[Pair, float]]:
    """Each query's nearest entries other than itself, with their cosines."""
    keys = np.array([sameness_key(entry) for entry in entries], dtype=object)
    found = []
    for query, cosines in zip(queries, embedder.embed(queries) @ embedder.embed(entries).T, strict=True):
        others = np.flatnonzero(keys != sameness_key(query))
        nearest = others[np.argsort(-cosines[others], kind="stable")[:_CANDIDATES]]
        found.append({(query, entries[row]): float(cosines[row]) for row in nearest})
    return found


def implied_labels(pairs: Sequence[Pair], is_match: Flags, asked: Sequence[Pair]) -> list[bool | None]:
    """What the labelled pairs say of those `asked`. A chain of matches is a group, and a non-match parts two groups."""
    # Imported here, since scoring does not need SciPy and it is slow to load.
    from scipy.cluster.hierarchy import DisjointSet

    labelled, groups = list(zip(pairs, is_match.tolist(), strict=True)), DisjointSet(chain(*pairs))
    for pair in (pair for pair, label in labelled if label):
        groups.merge(*pair)
    of_groups = {frozenset((groups[a], groups[b])): False for (a, b), label in labelled if not label}
    given = {frozenset(pair): label for pair, label in labelled}
    return [
        given.get(frozenset((a, b)), groups.connected(a, b) or of_groups.get(frozenset((groups[a], groups[b]))))
        for a, b in asked
    ]

"""`train auto`: a cross-encoder and a tuned embedder, joined with a ready matcher's signals by one regression.

Every check, and every download, comes before the first step.
"""

import logging
import math
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from matchwise._modeling.text_bounds import bounded
from matchwise.augmentation.near_misses import make_near_misses
from matchwise.calibration.calibration import Calibration
from matchwise.calibration.thresholds import Flags, Numbers, Targets, most_accurate_threshold
from matchwise.errors import MatchwiseError
from matchwise.evaluation.metrics import classification_metrics
from matchwise.matcher.calibrate import fit_calibration, fit_weights, with_search_thresholds, with_thresholds
from matchwise.matcher.engine import Engine
from matchwise.matcher.inputs import languages_in
from matchwise.matcher.loading import Loader, load_engine
from matchwise.matcher.recipe import (
    CALIBRATION_FILE,
    COSINE,
    ENTAILMENT,
    FIRST_CALIBRATION_FILE,
    MODEL,
    SHIPPED,
    TUNED,
    Recipe,
    Source,
    save_calibration,
)
from matchwise.matcher.signals import Cosine, Features, FeaturesBySignal, scores_of
from matchwise.models.embedders import Embedder, saved_folder
from matchwise.models.tuning import TrainingLoop, tunable_weights
from matchwise.progress import progress
from matchwise.results import Pair
from matchwise.storage.atomic import atomic_folder
from matchwise.tables.pairs import PairFile
from matchwise.text.languages import LANGUAGE_NAMES
from matchwise.training.arguments import RunArguments, check_range, data_seed, flag
from matchwise.training.corpus.corpus import Corpus, load_corpus
from matchwise.training.methods.base import Method
from matchwise.training.model_source import trained_config
from matchwise.training.output_folder import RECIPE_FILES, RECIPE_FOLDERS
from matchwise.training.run import Results, Run, check_start

logger = logging.getLogger(__name__)

# With fewer labelled pairs, all of them go to the regression.
PAIRS_FOR_THE_EMBEDDER = 500
PAIRS_FOR_A_CROSS_ENCODER = 1000
# More would hardly move a few weights, and each costs a pass of every model.
_MOST_PAIRS_TO_FIT = 3000
# For tuning the embedder. The scale is in log-odds for each unit of cosine.
_PAIRS_A_STEP, _PAIRS_FOR_THE_CENTRE, _SCALE = 32, 500, 15
_OPTIONAL_SIGNALS = {MODEL: "the cross-encoder", ENTAILMENT: "the entailment model"}
_NEAR_MISSES = 200
# As a share of the ordinary pairs' weight in the fit, whatever their number.
_WEIGHT_OF_NEAR_MISSES = 0.1
_FOLDS = 5
# The share of the loss that a model must take away to be worth running.
_LEAST_GAIN = 0.01


@dataclass
class AutoArguments:
    """The flags that only `train auto` has."""

    embedder: str | None = flag(None, "The sentence-transformers model to tune. By default the ready matcher's.")
    entailment: str | None = flag(None, "An NLI model in the place of the ready matcher's, or none.")
    embedder_epochs: int = flag(2, "How often the embedder sees each pair. With 0 it is not tuned.")
    embedder_learning_rate: float = flag(1e-4, "The embedder's rate. --learning_rate is the cross-encoder's.")

    def __post_init__(self) -> None:
        check_range(vars(self), "embedder_epochs", "embedder_learning_rate")


def train_auto(args: RunArguments, dcmatch: Method, dasa: Method, flags: AutoArguments) -> tuple[Results, str]:
    """Returns the results, and a summary in words. The language of the texts decides which method is trained."""
    started, methods = time.monotonic(), {"en": dcmatch, "zh": dasa}
    _check_flags(args)
    checkpoint = check_start(args, also_writes=[*RECIPE_FILES, *RECIPE_FOLDERS])
    names_an_encoder = args.model.model_name_or_path is not None
    given = load_corpus(args, None, min_pairs_to_hold_out=0 if names_an_encoder else PAIRS_FOR_THE_EMBEDDER)
    pairs, language = _checked_pairs(given), given.language(args.data.language)
    if language not in methods:
        raise MatchwiseError(
            f"`train auto` builds on a ready matcher, and there is none for {LANGUAGE_NAMES[language]}. Use "
            "`matchwise train dasa` or `matchwise train dcmatch`."
        )
    method, count = methods[language], len(pairs) + (len(given.dev or ()) if given.dev_is_held_out else 0)
    trains = names_an_encoder or count >= PAIRS_FOR_A_CROSS_ENCODER
    tunes = flags.embedder_epochs > 0 and count >= PAIRS_FOR_THE_EMBEDDER
    for idle in methods.values():
        if (idle is not method or not trains) and (names := list(idle.given())):
            logger.warning("--%s has no effect, since this run trains no %s model.", names[0], idle.name)
    from_trained = trained_config(args.model, method.name) is not None
    args = replace(args, method=method.with_what_is_installed(language) if trains and not from_trained else method)
    run = Run.prepare(args, given, language, checkpoint, from_trained=from_trained)
    triples = _pairs_to_fit(given, pairs, data_seed(args.training), is_trained_on=trains or tunes)
    ordinary = [(a, b) for a, b, _ in triples]
    if trains or tunes:
        triples += near_misses_of(ordinary, language, data_seed(args.training))

    ready = _ready_engine(language, flags, args) if args.training.should_save else None
    if tunes and ready and ready.retriever(None, []).embedder().is_exported:
        raise MatchwiseError(f"The embedder {flags.embedder!r} is an export, which cannot be tuned. Give its source.")
    trainer = run.build_trainer() if trains else None
    repository = run.create_repository()
    results = {f"cross_encoder_{name}": value for name, value in run.train(trainer).items()} if trainer else {}
    if ready is None:
        return results, ""

    (folder := run.folder).mkdir(parents=True, exist_ok=True)
    signals, targets = dict(ready.signals), args.calibration.targets()
    if trains:
        signals[MODEL] = replace(ready.loader, folder=folder, dtype=None).signal(MODEL, Source())
    texts, is_match = [(a, b) for a, b, _ in triples], np.array([label == 1 for *_, label in triples])
    features = replace(ready, signals=signals).measure(texts)
    join, tuned = Join(features, is_match, len(ordinary), *ready.recipe.load_prior(ready.loader.folder)), None
    if tunes:
        embedder = ready.loader.load_embedder(ready.recipe.signals[COSINE])
        epochs, rate = flags.embedder_epochs, flags.embedder_learning_rate
        tune(embedder, pairs.cleaned(), epochs, rate, args.training.seed, bf16=args.training.bf16)
        cosines = replace(ready, signals={COSINE: Cosine(embedder.name, None, lambda: embedder)}).measure(texts)[COSINE]
        if join.with_cosine(cosines).beats(join, "the embedder's tuning"):
            join, tuned = join.with_cosine(cosines), embedder
    if trains or tunes:
        run.save_pairs()
        calibration = (join := join.without_idle_models()).calibration(targets)
    else:
        logger.info("Nothing is trained on fewer than %d pairs. They adapt ready-%s.", PAIRS_FOR_THE_EMBEDDER, language)
        calibration = fit_calibration(features, is_match, targets, join.prior, join.changed)
    calibration = replace(calibration, languages=languages_in([*pairs.text_a, *pairs.text_b]))
    recipe = _save(folder, ready, tuned, calibration)
    labels, scores = is_match[: join.ordinary], scores_of(calibration, join.features)[: join.ordinary]
    engine = with_search_thresholds(
        load_engine(str(folder), device=args.training.device), ordinary, labels, scores, targets
    )
    save_calibration(engine.calibration or calibration, folder / CALIBRATION_FILE)

    found = join.held_out_scores()[: join.ordinary] >= 0.5
    metrics = classification_metrics(found.astype(int).tolist(), labels.astype(int).tolist(), 2)
    results |= {f"eval_{name}": value for name, value in metrics.items()} | {"eval_samples": join.ordinary}
    results |= {"signals": list(recipe.signals), "embedder_is_tuned": bool(tuned)}
    results |= {"train_samples": len(pairs), "train_runtime": round(time.monotonic() - started, 1)}
    sources = {"Embedder": recipe.signals[COSINE], "Entailment model": recipe.signals.get(ENTAILMENT)}
    parts = {part: source.name.removeprefix(TUNED) for part, source in sources.items() if source}
    return run.finish(engine, results, trainer, repository, recipe=recipe, parts=parts)


def _check_flags(args: RunArguments) -> None:
    refusals = {
        "trains on a --train_file. To measure a matcher, use `matchwise evaluate`": not args.training.do_train,
        "always calibrates. Leave out --calibrate": not args.calibration.calibrate,
        "has one embedder, for pairs and for search. Name it with --embedder": args.calibration.search_embedder,
        "scores a pair the same in either order. For --directed, use `train dcmatch`": args.model.directed,
    }
    for reason, is_refused in refusals.items():
        if is_refused:
            raise MatchwiseError(f"`train auto` {reason}.")


def _checked_pairs(corpus: Corpus) -> PairFile:
    pairs: Any = corpus.train
    if len(corpus.scheme.names) != 2:
        raise MatchwiseError(
            f"{pairs.name} has {len(corpus.scheme.names)} classes, and `train auto` takes two. Make two with "
            "--label_threshold, or keep them all with `train dcmatch` or `train dasa`."
        )
    return pairs


def _pairs_to_fit(corpus: Corpus, train: PairFile, seed: int, *, is_trained_on: bool) -> list[tuple[str, str, int]]:
    triples = [*([] if is_trained_on else train.triples()), *(corpus.dev.triples() if corpus.dev else [])]
    if len(triples) > _MOST_PAIRS_TO_FIT:
        logger.info("The signals are joined on %d of the %d validation pairs.", _MOST_PAIRS_TO_FIT, len(triples))
        triples = [triples[row] for row in np.random.default_rng(seed).permutation(len(triples))[:_MOST_PAIRS_TO_FIT]]
    if not 2 <= sum(label for *_, label in triples) <= len(triples) - 2:
        raise MatchwiseError(
            "`train auto` needs at least two matches and two non-matches that it does not train on. Label more pairs, "
            "or give such pairs with --validation_file."
        )
    return triples


def _ready_engine(language: str, flags: AutoArguments, args: RunArguments) -> Engine:
    options: Any = {"device": args.training.device, "token": args.model.token, "cache_dir": args.model.cache_dir}
    loader = Loader.open(str(SHIPPED[f"ready-{language}"]), dtype="float32", **options)
    return loader.engine(loader.recipe.with_models(flags.embedder, flags.entailment))


def tune(embedder: Embedder, train: PairFile, epochs: int, rate: float, seed: int, *, bf16: bool = False) -> None:
    """Tunes the embedder in place, by binary cross-entropy on the cosine."""
    if not (names := tunable_weights(embedder.model)):
        raise MatchwiseError(f"{embedder.name} has only word embeddings, which are not tuned. Add --embedder_epochs 0.")
    random, is_match = np.random.default_rng(seed), np.array(train.labels) == 1
    # Even odds stay where the untuned cosine has them, so that the steps go to the pairs that it gets wrong.
    sample = random.permutation(len(train))[:_PAIRS_FOR_THE_CENTRE]
    cosines = embedder.cosines([(train.text_a[row], train.text_b[row]) for row in sample])
    centre = float(np.clip(most_accurate_threshold(cosines, is_match[sample]), *np.quantile(cosines, [0.1, 0.9])))

    steps = math.ceil(len(train) / _PAIRS_A_STEP)
    loop = TrainingLoop(embedder.model, names, epochs * steps, rate)
    with loop.training(seed), progress(epochs * len(train), "Tuning the embedder") as advance:
        for _ in range(epochs):
            for rows in np.array_split(random.permutation(len(train)), steps):
                texts = [side[row] for side in (train.text_a, train.text_b) for row in rows]
                if embedder.max_length:
                    texts = bounded(embedder.tokenizer, texts, embedder.max_length)
                with torch.autocast(embedder.model.device.type, torch.bfloat16, enabled=bf16):
                    first, second = loop.embed(texts).float().chunk(2)
                logits = _SCALE * (functional.cosine_similarity(first, second) - centre)
                labels = torch.tensor(is_match[rows]).to(logits)
                loss = functional.binary_cross_entropy_with_logits(logits, labels)
                if not loss.isfinite():
                    raise MatchwiseError("Tuning the embedder diverged. Lower --embedder_learning_rate.")
                loop.step(loss)
                advance(len(rows))


def near_misses_of(pairs: Sequence[Pair], language: str, seed: int) -> list[tuple[str, str, int]]:
    """Ordinary pairs seldom turn on a "not" or a number, so a fit on them alone would forget to weigh those."""
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    made = make_near_misses(texts, language, count=min(_NEAR_MISSES, len(pairs)), seed=seed, frames=True)
    return [(miss.text, miss.edited, int(miss.is_match)) for miss in made]


@dataclass(frozen=True)
class Join:
    """A regression that could be fitted. The first `ordinary` rows are the user's pairs, and the rest near misses.

    Attributes:
        changed: The signals whose models are not those that the `prior` was fitted with.
    """

    features: FeaturesBySignal
    is_match: Flags
    ordinary: int
    prior: Calibration | None
    changed: frozenset[str] = frozenset()

    def with_cosine(self, cosines: Features) -> Self:
        return replace(self, features={**self.features, COSINE: cosines}, changed=self.changed | {COSINE})

    def without_idle_models(self) -> Self:
        join = self
        for signal in [name for name in _OPTIONAL_SIGNALS if name in self.features]:
            without = replace(join, features={name: join.features[name] for name in join.features if name != signal})
            join = join if join.beats(without, _OPTIONAL_SIGNALS[signal], _LEAST_GAIN) else without
        return join

    def beats(self, other: "Join", part: str, least_gain: float = 0.0) -> bool:
        """Compares the validation losses. `part` is what this one has and the `other` lacks, for the log."""
        gain = 1 - self._loss() / other._loss()
        verdict = "Keeping" if gain > least_gain else "Leaving out"
        logger.info("%s %s, which changes the validation loss by %+.1f%%.", verdict, part, -100 * gain)
        return gain > least_gain

    def held_out_scores(self) -> Numbers:
        """Each pair's score by a fit on the other folds. The folds take turns within a label, so each fit has both."""
        scores, folds = np.empty(len(self.is_match)), np.argsort(np.argsort(self.is_match, kind="stable")) % _FOLDS
        for fold in np.unique(folds):
            scores[folds == fold] = scores_of(self._fit(folds != fold), self._at(folds == fold))
        return scores

    def calibration(self, targets: Targets) -> Calibration:
        """Only the user's pairs set the thresholds."""
        fitted = self._fit(np.arange(len(self.is_match)))
        scores = scores_of(fitted, self.features)[: self.ordinary]
        return with_thresholds(fitted, scores, self.is_match[: self.ordinary], targets)

    @property
    def _importance(self) -> Numbers:
        made = len(self.is_match) - self.ordinary
        return np.repeat([1, _WEIGHT_OF_NEAR_MISSES * self.ordinary / max(1, made)], [self.ordinary, made])

    def _loss(self) -> float:
        scores = self.held_out_scores()
        of_the_label = np.where(self.is_match, scores, 1 - scores).clip(1e-6)
        return float(np.average(-np.log(of_the_label), weights=self._importance))

    def _fit(self, rows: NDArray[Any]) -> Calibration:
        return fit_weights(self._at(rows), self.is_match[rows], self.prior, self.changed, self._importance[rows])

    def _at(self, rows: NDArray[Any]) -> FeaturesBySignal:
        return {signal: measured.at(rows) for signal, measured in self.features.items()}


def _save(folder: Path, ready: Engine, tuned: Embedder | None, calibration: Calibration) -> Recipe:
    """Copies the models that the calibration weighs into the folder, which has the cross-encoder already."""
    sources = {name: ready.recipe.signals.get(name, Source()) for name in calibration.weights}
    if ENTAILMENT in sources:
        # A run that was stopped may have left a copy.
        with atomic_folder(folder / ENTAILMENT, replace=True) as draft:
            for path in filter(Path.is_file, ready.loader.folder_of(ENTAILMENT, sources[ENTAILMENT]).iterdir()):
                shutil.copyfile(path, draft / path.name)
        sources[ENTAILMENT] = sources[ENTAILMENT].copied()
    else:
        shutil.rmtree(folder / ENTAILMENT, ignore_errors=True)
    source = sources[COSINE] = (Source(TUNED + Path(tuned.name).name) if tuned else sources[COSINE]).copied()
    (tuned or ready.retriever(None, []).embedder()).save(saved_folder(folder, source.name))
    recipe = Recipe(sources, ready.recipe.language, FIRST_CALIBRATION_FILE)
    save_calibration(calibration, folder / FIRST_CALIBRATION_FILE)
    recipe.save(folder)
    save_calibration(calibration, folder / CALIBRATION_FILE)
    return recipe

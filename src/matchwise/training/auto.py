"""`train auto`: a ready matcher's cross-encoder and embedder, trained further, and joined again by one regression.

The number of pairs decides what is trained. Every check, and every download, comes before the first step.
"""

import logging
import math
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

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
from matchwise.matcher.calibrate import fit_weights, with_search_thresholds, with_thresholds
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
from matchwise.matcher.signals import FeaturesBySignal, scores_of
from matchwise.models.embedders import Embedder, saved_folder
from matchwise.models.runtime import copy_model
from matchwise.models.tuning import TrainingLoop, tunable_weights
from matchwise.progress import progress
from matchwise.tables.labels import LabelScheme
from matchwise.tables.pairs import PairFile
from matchwise.text.chinese import simplified
from matchwise.text.languages import LANGUAGE_NAMES
from matchwise.training.arguments import NEAR_MISSES_TO_REMEMBER, RunArguments, check_range, data_seed, flag
from matchwise.training.corpus.corpus import Corpus, load_corpus
from matchwise.training.methods.base import Method
from matchwise.training.model_source import trained_config
from matchwise.training.output_folder import RECIPE_FILES, RECIPE_FOLDERS
from matchwise.training.run import Results, Run, check_start

logger = logging.getLogger(__name__)

# With fewer labelled pairs, all of them go to the regression.
PAIRS_TO_TRAIN = 500
# More would hardly move a few weights, and each costs a pass of every model.
_MOST_PAIRS_TO_FIT = 3000
_NEAR_MISSES_TO_FIT = 200
# DC-Match's views are trained already, and only have to keep up.
_VIEW_INTERVAL = 3
# An encoder of BERT-base's width trains in less memory with LoRA, and on a CPU about as fast.
_WIDTH_FOR_LORA, _LORA_RANK, _LORA_RATE = 768, 16, 5e-4
_FOLDS = 5
_PARTS = {MODEL: "Cross-encoder", COSINE: "Embedder", ENTAILMENT: "Entailment model"}
# For tuning the embedder. The scale is in log-odds for each unit of cosine.
_PAIRS_A_STEP, _PAIRS_FOR_THE_CENTRE, _SCALE = 32, 500, 15


@dataclass
class AutoArguments:
    """The flags that only `train auto` has."""

    embedder: str | None = flag(None, "The sentence-transformers model to tune. By default the ready matcher's.")
    entailment: str | None = flag(None, "An NLI model to weigh too. With few pairs it replaces the ready model.")
    embedder_epochs: int = flag(2, "How often the embedder sees each pair. With 0 it is not tuned.")
    embedder_learning_rate: float = flag(1e-4, "The embedder's rate. --learning_rate is the cross-encoder's.")

    def __post_init__(self) -> None:
        check_range(vars(self), "embedder_epochs", "embedder_learning_rate")


def train_auto(args: RunArguments, dcmatch: Method, dasa: Method, flags: AutoArguments) -> tuple[Results, str]:
    """Returns the results, and a summary in words."""
    started, seed = time.monotonic(), data_seed(args.training)
    _check_flags(args)
    checkpoint = check_start(args, also_writes=[*RECIPE_FILES, *RECIPE_FOLDERS])
    least = 0 if args.model.model_name_or_path else PAIRS_TO_TRAIN
    given = load_corpus(args, None, min_pairs_to_hold_out=least)
    pairs, language = cast(PairFile, given.train), given.language(args.data.language)
    _check_pairs(pairs, language)
    count = len(pairs) + (len(given.dev or ()) if given.dev_is_held_out else 0)
    trains, tunes = count >= least, count >= PAIRS_TO_TRAIN and flags.embedder_epochs > 0
    args, from_trained = _with_start(args, language, dcmatch, dasa) if trains else (args, False)
    for idle in (dcmatch, dasa):
        if (idle.name != args.method.name or not trains) and (names := list(idle.given())):
            logger.warning("--%s has no effect, since this run trains no %s model.", names[0], idle.name)
    as_read, share = _as_read(given, language), NEAR_MISSES_TO_REMEMBER * trains
    # Keyword columns quote the texts as they are.
    corpus = given if args.method.extra_columns() else as_read
    run = Run.prepare(args, corpus, language, checkpoint, from_trained=from_trained, near_misses=share)
    triples = _pairs_to_fit(given, pairs, seed, is_trained_on=trains)

    engine = _ready_engine(language, flags, args, trains) if args.training.should_save else None
    if tunes and engine:
        _check_tunable(engine.retriever(None, []).embedder())
    trainer = run.build_trainer() if trains else None
    repository = run.create_repository()
    results = {f"cross_encoder_{name}": value for name, value in run.train(trainer).items()} if trainer else {}
    if engine is None:
        return results, ""

    (folder := run.folder).mkdir(parents=True, exist_ok=True)
    sources, embedder = dict(engine.recipe.signals), engine.retriever(None, []).embedder()
    if tunes:
        epochs, rate = flags.embedder_epochs, flags.embedder_learning_rate
        tune(
            embedder, cast(PairFile, as_read.train).cleaned(), epochs, rate, args.training.seed, bf16=args.training.bf16
        )
        sources[COSINE] = Source(TUNED + Path(embedder.name).name)
    if trains:
        replace(run, corpus=given).save_pairs()
        sources = {MODEL: Source()} | sources
        model = replace(engine.loader, folder=folder).signal(MODEL, Source())
        engine = replace(engine, signals={MODEL: model, **engine.signals})
    else:
        logger.info("Nothing is trained on fewer than %d pairs. They adapt ready-%s.", PAIRS_TO_TRAIN, language)
    engine = replace(engine, recipe=replace(engine.recipe, signals=sources))
    join, targets = Join.measure(engine, triples, seed, with_near_misses=trains), args.calibration.targets()
    calibration = replace(join.calibration(targets), languages=languages_in([*pairs.text_a, *pairs.text_b]))
    recipe = _save(folder, engine, calibration)

    texts, labels = [(a, b) for a, b, _ in triples], join.is_match[join.is_ordinary]
    scores = scores_of(calibration, join.features)[join.is_ordinary]
    saved = load_engine(str(folder), device=args.training.device)
    saved = with_search_thresholds(saved, texts, labels, scores, targets)
    save_calibration(saved.calibration or calibration, folder / CALIBRATION_FILE)

    found = join.held_out_scores()[join.is_ordinary] >= 0.5
    metrics = classification_metrics(found.astype(int).tolist(), labels.astype(int).tolist(), 2)
    results |= {f"eval_{name}": value for name, value in metrics.items()} | {"eval_samples": len(triples)}
    results |= {"signals": list(recipe.signals), "embedder_is_tuned": tunes}
    results |= {"train_samples": len(pairs), "train_runtime": round(time.monotonic() - started, 1)}
    parts = {part: sources[signal].name.removeprefix(TUNED) for signal, part in _PARTS.items() if signal in sources}
    parts = {part: name for part, name in parts.items() if name}
    return run.finish(saved, results, trainer, repository, recipe=recipe, parts=parts)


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


def _check_pairs(pairs: PairFile, language: str) -> None:
    if (classes := len(cast(LabelScheme, pairs.scheme).names)) != 2:
        raise MatchwiseError(
            f"{pairs.name} has {classes} classes, and `train auto` takes two. Make two with --label_threshold, or keep "
            "them all with `train dcmatch` or `train dasa`."
        )
    if f"ready-{language}" not in SHIPPED:
        raise MatchwiseError(
            f"`train auto` builds on a ready matcher, and there is none for {LANGUAGE_NAMES[language]}. Use "
            "`matchwise train dasa` or `matchwise train dcmatch`."
        )


def _as_read(corpus: Corpus, language: str) -> Corpus:
    """A Chinese matcher turns traditional characters into simplified ones, so its models must learn from those."""
    if language != "zh":
        return corpus
    train, dev = (
        pairs and replace(pairs, text_a=[*map(simplified, pairs.text_a)], text_b=[*map(simplified, pairs.text_b)])
        for pairs in (corpus.train, corpus.dev)
    )
    return replace(corpus, train=train, dev=dev)


def _with_start(args: RunArguments, language: str, dcmatch: Any, dasa: Method) -> tuple[RunArguments, bool]:
    """The flags with the model to start from and its method, and whether that model is trained already.

    It is the ready matcher's, unless the flags name another, or ask for a design that only an encoder can still take.
    """
    model = args.model
    asks_for_a_design = model.encoder_layers is not None or model.own_embeddings or dasa.given()
    if model.model_name_or_path is None and not asks_for_a_design:
        model = replace(model, model_name_or_path=f"ready-{language}")
    trained = trained_config(model)
    is_wide = trained and model.model_name_or_path in SHIPPED and trained.encoder_config.hidden_size >= _WIDTH_FOR_LORA
    if is_wide and not args.is_rate_given:
        model, args.training.learning_rate = replace(model, lora_rank=model.lora_rank or _LORA_RANK), _LORA_RATE
    is_dasa = trained.model_type == dasa.name if trained else bool(dasa.given())
    method = dasa if is_dasa else replace(dcmatch, view_interval=dcmatch.view_interval or _VIEW_INTERVAL)
    return replace(args, model=model, method=method), trained is not None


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


def _ready_engine(language: str, flags: AutoArguments, args: RunArguments, trains: bool) -> Engine:
    """The ready matcher with the models that the flags name, but without a cross-encoder that the run will replace."""
    options = {"device": args.training.device, "dtype": "float32", **args.model.hub_options()}
    loader = Loader.open(str(SHIPPED[f"ready-{language}"]), **options)
    # `none` would also drop what the prior knows of the cross-encoder.
    entailment = None if trains and flags.entailment == "none" else flags.entailment
    recipe = loader.recipe.with_models(flags.embedder, entailment)
    signals = {name: source for name, source in recipe.signals.items() if not (trains and name == MODEL)}
    return loader.engine(replace(recipe, signals=signals))


def _check_tunable(embedder: Embedder) -> None:
    if embedder.is_exported:
        raise MatchwiseError(f"The embedder {embedder.name!r} is an export, which cannot be tuned. Give its source.")
    if not tunable_weights(embedder.model):
        raise MatchwiseError(f"{embedder.name} has only word embeddings, which are not tuned. Add --embedder_epochs 0.")


def tune(embedder: Embedder, train: PairFile, epochs: int, rate: float, seed: int, *, bf16: bool = False) -> None:
    """Tunes the embedder in place, by binary cross-entropy on the cosine."""
    random, is_match = np.random.default_rng(seed), np.array(train.labels) == 1
    # Even odds stay where the untuned cosine has them, so that the steps go to the pairs that it gets wrong.
    sample = random.permutation(len(train))[:_PAIRS_FOR_THE_CENTRE]
    cosines = embedder.cosines([(train.text_a[row], train.text_b[row]) for row in sample])
    centre = float(np.clip(most_accurate_threshold(cosines, is_match[sample]), *np.quantile(cosines, [0.1, 0.9])))

    steps = math.ceil(len(train) / _PAIRS_A_STEP)
    loop = TrainingLoop(embedder.model, tunable_weights(embedder.model), epochs * steps, rate)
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


@dataclass(frozen=True)
class Join:
    """The regression's pairs: the user's, which are the ordinary ones, and near misses of them.

    Attributes:
        changed: The signals whose models are not those that the `prior` was fitted with.
    """

    features: FeaturesBySignal
    is_match: Flags
    is_ordinary: Flags
    prior: Calibration | None
    changed: frozenset[str]

    @classmethod
    def measure(cls, engine: Engine, triples: list[tuple[str, str, int]], seed: int, *, with_near_misses: bool) -> Self:
        rows = list(triples)
        if with_near_misses:
            texts = list(dict.fromkeys(text for *pair, _ in triples for text in pair))
            count = min(_NEAR_MISSES_TO_FIT, len(triples))
            made = make_near_misses(texts, str(engine.language), count=count, seed=seed, frames=True)
            rows += [(miss.text, miss.edited, int(miss.is_match)) for miss in made]
        features, is_match = engine.measure([(a, b) for a, b, _ in rows]), np.array([row[2] == 1 for row in rows])
        prior, changed = engine.recipe.load_prior(engine.loader.folder)
        return cls(features, is_match, np.arange(len(rows)) < len(triples), prior, changed)

    def calibration(self, targets: Targets) -> Calibration:
        """Only the user's pairs set the thresholds. The prior's may stay only while its models do."""
        fitted, rows = self._fit(np.arange(len(self.is_match))), self.is_ordinary
        prior = None if self.changed else self.prior
        return with_thresholds(fitted, scores_of(fitted, self.features)[rows], self.is_match[rows], targets, prior)

    def held_out_scores(self) -> Numbers:
        """Each pair's score by a fit on the other folds. The folds take turns within a label, so each fit has both."""
        scores, folds = np.empty(len(self.is_match)), np.argsort(np.argsort(self.is_match, kind="stable")) % _FOLDS
        for fold in np.unique(folds):
            scores[folds == fold] = scores_of(self._fit(folds != fold), self._at(folds == fold))
        return scores

    def _fit(self, rows: NDArray[Any]) -> Calibration:
        fit = partial(fit_weights, self._at(rows), self.is_match[rows], self.prior, self.changed)
        if (is_ordinary := self.is_ordinary[rows]).all():
            return fit()
        weight = NEAR_MISSES_TO_REMEMBER * is_ordinary.sum() / (~is_ordinary).sum()
        return fit(np.where(is_ordinary, 1, weight), is_ordinary)

    def _at(self, rows: NDArray[Any]) -> FeaturesBySignal:
        return {signal: measured.at(rows) for signal, measured in self.features.items()}


def _save(folder: Path, engine: Engine, calibration: Calibration) -> Recipe:
    """Copies the engine's models into the folder, which has a cross-encoder that was trained already."""
    sources = dict(engine.recipe.signals)
    if sources.get(MODEL, Source()).name:
        engine.cross_encoders[MODEL].save(folder)
        sources[MODEL] = Source()
    if ENTAILMENT in sources:
        copy_model(engine.loader.folder_of(ENTAILMENT, sources[ENTAILMENT]), folder / ENTAILMENT)
        sources[ENTAILMENT] = sources[ENTAILMENT].copied()
    sources[COSINE] = sources[COSINE].copied()
    engine.retriever(None, []).embedder().save(saved_folder(folder, sources[COSINE].name))
    recipe = Recipe(sources, engine.recipe.language, FIRST_CALIBRATION_FILE)
    save_calibration(calibration, folder / FIRST_CALIBRATION_FILE)
    recipe.save(folder)
    save_calibration(calibration, folder / CALIBRATION_FILE)
    return recipe

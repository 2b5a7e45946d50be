"""One run of `train auto`. Every check, and every download, comes before the first step."""

import logging
import time
from dataclasses import replace
from typing import Any

import numpy as np

from matchwise.calibration.storing import save_calibration
from matchwise.errors import MatchwiseError
from matchwise.evaluation.metrics import classification_metrics
from matchwise.matcher.loading import load_engine
from matchwise.matcher.ready.adapting import refit
from matchwise.matcher.ready.engine import Opening, ReadyEngine
from matchwise.matcher.ready.recipe import SHIPPED, TUNED, Recipe
from matchwise.matcher.search_thresholds import with_search_thresholds
from matchwise.matcher.single_model import engine_of
from matchwise.models.embedders import Embedder
from matchwise.models.opening import ModelFiles, open_cross_encoder
from matchwise.tables.pairs import PairFile
from matchwise.text.languages import LANGUAGE_NAMES
from matchwise.training.arguments import RunArguments, data_seed
from matchwise.training.auto.arguments import AutoArguments
from matchwise.training.auto.embedder import tune
from matchwise.training.auto.folder import save_joined
from matchwise.training.auto.joining import Join, Sample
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
    sample = _sample(given, pairs, language, data_seed(args.training), is_trained_on=trains or tunes)

    ready = _ready_engine(language, flags, args) if args.training.should_save else None
    trainer = run.build_trainer() if trains else None
    repository = run.create_repository()
    results = {f"cross_encoder_{name}": value for name, value in run.train(trainer).items()} if trainer else {}
    if ready is None:
        return results, ""

    (folder := run.folder).mkdir(parents=True, exist_ok=True)
    device = args.training.device
    # Not by `load_engine`, which would find the recipe of a run that was stopped after its join.
    files = ModelFiles(str(folder), {})
    model = engine_of(open_cross_encoder(files, device, None), files, "canonical").signals if trains else {}
    join = Join(sample, replace(ready, signals={**ready.signals, **model}).readings(sample.pairs), ready.start)
    tuned = None
    if tunes:
        join, tuned = _with_tuned_embedder(join, ready, pairs.cleaned(), flags, args)
    if trains or tunes:
        run.save_pairs()
        join = join.without_idle_models()
        calibration = join.calibration(args.calibration.targets())
    else:
        logger.info("Nothing is trained on fewer than %d pairs. They adapt ready-%s.", PAIRS_FOR_THE_EMBEDDER, language)
        calibration = refit(ready.start, join.readings, sample.is_match, args.calibration.targets())
    recipe = save_joined(folder, ready, tuned, calibration)
    engine: Any = load_engine(str(folder), device=device)
    engine = with_search_thresholds(engine, join.ordinary_pairs(calibration.rule), args.calibration.targets())
    save_calibration(calibration := engine.calibration, folder)

    results |= _validation_results(join) | {"signals": calibration.rule.signals, "embedder_is_tuned": bool(tuned)}
    results |= {"train_samples": len(pairs), "train_runtime": round(time.monotonic() - started, 1)}
    sources = {"Embedder": recipe.embedder, "Entailment model": recipe.entailment}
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


def _sample(corpus: Corpus, train: PairFile, language: str, seed: int, *, is_trained_on: bool) -> Sample:
    triples = [*([] if is_trained_on else train.triples()), *(corpus.dev.triples() if corpus.dev else [])]
    if len(triples) > _MOST_PAIRS_TO_FIT:
        logger.info("The signals are joined on %d of the %d validation pairs.", _MOST_PAIRS_TO_FIT, len(triples))
        triples = [triples[row] for row in np.random.default_rng(seed).permutation(len(triples))[:_MOST_PAIRS_TO_FIT]]
    sample = Sample.of(triples)
    if min(sample.is_match.sum(), (~sample.is_match).sum()) < 2:
        raise MatchwiseError(
            "`train auto` needs at least two matches and two non-matches that it does not train on. Label more pairs, "
            "or give such pairs with --validation_file."
        )
    return sample.with_near_misses(language, seed) if is_trained_on else sample


def _ready_engine(language: str, flags: AutoArguments, args: RunArguments) -> ReadyEngine:
    name, access = f"ready-{language}", args.model
    opening = Opening(SHIPPED[name], args.training.device, "float32", access.token, access.cache_dir)
    return ReadyEngine.of(name, Recipe.load(opening.folder).with_models(flags.embedder, flags.entailment), opening)


def _with_tuned_embedder(
    join: Join, ready: ReadyEngine, train: Any, flags: AutoArguments, args: RunArguments
) -> tuple[Join, Embedder | None]:
    """The untuned one stays where tuning does not lower the validation loss."""
    embedder = ready.embedders.copy_of(ready.recipe.embedder.name)
    training = args.training
    tune(embedder, train, flags.embedder_epochs, flags.embedder_learning_rate, training.seed, bf16=training.bf16)
    tuned = join.with_cosine(ready.cosines_by(embedder, join.sample.pairs))
    change = tuned.loss() / join.loss() - 1
    verdict = "Keeping" if change < 0 else "Leaving out"
    logger.info("%s the embedder's tuning, which changes the validation loss by %+.1f%%.", verdict, 100 * change)
    return (tuned, embedder) if change < 0 else (join, None)


def _validation_results(join: Join) -> dict[str, float]:
    count = join.sample.ordinary
    found, labels = (join.held_out_scores()[:count] >= 0.5).astype(int), join.sample.is_match[:count].astype(int)
    metrics = classification_metrics(found.tolist(), labels.tolist(), 2)
    return {f"eval_{name}": value for name, value in metrics.items()} | {"eval_samples": count}

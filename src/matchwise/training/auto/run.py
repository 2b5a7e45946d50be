"""One run of `train auto`. Every check, and every download, comes before the first step."""

import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from matchwise.calibration.storing import save_calibration
from matchwise.errors import MatchwiseError
from matchwise.evaluation.metrics import classification_metrics
from matchwise.matcher.loading import load_engine
from matchwise.matcher.ready.adapting import refit
from matchwise.matcher.ready.engine import Opening, ReadyEngine
from matchwise.matcher.ready.recipe import SHIPPED, Recipe
from matchwise.matcher.search_thresholds import with_search_thresholds
from matchwise.matcher.single_model import engine_of
from matchwise.models.embedders import Embedder
from matchwise.models.opening import ModelFiles, open_cross_encoder
from matchwise.tables.pairs import PairFile
from matchwise.text.languages import LANGUAGE_NAMES
from matchwise.training import finishing
from matchwise.training.arguments import Settings
from matchwise.training.artifacts.card import write_card, write_joined_card
from matchwise.training.artifacts.output_folder import write_results
from matchwise.training.artifacts.overwriting import check_room_for_joined
from matchwise.training.auto.embedder import tune
from matchwise.training.auto.flags import AutoFlags
from matchwise.training.auto.folder import save_joined
from matchwise.training.auto.joining import Join, Sample
from matchwise.training.building import build_trainer
from matchwise.training.corpus.corpus import Corpus, load_corpus
from matchwise.training.derived import data_seed
from matchwise.training.run import Beginning, prepare, train_model
from matchwise.training.source import trained_config

logger = logging.getLogger(__name__)

# With fewer labelled pairs, all of them go to the regression.
PAIRS_FOR_THE_EMBEDDER = 500
PAIRS_FOR_A_CROSS_ENCODER = 1000
# More would hardly move a few weights, and each costs a pass of every model.
_MOST_PAIRS_TO_FIT = 3000


def run_auto(by_language: Mapping[str, Settings], flags: AutoFlags) -> tuple[dict[str, Any], str]:
    """The languages' settings differ only in their method. Returns the results, and a summary in words."""
    started, settings = time.monotonic(), by_language["en"]
    _check_flags(settings)
    beginning, names_an_encoder = Beginning.of(settings), settings.model.model_name_or_path is not None
    folder, least = beginning.folder, 0 if names_an_encoder else PAIRS_FOR_THE_EMBEDDER
    if not beginning.resumes:
        check_room_for_joined(folder)
    given = load_corpus(settings.data, settings.training, None, settings.model, least_to_hold_out=least)
    pairs, language = _checked_pairs(given), given.language(settings.data.language)
    if language not in by_language:
        raise MatchwiseError(
            f"`train auto` builds on a ready matcher, and there is none for {LANGUAGE_NAMES[language]}. Use "
            "`matchwise train dasa` or `matchwise train dcmatch`."
        )
    settings, count = by_language[language], len(pairs) + (len(given.dev or ()) if given.dev_is_held_out else 0)
    trains = names_an_encoder or count >= PAIRS_FOR_A_CROSS_ENCODER
    tunes = flags.embedder_epochs > 0 and count >= PAIRS_FOR_THE_EMBEDDER
    _warn_of_idle_flags(by_language, language, trains)
    trained = trained_config(settings.model, settings.method.name)
    if trains and trained is None:
        settings = replace(settings, method=settings.method.with_what_is_installed(language))
    source, corpus = prepare(settings, trained, given, language)
    sample = _sample(given, pairs, language, data_seed(settings.training), is_trained_on=trains or tunes)

    ready = _ready_engine(language, flags, settings) if settings.training.should_save else None
    trainer = build_trainer(settings, source, corpus, beginning.checkpoint) if trains else None
    destination = beginning.destination(settings)
    results: dict[str, Any] = {}
    if trainer:
        own = train_model(trainer, corpus, beginning.checkpoint)
        results = {f"cross_encoder_{name}": value for name, value in own.items()}
    if ready is None:
        return results, ""

    folder.mkdir(parents=True, exist_ok=True)
    device = settings.training.device
    # Not by `load_engine`, which would find the recipe of a run that was stopped after its join.
    files = ModelFiles(str(folder), {})
    model = engine_of(open_cross_encoder(files, device, None), files, "canonical").signals if trains else {}
    join = Join(sample, replace(ready, signals={**ready.signals, **model}).readings(sample.pairs), ready.start)
    tuned = None
    if tunes:
        join, tuned = _with_tuned_embedder(join, ready, given.cleaned().train, flags, settings)
    if trains or tunes:
        finishing.keep_pairs(corpus, source, folder)
        join = join.without_idle_models()
        calibration = join.calibration(settings.calibration.targets())
    else:
        logger.info("Nothing is trained on fewer than %d pairs. They adapt ready-%s.", PAIRS_FOR_THE_EMBEDDER, language)
        calibration = refit(ready.start, join.readings, sample.is_match, settings.calibration.targets())
    recipe = save_joined(folder, ready, tuned, calibration)
    engine: Any = load_engine(str(folder), device=device)
    engine = with_search_thresholds(engine, join.ordinary_pairs(calibration.rule), settings.calibration.targets())
    save_calibration(calibration := engine.calibration, folder)

    results |= _validation_results(join) | {"signals": calibration.rule.signals, "embedder_is_tuned": bool(tuned)}
    results |= {"train_samples": len(pairs), "train_runtime": round(time.monotonic() - started, 1)}
    if corpus.test:
        results |= finishing.predict_test(engine, corpus.test, folder)
    notes = replace(finishing.run_notes(settings, source, corpus, results, calibration), recipe=recipe)
    repo_id = destination.repo_id if destination else None
    if trainer:
        write_card(folder, repo_id, trainer.model.config, trainer.processing_class, settings.training, notes)
    else:
        write_joined_card(folder, repo_id, notes)
    write_results(folder, results)
    if destination is not None:
        destination.upload(folder)
    return results, finishing.summary(folder, results, calibration, f"It weighs {recipe.in_words()}.")


def _check_flags(settings: Settings) -> None:
    refusals = {
        "trains on a --train_file. To measure a matcher, use `matchwise evaluate`": not settings.training.do_train,
        "always calibrates. Leave out --calibrate": not settings.calibration.calibrate,
        "has one embedder, for pairs and for search. Name it with --embedder": settings.calibration.search_embedder,
        "scores a pair the same in either order. For --directed, use `train dcmatch`": settings.model.directed,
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


def _warn_of_idle_flags(by_language: Mapping[str, Settings], language: str, trains: bool) -> None:
    for own, settings in by_language.items():
        if (own != language or not trains) and (given := settings.method.changed_flags()):
            logger.warning("--%s has no effect, since this run trains no %s model.", given[0], settings.method.name)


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


def _ready_engine(language: str, flags: AutoFlags, settings: Settings) -> ReadyEngine:
    name, access = f"ready-{language}", settings.model
    opening = Opening(SHIPPED[name], settings.training.device, "float32", access.token, access.cache_dir)
    return ReadyEngine.of(name, Recipe.load(opening.folder).with_models(flags.embedder, flags.entailment), opening)


def _with_tuned_embedder(
    join: Join, ready: ReadyEngine, train: Any, flags: AutoFlags, settings: Settings
) -> tuple[Join, Embedder | None]:
    """The untuned one stays where tuning does not lower the validation loss."""
    embedder = ready.embedders.copy_of(ready.recipe.embedder.name)
    training = settings.training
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

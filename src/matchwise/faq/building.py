"""Builds an FAQ's folder from its entries."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from matchwise.errors import MatchwiseError
from matchwise.faq.calibration import Calibration
from matchwise.faq.changes import Change
from matchwise.faq.characters import Rarity
from matchwise.faq.encoding import Encoder, model_of
from matchwise.faq.estimating import Trial
from matchwise.faq.exporting import export_models
from matchwise.faq.folder import Build, calibration_in
from matchwise.faq.guard import RULES
from matchwise.faq.profiles import texts_of
from matchwise.faq.ranking import Scorer
from matchwise.faq.store import Store, Transaction
from matchwise.faq.tuning import Tuner, steps_for
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedder, resolved
from matchwise.models.export.embedder import require_a_graph
from matchwise.models.export.writing import check_format
from matchwise.models.tuning import tunable_weights
from matchwise.progress import progress
from matchwise.storage.atomic import check_new_folder
from matchwise.tables.faq.entries import Entry
from matchwise.tables.faq.reading import count_in_words
from matchwise.text.languages import LANGUAGES, script_of

logger = logging.getLogger(__name__)

# The share of the tuning that runs without the trial's phrasings, before they are asked.
_BEFORE_THE_TRIAL = 0.5
# From this share of phrasings in another script, the English embedder would leave too many unread.
_NOT_ENGLISH = 0.1


def build(
    entries: Sequence[Entry],
    folder: Path,
    *,
    tune: bool,
    embedder: str | None,
    guard: str,
    device: str | None,
    seed: int,
    overwrite: bool,
    int8: bool,
) -> Build:
    if not entries:
        raise MatchwiseError("The FAQ has no entries. Give it one or more, each with a question.")
    if int8:
        check_format("onnx", int8)
    check = partial(_refuse_to_lose_edits, entries, folder, overwrite)
    was_calibrated = False
    if (store := Store(folder)).exists():
        with store.reading() as stored:
            check(stored)
            was_calibrated = calibration_in(stored).source == "queries"
    else:
        check_new_folder(folder)

    language = _language_of(entries)
    encoder = Encoder(Embedder.load(str(resolved(embedder or DEFAULT_EMBEDDERS[language])), device))
    if encoder.plain.is_exported:
        raise MatchwiseError(f"The embedder {encoder.plain.name} is an export. Give its source, and --int8 for speed.")
    if int8:
        require_a_graph(encoder.plain)
    scorer = Scorer(encoder.plain.width, encoder.floor(language), Rarity.among(list(map(texts_of, entries))))
    trial = Trial.draw(entries, seed)
    if tune and _can_tune(entries, encoder):
        encoder, calibration = _tuned(entries, encoder, scorer, trial, seed)
    else:
        calibration = trial.calibration(encoder, scorer) if trial else Calibration()
    built = Build.new(encoder, scorer, guard)
    profiles = encoder.profiles(entries, scorer.rarity)
    export = partial(export_models, built, profiles, form="onnx", int8=True) if int8 else None
    built.write(folder, profiles, calibration, check, export)

    counts = count_in_words(len(entries), sum(len(entry.questions) for entry in entries))
    logger.info("%s: %s, on %s, %s.", folder, counts, encoder.plain.name, "tuned" if encoder.tuned else "untuned")
    logger.info("%s For a precision that holds, run `matchwise faq calibrate` on real queries.", calibration.in_words())
    if not LANGUAGES[language].has_rules and guard == RULES:
        logger.warning(
            "The guard has no rules for %s, so it sees a changed number but no negation. Give a matcher that was "
            "trained on the language with --guard.",
            LANGUAGES[language].name,
        )
    if was_calibrated:
        logger.warning("%s was calibrated on labelled queries, which a build undoes. Calibrate it again.", folder)
    return built


def _language_of(entries: Sequence[Entry]) -> str:
    """The default Chinese embedder is multilingual, so it serves mixed FAQs and other scripts too."""
    scripts = [script_of(entry.questions[0]) for entry in entries]
    if sum(script not in ("en", None) for script in scripts) < _NOT_ENGLISH * len(scripts):
        return "en"
    return "ja" if scripts.count("ja") > scripts.count("zh") / 2 else "zh"


def _can_tune(entries: Sequence[Entry], encoder: Encoder) -> bool:
    if not steps_for(list(map(texts_of, entries))):
        logger.info("Too few entries have a second phrasing or a title to learn from, so the embedder is not tuned.")
        return False
    if not tunable_weights(model_of(encoder.plain)):
        logger.info("%s has only word embeddings, so it is not tuned.", encoder.plain.name)
        return False
    return True


def _tuned(
    entries: Sequence[Entry], encoder: Encoder, scorer: Scorer, trial: Trial | None, seed: int
) -> tuple[Encoder, Calibration]:
    groups, names = list(map(texts_of, entries)), tunable_weights(model_of(encoder.plain))
    encoder, steps, calibration = encoder.with_copy_of(names), steps_for(groups), Calibration()
    titles = {text for entry, group in zip(entries, groups, strict=True) for text in group[len(entry.questions) :]}
    tuner = Tuner(encoder.views[1], names, steps, seed, titles)
    with progress(steps, "Tuning", "step") as advance:
        if trial:
            first = round(steps * _BEFORE_THE_TRIAL)
            tuner.run(list(map(texts_of, trial.kept)), first, advance)
            calibration, steps = trial.calibration(encoder, scorer), steps - first
        tuner.run(groups, steps, advance)
    return encoder, calibration


def _refuse_to_lose_edits(entries: Sequence[Entry], folder: Path, overwrite: bool, stored: Transaction) -> None:
    if (change := Change.plan_rebuild(stored, entries)).losses and not overwrite:
        raise change.refusal(
            folder, f"Pass --overwrite, or build from the file that `matchwise faq list {folder} --output FILE` writes."
        )

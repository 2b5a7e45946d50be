"""Builds an FAQ's folder from its entries, and tunes its embedder on their phrasings."""

import logging
import math
import re
import uuid
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import nn

from matchwise.errors import MatchwiseError
from matchwise.faq.calibration import FAQCalibration
from matchwise.faq.changes import Change
from matchwise.faq.export import export_models
from matchwise.faq.folder import Build, BuildSettings, DualEmbedder, new_folder, rebuilt_folder
from matchwise.faq.guard import RULES, Guard
from matchwise.faq.learning import forget_adopted, with_learned
from matchwise.faq.ngrams import IDF
from matchwise.faq.passages import split_answer
from matchwise.faq.ranking import SHARES_WITH_ANSWERS, SHARES_WITHOUT_ANSWERS, texts_of
from matchwise.faq.store import Store, Transaction
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedder, resolved
from matchwise.models.exports import Target, require_a_graph
from matchwise.models.tuning import TrainingLoop, has_fast_bf16, tunable_weights
from matchwise.progress import progress
from matchwise.storage.atomic import check_new_folder
from matchwise.tables.faq.entries import Entries, Entry
from matchwise.tables.faq.reader import count_in_words
from matchwise.text.cleaning import sameness_key
from matchwise.text.languages import LANGUAGES, UNSPACED_RANGE, identify_language, main_language

logger = logging.getLogger(__name__)

# Each entry's texts.
Groups = Sequence[Sequence[str]]

# From this share of phrasings in other languages, the English embedder would misread too many.
_NOT_ENGLISH = 0.1
_PHRASINGS_IDENTIFIED = 500
# A calibration on queries outlives a rebuild that keeps this share of the phrasings.
_SAME_PHRASINGS = 0.9

# How far the weights stay moved towards the tuned ones (Wortsman et al. 2022). Tuning separates the entries but blurs
# what is out of scope, and the blend keeps both in one model.
_TUNED_SHARE = 0.7
_ENTRIES_A_STEP = 32
_TEXTS_AN_ENTRY = 2
_TEMPERATURE = 0.1
_RATE = 1.5e-4
# The chance that a title is drawn before the phrasings, since it says what they have in common.
_TITLE_FIRST = 0.3
_FEWEST_ENTRIES = 3
_PASSES = 16
_MOST_STEPS = 150
_LONGEST_TEXT = 300
# Leaving words out takes the place of dropout, which is slow on a CPU. A Chinese character counts as a word.
_WORD = re.compile(rf"[{UNSPACED_RANGE}]\s*|[^\s{UNSPACED_RANGE}]+\s*")
_WORDS_LEFT_OUT = 0.1
_FEWEST_WORDS = 4


def build(
    entries: Sequence[Entry],
    store: Store,
    tune: bool,
    embedder_name: str | None,
    guard_name: str | None,
    device: str | None,
    seed: int,
    overwrite: bool,
    int8: bool,
) -> tuple[Build, Guard]:
    """`FAQ.build` describes the arguments."""
    if not entries:
        raise MatchwiseError("The FAQ has no entries. Give it one or more, each with a question.")
    folder, earlier, target = store.folder, None, Target("onnx", int8) if int8 else None
    sheet = entries
    if store.exists():
        with store.reading() as stored:
            entries = with_learned(stored, sheet)
            _checked_rebuild(stored, entries, folder, overwrite)
            earlier = BuildSettings.read(stored)
    else:
        check_new_folder(folder)

    guard = Guard.load(guard_name or (earlier.guard if earlier else RULES), device)
    language = _language_of(entries)
    embedder = DualEmbedder(_load_embedder(embedder_name, language, earlier, folder, device))
    if int8:
        require_a_graph(embedder.untuned)
    untuned_floor = embedder.floor(language)
    if tune and _can_tune(entries, embedder.untuned):
        embedder = _tune(entries, embedder, seed)

    name, is_tuned = embedder.untuned.name, embedder.tuned is not None
    has_answers = 2 * sum(bool(entry.answer) for entry in entries) > len(entries)
    shares = SHARES_WITH_ANSWERS if has_answers else SHARES_WITHOUT_ANSWERS
    scoring = embedder.floor(language), untuned_floor, shares, len(entries)
    settings = BuildSettings(uuid.uuid4().hex[:12], name, guard.name, is_tuned, bool(int8), *scoring)
    idf = IDF.fit([[*texts_of(entry), split_answer(entry.answer)[0]] for entry in entries])
    built, calibration = Build.of(settings, embedder, idf), FAQCalibration.default_for(entries)
    profiles = built.profiles(entries)
    save = partial(export_models, built, profiles, target) if target else embedder.save
    with (rebuilt_folder if earlier else new_folder)(folder, settings, save) as stored:
        if earlier:
            # It is checked again, since the FAQ may have been edited or taught during the tuning.
            entries, made = with_learned(stored, sheet), {profile.entry.id: profile for profile in profiles}
            changed = [entry for entry in entries if entry.id not in made or made[entry.id].entry != entry]
            made |= {profile.entry.id: profile for profile in built.profiles(changed)}
            profiles = [made[entry.id] for entry in entries]
            change = _checked_rebuild(stored, entries, folder, overwrite)
            change.record(stored)
            forget_adopted(stored, sheet)
            calibration = _calibration_to_keep(stored, settings, change) or calibration
        built.fill(stored, profiles)
        calibration.write(stored)

    counts = count_in_words(len(entries), sum(len(entry.questions) for entry in entries))
    logger.info("%s: %s, on %s, %s.", folder, counts, name, "tuned" if is_tuned else "untuned")
    advice = " For a precision that holds, run `matchwise faq calibrate` on real queries."
    logger.info("%s%s", calibration.in_words(), "" if calibration.source == "queries" else advice)
    if guard.name == RULES and not (language in LANGUAGES and LANGUAGES[language].has_rules):
        logger.warning(
            "The guard has no rules for this language, so a query that looks like a phrasing but has other words gets "
            "`review`. To have those checked, give a matcher that was trained on the language with --guard."
        )
    return built, guard


def _checked_rebuild(stored: Transaction, entries: Sequence[Entry], folder: Path, overwrite: bool) -> Change:
    change = Change.plan(stored, Entries(entries), "whole", stored.ids())
    if change.losses and not overwrite:
        listing = f"`matchwise faq list {folder} --output FILE`"
        raise change.refusal(folder, f"Pass --overwrite to go on, or build from the file that {listing} writes.")
    return change


def _calibration_to_keep(stored: Transaction, settings: BuildSettings, change: Change) -> FAQCalibration | None:
    """One that was fitted on queries, if the same models are built again from nearly the same phrasings."""
    if (calibration := FAQCalibration.read(stored)).source != "queries":
        return None
    earlier = BuildSettings.read(stored)
    old, new = (
        {sameness_key(text) for entry in entries.values() if entry for text in entry.questions}
        for entries in (change.before, change.after)
    )
    if (
        all(getattr(earlier, key) == getattr(settings, key) for key in ("embedder", "guard", "is_tuned", "shares"))
        # The floor tells whether a folder of that name now holds another model.
        and math.isclose(earlier.untuned_floor, settings.untuned_floor, abs_tol=1e-3)
        and len(old & new) >= _SAME_PHRASINGS * max(len(old), len(new))
    ):
        return calibration
    logger.warning("The calibration on labelled queries does not fit the new models or phrasings. Calibrate again.")
    return None


def _language_of(entries: Sequence[Entry]) -> str:
    questions = [question for entry in entries for question in entry.questions]
    sample = questions[:: math.ceil(len(questions) / _PHRASINGS_IDENTIFIED)]
    others = [text for text in sample if identify_language(text) not in ("en", None)]
    return "en" if len(others) < _NOT_ENGLISH * len(sample) else main_language(others)


def _load_embedder(
    name: str | None, language: str, earlier: BuildSettings | None, folder: Path, device: str | None
) -> Embedder:
    """By default a rebuild keeps its embedder, unless that is the English one and the FAQ is not English."""
    if name is None and earlier and (language == "en" or earlier.embedder != DEFAULT_EMBEDDERS["en"]):
        try:
            return Embedder.load(earlier.embedder, device, None if earlier.is_exported else earlier.models_in(folder))
        except MatchwiseError as error:
            raise MatchwiseError(f"{error} It is the embedder of {folder}. Name one with --embedder.") from error
    # The default for Chinese is multilingual.
    name = name or DEFAULT_EMBEDDERS.get(language, DEFAULT_EMBEDDERS["zh"])
    if (embedder := Embedder.load(str(resolved(name)), device)).is_exported:
        raise MatchwiseError(f"The embedder {embedder.name} is an export. Give its source, and --int8 for speed.")
    return embedder


def _can_tune(entries: Sequence[Entry], embedder: Embedder) -> bool:
    if not _steps_for(list(map(texts_of, entries))):
        logger.info("Too few entries have a second phrasing or a title to learn from, so the embedder is not tuned.")
        return False
    if not tunable_weights(embedder.model):
        logger.info("%s has only word embeddings, so it is not tuned.", embedder.name)
        return False
    return True


def _tune(entries: Sequence[Entry], embedder: DualEmbedder, seed: int) -> DualEmbedder:
    groups, names = list(map(texts_of, entries)), tunable_weights(embedder.untuned.model)
    embedder, steps = embedder.with_copy_of(names), _steps_for(groups)
    titles = {text for entry, group in zip(entries, groups, strict=True) for text in group[len(entry.questions) :]}
    untuned, tuned = (each.model for each in embedder.models)
    loop = TrainingLoop(tuned, names, steps, _RATE)
    is_bf16 = tuned.device.type == "cpu" and has_fast_bf16()
    with loop.training(seed, dropout=False), progress(steps, "Tuning", "step") as advance:
        for texts, owners in islice(Sampler(seed, titles).batches(groups), steps):
            with torch.autocast("cpu", torch.bfloat16, enabled=is_bf16):
                vectors = loop.embed(texts)
            loop.step(contrastive_loss(vectors, torch.tensor(owners)))
            advance(1)
    for name in names:
        tuned.get_parameter(name).data.lerp_(untuned.get_parameter(name).data, 1 - _TUNED_SHARE)
    return embedder


def _steps_for(groups: Groups) -> int:
    """0 where too few entries have two texts, since only those teach anything."""
    sizes = [len(group) for group in groups if len(group) > 1]
    texts = sum(sizes) if len(sizes) >= _FEWEST_ENTRIES else 0
    return min(_MOST_STEPS, math.ceil(_PASSES * texts / (_ENTRIES_A_STEP * _TEXTS_AN_ENTRY)))


class Sampler:
    """Draws batches of texts, with the position of each one's entry."""

    def __init__(self, seed: int, titles: Collection[str]) -> None:
        self._random, self._titles = np.random.default_rng(seed), titles

    def batches(self, groups: Groups) -> Iterator[tuple[list[str], list[int]]]:
        count = min(len(groups), _ENTRIES_A_STEP)
        each = _ENTRIES_A_STEP * _TEXTS_AN_ENTRY // count
        while True:
            owners = self._random.choice(len(groups), count, replace=False)
            chosen = [(text, int(owner)) for owner in owners for text in self._drawn(groups[owner], each)]
            yield [text for text, _ in chosen], [owner for _, owner in chosen]

    def _drawn(self, group: Sequence[str], count: int) -> list[str]:
        texts = [group[at] for at in self._random.permutation(len(group))]
        if self._random.random() < _TITLE_FIRST:
            texts.sort(key=lambda text: text not in self._titles)
        return [(text if text in self._titles else self._noised(text))[:_LONGEST_TEXT] for text in texts[:count]]

    def _noised(self, text: str) -> str:
        words = _WORD.findall(text)
        kept = [word for word in words if self._random.random() >= _WORDS_LEFT_OUT]
        return "".join(kept).strip() if len(words) >= _FEWEST_WORDS and kept else text


def contrastive_loss(vectors: torch.Tensor, owners: torch.Tensor) -> torch.Tensor:
    """The supervised contrastive loss (Khosla et al. 2020). An entry's only text serves just as a negative."""
    vectors, owners = nn.functional.normalize(vectors.float(), dim=1), owners.to(vectors.device)
    is_self = torch.eye(len(owners), dtype=torch.bool, device=vectors.device)
    logits = (vectors @ vectors.T / _TEMPERATURE).masked_fill(is_self, -math.inf)
    is_positive = (owners[:, None] == owners) & ~is_self
    totals = -logits.log_softmax(dim=1).masked_fill(~is_positive, 0).sum(dim=1)
    return (totals / is_positive.sum(dim=1).clamp(min=1)).sum() / is_positive.any(dim=1).sum().clamp(min=1)

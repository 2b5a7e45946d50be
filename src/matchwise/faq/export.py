"""Turns an FAQ's models into graphs, so that it answers without torch.

The phrasings keep their vectors, so only a query's is rounded.
"""

import gc
import random
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from matchwise._modeling.errors import TOKENIZER_FILES
from matchwise.errors import MatchwiseError
from matchwise.faq.calibration import FAQCalibration
from matchwise.faq.folder import GUARD_FOLDER, TUNED_FOLDER, Build, DualEmbedder
from matchwise.faq.guard import NONE, RULES
from matchwise.faq.ranking import Profile, rank_among, texts_of
from matchwise.faq.store import Store
from matchwise.matcher.folders import export_matcher
from matchwise.models.exports import Agreement, Format, Target, export_embedder
from matchwise.models.graphs import MANIFEST_FILE
from matchwise.results import Pair
from matchwise.storage.atomic import atomic_folder

_QUERIES_TO_CHECK = 100


def export(name: str, folder: Path, form: Format, *, int8: bool = False, pairs: Sequence[Pair] = ()) -> Agreement:
    """The export is checked on the texts of `pairs`, or else on the FAQ's phrasings."""
    if form == "stock":
        raise MatchwiseError(f"{name} is an FAQ, which has no stock form. Choose --format onnx or openvino.")
    target, source = Target(form, int8), Store(name)
    build = Build.load(source, "cpu")
    if build.settings.is_exported:
        raise MatchwiseError(f"{name!r} is an export already. Give the FAQ that it was made from.")
    with source.reading() as stored:
        if not build.is_current(stored):
            raise MatchwiseError(f"{name} was built again just now. Export it once more.")
        profiles, calibration, removed = stored.profiles(), FAQCalibration.read(stored), stored.removed_texts()
        # Without its marks the export would answer otherwise. The review queue and the sample's verdicts stay behind.
        marks = stored.marks()
    embedder, guard = map(_without_path, (build.settings.embedder, build.settings.guard))
    settings = replace(build.settings, embedder=embedder, guard=guard, is_exported=True)
    with atomic_folder(folder) as draft:
        agreement = export_models(build, profiles, target, settings.models_in(draft), pairs)
        # A new store, since the free pages of a copy could still hold paths and removed texts.
        with Store.create(draft).changing() as stored:
            replace(build, settings=settings).fill(stored, profiles)
            calibration.write(stored)
            stored.mark_removed(removed)
            stored.add_marks(marks)
        _narrow_modes(draft, source)
    return agreement


def export_models(
    build: Build, profiles: Sequence[Profile], target: Target, folder: Path, pairs: Sequence[Pair] = ()
) -> Agreement:
    """Writes the embedder, untuned and tuned, and the guard's matcher, into a new folder."""
    texts = [text for pair in pairs for text in pair] or [text for each in profiles for text in texts_of(each.entry)]
    if not texts:
        raise MatchwiseError("The FAQ has no entries to check its export on. Add one first.")
    for view, place in zip(build.embedder.models, (folder, folder / TUNED_FOLDER), strict=False):
        view.model.cpu()
        export_embedder(view, place, target, texts)
    # The two share a tokenizer.
    for name in TOKENIZER_FILES:
        (folder / TUNED_FOLDER / name).unlink(missing_ok=True)
    if (guard := build.settings.guard) not in (RULES, NONE):
        if Path(guard).is_dir() and any(Path(guard).rglob(MANIFEST_FILE)):
            shutil.copytree(guard, folder / GUARD_FOLDER, copy_function=shutil.copyfile)
        else:
            (folder / GUARD_FOLDER).mkdir()
            export_matcher(guard, folder / GUARD_FOLDER, target, pairs)
    agreement = _compare(build, folder, profiles, random.Random(0).sample(texts, min(len(texts), _QUERIES_TO_CHECK)))
    # Windows neither renames nor removes a folder whose files are mapped.
    gc.collect()
    return agreement.require(target)


def _compare(build: Build, folder: Path, profiles: Sequence[Profile], texts: Sequence[str]) -> Agreement:
    exported = DualEmbedder.load_export(folder, build.settings.embedder, is_tuned=build.settings.is_tuned)
    exported = replace(exported, asks_both=build.embedder.asks_both)
    expected, found = (
        list(rank_among(build.scorer, build.scorer.queries(texts, embedder.embed(texts)), profiles))
        for embedder in (build.embedder, exported)
    )
    both = list(zip(expected, found, strict=True))
    differences = np.array([abs(one.scores[:1].sum() - other.scores[:1].sum()) for one, other in both])
    same = float(np.mean([one.best == other.best for one, other in both]))
    return Agreement(len(texts), same, float(differences.mean()), float(differences.max()), "queries", "scores")


def _without_path(model: str) -> str:
    """An export has its own copy of each model, so the name is only a label. It must not pass for a Hub id."""
    return f"./{Path(model).name}" if Path(model).is_absolute() else model


def _narrow_modes(draft: Path, source: Store) -> None:
    """Gives other users no more access to the export than they have to the FAQ."""
    for path in (draft, *draft.rglob("*")):
        allowed = (source.folder if path.is_dir() else source.path).stat().st_mode | 0o700
        # A mounted share has fixed modes, and may refuse.
        with suppress(OSError):
            path.chmod(path.stat().st_mode & allowed)

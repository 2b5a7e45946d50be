"""Turns an FAQ's models into graphs, so that it answers without torch.

The phrasings keep their vectors, so only a query's is rounded.
"""

import gc
import random
import shutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from matchwise.errors import MatchwiseError
from matchwise.faq.encoding import TUNED_FOLDER, Encoder, model_of
from matchwise.faq.folder import GUARD_FOLDER, Build, mark_as_exported
from matchwise.faq.guard import NONE, RULES
from matchwise.faq.index import rank_among
from matchwise.faq.profiles import Profile, texts_of
from matchwise.faq.store import Store
from matchwise.matcher.agreement import Agreement
from matchwise.matcher.exporting import export_matcher
from matchwise.modeling.errors import TOKENIZER_FILES
from matchwise.models.export.embedder import export_embedder
from matchwise.models.export.writing import Format, Target, check_format
from matchwise.models.manifest import MANIFEST_FILE
from matchwise.results import Pair
from matchwise.storage.atomic import atomic_folder

_QUERIES_TO_CHECK = 100


def export(name: str, folder: Path, form: Format, *, int8: bool = False, pairs: Sequence[Pair] = ()) -> Agreement:
    """It is checked on the texts of `pairs`, or else on its own phrasings."""
    if form == "stock":
        raise MatchwiseError(f"{name} is an FAQ, which has no stock form. Choose --format onnx or openvino.")
    check_format(form, int8)
    source = Store(Path(name).expanduser())
    build = Build.load(source, "cpu")
    if build.encoder.plain.is_exported:
        raise MatchwiseError(f"{name!r} is an export already. Give the FAQ that it was made from.")
    with atomic_folder(folder) as draft:
        with source.copy_to(draft).changing() as stored:
            if not build.is_current(stored):
                raise MatchwiseError(f"{name} was built again just now. Export it once more.")
            profiles = stored.profiles()
            mark_as_exported(stored)
        return export_models(build, profiles, build.folder_in(draft), form, int8, pairs)


def export_models(
    build: Build, profiles: Sequence[Profile], folder: Path, form: Format, int8: bool, pairs: Sequence[Pair] = ()
) -> Agreement:
    """Both views of the embedder and the guard's matcher, into a new folder."""
    texts = [text for pair in pairs for text in pair] or [text for own in profiles for text in texts_of(own.entry)]
    if not texts:
        raise MatchwiseError("The FAQ has no entries to check its export on. Add one first.")
    folder.parent.mkdir(exist_ok=True)
    # NNCF talks on standard output, which is for results.
    with TemporaryDirectory(prefix=".matchwise-", dir=folder.parent) as scratch, redirect_stdout(sys.stderr):
        target = Target(form, int8, Path(scratch))
        for view, place in zip(build.encoder.views, (folder, folder / TUNED_FOLDER), strict=False):
            model_of(view).cpu()
            export_embedder(view, place, target, texts)
        # The two views share one.
        for name in TOKENIZER_FILES:
            (folder / TUNED_FOLDER / name).unlink(missing_ok=True)
        if build.guard not in (RULES, NONE):
            _keep_guard(build.guard, folder / GUARD_FOLDER, target, pairs)
    agreement = _compare(build, folder, profiles, random.Random(0).sample(texts, min(len(texts), _QUERIES_TO_CHECK)))
    # Windows neither renames nor removes a folder whose files are mapped.
    gc.collect()
    if not agreement.holds(int8=int8):
        raise MatchwiseError(f"The export disagrees with its source: {agreement}. Nothing was written.")
    return agreement


def _keep_guard(name: str, folder: Path, target: Target, pairs: Sequence[Pair]) -> None:
    if Path(name).is_dir() and any(Path(name).rglob(MANIFEST_FILE)):
        shutil.copytree(name, folder, copy_function=shutil.copyfile)
    else:
        folder.mkdir()
        export_matcher(name, folder, target, pairs)


def _compare(build: Build, folder: Path, profiles: Sequence[Profile], texts: Sequence[str]) -> Agreement:
    exported = Encoder.load_export(folder, build.encoder.plain.name, is_tuned=build.encoder.tuned is not None)
    expected, found = (
        list(rank_among(build.scorer, build.scorer.queries(texts, encoder.encode(texts)), profiles))
        for encoder in (build.encoder, exported)
    )
    both = list(zip(expected, found, strict=True))
    differences = np.array([abs(one.scores[:1].sum() - other.scores[:1].sum()) for one, other in both])
    same = float(np.mean([one.best == other.best for one, other in both]))
    return Agreement(len(texts), same, float(differences.mean()), float(differences.max()), "queries", "scores")

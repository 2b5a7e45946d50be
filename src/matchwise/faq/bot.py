"""`FAQ`: the public face of an FAQ's folder."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, Self, TypeVar

from matchwise.calibration.thresholding import DEFAULT_TARGET_PRECISION, check_target
from matchwise.errors import MatchwiseError
from matchwise.faq.answering import Answerer, RebuiltError
from matchwise.faq.calibrating import calibrate
from matchwise.faq.changes import Change, Mode, StaleChangeError
from matchwise.faq.checking import check
from matchwise.faq.evaluating import evaluate
from matchwise.faq.folder import Build
from matchwise.faq.guard import RULES, Guard
from matchwise.faq.results import Candidate, Finding, Reply
from matchwise.faq.store import Store, Transaction
from matchwise.locks import Lock
from matchwise.matcher.inputs import checked_count, checked_texts
from matchwise.tables.faq.entries import Entry, checked_entries, checked_ids
from matchwise.tables.faq.queries import LabelledQueries, labelled_queries

logger = logging.getLogger(__name__)

Entries = Iterable[Entry | Mapping[str, Any]]
Labelled = str | os.PathLike[str] | Iterable[tuple[str, str | None] | Mapping[str, Any]] | LabelledQueries

_T = TypeVar("_T")

__all__ = ["FAQ", "Candidate", "Reply"]


class FAQ:
    """Answers queries from an FAQ, or says that it cannot. Make one with `build` or `open`.

    Threads may share one, and processes may share its folder. Every call sees the changes that were made before it.
    """

    def __init__(self, store: Store, answerer: Answerer, load: Callable[[], Answerer]) -> None:
        self._store, self._answerer, self._load, self._lock = store, answerer, load, Lock()

    @classmethod
    def build(
        cls,
        entries: Entries,
        folder: str | os.PathLike[str],
        *,
        tune: bool = True,
        embedder: str | os.PathLike[str] | None = None,
        guard: str | os.PathLike[str] = RULES,
        device: str | None = None,
        seed: int = 42,
        overwrite: bool = False,
        int8: bool = False,
    ) -> Self:
        """Write an FAQ's folder, whole or not at all. It takes the place of an FAQ that is there.

        Args:
            entries: What `read_faq` gives, or dicts with `questions` and any of `id`, `answer`, `title` and `fields`.
            tune: Tune the embedder on the phrasings, which takes minutes on a CPU.
            embedder: A sentence-transformers model's name or folder. By default the language's.
            guard: What checks a query that looks like a phrasing: `"rules"`, `"none"`, or a matcher's name or folder.
            device: By default the GPU where there is one, else the CPU.
            overwrite: Go on though entries that were added or changed after the last build would be lost.
            int8: Keep the models as int8 graphs, which answer faster and without torch. It needs the `onnx` extra.
        """
        # Here, since it brings in torch, which an export does without.
        from matchwise.faq.building import build

        checked, path = checked_entries(entries), Path(folder).expanduser()
        if not isinstance(embedder, str | os.PathLike | None):
            raise MatchwiseError(f"The embedder is {embedder!r:.80}. Give a model's name or folder, so it can be kept.")
        if not isinstance(seed, Integral) or seed < 0:
            raise MatchwiseError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
        name, own_guard = None if embedder is None else os.fspath(embedder), Guard.load(os.fspath(guard), device)
        built = build(
            checked,
            path,
            tune=tune,
            embedder=name,
            guard=own_guard.name,
            device=device,
            seed=seed,
            overwrite=overwrite,
            int8=int8,
        )
        if int8:
            return cls.open(path)
        store = Store(path)
        return cls(store, Answerer(store, built, own_guard), partial(_load, store, None, device))

    @classmethod
    def open(
        cls, folder: str | os.PathLike[str], *, guard: str | os.PathLike[str] | None = None, device: str | None = None
    ) -> Self:
        """Load a folder that `build` wrote. `guard` takes the place of the one that it was built with."""
        store = Store(Path(folder).expanduser())
        load = partial(_load, store, None if guard is None else os.fspath(guard), device)
        return cls(store, load(), load)

    def ask(self, queries: Iterable[str], *, top_k: int = 3) -> list[Reply]:
        """A result for each query, with its `top_k` best entries as `candidates`.

        The decision is `match` where `entry` answers the query, `review` where the candidates should be offered, and
        `no_match` where the query is out of scope.
        """
        texts, count = checked_texts(queries, "queries", "Query"), checked_count(top_k, "top_k")
        return self._run(
            lambda own: [reply for batch in own.batches(texts, count) for reply in own.replies(batch, count)]
        )

    def entries(self) -> list[Entry]:
        """All of them, in the order in which they came."""
        with self._store.reading() as stored:
            return stored.entries()

    def get(self, id: str) -> Entry | None:
        """The entry with this id, or None."""
        with self._store.reading() as stored:
            return stored.entry(*checked_ids([id]))

    def add(self, entries: Entries, *, replace: bool = False) -> list[str]:
        """Add entries, all or none. Returns the ids that were there already, and whose entries gain the phrasings.

        Whatever would remove or overwrite text, or undo an earlier edit, is listed in a `MatchwiseError`.

        Args:
            replace: Go on all the same, and leave each of these entries only the phrasings that are given. An answer,
                a title or a field that is not given still stays.
        """
        given = checked_entries(entries)

        def plan(stored: Transaction) -> Change:
            if not replace and not (merge := Change.plan(stored, given, "merge")).losses:
                return merge
            change = Change.plan(stored, given, "replace")
            if not replace:
                raise change.refusal(self._store.folder, "Pass --replace to make all of these changes.")
            return change

        change = self._edit(plan)
        logger.info("%s: %s", self._store.folder, change.summary())
        return [entry.id for entry in given if change.before[entry.id]]

    def put(self, entry: Entry | Mapping[str, Any]) -> Entry:
        """Store one entry exactly as it is given, in the place of any with its id. Returns it."""
        given = checked_entries([entry])
        self._edit(lambda stored: Change.plan(stored, given, "whole"))
        return given[0]

    def remove(self, ids: Iterable[str]) -> None:
        """Remove entries, all or none. An unknown id is an error."""
        checked = checked_ids(ids)
        self._edit(lambda stored: Change.plan(stored, checked_entries([]), "whole", checked))

    def preview(self, entries: Entries = (), *, mode: Mode = "merge", remove: Iterable[str] = ()) -> Change:
        """Work out what these entries would change, for `apply`. Nothing is written.

        Args:
            mode: With `"merge"`, a stored entry gains the given phrasings, and takes the answer, title and fields that
                are given. With `"replace"` it also loses its other phrasings. With `"whole"` it becomes the given one.
            remove: The ids of entries to remove.
        """
        given, ids = checked_entries(entries), checked_ids(remove)
        with self._store.reading() as stored:
            return Change.plan(stored, given, mode, ids)

    def apply(self, change: Change) -> None:
        """Make a previewed change, with its `losses`. It is refused if an edit since then has altered its outcome."""

        def write(answerer: Answerer) -> None:
            # Embedding is slow, so it is done before other writers are locked out.
            profiles = answerer.build.encoder.profiles(change.written, answerer.build.scorer.rarity)
            with self._store.changing() as stored:
                answerer.require_current(stored)
                change.require_current(stored)
                change.write(stored, profiles)

        self._run(write)

    def check_health(self) -> None:
        """Raise a `MatchwiseError` if the folder cannot be read. It runs no model, so it is cheap."""
        self._run(Answerer.check_health)

    def calibrate(
        self, labelled_queries: Labelled, *, target_precision: float = DEFAULT_TARGET_PRECISION
    ) -> dict[str, Any]:
        """Fit the thresholds to real queries, and keep them in the folder. Returns them.

        Args:
            labelled_queries: A file, or `(query, id)` pairs. The id is None where no entry answers the query.
            target_precision: What `match` must reach, by a one-sided 95% bound.
        """
        check_target(target_precision)
        labelled = self._labelled(labelled_queries)
        return self._run(lambda own: calibrate(self._store, own, labelled, float(target_precision)))

    def evaluate(self, labelled_queries: Labelled) -> dict[str, Any]:
        """Accuracy, precision, coverage and out-of-scope recall, beside those of plain nearest neighbour."""
        labelled = self._labelled(labelled_queries)
        return self._run(lambda own: evaluate(self._store, own, labelled))

    def check(self) -> list[Finding]:
        """Entries that overlap, and phrasings that seem to sit in the wrong entry."""
        return self._run(lambda own: check(own.profiles(), own.build.scorer))

    def _edit(self, plan: Callable[[Transaction], Change]) -> Change:
        """Plans again if another writer came between the plan and its writing."""
        while True:
            with self._store.reading() as stored:
                change = plan(stored)
            with suppress(StaleChangeError):
                self.apply(change)
                return change

    def _labelled(self, given: Labelled) -> LabelledQueries:
        with self._store.reading() as stored:
            ids = set(stored.ids())
        return labelled_queries(given, ids)

    def _run(self, job: Callable[[Answerer], _T]) -> _T:
        """Starts again with the new embedder if the folder has been rebuilt."""
        while True:
            answerer = self._answerer
            try:
                return job(answerer)
            except RebuiltError:
                with self._lock:
                    if self._answerer is answerer:
                        self._answerer = self._load()


def _load(store: Store, guard: str | None, device: str | None) -> Answerer:
    built = Build.load(store, device)
    return Answerer(store, built, Guard.load(guard or built.guard, device))

"""`FAQ`, the public class: it builds, asks, edits and calibrates an FAQ's folder."""

import dataclasses
import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np

from matchwise.calibration.thresholds import DEFAULT_TARGET_PRECISION, check_target
from matchwise.errors import MatchwiseError
from matchwise.evaluation.faq import faq_figures
from matchwise.faq.answerer import Answerer, RebuiltError, Reply
from matchwise.faq.calibration import FAQCalibration, LabelledRankings
from matchwise.faq.changes import Change, Mode, StaleChangeError
from matchwise.faq.check import Finding, check
from matchwise.faq.folder import Build
from matchwise.faq.guard import Guard
from matchwise.faq.marks import MARKED_WRONG
from matchwise.faq.precision import Precision, fit_to_sample, record_checks
from matchwise.faq.review_queue import ReviewQueue
from matchwise.faq.store import Store, Transaction
from matchwise.faq.suggest import SampledAnswer, Suggestions, counted_queries, suggest
from matchwise.matcher.inputs import checked_count, checked_texts
from matchwise.tables.faq.entries import Entries, Entry, checked_entries, checked_ids
from matchwise.tables.faq.marks import Mark, Marks, checked_marks
from matchwise.tables.faq.queries import LabelledQueries, labelled_queries
from matchwise.threads import Lock

logger = logging.getLogger(__name__)

GivenEntries = Iterable[Entry | Mapping[str, Any]]
Labelled = str | os.PathLike[str] | Iterable[tuple[str, str | None] | Mapping[str, Any]] | LabelledQueries

_T = TypeVar("_T")
_QUERIES = "queries", "Query"
_OVERWRITE = "Pass --overwrite (overwrite=True) to make just these changes."
_REPLACE = " With --replace, the entries that are given would also lose every phrasing that is not."


class FAQ:
    """Answers queries from an FAQ, or says that it cannot. Make one with `build` or `open`.

    Threads may share one, and processes may share its folder. Every call sees the changes that were made before it.
    """

    def __init__(self, store: Store, answerer: Answerer, load: Callable[[], Answerer]) -> None:
        self._store, self._answerer, self._load, self._lock = store, answerer, load, Lock()

    @classmethod
    def build(
        cls,
        entries: GivenEntries,
        folder: str | os.PathLike[str],
        *,
        tune: bool = True,
        embedder: str | os.PathLike[str] | None = None,
        guard: str | os.PathLike[str] | None = None,
        device: str | None = None,
        seed: int = 42,
        overwrite: bool = False,
        int8: bool = False,
    ) -> Self:
        """Write an FAQ's folder, whole or not at all.

        It takes the place of an FAQ that is there, and keeps that one's embedder and guard unless others are given. It
        also keeps a calibration on labelled queries, if the models and nearly all phrasings are the same.

        Args:
            entries: What `read_faq` gives, or dicts with `questions` and any of `id`, `answer`, `title` and `fields`.
            tune: Tune the embedder on the phrasings, which takes a minute or more on a CPU.
            embedder: A sentence-transformers model's name or folder. By default the language's.
            guard: What checks a query that looks like a phrasing: `"rules"` by default, `"none"`, or a matcher.
            device: By default the GPU where there is one, else the CPU.
            overwrite: Go on though this removes or overwrites text in the FAQ that is there, or undoes an edit.
            int8: Keep the models as int8 graphs, which answer faster and without torch. It needs the `onnx` extra.
        """
        # Imported here, since it brings in torch, which an export does without.
        from matchwise.faq.build import build

        if not isinstance(embedder, str | os.PathLike | None):
            raise MatchwiseError(f"The embedder is {embedder!r:.80}. Give a model's name or folder, so it can be kept.")
        if not isinstance(seed, Integral) or seed < 0:
            raise MatchwiseError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
        checked, store = checked_entries(entries), Store(folder)
        built, loaded_guard = build(checked, store, tune, _name(embedder), _name(guard), device, seed, overwrite, int8)
        if int8:
            return cls.open(folder)
        return cls(store, Answerer(store, built, loaded_guard), partial(_load, store, None, device))

    @classmethod
    def open(
        cls, folder: str | os.PathLike[str], *, guard: str | os.PathLike[str] | None = None, device: str | None = None
    ) -> Self:
        """Load a folder that `build` wrote. `guard` takes the place of the one that it was built with."""
        store = Store(folder)
        load = partial(_load, store, _name(guard), device)
        return cls(store, load(), load)

    def ask(self, queries: Iterable[str], *, top_k: int = 3) -> list[Reply]:
        """A result for each query, with its `top_k` best entries as `candidates`.

        The decision is `match` where `entry` answers the query, `review` where the candidates should be offered, and
        `no_match` where the query is out of scope.
        """
        texts, count = checked_texts(queries, *_QUERIES), checked_count(top_k, "top_k")

        def ask(answerer: Answerer) -> list[Reply]:
            return [reply for batch in answerer.rank(texts, count) for reply in answerer.replies(*batch, count)]

        return self._run(ask)

    def entries(self) -> list[Entry]:
        """All entries, in the order in which they were added."""
        with self._store.reading() as stored:
            return stored.entries()

    def get(self, id: str) -> Entry | None:
        """The entry with this id, or None."""
        with self._store.reading() as stored:
            return stored.entry(*checked_ids([id]))

    def add(self, entries: GivenEntries, *, overwrite: bool = False, replace: bool = False) -> list[str]:
        """Add entries, all or none. Returns the ids of those that were there already, which gain the phrasings.

        Whatever would remove or overwrite text, or undo an earlier edit, is listed in a `MatchwiseError`. It also takes
        what `read_faq` gives for a review sheet.

        Args:
            overwrite: Make the listed changes. An answer, a title or a field that is not given still stays.
            replace: As `overwrite`, and also leave each of these entries only the phrasings that are given.
        """
        given = _checked(entries)

        def plan(stored: Transaction) -> Change:
            change = Change.plan(stored, given, "replace" if replace else "merge")
            if change.losses and not (overwrite or replace):
                raise change.refusal(self._store.folder, _OVERWRITE + _REPLACE * (not isinstance(given, Marks)))
            if change.doubt and not overwrite:
                raise MatchwiseError(f"{change.doubt} Correct the id, or pass --overwrite to add it as a new entry.")
            return change

        change = self._edit(plan)
        logger.info("%s: %s", self._store.folder, change.summary())
        for note in change.notes:
            logger.warning(note)
        return [id for id, entry in change.before.items() if entry]

    def put(self, entry: Entry | Mapping[str, Any]) -> Entry:
        """Store one entry exactly as it is given, in the place of any with its id. Returns it."""
        given = checked_entries([entry])
        self._edit(lambda stored: Change.plan(stored, given, "whole"))
        return given[0]

    def remove(self, ids: Iterable[str]) -> None:
        """Remove entries, all or none. An unknown id is an error."""
        checked = checked_ids(ids)
        self._edit(lambda stored: Change.plan(stored, Entries(), "whole", checked))

    def preview(self, entries: GivenEntries = (), *, mode: Mode = "merge", remove: Iterable[str] = ()) -> Change:
        """Work out what these entries would change, for `apply`. Nothing is written.

        Args:
            mode: With `"merge"`, a stored entry gains the given phrasings, and takes the answer, title and fields that
                are given. With `"replace"` it also loses its other phrasings. With `"whole"` it becomes the given one.
            remove: The ids of entries to remove.
        """
        given, ids = _checked(entries), checked_ids(remove)
        with self._store.reading() as stored:
            return Change.plan(stored, given, mode, ids)

    def apply(self, change: Change) -> None:
        """Make a previewed change, with its `losses`. It is refused if an edit since then has altered its outcome."""

        def write(answerer: Answerer) -> None:
            # Embedding is slow, so it is done before other writers are locked out.
            profiles = answerer.build.profiles(change.written)
            replies = self.ask([mark.query for mark in change.marks.sampled], top_k=1)
            with self._store.changing() as stored:
                answerer.require_current(stored)
                change.require_current(stored)
                change.write(stored, profiles)
                record_checks(stored, change.marks.sampled, replies)

        self._run(write)
        if isinstance(change.given, Marks) and (queue := ReviewQueue.find(self._store.path.parent)):
            queue.settle(change.marks.given, change.marks.undone)

    def suggest(self, queries: Iterable[str] | Mapping[str, int] | None = None) -> Suggestions:
        """Groups of like queries that get no answer, the largest first. The list's `sample` has some that get one.

        Args:
            queries: A log, or how often each query was asked. By default those that `serve --collect` kept.
        """
        entries = {entry.id: entry for entry in self.entries()}
        if queries is not None:
            return self._run(partial(suggest, times=counted_queries(queries), entries=entries))
        if (queue := ReviewQueue.find(self._store.path.parent)) is None:
            raise MatchwiseError(
                f"{self._store.folder} has no review queue. Give a log of queries, or collect them with `matchwise "
                f"serve --faq {self._store.folder} --collect`."
            )
        sample = [SampledAnswer(id, query, entries[entry]) for id, query, entry in queue.sample() if entry in entries]
        return Suggestions(self._run(partial(suggest, times=queue.waiting(), entries=entries)), sample)

    def mark(self, marks: Iterable[Mark | Mapping[str, Any]], *, overwrite: bool = False) -> None:
        """Say what the bot should do with queries, all or none. Marks outlive a rebuild.

        Args:
            marks: Dicts with a `query` and a `verdict`. With `"right"`, the query becomes a phrasing of `entry`, or of
                a new entry with an `answer`. With `"wrong"`, `entry` or else the query's best one no longer answers it
                or its near rewordings. With `"out_of_scope"`, none does. `sample` is a sampled answer's id.
            overwrite: Go on though this removes a phrasing that was learned, or overwrites an answer.
        """
        given = checked_marks(marks).marks
        for at, mark in enumerate(given):
            if mark.verdict == "wrong" and mark.entry is None:
                (reply,) = self.ask([mark.query], top_k=1)
                # A second click must not rule out the next best entry as well.
                if reply.reason == MARKED_WRONG or not reply.candidates:
                    raise MatchwiseError(f"The bot does not answer {mark.query!r:.80}. Name the entry that is wrong.")
                given[at] = dataclasses.replace(mark, entry=reply.candidates[0].id)
        self.add(Marks(given), overwrite=overwrite)

    def marks(self) -> list[Mark]:
        """The marks that are in effect, the oldest first. A phrasing that was learned has the verdict `"right"`."""
        with self._store.reading() as stored:
            return stored.marks()

    def unmark(self, queries: Iterable[str]) -> None:
        """Undo the marks of these queries, all or none. An entry that loses its last phrasing is removed.

        A sampled answer's id in the place of a query only takes that answer out of the precision.
        """
        self.add(Marks(undone=checked_texts(queries, *_QUERIES)), overwrite=True)

    def precision(self) -> Precision:
        """How often the bot's answers are right, by the marks on its sampled answers."""
        with self._store.reading() as stored:
            return Precision.read(stored)

    def check_health(self) -> None:
        """Raise a `MatchwiseError` if the folder cannot be read. It runs no model, so it is cheap."""
        self._run(Answerer.check_health)

    def calibrate(
        self,
        labelled_queries: Labelled | None = None,
        *,
        target_precision: float = DEFAULT_TARGET_PRECISION,
        replace: bool = False,
    ) -> dict[str, Any]:
        """Fit the thresholds to real queries, and keep them in the folder. Returns them.

        Args:
            labelled_queries: A file, or `(query, id)` pairs. The id is None where no entry answers the query. By
                default the marks on sampled answers are used, which can raise the threshold of `match`.
            target_precision: What `match` must reach.
            replace: Go on though the present thresholds were fitted on over twice as many queries.
        """
        check_target(target_precision)
        if labelled_queries is None:
            with self._store.changing() as stored:
                return fit_to_sample(stored, float(target_precision))
        labelled = self._labelled(labelled_queries)
        if not any(labelled.ids):
            raise MatchwiseError(f"In {labelled.name}, every query is out of scope. Add some with their entry's id.")

        def fit(answerer: Answerer) -> dict[str, Any]:
            rankings = [ranking for batch, _ in answerer.rank(labelled.texts) for ranking in batch]
            sample = LabelledRankings(rankings, labelled.ids)
            may_match = np.array([reason is None for reason in answerer.objections(rankings, [True] * len(rankings))])
            fitted = sample.fit(may_match, float(target_precision), FAQCalibration.default_for(answerer.entries()))
            with self._store.changing() as stored:
                answerer.require_current(stored)
                earlier = FAQCalibration.read(stored)
                if not replace:
                    fitted.require_enough_to_replace(earlier)
                dataclasses.replace(fitted, fingerprint=_fingerprint(labelled)).write(stored)
            if queue := ReviewQueue.find(self._store.path.parent):
                # It lacks the answers that a lower threshold adds, so it is no longer a fair sample.
                queue.empty_the_sample()
            return sample.report(fitted, earlier, may_match)

        return self._run(fit)

    def evaluate(self, labelled_queries: Labelled) -> dict[str, Any]:
        """Accuracy, precision, coverage and out-of-scope recall, beside those of plain nearest neighbour."""
        labelled = self._labelled(labelled_queries)

        def measure(answerer: Answerer) -> dict[str, Any]:
            batches = list(answerer.rank(labelled.texts))
            rankings, calibration = [ranking for batch, _ in batches for ranking in batch], batches[-1][1]
            replies = answerer.replies(rankings, calibration, 1)
            return faq_figures(labelled.ids, replies, *answerer.nearest_phrasings(labelled.texts)) | {
                "own_phrasings": sum(ranking.is_phrasing for ranking in rankings),
                "thresholds": calibration.summary(),
                "calibrated_on_these": calibration.fingerprint == _fingerprint(labelled),
            }

        return self._run(measure)

    def check(self) -> list[Finding]:
        """Entries that overlap, and phrasings that seem to sit in the wrong entry."""
        return self._run(lambda answerer: check(answerer.entries(), answerer.build))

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
        """Runs the job, and starts it again with the new models if the folder has been rebuilt."""
        while True:
            answerer = self._answerer
            try:
                return job(answerer)
            except RebuiltError:
                with self._lock:
                    if self._answerer is answerer:
                        self._answerer = self._load()


def _checked(entries: GivenEntries) -> Entries:
    return entries if isinstance(entries, Marks) else checked_entries(entries)


def _name(model: str | os.PathLike[str] | None) -> str | None:
    return None if model is None else os.fspath(model)


def _load(store: Store, guard: str | None, device: str | None) -> Answerer:
    built = Build.load(store, device)
    return Answerer(store, built, Guard.load(guard or built.settings.guard_in(store.path.parent), device))


def _fingerprint(labelled: LabelledQueries) -> str:
    return hashlib.sha256(json.dumps(sorted(labelled.texts)).encode()).hexdigest()

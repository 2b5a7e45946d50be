"""Asks a stored FAQ: ranks each query's entries as they stand at that moment, and decides."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise

from matchwise.faq.calibration import FAQCalibration
from matchwise.faq.folder import Build
from matchwise.faq.guard import Guard, Proposal
from matchwise.faq.marks import MARKED_OUT_OF_SCOPE, MARKED_WRONG, MarkIndex
from matchwise.faq.ngrams import words
from matchwise.faq.ranking import EntryIndex, Profile, Query, Ranking
from matchwise.faq.spelling import KEYS, Speller
from matchwise.faq.store import Store, Transaction
from matchwise.lexicons.dictionaries import dictionary_tags
from matchwise.matcher.inputs import Preparation
from matchwise.matcher.neighbours import ChangeLog, ExactIndex
from matchwise.models.embedders import Embedder
from matchwise.models.unread import unread_by_embedder
from matchwise.progress import progress
from matchwise.results import Decision, Pair
from matchwise.tables.faq.entries import Entry
from matchwise.text.cleaning import clean
from matchwise.text.languages import identify_language, script_of
from matchwise.threads import Lock

SCORE_DIGITS = 6
# A writer waits while one batch is read.
_QUERIES_AT_ONCE = 512
_PROFILES_KEPT = 2048
_TRIMMING = Preparation(cleans=False, keeps_order=True, trims=True)
_PHRASINGS_IDENTIFIED = 10
_GREETING = re.compile(
    r"(h+i+|he+y+a?|h[ae]l+o+|hiya|howdy|yo|hola|greetings|(good)?(morning|afternoon|evening)|good(day|night)"
    r"|howareyou(doing)?(today)?|thanks?(you)?(verymuch|somuch|alot)?|thx|cheers|(good)?bye"
    r"|[你您]们?好|[哈嗨][喽啰罗]?|在[吗么嘛]|在不在|有人在?[吗么]|(早上|上午|中午|下午|晚上)好|早安?|晚安|谢谢[你您]?|多谢|再见|拜拜"
    r"|こんにち[はわ]|こんばん[はわ]|おはよう(ございます)?|(どうも)?ありがとう(ございま(す|した))?|さようなら|はじめまして)"
)
_ADDRESS = r"(there|all|everyone|team|bot|sir|madam|guys|friend|亲|老板|客服|[啊呀哦啦])"
_ONLY_GREETINGS = re.compile(rf"{_ADDRESS}?({_GREETING.pattern}{_ADDRESS}?){{1,3}}")
_LONGEST_GREETING = 40
_SHORTEST_RUN = 4


@dataclass(frozen=True, slots=True)
class Candidate:
    """An entry, with the `phrasing` of it that is nearest to the query.

    `passage` is the sentence of its answer that counted for more than that phrasing, if one did.
    """

    id: str
    score: float
    phrasing: str
    answer: str | None
    passage: str | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    """`score` is how near the best entry is, and `confidence` the probability that it answers the query.

    `entry` is None at `no_match`. `reason` says what held an answer back, where that was not one of the two numbers:
    `marked_wrong`, `marked_out_of_scope`, `greeting`, `noise`, `language`, `unread`, or the guard's objection. That is
    `unchecked` in a language for which the guard has no rules.
    """

    query: str
    decision: Decision
    score: float
    entry: Entry | None
    candidates: list[Candidate]
    confidence: float
    reason: str | None


class RebuiltError(Exception):
    """The folder was built again, so its vectors are no longer this embedder's."""


class Answerer:
    """Serves one build of one folder. Threads may share it."""

    def __init__(self, store: Store, build: Build, guard: Guard) -> None:
        self.build, self._store, self._guard = build, store, guard
        self._index, self._log, self._lock = EntryIndex(build.scorer), ChangeLog(), Lock()
        # By key. Reading a shortlist from the store would take longer than embedding its query.
        self._profiles: dict[int, Profile] = {}
        self._corrected = Speller(store).corrected if build.settings.corrects_typos else list
        self._marks = MarkIndex(lambda texts: build.embedder.embed(self._corrected(texts)), build.scorer.floor)

    def require_current(self, stored: Transaction) -> None:
        if not self.build.is_current(stored):
            raise RebuiltError

    def check_health(self) -> None:
        with self._store.reading() as stored:
            self.require_current(stored)

    def entries(self) -> list[Entry]:
        with self._store.reading() as stored:
            self.require_current(stored)
            return stored.entries()

    def rank(self, texts: Sequence[str], top_k: int = 1) -> Iterator[tuple[list[Ranking], FAQCalibration]]:
        """The rankings in batches, each with the calibration of its moment."""
        with progress(len(texts), "Asking", "query") as advance:
            for start in range(0, len(texts), _QUERIES_AT_ONCE):
                part = self._corrected(typed := texts[start : start + _QUERIES_AT_ONCE])
                queries = self.build.scorer.queries(part, self.build.embedder.embed(part))
                yield self._rank_batch([replace(q, typed=text) for q, text in zip(queries, typed, strict=True)], top_k)
                advance(len(part))

    def replies(self, rankings: Sequence[Ranking], calibration: FAQCalibration, top_k: int) -> list[Reply]:
        decisions = [calibration.decide(ranking) for ranking in rankings]
        reasons = self.objections(rankings, [decision == "match" for decision in decisions])
        replies = []
        for ranking, decision, reason in zip(rankings, decisions, reasons, strict=True):
            candidates = self._candidates(ranking, top_k)
            score, confidence = candidates[0].score if candidates else 0.0, calibration.confidence(ranking)
            if reason in ("greeting", "noise"):
                decision, confidence = "no_match", 0.0
            elif reason:
                decision = "review"
            entry, confidence = None if decision == "no_match" else ranking.best, round(confidence, SCORE_DIGITS)
            reply = Reply(ranking.query.typed, decision, score, entry, candidates, confidence, reason)
            reply = self._with_marks(reply, ranking, calibration, top_k)
            replies.append(replace(reply, entry=_copy_of(reply.entry)) if reply.entry else reply)
        return replies

    def _with_marks(self, reply: Reply, ranking: Ranking, calibration: FAQCalibration, top_k: int) -> Reply:
        """A wrong entry is not even offered. The next one is no likelier for that, so it is never a `match`."""
        is_out_of_scope, wrong = self._marks.about(reply.query, ranking)
        if is_out_of_scope:
            return replace(reply, decision="no_match", entry=None, confidence=0.0, reason=MARKED_OUT_OF_SCOPE)
        if not wrong:
            return reply
        others = [each for each in self._candidates(ranking, top_k + len(wrong)) if each.id not in wrong][:top_k]
        if reply.candidates[0].id not in wrong:
            return replace(reply, candidates=others)
        score = others[0].score if others else 0.0
        entries = (profile.entry for profile in ranking.profiles if profile.entry.id not in wrong)
        entry = next(entries, None) if score >= calibration.no_match else None
        return Reply(reply.query, "review" if entry else "no_match", score, entry, others, 0.0, MARKED_WRONG)

    def objections(self, rankings: Sequence[Ranking], is_proposed: Sequence[bool]) -> list[str | None]:
        """What overrules each query's scores, if anything. The guard sees only the entries proposed as answers."""
        found = [_small_talk_in(ranking) or self._unknown_language_in(ranking) for ranking in rankings]
        proposals = {}
        for at, ranking in enumerate(rankings):
            if is_proposed[at] and not found[at] and not ranking.is_phrasing:
                phrasings = self.build.scorer.phrasings(ranking.query, best := ranking.profiles[0])
                proposals[at] = Proposal(ranking.query.text, best.entry, phrasings)
        pairs = [(clean(proposal.query), clean(proposal.phrasings[0])) for proposal in proposals.values()]
        reasons, unread = self._guard.objections([*proposals.values()]), _are_unread(self.build.embedder.untuned, pairs)
        for at, reason, is_unread in zip(proposals, reasons, unread, strict=True):
            found[at] = reason or ("unread" if is_unread else None)
        return found

    def nearest_phrasings(self, texts: Sequence[str]) -> tuple[list[str | None], list[float]]:
        """An evaluation's baseline: the entry and the cosine of each text's nearest phrasing, with no tuning."""
        embedder, index = self.build.untuned().embedder, ExactIndex(self.build.scorer.width)
        entries = self.entries()
        if ids := [entry.id for entry in entries for _ in entry.questions]:
            index.add(range(len(ids)), embedder.embed([text for entry in entries for text in entry.questions]))
        found = index.nearest(embedder.embed(texts), 1)
        return [ids[hits[0][1]] if hits else None for hits in found], [hits[0][0] if hits else 0 for hits in found]

    def _unknown_language_in(self, ranking: Ranking) -> str | None:
        """An embedder is taken to know the languages of the nearest phrasings, and those that it can translate."""
        if ranking.is_phrasing or not ranking.profiles or not (language := identify_language(ranking.query.text)):
            return None
        phrasings = [text for profile in ranking.profiles for text in profile.entry.questions[:2]]
        # A short text in Latin letters may pass for English, which is what `script_of` calls all such texts.
        language_of = script_of if language == "en" else identify_language
        is_known = language in map(language_of, phrasings[:_PHRASINGS_IDENTIFIED])
        return None if is_known or language in self.build.embedder.languages else "language"

    def _candidates(self, ranking: Ranking, top_k: int) -> list[Candidate]:
        candidates = []
        for profile, score in zip(ranking.profiles[:top_k], ranking.scores.tolist(), strict=False):
            entry, phrasing = profile.entry, self.build.scorer.phrasings(ranking.query, profile)[0]
            passage = self.build.scorer.passage(ranking.query, profile)
            candidates.append(Candidate(entry.id, round(score, SCORE_DIGITS), phrasing, entry.answer, passage))
        return candidates

    def _rank_batch(self, queries: Sequence[Query], top_k: int) -> tuple[list[Ranking], FAQCalibration]:
        with self._lock, self._store.reading() as stored:
            self.require_current(stored)
            self._catch_up(stored)
            self._marks.catch_up(stored)
            calibration, found = FAQCalibration.read(stored), []
            owners = [_owner(stored, self._marks.as_learned(stored, q.typed), q.text) for q in queries]
            shortlists = self._index.shortlists(queries, owners, top_k)
            for query, owner, (keys, overlaps) in zip(queries, owners, shortlists, strict=True):
                self._profiles |= {key: stored.profile(key) for key in keys if key not in self._profiles}
                found.append((query, [self._profiles[key] for key in keys], overlaps, owner and keys.index(owner)))
        return [self.build.scorer.rank(*each) for each in found], calibration

    def _catch_up(self, stored: Transaction) -> None:
        """Brings the index to the store's state. After a backup was restored, it starts over."""
        starts_over, removed = self._log.catch_up(stored.connection)
        if starts_over:
            self._index = EntryIndex(self.build.scorer)
        if starts_over or removed or len(self._profiles) > _PROFILES_KEPT:
            self._profiles = {}
        if removed:
            self._index.remove(removed)
        self._index.add(stored.centroids_after(self._index.last_key))


def _copy_of(entry: Entry) -> Entry:
    """The caller may change it, and the original serves later queries."""
    return replace(entry, questions=list(entry.questions), fields=deepcopy(entry.fields))


def _owner(stored: Transaction, query: str, corrected: str) -> int | None:
    """The key of the entry that has the query as a phrasing. Of several, it is the one that spells it most alike."""
    keys = stored.owners(query) or (stored.owners(corrected) if corrected != query else {})
    if len(keys) < 2:
        return next(iter(keys), None)
    spellings = {text: key for key in keys for text in stored.profile(key).entry.questions}
    return spellings[get_close_matches(query, spellings, 1, cutoff=0)[0]]


def _are_unread(embedder: Embedder, pairs: Sequence[Pair]) -> list[bool]:
    """Whether the embedder missed the part in which a query and a phrasing differ, so that its score says nothing.

    That part is past its limit, drowned by a long shared opening or ending, or outside its vocabulary in both texts. An
    emoji that only one of the two has is an ornament.
    """
    truncated, unread = unread_by_embedder(embedder, pairs)
    missed = [_TRIMMING.pair(pair) != pair for pair in pairs]
    for at, gaps in enumerate(unread or ()):
        missed[at] |= gaps is not None and (all(gaps.spans) or (truncated is not None and bool(truncated[at])))
    return missed


def _small_talk_in(ranking: Ranking) -> str | None:
    """`"greeting"` or `"noise"` for a text that asks nothing, unless the best entry is about just that."""
    text, questions = ranking.query.text, ranking.best.questions if ranking.best else []
    if ranking.is_phrasing:
        return None
    if _is_greeting(text):
        return None if any(map(_is_greeting, questions)) else "greeting"
    if not (found := words(text)):
        return "noise"
    return "noise" if _is_keyboard_noise(found) and set(found).isdisjoint(words(" ".join(questions))) else None


def _is_greeting(text: str) -> bool:
    """Thanks and farewells count as greetings."""
    letters = "".join(words(text))
    return len(letters) <= _LONGEST_GREETING and bool(_ONLY_GREETINGS.fullmatch(letters))


def _is_keyboard_noise(found: list[str]) -> bool:
    is_mashed = [_is_mashed(word) for word in found if len(word) >= _SHORTEST_RUN]
    return bool(is_mashed) and all(is_mashed) and not any(word in dictionary_tags("en") for word in found if word[2:])


def _is_mashed(word: str) -> bool:
    """Whether it is one key held down, a run of neighbouring keys, or letters that cannot be spoken."""
    if len(set(word)) == 1:
        return True
    if not set(word) <= KEYS.keys():
        return False
    steps = [(abs(a[0] - b[0]), abs(a[1] - b[1])) for a, b in pairwise(map(KEYS.__getitem__, word))]
    runs_along = sum(rows == 0 and keys <= 1 for rows, keys in steps) >= 0.6 * len(steps)
    stays_in_a_row = len(steps) >= 5 and all(rows == 0 for rows, _ in steps)
    return runs_along or stays_in_a_row or bool(re.search("[^aeiouy]{6}|^[^aeiouy]{5}", word))

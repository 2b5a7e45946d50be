"""Turns a person's marks into changes of an FAQ, and keeps them with their entries through edits and rebuilds."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from matchwise.errors import MatchwiseError
from matchwise.faq.marks import by_query, key_of
from matchwise.faq.ngrams import words
from matchwise.faq.store import Transaction
from matchwise.storage.cache import digest
from matchwise.tables.faq.entries import Entries, Entry, checked_entries
from matchwise.tables.faq.marks import Mark, Marks
from matchwise.tables.faq.queries import unknown_id
from matchwise.tables.messages import counted, quoted_list, shown
from matchwise.text.cleaning import clean, sameness_key
from matchwise.text.masking import MASK, masked

logger = logging.getLogger(__name__)

# Such an id may only number a row, and stand for another entry in the next file.
NUMBERED_ID = re.compile(r"\D*(\d{1,9})\W?")

EntriesById = Mapping[str, Entry | None]


@dataclass(frozen=True)
class MarkChange:
    """The marks that are `added` and `removed`. `sampled` are the verdicts on sampled answers that are news."""

    added: list[Mark] = field(default_factory=list)
    removed: list[Mark] = field(default_factory=list)
    sampled: list[Mark] = field(default_factory=list)
    undone: list[str] = field(default_factory=list)
    given: list[Mark] = field(default_factory=list)
    blank_rows: int = 0

    @classmethod
    def plan(cls, stored: Transaction, marks: Marks) -> Self:
        """A new mark takes the place of those that contradict it."""
        given, earlier = _resolved(stored, marks), by_query(stored.marks())
        added, removed = [], []
        for query in marks.undone:
            found = earlier.get(sameness_key(query)) or earlier.get(key_of(query), [])
            if not found and not stored.has_check(query, digest(key_of(query))):
                raise MatchwiseError(f"Nothing was undone, since {shown(query)} has no mark. `faq marks` lists them.")
            removed += found
        for key, alike in by_query(given).items():
            for mark in alike:
                if any(_contradicts(mark, other) for other in alike):
                    raise _error(marks, mark, f"the marks of {shown(mark.query)} contradict each other. Keep one")
                removed += [old for old in earlier.get(key, ()) if _contradicts(mark, old)]
                entry = None if mark.verdict == "out_of_scope" else mark.entry
                kept = Mark(mark.query, mark.verdict, entry)
                is_known = any((old.verdict, old.entry) == (mark.verdict, entry) for old in earlier.get(key, ()))
                if mark.verdict != "right" and not is_known:
                    earlier.setdefault(key, []).append(kept)
                    added.append(kept)
        sampled = [mark for mark in given if mark.sample and stored.was_right(mark.sample) != (mark.verdict == "right")]
        return cls(added, list(dict.fromkeys(removed)), sampled, marks.undone, given, marks.blank_rows)

    def entries(self) -> Entries:
        """What the entries gain."""
        learned: dict[str | None, list[Mark]] = {}
        for mark in self.given:
            if mark.is_learned:
                learned.setdefault(mark.entry, []).append(mark)
        return checked_entries(
            {"id": id, "questions": [mark.query for mark in marks], "answer": max(m.answer or "" for m in marks)}
            for id, marks in learned.items()
        )

    def teaching(self, before: EntriesById, entries: Iterable[Entry]) -> Self:
        """Also marks the phrasings that these entries gain as learned."""
        known = _owners(before.values())
        gained = [(text, e.id) for e in entries for text in e.questions if known.get(sameness_key(text)) != e.id]
        return replace(self, added=self.added + [Mark(text, "right", id) for text, id in gained])

    def summary(self) -> list[str]:
        """The learned phrasings are left out, since they are counted as phrasings."""
        counts = Counter(f"marked {mark.verdict.replace('_', ' ')}" for mark in self.added if not mark.is_learned)
        counts["unmarked"] = len(self.undone)
        parts = [f"{counted(count, 'query')} {what}" for what, count in counts.items() if count]
        parts += [f"{counted(len(self.sampled), 'sampled answer')} marked"] * bool(self.sampled)
        return parts + [f"{counted(self.blank_rows, 'blank row')} skipped"] * bool(self.blank_rows)

    def write(self, stored: Transaction, before: EntriesById, after: EntriesById) -> None:
        stored.remove_marks(self.removed)
        _follow_entries(stored, before, after)
        stored.add_marks(self.added)
        for query in self.undone:
            stored.remove_checks(query, digest(key_of(query)))


def with_learned(stored: Transaction, sheet: Sequence[Entry]) -> list[Entry]:
    """The entries to rebuild from: the owner's, with the phrasings and the new entries that were learned since."""
    marks, entries, owners = stored.marks(), {entry.id: entry for entry in sheet}, _owners(sheet)
    learned, earlier = _learned_keys(marks), stored.entries()
    successors = _successors(earlier, sheet, marks)
    for old in earlier:
        kept = [text for text in old.questions if (key := sameness_key(text)) in learned and key not in owners]
        if old.id in successors:
            entry = entries[successors[old.id]]
            entries[entry.id] = replace(entry, questions=entry.questions + kept)
        elif kept == old.questions and old.id not in entries:
            entries[old.id] = old
    return list(entries.values())


def forget_adopted(stored: Transaction, sheet: Sequence[Entry]) -> None:
    """A learned phrasing that is in the owner's sheet is the owner's from then on, and goes when the sheet drops it."""
    owners, learned = _owners(sheet), [mark for mark in stored.marks() if mark.is_learned]
    stored.remove_marks(adopted := [mark for mark in learned if sameness_key(mark.query) in owners])
    if kept := len(learned) - len(adopted):
        logger.info("Kept %s that the file lacks. `matchwise faq marks` lists them.", counted(kept, "learned phrasing"))


def _follow_entries(stored: Transaction, before: EntriesById, after: EntriesById) -> None:
    """Moves marks to their entries' new ids, and drops those that a change of the entries has overtaken."""
    if not (marks := stored.marks()):
        return
    old, new = (_owners(entries.values()) for entries in (before, after))
    successors, gained, updated = _successors(before.values(), after.values(), marks), new.keys() - old.keys(), []
    for mark in marks:
        key, entry = sameness_key(mark.query), mark.entry
        if entry in before:
            entry = new.get(key) if mark.is_learned else successors.get(entry or "")
        # To add the query as a phrasing is the later decision.
        is_overtaken = not mark.is_learned and key in gained and entry in (None, new[key])
        if not is_overtaken and (entry or not mark.entry):
            updated.append(replace(mark, entry=entry))
    # A rebuild's refusal shows only the first question of an entry that goes.
    gone = before.keys() - successors.keys()
    if lost := [mark.query for mark in marks if mark.is_learned and mark.entry in gone]:
        logger.warning("These learned phrasings went with their entries: %s.", quoted_list(lost, len(lost)))
    if updated != marks:
        stored.remove_marks(marks)
        stored.add_marks(updated)


def _successors(old: Iterable[Entry | None], new: Iterable[Entry | None], marks: Sequence[Mark]) -> dict[str, str]:
    """Each entry's new id. An id changes with the first question in a sheet that has none, or with a row's number."""
    entries = {entry.id: entry for entry in new if entry}
    owners, learned = _owners(entries.values()), _learned_keys(marks)
    earlier, found = list(filter(None, old)), {}
    # An answer that several entries have, such as "Yes.", says nothing about which one is which.
    uses = Counter(entry.answer for entry in earlier) | Counter(entry.answer for entry in entries.values())
    by_answer = {entry.answer: id for id, entry in entries.items() if entry.answer and uses[entry.answer] == 1}
    for entry in earlier:
        keys = sorted(map(sameness_key, entry.questions), key=lambda key: key in learned)
        alike = [*(owners[key] for key in keys if key in owners), *filter(None, [by_answer.get(entry.answer or "")])]
        if entry.id in alike or (entry.id in entries and not NUMBERED_ID.fullmatch(entry.id)):
            found[entry.id] = entry.id
        elif alike:
            found[entry.id] = alike[0]
    return found


def _resolved(stored: Transaction, marks: Marks) -> list[Mark]:
    """The marks with the ids that are stored. Rows with the same new answer make one entry."""
    ids = stored.ids()
    # A spreadsheet saves 007 as 7 and true as TRUE, and may capitalise what is typed.
    known = {_loosely(id): id for id in ids}
    known = (known if len(known) == len(ids) else {}) | {id: id for id in ids}
    new_ids: dict[str, str] = {}
    for mark in sorted(marks.marks, key=lambda mark: mark.entry is None):
        if mark.answer:
            new_ids.setdefault(mark.answer, mark.entry or mark.query.strip())
    resolved, answers = [], dict[str, str]()
    for mark in marks.marks:
        if mark.answer and not mark.is_learned:
            raise _error(marks, mark, "only a new entry has an answer. Give it the verdict 'right', and no sample")
        if mark.is_learned and not words(MASK.sub("", mark.query)):
            raise _error(marks, mark, f"{shown(mark.query)} has no word to learn. Reword it, or leave it unmarked")
        id = mark.entry or new_ids.get(mark.answer or "")
        if id is None and mark.verdict != "out_of_scope":
            raise _error(marks, mark, f"{shown(mark.query)} has no entry. Name the one that is {mark.verdict}")
        if id and mark.verdict != "out_of_scope":
            if not (stored_id := known.get(id) or known.get(_loosely(id))) and id not in new_ids.values():
                raise _error(marks, mark, f"{unknown_id(id, ids)}. Correct it, or give a new entry its answer")
            id = stored_id or id
        if id and mark.answer and answers.setdefault(id, mark.answer) != mark.answer:
            raise _error(marks, mark, f"the entry {shown(id)} is given two answers. Keep one")
        is_phrasing = mark.is_learned or stored.owners(mark.query)
        resolved.append(replace(mark, query=mark.query.strip() if is_phrasing else masked(clean(mark.query)), entry=id))
    return resolved


def _contradicts(mark: Mark, other: Mark) -> bool:
    verdicts = {mark.verdict, other.verdict}
    if verdicts == {"right"}:
        return mark.entry != other.entry
    return verdicts == {"right", "out_of_scope"} or (verdicts == {"right", "wrong"} and mark.entry == other.entry)


def _error(marks: Marks, mark: Mark, message: str) -> MatchwiseError:
    return MatchwiseError(f"{marks.places.get(mark.query, 'Nothing was marked')}: {message}.")


def _loosely(id: str) -> str:
    return re.sub(r"^0+(?=\d+$)|(?<=\d)\.0$", "", id.strip().casefold())


def _learned_keys(marks: Iterable[Mark]) -> set[str]:
    return {sameness_key(mark.query) for mark in marks if mark.is_learned}


def _owners(entries: Iterable[Entry | None]) -> dict[str, str]:
    return {sameness_key(text): entry.id for entry in entries if entry for text in entry.questions}

"""A change to an FAQ's entries, worked out as a difference before anything is written.

The commands, `FAQ` and the page all edit in this way, and so does a rebuild. It needs no model.
"""

import json
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self, get_args

from matchwise.errors import MatchwiseError
from matchwise.faq.learning import NUMBERED_ID, MarkChange
from matchwise.faq.ranking import Profile
from matchwise.faq.store import Transaction
from matchwise.storage.cache import digest
from matchwise.tables.faq.entries import Entries, Entry, shared_phrasing
from matchwise.tables.faq.marks import Marks
from matchwise.tables.faq.queries import unknown_id
from matchwise.tables.messages import counted, quoted_list, shown
from matchwise.tables.output import write_table
from matchwise.text.cleaning import sameness_key

Mode = Literal["merge", "replace", "whole"]
Kind = Literal["added", "overwritten", "removed", "brought_back"]

SHEET_COLUMNS = ("id", "question", "answer", "title", "fields")

_LOSSES_LISTED = 20
# How alike a new id and a stored one are where the new one is taken for a slip.
_MISSPELLING = 0.85
# The notes of a change. Each names ids or columns.
_RENUMBERED = (
    "Under the numbers {} there are other questions and answers than the FAQ has, so they take those entries' places. "
    "To keep both, give them other ids, or none. If they are the same entries, include a phrasing that each one has."
)
_MISSPELT = "These ids are new and have no answer, so check their spelling: {}."
_NOT_STORED = "The file has no answers, so these columns are taken to describe its queries, and are not stored: {}."


class StaleChangeError(MatchwiseError):
    """The FAQ was edited after the preview, and the change would now do something else."""


@dataclass(frozen=True)
class TextChange:
    """What happens to one `part` of an entry: a phrasing, the answer, the title, a field, or the whole entry."""

    kind: Kind
    id: str
    part: str
    old: str | None
    new: str | None

    def __str__(self) -> str:
        action = self.kind.replace("_", " ")
        if self.old is not None and self.new is not None:
            verb = "changes" if self.kind == "overwritten" else "goes back"
            return f"In {shown(self.id)}, the {self.part} {verb} from {shown(self.old)} to {shown(self.new)}."
        if self.part == "entry":
            return f"The entry {shown(self.id)} is {action}, with the question {shown(self.old or self.new)}."
        return f"In {shown(self.id)}, the {self.part} {shown(self.old or self.new)} is {action}."


@dataclass(frozen=True)
class Change:
    """`before` and `after` have each entry that it names, by id, or None where there is no such entry.

    `notes` are sentences for whoever confirms it. `doubt` says where a file has a new id that may be misspelt.
    """

    given: Entries
    mode: Mode
    removed_ids: Sequence[str]
    before: dict[str, Entry | None]
    after: dict[str, Entry | None]
    differences: list[TextChange]
    notes: list[str]
    marks: MarkChange
    doubt: str | None

    @classmethod
    def plan(cls, stored: Transaction, given: Entries, mode: Mode, removed_ids: Sequence[str] = ()) -> Self:
        """`FAQ.preview` describes the modes."""
        if mode not in get_args(Mode):
            raise MatchwiseError(f"The mode is {mode!r:.80}. Give 'merge', 'replace' or 'whole'.")
        if isinstance(given, Marks):
            # A review sheet has only a few of an entry's phrasings, so it never replaces them.
            mode, marks = "merge", MarkChange.plan(stored, given)
            entries: list[Entry] = marks.entries()
        else:
            marks, entries = MarkChange(), given if mode == "whole" else _with_stored_ids(stored, given)
        before = {id: stored.entry(id) for id in [*removed_ids, *(entry.id for entry in entries)]}
        if missing := [id for id in removed_ids if before[id] is None]:
            cause = unknown_id(missing[0], stored.ids())
            raise MatchwiseError(f"Nothing was removed, since {cause}. `matchwise faq list` has the ids.")
        renumbered = set() if mode == "whole" or marks.given else _renumbered(entries, before)
        # A file of labelled queries may have dates or customers' names, which say nothing about an entry.
        # Only entries that come from a file have `places`.
        is_log, unstored = bool(given.places) and not any(entry.answer for entry in given), set[str]()
        claimed = {sameness_key(question): entry.id for entry in entries for question in entry.questions}
        after: dict[str, Entry | None] = dict.fromkeys(removed_ids)
        for entry in entries:
            if mode == "whole" or entry.id in renumbered or (old := before[entry.id]) is None:
                after[entry.id] = entry
                continue
            if is_log and old.answer:
                unstored.update(entry.fields)
                entry = replace(entry, fields={})
            after[entry.id] = _merged(old, entry, claimed if mode == "merge" else None)
        for entry in given.disabled:
            _take_out(stored, entry, claimed, before, after)
        for mark in marks.removed:
            if mark.is_learned and mark.entry:
                _take_out(stored, Entry(mark.entry, [mark.query]), {}, before, after)
        _refuse_clashes(stored, entries, given.places, after)
        if mode == "merge":
            # Labelled queries teach an entry, whereas a row with its answer is part of the owner's own FAQ.
            taught = [entry for entry in entries if marks.given or (before[entry.id] and not entry.answer)]
            marks = marks.teaching(before, taught)
        differences = [found for id in after for found in _differences(stored, id, before[id], after[id])]
        unknown = [entry for entry in entries if not (entry.answer or before[entry.id] or _lacks_an_id(entry))]
        doubt = _misspelt(stored, unknown, given.places, is_log) if given.places and unknown else None
        misspelt = {entry.id for entry in unknown}
        named = {_RENUMBERED: renumbered, _NOT_STORED: unstored, _MISSPELT: misspelt if stored.has_answers() else ()}
        notes = [note.format(quoted_list(sorted(names))) for note, names in named.items() if names]
        return cls(given, mode, removed_ids, before, after, differences, notes, marks, doubt)

    @property
    def losses(self) -> list[TextChange]:
        """The differences that remove or overwrite text, or undo an earlier edit."""
        return [difference for difference in self.differences if difference.kind != "added"]

    @property
    def written(self) -> list[Entry]:
        return [entry for id, entry in self.after.items() if entry and entry != self.before[id]]

    @property
    def digest(self) -> str:
        """Equal for two previews that show and do the same."""
        entries = [entry and astuple(entry) for entry in (*self.before.values(), *self.after.values())]
        return digest([entries, list(map(astuple, self.differences)), astuple(self.marks)])

    def summary(self) -> str:
        counts = Counter((found.kind, found.part.split()[0]) for found in self.differences)
        parts = [f"{counted(count, part)} {kind.replace('_', ' ')}" for (kind, part), count in counts.items()]
        parts += self.marks.summary()
        return f"{', '.join(parts)}." if parts else "No text is added or lost."

    def refusal(self, folder: Path, advice: str) -> MatchwiseError:
        listed = [f"  {loss}" for loss in self.losses[:_LOSSES_LISTED]]
        rest = ["  In all: " + self.summary()] * (len(self.losses) > _LOSSES_LISTED)
        opening = f"{folder} was left as it is, since this would remove or overwrite text, or undo an edit:"
        return MatchwiseError("\n".join([opening, *listed, *rest, *self.notes, advice]))

    def require_current(self, stored: Transaction) -> None:
        if Change.plan(stored, self.given, self.mode, self.removed_ids) != self:
            raise StaleChangeError("These entries were edited after the preview, so nothing was changed. Try again.")

    def record(self, stored: Transaction) -> None:
        """Writes the marks, and what it takes to notice an older file that brings removed texts back."""
        self.marks.write(stored, self.before, self.after)
        for id, old in self.before.items():
            gone = _texts(old).keys() - _texts(self.after[id]).keys()
            stored.mark_removed(digest([id, *key]) for key in gone)

    def write(self, stored: Transaction, profiles: Sequence[Profile] = ()) -> None:
        """`profiles` are those of the entries that are `written`."""
        self.record(stored)
        for id, entry in self.after.items():
            if entry is None:
                stored.delete(id)
        stored.put(profiles)


def write_sheet(path: str | Path | None, entries: Sequence[Entry]) -> None:
    """Writes entries so that `read_faq` reads them back as they were.

    A sheet has a row for each phrasing. Every row repeats the answer, so that rows can be deleted and sorted freely.
    """
    rows: Iterator[list[Any]]
    if path and Path(path).suffix.lower() == ".jsonl":
        rows = ([entry.id, entry.questions, entry.answer, entry.title, entry.fields or None] for entry in entries)
        write_table(path, ["id", "questions", *SHEET_COLUMNS[2:]], rows)
    else:
        phrasings = ((entry, question) for entry in entries for question in entry.questions)
        rows = ([entry.id, question, entry.answer, entry.title, entry.fields or None] for entry, question in phrasings)
        write_table(path, SHEET_COLUMNS, rows)


def _merged(old: Entry, given: Entry, claimed: dict[str, str] | None) -> Entry:
    """`claimed` has the id under which each phrasing is given. Without it, only the given phrasings are kept."""
    questions = given.questions
    if claimed is not None:
        known = _keys(old)
        questions = _not_moved(old, claimed) + [text for text in given.questions if sameness_key(text) not in known]
    return Entry(old.id, questions, given.answer or old.answer, old.fields | given.fields, given.title or old.title)


def _not_moved(entry: Entry, claimed: dict[str, str]) -> list[str]:
    return [text for text in entry.questions if claimed.get(sameness_key(text), entry.id) == entry.id]


def _take_out(
    stored: Transaction,
    disabled: Entry,
    claimed: dict[str, str],
    before: dict[str, Entry | None],
    after: dict[str, Entry | None],
) -> None:
    """Removes the phrasings of rows that are marked as not in use, or one that is unlearned.

    Where such rows have an answer, and no row of their entry is in use, the whole entry goes. Else the phrasings that
    it has gained since would keep that answer in use.
    """
    unused = {key: text for text in disabled.questions if (key := sameness_key(text)) not in claimed}
    ids = {id for text in unused.values() for id in stored.owners(text).values()}
    if disabled.answer and (namesake := stored.entry(disabled.id)) and namesake.answer == disabled.answer:
        ids.add(namesake.id)
    for id in sorted(ids):
        if entry := after.get(id, before.setdefault(id, stored.entry(id))):
            kept = [text for text in _not_moved(entry, claimed) if sameness_key(text) not in unused]
            is_whole = disabled.answer is not None and claimed.keys().isdisjoint(_keys(entry))
            is_same_entry = disabled.id == id or disabled.answer == entry.answer
            after[id] = None if not kept or (is_whole and is_same_entry) else replace(entry, questions=kept)


def _misspelt(stored: Transaction, unknown: Sequence[Entry], places: dict[str, str], is_log: bool) -> str | None:
    """`unknown` are a file's entries that have a new id and no answer.

    In an FAQ that has no answers, any new entry is like that. So there a likely slip is described, and not refused.
    """
    ids, has_answers = stored.ids(), stored.has_answers()
    # `faq_13` is no misspelling of `faq_12`.
    stems = {_stem(id) for id in ids}
    for entry in unknown:
        is_close = _stem(entry.id) not in stems and get_close_matches(_stem(entry.id), stems, 1, _MISSPELLING)
        if is_close or entry.id.lower() in ids or (is_log and has_answers and not _counts_rows(unknown)):
            cause = f"{places.get(entry.questions[0])}: {unknown_id(entry.id, ids)}."
            if has_answers:
                raise MatchwiseError(f"{cause} Nothing was added. Correct the id, or give the new entry an answer.")
            return cause
    return None


def _stem(id: str) -> str:
    return re.sub(r"\d", "", id).casefold()


def _lacks_an_id(entry: Entry) -> bool:
    return sameness_key(entry.id) == sameness_key(entry.questions[0])


def _with_stored_ids(stored: Transaction, given: Entries) -> list[Entry]:
    """An entry with no id is named after its first question, which changes when the sheet is sorted or corrected.

    So it takes the id of a stored entry that shares a phrasing with it, unless that gives other phrasings a new answer.
    """
    entries, taken = list(given), {entry.id for entry in given}
    for at, entry in enumerate(given):
        if not _lacks_an_id(entry) or stored.entry(entry.id):
            continue
        owners = (stored.entry(id) for text in entry.questions for id in stored.owners(text).values())
        for old in filter(None, owners):
            if old.id not in taken and (entry.answer in (None, old.answer) or _keys(old) <= _keys(entry)):
                entries[at] = replace(entry, id=old.id)
                taken.add(old.id)
                break
    return entries


def _renumbered(entries: Sequence[Entry], before: dict[str, Entry | None]) -> set[str]:
    """The ids that only number a row, and now stand for another entry: in a second file, or below an inserted row."""
    counts_rows = _counts_rows(entries)

    def is_another(old: Entry, new: Entry) -> bool:
        # Rows with no answer are labelled queries, unless both sides are bare lists of numbered questions.
        differs = new.answer not in (None, old.answer) if old.answer else counts_rows and len(old.questions) == 1
        return differs and _keys(old).isdisjoint(_keys(new))

    numbered = (entry for entry in entries if NUMBERED_ID.fullmatch(entry.id))
    return {entry.id for entry in numbered if (old := before[entry.id]) and is_another(old, entry)}


def _counts_rows(entries: Sequence[Entry]) -> bool:
    numbers = [int(found[1]) if (found := NUMBERED_ID.fullmatch(entry.id)) else None for entry in entries]
    return len(entries) > 1 and numbers in ([*range(len(entries))], [*range(1, len(entries) + 1)])


def _refuse_clashes(stored: Transaction, entries: list[Entry], places: dict[str, str], named: Container[str]) -> None:
    """A phrasing moves only between entries that the change names."""
    for entry in entries:
        for question in entry.questions:
            owners = stored.owners(question).values()
            if entry.id not in owners and (others := [id for id in owners if id not in named]):
                raise shared_phrasing(question, others[0], entry.id, places.get(question))


def _differences(stored: Transaction, id: str, before: Entry | None, after: Entry | None) -> Iterator[TextChange]:
    def kind_of(key: tuple[str, str], otherwise: Kind) -> Kind:
        return "brought_back" if stored.was_removed(digest([id, *key])) else otherwise

    if before is None or after is None:
        if before:
            yield TextChange("removed", id, "entry", before.questions[0], None)
        elif after:
            yield TextChange(kind_of(("entry", ""), "added"), id, "entry", None, after.questions[0])
        return
    old, new = _texts(before), _texts(after)
    gone = [(part, text) for (part, key), text in old.items() if (part, key) not in new]
    overwritten = {part: text for part, text in gone if part != "phrasing" and any(part == key[0] for key in new)}
    yield from (TextChange("removed", id, part, text, None) for part, text in gone if part not in overwritten)
    for (part, key), text in new.items():
        if (part, key) not in old:
            kind = kind_of((part, key), "overwritten" if part in overwritten else "added")
            yield TextChange(kind, id, part, overwritten.get(part), text)


def _texts(entry: Entry | None) -> dict[tuple[str, str], str]:
    """Each text, under its part's name and the form in which it is compared. These keys are part of the format."""
    if entry is None:
        return {}
    fields = {f"field {name!r}": value for name, value in entry.fields.items()}
    texts = {("entry", ""): entry.id} | {("phrasing", sameness_key(text)): text for text in entry.questions}
    for part, value in ({"answer": entry.answer, "title": entry.title} | fields).items():
        if value is not None:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
            # A spreadsheet may change line endings, and the reader trims each cell.
            texts[part, "\n".join(text.strip().splitlines())] = text
    return texts


def _keys(entry: Entry) -> set[str]:
    return set(map(sameness_key, entry.questions))

"""A person's marks on queries: as a program hands them over, or in the review sheet that `faq suggest` writes."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from matchwise.errors import MatchwiseError
from matchwise.tables.cells import as_shown, as_string, as_text, spelling, unguard
from matchwise.tables.faq.entries import Entries, checked_entry
from matchwise.tables.messages import shown
from matchwise.tables.names import name_key
from matchwise.tables.table import BadRows, Fault, Table
from matchwise.text.cleaning import clean

Verdict = Literal["right", "wrong", "out_of_scope"]

# A person fills in the last three.
REVIEW_COLUMNS = ("group", "times", "query", "likeliest_entry", "likeliest_answer", "mark", "entry", "answer")
# With it, no spreadsheet takes a sampled answer's id for a number.
SAMPLE_PREFIX = "sample-"

_SPELLINGS: dict[Verdict, str] = {
    "right": "right yes y ok correct true 1 ✓ ✔ 对 是 正确",
    "wrong": "wrong wrong_answer no n false 0 ✗ ✘ 错 否 错误",
    "out_of_scope": "out_of_scope oos 无关 超出范围",
}
_VERDICTS = {word: verdict for verdict, words in _SPELLINGS.items() for word in words.split()}
_EXAMPLE = "[{'query': 'Do you take Visa?', 'verdict': 'right', 'entry': 'pay'}, ...]"


@dataclass(frozen=True, slots=True)
class Mark:
    """Says that `entry` is the `right` or a `wrong` one for a query, or that the query is `out_of_scope`.

    With an `answer`, the right entry is a new one. `sample` is the id of the sampled answer that the mark judges.
    """

    __pydantic_config__ = {"extra": "forbid", "coerce_numbers_to_str": True}  # noqa: RUF012

    query: str
    verdict: Verdict
    entry: str | None = None
    answer: str | None = None
    sample: str | None = None

    @property
    def is_learned(self) -> bool:
        """Whether the query becomes a phrasing. One that was sampled is answered rightly without that."""
        return self.verdict == "right" and self.sample is None


class Marks(Entries):
    """Stands in the place of entries, so that a review sheet is previewed and added as any other sheet is.

    `undone` has the queries whose marks are taken back.
    """

    def __init__(
        self,
        marks: Iterable[Mark] = (),
        places: Mapping[str, str] | None = None,
        undone: Iterable[str] = (),
        blank_rows: int = 0,
    ) -> None:
        super().__init__(places=places)
        self.marks, self.undone, self.blank_rows = list(marks), list(undone), blank_rows


def checked_marks(given: Any) -> Marks:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise MatchwiseError(f"Got a {type(given).__name__} where a list of marks belongs. Pass one: {_EXAMPLE}.")
    try:
        marks = TypeAdapter(list[Mark]).validate_python([asdict(m) if isinstance(m, Mark) else m for m in given])
    except ValidationError as error:
        first = error.errors()[0]
        raise MatchwiseError(f"Mark {', '.join(map(str, first['loc']))}: {first['msg']}. Pass {_EXAMPLE}.") from error
    for at, mark in enumerate(marks):
        checked_entry({"id": mark.entry, "questions": [mark.query], "answer": mark.answer}, f"Mark {at}")
        checked_entry({"id": mark.sample, "questions": [mark.query]}, f"The sample of mark {at}")
    return Marks(marks)


def is_review_sheet(table: Table) -> bool:
    keys = set(map(name_key, table.columns))
    return "likeliestentry" in keys or {"query", "mark"} <= keys


def read_marks(table: Table, skip_bad_rows: bool) -> Marks:
    """The columns may be in any order, and the person may have added or deleted some."""
    names = {name_key(name): name for name in REVIEW_COLUMNS}
    columns = {names[key]: at for at, key in enumerate(map(name_key, table.columns)) if key in names}
    marks, places, blank, bad_rows = list[Mark](), dict[str, str](), 0, BadRows(table, skip_bad_rows)
    for line, cells in table.rows:
        try:
            if isinstance(cells, Fault):
                raise cells
            found = _marks_in({name: cells[at] for name, at in columns.items()})
        except Fault as fault:
            bad_rows.add(line, fault)
            continue
        marks += found
        blank += not found
        places |= {mark.query: f"{table.name}, {table.unit} {line}" for mark in found}
    bad_rows.report()
    return Marks(marks, places, blank_rows=blank)


def _marks_in(row: Mapping[str, object]) -> list[Mark]:
    def text(column: str) -> str | None:
        return unguard(cell) if clean(cell := as_string(as_shown(row.get(column)))) else None

    word, entry, answer, likeliest = map(text, ("mark", "entry", "answer", "likeliest_entry"))
    if not (word or entry or answer):
        return []
    query, verdict = unguard(as_text(row.get("query"), "query")), _VERDICTS.get(spelling(word))
    if word and verdict is None:
        raise Fault(f"{shown(word)} is no mark", "Write right, wrong or out of scope. An entry's id goes under entry")
    sample = group if (group := text("group") or "").startswith(SAMPLE_PREFIX) else None
    if not (entry or answer) or (entry == likeliest and not answer and verdict != "out_of_scope"):
        return [Mark(query, verdict or "right", likeliest, None, sample)]
    if verdict == "out_of_scope":
        raise Fault("the query is marked as out of scope, and also has an entry or an answer", "Keep one of the two")
    if verdict == "wrong" and "likeliest_entry" not in row and not answer:
        return [Mark(query, "wrong", entry)]
    # To give a sampled query another entry says that its answer was wrong.
    is_wrong = likeliest not in (None, entry) and (sample or verdict == "wrong")
    return [Mark(query, "wrong", likeliest, None, sample)] * bool(is_wrong) + [Mark(query, "right", entry, answer)]

"""The settings that settle what an FAQ file leaves open. The commands have them as flags of the same names."""

from collections.abc import Sequence
from dataclasses import dataclass

from matchwise.errors import MatchwiseError
from matchwise.tables.faq.roles import USUAL_NAMES
from matchwise.tables.options import ReadOptions, as_names

NONE = "none"


@dataclass(frozen=True)
class FAQOptions:
    """`read_faq` describes them."""

    question_columns: Sequence[str] | None = None
    answer_column: str | None = None
    id_column: str | None = None
    split_on: str | None = None
    fill_down: bool = False
    skip_bad_rows: bool = False
    encoding: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "question_columns", as_names(self.question_columns))
        for name in ("answer_column", "id_column"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, str(getattr(self, name)))
        if self.split_on is not None and not (isinstance(self.split_on, str) and self.split_on):
            raise MatchwiseError(f"--split_on needs a separator such as '##', or none, but got {self.split_on!r}.")

    def for_table(self) -> ReadOptions:
        """A row with one of these names is the header."""
        asked = [*(self.question_columns or ()), self.answer_column, self.id_column]
        names = [*USUAL_NAMES, *(name for name in asked if name and name != NONE)]
        return ReadOptions(names, skip_bad_rows=self.skip_bad_rows, encoding=self.encoding)

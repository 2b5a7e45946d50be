"""The settings that settle what a file leaves open. Every command has them as flags of the same names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matchwise.errors import MatchwiseError
from matchwise.tables.formats.messages import quoted_list
from matchwise.tables.spellings import spelling


@dataclass(frozen=True)
class ReadOptions:
    """How to read a pair file. A list may also be one comma-separated string.

    Attributes:
        text_columns: The two text columns, by name or by position from 1.
        label_column: The label column, likewise.
        label_order: Every label, from no match to best match.
        label_threshold: For graded scores, the lowest that is a match.
        skip_bad_rows: Go on past rows that cannot be read, and list them.
        encoding: The encoding of a text file, in place of the one that is found.
    """

    text_columns: Sequence[str] | None = None
    label_column: str | None = None
    label_order: Sequence[str] | None = None
    label_threshold: float | None = None
    skip_bad_rows: bool = False
    encoding: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "text_columns", as_names(self.text_columns))
        object.__setattr__(self, "label_order", as_names(self.label_order))
        if self.label_column is not None:
            object.__setattr__(self, "label_column", str(self.label_column))
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise MatchwiseError(f"--encoding needs a name such as gb18030, but got {self.encoding!r}.") from None
        order = self.label_order
        if order is not None and (len(order) < 2 or "" in order or len(set(map(spelling, order))) < len(order)):
            raise MatchwiseError(
                f"--label_order needs two or more different labels, but got {quoted_list(order)}. "
                "List them from no match to best match, with commas: --label_order unrelated,related,same."
            )
        if self.label_threshold is None:
            return
        if not isinstance(self.label_threshold, int | float) or not math.isfinite(self.label_threshold):
            raise MatchwiseError(f"--label_threshold needs a finite number, but got {self.label_threshold!r}.")
        if order is not None:
            raise MatchwiseError("--label_order is for classes and --label_threshold for scores. Pass only one.")


def as_names(value: Sequence[object] | None) -> tuple[str, ...] | None:
    if value is None:
        return None
    items = [value] if isinstance(value, str) else [str(item) for item in value]
    # Only a lone string is split, so that a list can hold a name with a comma in it.
    if len(items) == 1:
        items = items[0].replace("，", ",").split(",")
    return tuple(item.strip() for item in items)


NO_OPTIONS = ReadOptions()

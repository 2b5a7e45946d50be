"""The settings that settle what a file leaves open. Every command has them as flags of the same names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matchwise.errors import MatchwiseError
from matchwise.tables.cells import spelling
from matchwise.tables.messages import quoted_list

# The value of a flag which says that an FAQ has no such column, or no separator.
NONE = "none"


@dataclass(frozen=True)
class ReadOptions:
    """`read_pairs` and `read_faq` describe these. A list may also be one comma-separated string.

    In an FAQ or a file of labelled queries, `text_columns` hold the questions, and `label_column` the entries' ids.
    """

    text_columns: Sequence[str] | None = None
    label_column: str | None = None
    label_order: Sequence[str] | None = None
    label_threshold: float | None = None
    skip_bad_rows: bool = False
    encoding: str | None = None
    answer_column: str | None = None
    split_on: str | None = None
    fill_down: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "text_columns", as_names(self.text_columns))
        object.__setattr__(self, "label_order", as_names(self.label_order))
        for name in ("label_column", "answer_column"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, str(getattr(self, name)))
        if self.split_on is not None and not (isinstance(self.split_on, str) and self.split_on):
            raise MatchwiseError(f"--split_on needs a separator such as '##', or none, but got {self.split_on!r}.")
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

"""Label schemes: which classes there are, in which order, and which class each label of a file belongs to."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from matchwise.errors import MatchwiseError
from matchwise.tables.cells import UNLABELLED, as_number, as_string, description, spelling, two_class_id
from matchwise.tables.messages import quoted_list, shown
from matchwise.tables.names import is_negated_label_name
from matchwise.tables.options import ReadOptions
from matchwise.tables.table import Fault, Table

logger = logging.getLogger(__name__)

# A scale from 0 to 10. More whole numbers than that are scores, unless `--label_order` lists them.
_MOST_INFERRED_CLASSES = 11
_ORDER_HINT = "pass --label_order with every label from no match to best match"


@dataclass(frozen=True)
class LabelScheme:
    """The classes' names in id order. Ids rise with the degree of match, and 0 is no match."""

    names: tuple[str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        if len(self.names) < 2 or len(set(map(spelling, self.names))) < len(self.names):
            raise MatchwiseError(
                f"The labels must be two or more different names, but they are {quoted_list(self.names)}."
            )

    def ids(self, present: Iterable[str]) -> dict[str, int]:
        """The class of each of a file's spelled labels that has one."""
        present = set(present)
        spelled = [spelling(name) for name in self.names]
        ids: dict[str, int] = {}
        is_stock = spelled == [f"label_{index}" for index in range(len(spelled))]
        if is_stock:
            ids |= {str(index): index for index in range(len(spelled))}
        is_ordinary = [two_class_id(name) for name in spelled] == [0, 1] or (is_stock and len(spelled) == 2)
        if is_ordinary or (spelled == ["-1", "1"] and "-1" not in present):
            ids |= {label: index for label in present if (index := two_class_id(label)) is not None}
            if present - UNLABELLED == {"-1", "1"}:
                ids["-1"] = 0
        return ids | {name: index for index, name in enumerate(spelled)}


TWO_CLASSES = LabelScheme(("no_match", "match"))


class LabelColumn:
    """One file's labels. Each distinct label is interpreted once, however many rows have it."""

    def __init__(self, table: Table, column: str, cells: Sequence[object], lines: Sequence[int]) -> None:
        self._table, self._name, self._column, self._lines = table, table.name, column, lines
        self._typed = [as_string(cell) for cell in cells]
        typed_counts = Counter(self._typed)
        self._spelled = {typed: spelling(typed) for typed in typed_counts}
        self._counts: Counter[str] = Counter()
        self._first_typed: dict[str, str] = {}
        for typed, spelled in self._spelled.items():
            self._counts[spelled] += typed_counts[typed]
            self._first_typed.setdefault(spelled, typed)

    def parse(
        self, options: ReadOptions, scheme: LabelScheme | None
    ) -> tuple[list[int | Fault | None], LabelScheme | None]:
        """Each row's class, None where it is unlabelled, and the scheme: the given one, or else this file's."""
        if options.label_threshold is not None:
            scheme = scheme or TWO_CLASSES
            classify = self._by_threshold(options.label_threshold, scheme)
        else:
            if not options.label_order:
                self._refuse_reversed()
            in_file = _ordered_scheme(options.label_order, scheme) if options.label_order else scheme
            in_file = in_file or self._infer(options.skip_bad_rows)
            if in_file is None:
                return [None] * len(self._typed), None
            scheme = scheme or in_file
            classify = self._by_scheme(in_file)
        classes = {typed: classify(spelled) for typed, spelled in self._spelled.items()}
        return [classes[typed] for typed in self._typed], scheme

    def _refuse_reversed(self) -> None:
        """Under a name such as `is_different`, a plain yes would otherwise be read as a match."""
        if not is_negated_label_name(self._column):
            return
        plain = {two_class_id(label): label for label in self._counts if description(label) is None}
        if label := plain.get(1) or plain.get(0):
            yes, no = (self._first_typed.get(plain.get(side, "?"), str(side)) for side in (1, 0))
            raise self._error(
                label,
                "may mean the opposite of the usual, by the column's name",
                f"If {yes} means no match, pass --label_order {yes},{no}; if not, --label_order {no},{yes}",
            )

    def _present(self) -> list[str]:
        """The labels that stand for a class, in order of appearance.

        -1 marks an unlabelled row, unless the labels are exactly -1 and 1, or it is one of several negative numbers.
        """
        present = [label for label in self._counts if label not in UNLABELLED]
        numbers = {number for label in present if (number := as_number(label)) is not None}
        if set(present) == {"-1", "1"} or any(number < 0 and number != -1 for number in numbers):
            return present
        return [label for label in present if label != "-1"]

    def _by_scheme(self, scheme: LabelScheme) -> Callable[[str], int | Fault | None]:
        ids = scheme.ids(self._counts)
        if "-1" in ids and "-1" not in map(spelling, scheme.names):
            logger.warning("%s: the labels are exactly -1 and 1, so -1 is read as no match", self._name)

        def classify(label: str) -> int | Fault | None:
            if label in ids:
                return ids[label]
            if label in UNLABELLED or label == "-1":
                return None
            is_score = as_number(label) is not None and len(scheme.names) == 2
            hint = "pass --label_threshold if these are scores" if is_score else _ORDER_HINT
            return Fault(
                f"the label {shown(self._first_typed[label])} is not one of the classes {quoted_list(scheme.names)}",
                f"Correct it, {hint}",
            )

        return classify

    def _by_threshold(self, threshold: float, scheme: LabelScheme) -> Callable[[str], int | Fault | None]:
        if len(scheme.names) != 2:
            raise MatchwiseError(
                f"--label_threshold makes two classes, but the model has {len(scheme.names)}: "
                f"{quoted_list(scheme.names)}. Leave the flag out."
            )
        scores = {label: as_number(label) for label in self._present()}
        sides = {score >= threshold for score in scores.values() if score is not None}
        if len(sides) == 1:
            side = "at or above" if True in sides else "below"
            logger.warning("%s: every score is %s --label_threshold %g", self._name, side, threshold)

        def classify(label: str) -> int | Fault | None:
            if label not in scores:
                return None
            if (score := scores[label]) is None:
                cause = f"the label {shown(self._first_typed[label])} is not a number, which --label_threshold needs"
                return Fault(cause, "Correct it")
            return int(score >= threshold)

        return classify

    def _infer(self, skip_bad_rows: bool) -> LabelScheme | None:
        present = self._present()
        if not present:
            return None
        two_class = [label for label in present if two_class_id(label) is not None]
        numeric = [label for label in present if as_number(label) is not None]
        known = max(two_class, numeric, key=self._rows_with)
        is_known = set(known)
        strays = [label for label in present if label not in is_known]
        # A few odd labels are bad rows. Many are a scheme of their own, which no flag for skipping should thin out.
        if strays and not (skip_bad_rows and self._rows_with(known) > self._rows_with(strays)):
            fix = "Correct it, or pass --skip_bad_rows. If it is a class, " if known else "To order them, "
            raise self._error(
                strays[0],
                f"has no known place among the labels {quoted_list(self._first_typed[label] for label in present)}",
                fix + _ORDER_HINT,
            )
        return self._two_classes(known) if known is two_class else self._integer_classes(known)

    def _two_classes(self, labels: list[str]) -> LabelScheme:
        first_of_side: dict[int | None, str] = {}
        for label in filter(description, labels):
            first = first_of_side.setdefault(two_class_id(label), label)
            if description(first) != description(label):
                raise self._error(
                    label,
                    f"and {shown(self._first_typed[first])} may be one class or two",
                    f"Use one word for both, or {_ORDER_HINT}",
                )
        return TWO_CLASSES

    def _integer_classes(self, labels: list[str]) -> LabelScheme:
        fraction = next((label for label in labels if not float(label).is_integer()), None)
        if fraction is not None or len(labels) > _MOST_INFERRED_CLASSES:
            low, high = min(map(float, labels)), max(map(float, labels))
            raise self._error(
                fraction or labels[_MOST_INFERRED_CLASSES],
                f"is a graded score (the column runs from {low:g} to {high:g})",
                "Pass --label_threshold with the lowest score that is a match, or --label_column with another column",
            )
        names = sorted(labels, key=int)
        if len(names) == 1:
            raise self._error(names[0], "is the only label, and could be any class", f"To place it, {_ORDER_HINT}")
        if names != ["-1", "1"] and int(names[-1]) - int(names[0]) >= len(names):
            rarest = min(names, key=self._counts.__getitem__)
            logger.warning(
                "%s: the classes %s leave gaps. If one is a slip, see %s, where the rarest (%s) first occurs",
                self._name,
                ", ".join(names),
                f"{self._table.unit} {self._line(rarest)}",
                rarest,
            )
        return LabelScheme(tuple(names))

    def _rows_with(self, labels: list[str]) -> int:
        return sum(self._counts[label] for label in labels)

    def _line(self, label: str) -> int:
        return self._lines[self._typed.index(self._first_typed[label])]

    def _error(self, label: str, cause: str, fix: str) -> MatchwiseError:
        cause = f"in column {shown(self._column)}, the label {shown(self._first_typed[label])} {cause}"
        return self._table.error(self._line(label), cause, fix)


def _ordered_scheme(order: Sequence[str], given: LabelScheme | None) -> LabelScheme:
    """The scheme of `--label_order`. Its words stand, by position, for the classes of a scheme that is given."""
    ordered = LabelScheme(tuple(order))
    if given is None:
        return ordered
    given_ids = {spelling(name): index for index, name in enumerate(given.names)}
    moved = any(given_ids.get(spelling(name), index) != index for index, name in enumerate(order))
    if moved or len(order) != len(given.names):
        raise MatchwiseError(
            f"--label_order gives {quoted_list(order)}, but the model's classes are {quoted_list(given.names)}. "
            "Give one label for each class, in that order."
        )
    return ordered

"""Wording that the readers share, so that every message gives the file, the line, the cause and the fix."""

import re
from collections.abc import Iterable, Sequence

_LONGEST_VALUE = 60


def shown(value: object) -> str:
    """A cell as a message quotes it: cut short, with control characters made visible."""
    text = str(value)
    return repr(text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "...")


def listed(items: Sequence[object], most: int = 10) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def quoted_list(values: Iterable[object], most: int = 12) -> str:
    return listed([shown(value) for value in values], most)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else re.sub('(?<![aeo])y$', 'ie', noun) + 's'}"


def at_lines(lines: Sequence[int], unit: str = "line") -> str:
    return f"{unit}{'' if len(lines) == 1 else 's'} {listed(lines)}"

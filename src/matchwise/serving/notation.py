"""What a formula, a command or a piece of code says in other ways than by words, and a matcher passes over."""

import re
from collections import Counter

_NOTATION = re.compile(
    r"""
    [-+*/\\^%=<>|&~#@$_\[\]{}](?<![A-Za-z]-) # An operator, but no hyphen
    | (?<=\d)!                               # A factorial
    | (?<=-)(?<![^\s-]-)\w+                  # A flag, or a negative number
    | (?:(?<=\d)|(?<=\d\ ))[a-z]?[A-Z][A-Za-z]{0,2}\b(?!-) # A unit with a capital: mW is not MW
    | (?<=\n)[\ \t]+(?=\S)                   # An indentation
    """,
    re.VERBOSE,
)


def have_same_notation(text_a: str, text_b: str) -> bool:
    return Counter(_NOTATION.findall(text_a)) == Counter(_NOTATION.findall(text_b))

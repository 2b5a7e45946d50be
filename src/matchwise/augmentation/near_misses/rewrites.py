"""Edits by pattern: negation, roles, question words, question frames and word order.

The rules are data, in `en/rewrites.txt` and `zh/rewrites.txt`. A line is one of:

    <name> = PATTERN           a piece that later patterns may use
    [kind]                     the kind of the rules below
    unless PATTERN             the rules down to the next blank line leave a text that holds this alone
    PATTERN => ONE | ANOTHER   a rule, and what it may write

Patterns ignore case. A match and its groups count only where they start and end between words.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from matchwise.augmentation.near_misses.sentences import Edit, EditableText
from matchwise.lexicons.dictionaries import read_bundled


class PatternRule(NamedTuple):
    pattern: re.Pattern[str]
    templates: list[str]
    unless: re.Pattern[str] | None


def read_rewrites(language: str) -> dict[str, list[PatternRule]]:
    """The rules of each kind."""
    pieces: dict[str, str] = {}

    def compiled(pattern: str) -> re.Pattern[str]:
        return re.compile(re.sub(r"<\w+>", lambda name: f"(?:{pieces[name[0]]})", pattern), re.IGNORECASE)

    rewrites = defaultdict(list)
    kind, unless = "", None
    for line in read_bundled(f"augmentation/near_misses/{language}/rewrites.txt"):
        if not line:
            unless = None
        elif piece := re.fullmatch(r"(<\w+>) = (.+)", line):
            pieces[piece[1]] = compiled(piece[2]).pattern
        elif heading := re.fullmatch(r"\[(\w+)\]", line):
            kind = heading[1]
        elif line.startswith("unless "):
            unless = compiled(line.removeprefix("unless "))
        else:
            pattern, templates = line.split(" =>")
            rewrites[kind].append(
                PatternRule(compiled(pattern), [one.strip() for one in templates.split(" | ")], unless)
            )
    return dict(rewrites)


def rewrite(rules: Sequence[PatternRule], sentence: EditableText, random: Random) -> Iterator[Edit]:
    for pattern, templates, unless in rules:
        match = pattern.search(sentence.text)
        if not match or (unless and unless.search(sentence.text)):
            continue
        edges = {edge for group in range(pattern.groups + 1) if match[group] for edge in match.span(group)}
        if edges <= sentence.boundaries:
            template = random.choice(templates)
            new = match.expand(template)
            # Also drops a swap of two equal parts.
            if new.lower() != match[0].lower():
                yield Edit(sentence.replaced(*match.span(), new), f"{pattern.pattern} => {template}")

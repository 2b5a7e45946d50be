"""The kinds of edit, how much of each is wanted, and what makes them."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from matchwise.augmentation.near_misses.corpus_words import NAME_TAGS, NOUN_TAGS, CorpusWords
from matchwise.augmentation.near_misses.exchanges import exchange_equals, exchange_roles
from matchwise.augmentation.near_misses.numerals import change_number, respell_number
from matchwise.augmentation.near_misses.rewrites import read_rewrites, rewrite
from matchwise.augmentation.near_misses.sentences import Editor, Sentence
from matchwise.augmentation.near_misses.surface import be_polite, mistype, reformat
from matchwise.augmentation.near_misses.word_lists import WordTable, read_data, read_table, swap_breaking, swap_keeping

View = Literal["subject", "intent"]


class Kind(NamedTuple):
    is_match: bool
    breaks: View | None
    # Of the pairs with its label. Kinds that a model finds hard get more.
    share: float
    # Of its pairs, where frames are allowed.
    framed: float = 0.0


KINDS = {
    "negation": Kind(False, "intent", 0.12),
    # "Buy" for "sell" changes the intent, and "wife" for "husband" the subject.
    "antonym": Kind(False, None, 0.22),
    "number": Kind(False, "subject", 0.08),
    "name": Kind(False, "subject", 0.06),
    "subject": Kind(False, "subject", 0.08),
    "role": Kind(False, "intent", 0.34, framed=0.7),
    "question": Kind(False, "intent", 0.10),
    "synonym": Kind(True, None, 0.35),
    "reorder": Kind(True, None, 0.32, framed=0.5),
    "typo": Kind(True, None, 0.16),
    "politeness": Kind(True, None, 0.06),
    "format": Kind(True, None, 0.11),
}

# The chance of each second edit, for a match and for a non-match. Both get one as often. A non-match gets the surface
# edits that a match has as its main edit, so that neither they nor the number of changes tell the label.
SECOND_EDITS: dict[bool, dict[str | None, float]] = {
    True: {None: 0.62, "synonym": 0.38},
    False: {None: 0.62, "synonym": 0.05, "typo": 0.16, "politeness": 0.06, "format": 0.11},
}


def build_editors(sentences: Sequence[Sentence], language: str, more_antonyms: WordTable) -> dict[str, list[Editor]]:
    """The editors of each kind. The bundled antonyms of a word win over `more_antonyms`."""
    synonyms = read_table(language, "synonyms")
    corpus = CorpusWords(sentences, language, synonyms)
    editors: dict[str, list[Editor]] = {
        "antonym": [partial(swap_breaking, more_antonyms | read_table(language, "antonyms"))],
        "number": [change_number, partial(swap_breaking, read_table(language, "numbers"))],
        "name": [partial(swap_breaking, read_table(language, "names")), partial(corpus.swap, NAME_TAGS)],
        "subject": [partial(swap_breaking, read_table(language, "subjects")), partial(corpus.swap, NOUN_TAGS)],
        "synonym": [partial(swap_keeping, synonyms)],
        "role": [exchange_roles],
        "reorder": [exchange_equals],
        "typo": [mistype, partial(swap_keeping, read_table(language, "typos"))],
        "politeness": [partial(be_polite, read_data(language, "politeness"))],
        "format": [reformat, respell_number],
    }
    for kind, rules in read_rewrites(language).items():
        editors.setdefault(kind, []).append(partial(rewrite, rules))
    return editors

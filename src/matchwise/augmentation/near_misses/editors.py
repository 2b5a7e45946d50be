"""The kinds of edit, how much of each is wanted, and what makes them."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from matchwise.augmentation.near_misses.corpus_words import NAME_TAGS, NOUN_TAGS, CorpusWords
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


KINDS = {
    "negation": Kind(False, "intent", 0.15),
    # "Buy" for "sell" changes the intent, and "wife" for "husband" the subject.
    "antonym": Kind(False, None, 0.20),
    "number": Kind(False, "subject", 0.13),
    "name": Kind(False, "subject", 0.12),
    "subject": Kind(False, "subject", 0.14),
    "role": Kind(False, "intent", 0.13),
    "question": Kind(False, "intent", 0.13),
    "synonym": Kind(True, None, 0.62),
    "reorder": Kind(True, None, 0.16),
    "typo": Kind(True, None, 0.08),
    "politeness": Kind(True, None, 0.09),
    "format": Kind(True, None, 0.05),
}

# The chance of each second edit, for a match and for a non-match. Half of either get one. A non-match gets the surface
# edits that a match has as its main edit, so that neither they nor the number of changes tell the label.
SECOND_EDITS: dict[bool, dict[str | None, float]] = {
    True: {None: 0.50, "synonym": 0.41, "typo": 0.03, "politeness": 0.03, "format": 0.03},
    False: {None: 0.50, "synonym": 0.19, "typo": 0.11, "politeness": 0.12, "format": 0.08},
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
        "synonym": [partial(swap_keeping, synonyms), respell_number],
        "typo": [mistype, partial(swap_keeping, read_table(language, "typos"))],
        "politeness": [partial(be_polite, read_data(language, "politeness"))],
        "format": [reformat],
    }
    for kind, rules in read_rewrites(language).items():
        editors.setdefault(kind, []).append(partial(rewrite, rules))
    return editors

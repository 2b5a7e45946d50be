"""Chooses a balanced and varied set of pairs from all the edits that the texts allow."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from random import Random
from typing import Literal, NamedTuple

from matchwise.augmentation.near_misses import substitutions, surface
from matchwise.augmentation.near_misses.rewrites import read_rewrites, rewrite
from matchwise.augmentation.near_misses.sentences import Edit, EditableText, Editor
from matchwise.augmentation.near_misses.substitutions import NAME_TAGS, NOUN_TAGS, read_table, swap_breaking
from matchwise.augmentation.near_misses.word_order import exchange_equals, exchange_roles, framed_pairs
from matchwise.errors import MatchwiseError
from matchwise.lexicons.dictionaries import read_bundled
from matchwise.text.languages import LANGUAGES, main_language

logger = logging.getLogger(__name__)

View = Literal["subject", "intent"]

# One changed word says little about a longer text, and the patterns would be slow on it.
_LONGEST_TEXT = 400
_FEWEST_LETTERS = 4
# How many texts a kind looks at for each pair that it owes, to have rare rules to choose from.
_TEXTS_FOR_EACH_PAIR = 4
# At 0, an edit is as likely as any other, so "how do I" crowds out the rest. At 1, a rule is as likely as any other.
_RATIONING = 0.7


class EditKind(NamedTuple):
    is_match: bool
    breaks: View | None
    # Its share of the pairs with its label. Kinds that a model finds hard get more.
    share: float
    # The share of its pairs that come from frames, where those are allowed.
    framed: float = 0.0


KINDS = {
    "negation": EditKind(False, "intent", 0.12),
    # "Buy" for "sell" changes the intent, and "wife" for "husband" the subject.
    "antonym": EditKind(False, None, 0.22),
    "number": EditKind(False, "subject", 0.08),
    "name": EditKind(False, "subject", 0.06),
    "subject": EditKind(False, "subject", 0.08),
    "role": EditKind(False, "intent", 0.34, framed=0.7),
    "question": EditKind(False, "intent", 0.10),
    "synonym": EditKind(True, None, 0.35),
    "reorder": EditKind(True, None, 0.32, framed=0.5),
    "typo": EditKind(True, None, 0.16),
    "politeness": EditKind(True, None, 0.06),
    "format": EditKind(True, None, 0.11),
}

# The chance of each second edit, for a match and for a non-match. Both get one as often. A non-match gets the surface
# edits that a match has as its main edit, so that neither they nor the number of changes tell the label.
SECOND_EDITS: dict[bool, dict[str | None, float]] = {
    True: {None: 0.62, "synonym": 0.38},
    False: {None: 0.62, "synonym": 0.05, "typo": 0.16, "politeness": 0.06, "format": 0.11},
}


@dataclass(frozen=True)
class NearMiss:
    """A text and its edited form.

    Args:
        row: The index of `text` among the source texts. None where it comes from a frame.
        kind: The main edit. A second one, which keeps the meaning, may lie on top of it.
        breaks: The view of DC-Match that the edit breaks. None for a match, and where that is unclear.
    """

    row: int | None
    text: str
    edited: str
    kind: str
    is_match: bool
    breaks: View | None


def make_near_misses(
    texts: Sequence[str], language: str, *, count: int, seed: int, antonyms: Sequence[str] = (), frames: bool = False
) -> list[NearMiss]:
    """Up to `count` distinct pairs, matches and non-matches in turn. There are fewer if either label runs out.

    Args:
        texts: The source texts. Repeats, and texts of under 4 letters or over 400 characters, are not used.
        language: `en` or `zh`.
        antonyms: Where to find more: `["wordnet"]`, or HowNet's lexicon and its file of relations between sememes.
        frames: Whether some pairs about word order may come from bundled sentences, and not from the texts.
    """
    if language not in LANGUAGES or not LANGUAGES[language].has_rules:
        raise MatchwiseError(f"There are no near misses for the language {language!r}, only for en and zh.")
    if main_language(texts) == "other":
        # The English rules would take "Hunde und Katzen" and "Katzen und Hunde" for a swap of roles.
        logger.warning("No near miss is made, since most of the texts are neither English nor Chinese.")
        return []
    sentences = _usable_sentences(texts, language)
    vocabulary = dict.fromkeys(word.text for sentence in sentences.values() for word in sentence.words)
    more_antonyms = substitutions.read_antonyms(antonyms, vocabulary, language) if antonyms else {}
    editors = build_editors(list(sentences.values()), language, more_antonyms)
    sampler = _Sampler(sentences, editors, Random(seed), language if frames and sentences else None)
    streams = [sampler.pairs(is_match, wanted=count // 2 + 1) for is_match in (False, True)]
    return list(islice((pair for both in zip(*streams, strict=False) for pair in both), count))


def _usable_sentences(texts: Sequence[str], language: str) -> dict[int, EditableText]:
    first_rows: dict[str, int] = {}
    for row, text in enumerate(texts):
        if len(text) <= _LONGEST_TEXT and sum(map(str.isalpha, text)) >= _FEWEST_LETTERS:
            first_rows.setdefault(text, row)
    return {row: EditableText(text, language) for text, row in first_rows.items()}


def build_editors(
    sentences: Sequence[EditableText], language: str, more_antonyms: substitutions.WordTable
) -> dict[str, list[Editor]]:
    """The editors of each kind. The bundled antonyms of a word win over `more_antonyms`."""
    synonyms = read_table(language, "synonyms")
    corpus = substitutions.CorpusWords(sentences, language, synonyms)
    polite_frames = read_bundled(f"augmentation/near_misses/{language}/politeness.txt")
    editors: dict[str, list[Editor]] = {
        "antonym": [partial(swap_breaking, more_antonyms | read_table(language, "antonyms"))],
        "number": [substitutions.change_number, partial(swap_breaking, read_table(language, "numbers"))],
        "name": [partial(swap_breaking, read_table(language, "names")), partial(corpus.swap, NAME_TAGS)],
        "subject": [partial(swap_breaking, read_table(language, "subjects")), partial(corpus.swap, NOUN_TAGS)],
        "synonym": [partial(substitutions.swap_keeping, synonyms)],
        "role": [exchange_roles],
        "reorder": [exchange_equals],
        "typo": [surface.mistype, partial(substitutions.swap_keeping, read_table(language, "typos"))],
        "politeness": [partial(surface.be_polite, polite_frames)],
        "format": [surface.reformat, surface.respell_number],
    }
    for kind, rules in read_rewrites(language).items():
        editors.setdefault(kind, []).append(partial(rewrite, rules))
    return editors


class _Source(NamedTuple):
    row: int | None
    sentence: EditableText
    edited: str


@dataclass
class _Sampler:
    """With no `frame_language`, no bundled frames are used."""

    sentences: dict[int, EditableText]
    editors: dict[str, list[Editor]]
    random: Random
    frame_language: str | None
    used_rows: set[int | None] = field(default_factory=set)
    used_pairs: set[frozenset[str]] = field(default_factory=set)

    def pairs(self, is_match: bool, wanted: int) -> Iterator[NearMiss]:
        """Pairs with one label, each of the kind that is furthest behind its share. A kind may run out."""
        streams = {
            name: self._sources(name, wanted * kind.share) for name, kind in KINDS.items() if kind.is_match == is_match
        }
        made: Counter[str] = Counter()
        while streams:
            name = min(streams, key=lambda name: (made[name] + 0.5) / KINDS[name].share)
            candidate = next(streams[name], None)
            if candidate is None:
                del streams[name]
            elif pair := self._new_pair(name, *candidate):
                made[name] += 1
                yield pair

    def _sources(self, name: str, owed: float) -> Iterator[_Source]:
        """The edits of one kind, with its share of framed pairs mixed in at random."""
        kind = KINDS[name]
        candidates = self._fresh_rows_first(self._candidates(name, owed))
        edits = (_Source(row, self.sentences[row], edit.text) for row, edit in candidates)
        if self.frame_language is not None and kind.framed:
            pairs = framed_pairs(self.frame_language, self.random, is_match=kind.is_match)
            for text, edited in islice(pairs, round(owed * kind.framed)):
                yield _Source(None, EditableText(text, self.frame_language), edited)
                while self.random.random() > kind.framed and (edit := next(edits, None)):
                    yield edit
        yield from edits

    def _candidates(self, kind: str, owed: float) -> list[tuple[int, Edit]]:
        """Edits of one kind in a random order, in which those of a common rule tend to come late."""
        rows = self.random.sample(list(self.sentences), len(self.sentences))
        edits_by_row = ((row, edits) for row in rows if (edits := self._edits(kind, self.sentences[row])))
        # Enough to make up for kinds that run out, even where few pairs are wanted.
        enough = round(owed * _TEXTS_FOR_EACH_PAIR) + 100
        found = [(row, edit) for row, edits in islice(edits_by_row, enough) for edit in edits]
        uses = Counter(edit.rule for _, edit in found)
        return sorted(found, key=lambda one: self.random.expovariate(1) * uses[one[1].rule] ** _RATIONING)

    def _fresh_rows_first(self, candidates: list[tuple[int, Edit]]) -> Iterator[tuple[int, Edit]]:
        postponed = []
        for row, edit in candidates:
            if row in self.used_rows:
                postponed.append((row, edit))
            else:
                yield row, edit
        yield from postponed

    def _new_pair(self, name: str, row: int | None, source: EditableText, edited: str) -> NearMiss | None:
        kind = KINDS[name]
        edited = self._with_second_edit(source, edited, kind.is_match)
        texts = frozenset({source.text, edited})
        if len(texts) == 1 or texts in self.used_pairs:
            return None
        self.used_rows.add(row)
        self.used_pairs.add(texts)
        return NearMiss(row, source.text, edited, name, kind.is_match, kind.breaks)

    def _with_second_edit(self, source: EditableText, text: str, is_match: bool) -> str:
        chances = SECOND_EDITS[is_match]
        (kind,) = self.random.choices(list(chances), list(chances.values()))
        edits = self._edits(kind, EditableText(text, source.language)) if kind else []
        return self.random.choice([edit.text for edit in edits if edit.text != source.text] or [text])

    def _edits(self, kind: str, sentence: EditableText) -> list[Edit]:
        return [edit for editor in self.editors[kind] for edit in editor(sentence, self.random)]

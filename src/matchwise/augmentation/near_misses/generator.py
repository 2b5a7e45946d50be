"""Chooses a balanced and varied set of pairs from all the edits that the texts allow."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import NamedTuple

from matchwise.augmentation.near_misses.antonym_resources import hownet_antonyms, wordnet_antonyms
from matchwise.augmentation.near_misses.editors import KINDS, SECOND_EDITS, View, build_editors
from matchwise.augmentation.near_misses.frames import framed_pairs
from matchwise.augmentation.near_misses.sentences import Edit, Editor, Sentence
from matchwise.augmentation.near_misses.word_lists import WordTable, table_of_pairs
from matchwise.errors import MatchwiseError
from matchwise.text.languages import LANGUAGES

# One changed word says little about a longer text, and the patterns would be slow on it.
_LONGEST_TEXT = 400
_FEWEST_LETTERS = 4
# How many texts a kind looks at for each pair that it owes, to have rare rules to choose from.
_TEXTS_FOR_EACH_PAIR = 4
# At 0, an edit is as likely as any other, so "how do I" crowds out the rest. At 1, a rule is as likely as any other.
_RATIONING = 0.7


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
    texts: Sequence[str],
    language: str,
    *,
    count: int,
    seed: int,
    hownet_relations: str | None = None,
    lexicon: str | None = None,
    wordnet: bool = False,
    frames: bool = False,
) -> list[NearMiss]:
    """Up to `count` distinct pairs, matches and non-matches in turn. There are fewer if either label runs out.

    Args:
        texts: The source texts. Repeats, and texts of under 4 letters or over 400 characters, are not used.
        language: `en` or `zh`.
        hownet_relations: HowNet's relations between sememes. With `lexicon`, it adds Chinese antonyms.
        lexicon: HowNet's words and their sememes.
        wordnet: Whether to add WordNet's English antonyms.
        frames: Whether some pairs about word order may come from bundled sentences, and not from the texts.
    """
    _check_settings(language, count, hownet_relations, lexicon, wordnet)
    sentences = _usable_sentences(texts, language)
    more_antonyms = _more_antonyms(list(sentences.values()), hownet_relations, lexicon, wordnet)
    editors = build_editors(list(sentences.values()), language, more_antonyms)
    sampler = _Sampler(sentences, editors, Random(seed), language if frames and sentences else None)
    streams = [sampler.pairs(is_match, wanted=count // 2 + 1) for is_match in (False, True)]
    return list(islice((pair for both in zip(*streams, strict=False) for pair in both), count))


def _check_settings(
    language: str, count: int, hownet_relations: str | None, lexicon: str | None, wordnet: bool
) -> None:
    if language not in LANGUAGES or not LANGUAGES[language].has_rules:
        raise MatchwiseError(f"There are no near misses for the language {language!r}, only for en and zh.")
    if count < 0:
        raise MatchwiseError(f"The number of near misses is {count}. Give 0 or more.")
    if (hownet_relations is None) != (lexicon is None):
        raise MatchwiseError("HowNet's antonyms need both the lexicon and the relations. Give both files, or neither.")
    if wordnet and language != "en":
        raise MatchwiseError("WordNet's antonyms are English, and the texts are Chinese. Use HowNet's, or neither.")
    if lexicon is not None and language != "zh":
        raise MatchwiseError("HowNet's antonyms are Chinese, and the texts are English. Use WordNet's, or neither.")


def _usable_sentences(texts: Sequence[str], language: str) -> dict[int, Sentence]:
    first_rows: dict[str, int] = {}
    for row, text in enumerate(texts):
        if len(text) <= _LONGEST_TEXT and sum(map(str.isalpha, text)) >= _FEWEST_LETTERS:
            first_rows.setdefault(text, row)
    return {row: Sentence(text, language) for text, row in first_rows.items()}


def _more_antonyms(sentences: list[Sentence], relations: str | None, lexicon: str | None, wordnet: bool) -> WordTable:
    vocabulary = dict.fromkeys(word.text for sentence in sentences for word in sentence.words)
    if lexicon is not None and relations is not None:
        return table_of_pairs(hownet_antonyms(vocabulary, lexicon, relations))
    return table_of_pairs(wordnet_antonyms(vocabulary)) if wordnet else {}


class _Source(NamedTuple):
    row: int | None
    sentence: Sentence
    edited: str


class _Sampler:
    def __init__(
        self,
        sentences: dict[int, Sentence],
        editors: dict[str, list[Editor]],
        random: Random,
        frame_language: str | None,
    ) -> None:
        """With no `frame_language`, no bundled frames are used."""
        self._frame_language = frame_language
        self._sentences = sentences
        self._editors = editors
        self._random = random
        self._used_rows: set[int | None] = set()
        self._used_pairs: set[frozenset[str]] = set()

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
        """Edits of the texts, among which the kind's share of framed pairs lies at random."""
        kind = KINDS[name]
        own = self._fresh_rows_first(self._candidates(name, owed))
        edits = (_Source(row, self._sentences[row], edit.text) for row, edit in own)
        if self._frame_language is not None and kind.framed:
            pairs = framed_pairs(self._frame_language, self._random, is_match=kind.is_match)
            for text, edited in islice(pairs, round(owed * kind.framed)):
                yield _Source(None, Sentence(text, self._frame_language), edited)
                while self._random.random() > kind.framed and (edit := next(edits, None)):
                    yield edit
        yield from edits

    def _candidates(self, kind: str, owed: float) -> list[tuple[int, Edit]]:
        """Edits of one kind in a random order, in which those of a common rule tend to come late."""
        rows = self._random.sample(list(self._sentences), len(self._sentences))
        edits_by_row = ((row, edits) for row in rows if (edits := self._edits(kind, self._sentences[row])))
        # Enough to make up for kinds that run out, even where few pairs are wanted.
        enough = round(owed * _TEXTS_FOR_EACH_PAIR) + 100
        found = [(row, edit) for row, edits in islice(edits_by_row, enough) for edit in edits]
        uses = Counter(edit.rule for _, edit in found)
        return sorted(found, key=lambda one: self._random.expovariate(1) * uses[one[1].rule] ** _RATIONING)

    def _fresh_rows_first(self, candidates: list[tuple[int, Edit]]) -> Iterator[tuple[int, Edit]]:
        postponed = []
        for row, edit in candidates:
            if row in self._used_rows:
                postponed.append((row, edit))
            else:
                yield row, edit
        yield from postponed

    def _new_pair(self, name: str, row: int | None, source: Sentence, edited: str) -> NearMiss | None:
        kind = KINDS[name]
        edited = self._with_second_edit(source, edited, kind.is_match)
        texts = frozenset({source.text, edited})
        if len(texts) == 1 or texts in self._used_pairs:
            return None
        self._used_rows.add(row)
        self._used_pairs.add(texts)
        return NearMiss(row, source.text, edited, name, kind.is_match, kind.breaks)

    def _with_second_edit(self, source: Sentence, text: str, is_match: bool) -> str:
        chances = SECOND_EDITS[is_match]
        (kind,) = self._random.choices(list(chances), list(chances.values()))
        edits = self._edits(kind, Sentence(text, source.language)) if kind else []
        return self._random.choice([edit.text for edit in edits if edit.text != source.text] or [text])

    def _edits(self, kind: str, sentence: Sentence) -> list[Edit]:
        return [edit for editor in self._editors[kind] for edit in editor(sentence, self._random)]

"""Keyword extractors for DC-Match (§4.2 of its paper)."""

import json
import math
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from transformers.utils import cached_file

from matchwise.errors import MatchwiseError
from matchwise.lexicons.span_cache import cached_spans
from matchwise.lexicons.taggers import jieba_tagger, nltk_tagger, pattern_tagger, sudachi_tagger
from matchwise.modeling.errors import reporting_load_errors
from matchwise.modeling.lexicon_files import read_lines, unquoted
from matchwise.modeling.words import Span, WordFinder, places, word_key
from matchwise.storage.atomic import write_text
from matchwise.storage.cache import digest
from matchwise.text.languages import LANGUAGES

EXTRACTOR_FILE = "keyword_extractor.json"
_TAGGERS = {"pattern": pattern_tagger, "nltk": nltk_tagger, "jieba": jieba_tagger, "sudachi": sudachi_tagger}
_EXTRACTOR_NAMES = (*_TAGGERS, "terms")
DEFAULT_EXTRACTORS = {code: language.tagger for code, language in LANGUAGES.items()}
TAGGER_LANGUAGES = {tagger: code for code, tagger in DEFAULT_EXTRACTORS.items()} | {"nltk": "en"}


class TermList:
    """Terms, such as product names or Wikipedia titles. A file has one on each line."""

    def __init__(self, terms: Iterable[str] | str | os.PathLike[str]) -> None:
        if isinstance(terms, str | os.PathLike):
            path = terms
            # What follows a tab is ignored, so that a sense lexicon serves as a term list.
            terms = [unquoted(line.partition("\t")[0]) for _, line in read_lines(path, "term list")]
            if not any(map(word_key, terms)):
                raise MatchwiseError(f"The term list {path} is empty. Put one term on each line.")
        self.terms = frozenset(map(word_key, terms)) - {""}
        self._finder = WordFinder(self.terms)

    def find(self, text: str) -> list[Span]:
        """The terms in `text`, from left to right, the longest at each place."""
        return [span for span, is_term in self._finder.cut(text) if is_term]


class KeywordExtractor:
    """Maps a text to the character spans of its keywords. The rest of the text is its intent.

    Args:
        name: `"pattern"` (English, no download), `"nltk"` (English, the paper's tagger), `"jieba"` (Chinese),
            `"sudachi"` (Japanese), or `"terms"` (no tagger: the terms alone).
        terms: Terms, or a file with one on each line. Beside a tagger they are its knowledge base: a term is a
            keyword if it holds a noun, verb or adjective, and of the other words only numbers are.
        share: Keep only this share of each text's keywords, the rarest. Below 1, call `fit` first.
    """

    def __init__(
        self, name: str = "pattern", *, terms: Iterable[str] | str | os.PathLike[str] | None = None, share: float = 1.0
    ) -> None:
        if name not in _EXTRACTOR_NAMES:
            raise MatchwiseError(f"There is no keyword extractor {name!r}. Choose from {', '.join(_EXTRACTOR_NAMES)}.")
        if name == "terms" and terms is None:
            raise MatchwiseError("The terms extractor needs a term list. Give --keyword_terms FILE, or terms=[...].")
        if not 0 < share <= 1:
            raise MatchwiseError(f"The keyword share is {share}. Give a share above 0 and at most 1.")
        self.name = name
        self.share = share
        self._terms = None if terms is None else TermList(terms)
        self._prepared: dict[str, Sequence[Span]] = {}
        self._text_counts: dict[str, int] | None = None
        # A tagger that is not installed is reported now, not in the middle of a run.
        if name in _TAGGERS:
            _TAGGERS[name]()

    @property
    def terms(self) -> list[str] | None:
        """The terms, in the folded form in which they are compared."""
        return None if self._terms is None else sorted(self._terms.terms)

    def __call__(self, text: str) -> list[Span]:
        """The keywords' `(start, end)` offsets into `text`, in order."""
        spans = self._candidates(text)
        if self.share == 1:
            return spans
        counts = self._text_counts
        if counts is None:
            raise MatchwiseError("With a share below 1 the extractor must know which words are rare. Call fit(texts).")
        spans.sort(key=lambda span: counts.get(text[slice(*span)].casefold(), 0))
        return sorted(spans[: math.ceil(self.share * len(spans))])

    def fit(self, texts: Iterable[str]) -> Self:
        """Count in how many distinct training texts each keyword occurs. Only a `share` below 1 needs this."""
        if self.share < 1:
            distinct = list(dict.fromkeys(texts))
            self._prepare(distinct)
            self._text_counts = Counter(
                word
                for text in distinct
                for word in {text[start:end].casefold() for start, end in self._candidates(text)}
            )
        return self

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write the extractor, with its terms and counts, beside a model."""
        state = {"name": self.name, "share": self.share, "terms": self.terms, "text_counts": self._text_counts}
        Path(folder).mkdir(parents=True, exist_ok=True)
        write_text(Path(folder, EXTRACTOR_FILE), json.dumps(state, ensure_ascii=False, sort_keys=True))

    @classmethod
    def from_pretrained(cls, name_or_path: str | os.PathLike[str], **hub_options: Any) -> Self:
        """Load the extractor that a model was trained with, from its folder or its id on the Hub."""
        with reporting_load_errors(name_or_path):
            path = cached_file(name_or_path, EXTRACTOR_FILE, **hub_options)
            state = json.loads(Path(str(path)).read_text(encoding="utf-8"))
        extractor = cls(state["name"], terms=state["terms"], share=state["share"])
        extractor._text_counts = state["text_counts"]
        return extractor

    def _prepare(self, texts: Iterable[str]) -> None:
        """Tag these texts now, or read what an earlier run found in them."""
        if unseen := [text for text in dict.fromkeys(texts) if text not in self._prepared]:
            found = cached_spans(unseen, self._candidates, digest([self.name, self.terms]), "Finding keywords")
            self._prepared.update(zip(unseen, found, strict=True))

    def _candidates(self, text: str) -> list[Span]:
        if text in self._prepared:
            return list(self._prepared[text])
        terms = None if self._terms is None else self._terms.find(text)
        if self.name not in _TAGGERS:
            return terms or []
        words = _TAGGERS[self.name]()(text)
        if terms is None:
            return [(word.start, word.end) for word in words]
        tagged = places((word.start, word.end) for word in words)
        known = [term for term in terms if not tagged.isdisjoint(range(*term))]
        taken = places(known)
        numbers = [(word.start, word.end) for word in words if word.is_number]
        return sorted(known + [number for number in numbers if taken.isdisjoint(range(*number))])


def stored_extractor(config: Any, **hub_options: Any) -> KeywordExtractor | None:
    """The extractor that a DC-Match config names. `None` where there was none, or the keywords were the user's own."""
    if config.keyword_extractor not in _EXTRACTOR_NAMES:
        return None
    if not config.keyword_data:
        return KeywordExtractor(config.keyword_extractor)
    try:
        return KeywordExtractor.from_pretrained(config.name_or_path, **hub_options)
    except MatchwiseError as error:
        raise MatchwiseError(
            f"The model was trained with terms or counts, but has no {EXTRACTOR_FILE}. Copy it beside the model, or "
            "choose other keywords."
        ) from error

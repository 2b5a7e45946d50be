"""How a model bears small edits: near misses of every kind, and the attacks of DC-Match's §5.3."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from matchwise.augmentation.near_misses import make_near_misses
from matchwise.evaluation.statistics import accuracy_of
from matchwise.lexicons.keywords import DEFAULT_EXTRACTORS, KeywordExtractor
from matchwise.matcher.engine import Engine
from matchwise.matcher.neighbours import ExactIndex
from matchwise.matcher.notices import judge_aloud
from matchwise.models.embedders import Embedder

Rewrite = Callable[[Sequence[str]], Sequence[str | None]]
Triple = tuple[str, str, int]

_NEAR_MISSES = 1200
_EXAMPLES = 3
_LEAST_COSINE_OF_SYNONYMS = 0.75
_COMMONEST_WORDS = 3000
# Words that share this many first letters are forms of one word, and no synonyms.
_STEM = 4


@dataclass
class Robustness:
    """`figures` and `examples` have an entry for each kind of edit. The examples are pairs that the model got wrong."""

    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    examples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def add_near_misses(self, engine: Engine, texts: Sequence[str], language: str) -> None:
        best = len(engine.labels) - 1
        by_kind = defaultdict(list)
        for miss in make_near_misses(texts, language, count=_NEAR_MISSES, seed=0):
            by_kind[miss.is_match, miss.kind].append((miss.text, miss.edited, best * miss.is_match))
        for (is_match, kind), triples in sorted(by_kind.items()):
            # An edit says only whether the best match holds, not which of several lower classes is right.
            self._add(kind, "keeps the match" if is_match else "breaks the match", engine, triples, by_match=True)

    def add_attack(self, kind: str, engine: Engine, solved: Sequence[Triple], rewrite: Rewrite) -> None:
        """As in the paper, on pairs that the model gets right. One text of each is rewritten, and keeps its label."""
        rewritten = zip(solved, rewrite([b for _, b, _ in solved]), strict=True)
        triples = [(a, new, label) for (a, b, label), new in rewritten if new and new != b]
        self._add(kind, "keeps the label", engine, triples, by_match=False)

    def skip(self, kind: str, why: str) -> None:
        self.figures[kind] = {"edit": "keeps the label", "not_run": why} | accuracy_of(np.zeros(0, dtype=bool))

    def _add(self, kind: str, edit: str, engine: Engine, triples: Sequence[Triple], *, by_match: bool) -> None:
        best = len(engine.labels) - 1
        predictions = judge_aloud(engine, [triple[:2] for triple in triples]).predictions()
        found = np.array([prediction.prediction for prediction in predictions])
        labels = np.array([label for *_, label in triples])
        is_right = (found == best) == (labels == best) if by_match else found == labels
        self.figures[kind] = {"edit": edit} | accuracy_of(is_right)
        self.examples[kind] = [
            {"text_a": triples[row][0], "text_b": triples[row][1], "score": predictions[row].score}
            for row in np.flatnonzero(~is_right)[:_EXAMPLES]
        ]


def embedding_synonyms(embedder: Embedder, language: str, corpus: Sequence[str]) -> Rewrite:
    """Replaces one keyword of a text with the word of `corpus` whose embedding is nearest, if that is near enough."""
    extract = KeywordExtractor(DEFAULT_EXTRACTORS[language])

    def words_in(text: str) -> list[tuple[int, int]]:
        # Numbers and names have near neighbours and no synonyms.
        return [span for span in extract(text) if re.fullmatch(r"[^\W\dA-Z]{2,}", text[slice(*span)])]

    def rewrite(texts: Sequence[str]) -> list[str | None]:
        counts = Counter(text[slice(*span)] for text in corpus for span in words_in(text))
        words = [word for word, _ in counts.most_common(_COMMONEST_WORDS)]
        synonyms = _nearest_words(embedder, words) if words else {}
        chance = random.Random(0)
        rewritten: list[str | None] = []
        for text in texts:
            spans = [span for span in words_in(text) if text[slice(*span)] in synonyms]
            start, end = chance.choice(spans) if spans else (0, 0)
            rewritten.append(text[:start] + synonyms[text[start:end]] + text[end:] if spans else None)
        return rewritten

    return rewrite


def _nearest_words(embedder: Embedder, words: list[str]) -> dict[str, str]:
    vectors = embedder.embed(words)
    index = ExactIndex(embedder.width)
    index.add(range(len(words)), vectors)
    nearest = {}
    for word, hits in zip(words, index.nearest(vectors, 6), strict=True):
        near = [words[at] for cosine, at in hits if cosine >= _LEAST_COSINE_OF_SYNONYMS]
        if others := [other for other in near if not (other.startswith(word[:_STEM]) or word.startswith(other))]:
            nearest[word] = others[0]
    return nearest

"""The pairs that the ready matchers' adapters are trained on. MRPC and BQ are left out, to judge other fields by."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations, product
from pathlib import Path
from random import Random
from typing import NamedTuple

from sklearn.feature_extraction.text import TfidfVectorizer

from matchwise import KeywordExtractor
from matchwise.augmentation.near_misses import make_near_misses
from matchwise.data_collators.dcmatch import NO_TARGET
from matchwise.lexicons.differences import compare
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import read_pair_files
from matchwise.text.chinese import simplified
from matchwise.text.languages import LANGUAGES
from matchwise.training.corpus.corpus import view_targets_of

WORDINGS = Path(__file__).with_name("wordings")
# Each set's file, how many of its first rows may be trained on, and how many of those are drawn.
PAIR_SETS = {
    "en": [("qqp/train.csv", None, 22_000), ("paws/en_dev.tsv", 5500, 3000)],
    "zh": [
        ("lcqmc/train.tsv", None, 12_000),
        ("afqmc/train.txt", None, 2000),
        ("kuake_qqr/train.json", None, 1500),
        ("paws/zh_dev.tsv", 700, 400),
    ],
}
# No pair of these is trained on, though some are in the training files too.
JUDGED = {"en": ["qqp/dev.tsv"], "zh": ["lcqmc/dev.tsv", "lcqmc/test.tsv"]}
FAQS = {"en": "faq/banking77/faq_10.csv", "zh": "faq/cic/faq.csv"}
NEAR_MISSES = {"en": 5000, "zh": 3500}
# Of a group's 6 matches, and as many of its 12 non-matches.
MATCHES_A_GROUP = {"en": 6, "zh": 5}
# The last groups of each file are kept for validation.
HELD_OUT_GROUPS = 60
UNLABELLED = (NO_TARGET, NO_TARGET)


class Example(NamedTuple):
    text_a: str
    text_b: str
    label: int
    view_targets: tuple[int, int] = UNLABELLED


def training_mix(language: str, data: Path, seed: int) -> list[Example]:
    random = Random(seed)
    judged = {frozenset(example[:2]) for path in JUDGED[language] for example in _read(data / path)}
    ordinary = []
    for path, rows, count in PAIR_SETS[language]:
        ordinary += random.sample([one for one in _read(data / path)[:rows] if frozenset(one[:2]) not in judged], count)
    groups = read_groups(language)[:-HELD_OUT_GROUPS]
    texts = [example.text_a for example in random.sample(ordinary, 3000)] + [text for row in groups for text in row[:4]]
    misses = make_near_misses(texts, language, count=NEAR_MISSES[language], seed=seed, frames=True)
    mix = [
        *ordinary,
        *group_pairs(groups, language, random),
        *_phrasing_pairs(data / FAQS[language], random),
        *(Example(miss.text, miss.edited, int(miss.is_match), view_targets_of(miss)) for miss in misses),
    ]
    random.shuffle(mix)
    return mix


def second_mix(language: str, first: list[Example], seed: int) -> list[Example]:
    """Short texts that differ in one word, for a language whose encoder lacks everyday synonyms.

    As many pairs of the first mix keep the model from forgetting it.
    """
    if not (path := WORDINGS / f"{language}_synonyms.tsv").exists():
        return []
    random, mix = Random(seed), []
    for line in path.read_text(encoding="utf-8").splitlines()[1:]:
        frame, *cells = line.split("\t")
        same, others = ([frame.format(word.replace("_", " ")) for word in cell.split()] for cell in cells)
        matches = list(combinations(same, 2))
        mix += [Example(a, b, 1, (1, 1)) for a, b in matches]
        mix += [Example(a, b, 0) for a, b in random.choices(list(product(same, others)), k=len(matches))]
    return 2 * mix + random.sample(first, len(mix))


def _read(path: Path) -> list[Example]:
    """Where there are three classes, only the last is a match."""
    (file,) = read_pair_files([path], ReadOptions(skip_bad_rows=True))
    best = max(file.labels)
    return [Example(simplified(a), simplified(b), int(label == best)) for a, b, label in file.cleaned().triples()]


def read_groups(language: str) -> list[list[str]]:
    """Each row has four wordings of one meaning, then another subject, another intent and an opposite."""
    lines = (WORDINGS / f"{language}.tsv").read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines[1:]]


def group_pairs(groups: list[list[str]], language: str, random: Random) -> Iterator[Example]:
    """A non-match is paired with the wording that it was edited from and with others, so overlap tells no label."""
    extractor, count = KeywordExtractor(LANGUAGES[language].tagger), MATCHES_A_GROUP[language]

    def keywords(text: str) -> set[str]:
        return {text[start:end].lower() for start, end in extractor(text)}

    for *wordings, subject, intent, opposite in groups:
        yield from (Example(a, b, 1, (1, 1)) for a, b in random.sample(list(combinations(wordings, 2)), count))
        others = (subject, intent, opposite)
        edits = [(max(wordings, key=lambda text: SequenceMatcher(a=text, b=other).ratio()), other) for other in others]
        reworded = [pair for pair in product(wordings, others) if pair not in edits]
        for a, b in edits + random.sample(reworded, count - len(edits)):
            # The intent view sees a change only if it is not in the keywords, where the verbs are.
            is_in_the_intent = b == intent and keywords(a) == keywords(b)
            yield Example(a, b, 0, (0, 1) if b == subject else (1, 0) if is_in_the_intent else UNLABELLED)


def _phrasing_pairs(path: Path, random: Random) -> Iterator[Example]:
    """Each phrasing beside a like one of its own entry, unless a rule finds a difference, and of another entry."""
    with path.open(encoding="utf-8", newline="") as file:
        texts, entries = zip(*((row["question"], row["intent"]) for row in csv.DictReader(file)), strict=True)
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4)).fit_transform(texts)
    for row, similarities in enumerate((vectors @ vectors.T).toarray()):
        nearest = defaultdict(list)
        for other in similarities.argsort()[::-1][1:]:
            nearest[entries[other] == entries[row]].append(texts[other])
        if own := [text for text in nearest[True][:3] if not compare(texts[row], text).differences]:
            yield Example(texts[row], random.choice(own), 1)
            yield Example(texts[row], random.choice(nearest[False][:3]), 0)

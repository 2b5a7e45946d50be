"""Corrects a query's typos against the FAQ's own words, since an embedder reads "ordr" as two unrelated pieces.

Only a word that neither the FAQ nor the dictionary has is changed, and only by a slip that fingers or ears make. The
dictionary is English. In any other language a real word would pass for a typo, so nothing is corrected there.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from string import ascii_lowercase
from sys import intern

from matchwise._modeling.negators import NEGATORS
from matchwise.faq.store import Store, Transaction
from matchwise.lexicons.dictionaries import word_class
from matchwise.lexicons.differences.english import is_only_a_name, tag_of
from matchwise.lexicons.differences.folding import within_edits
from matchwise.matcher.neighbours import ChangeLog
from matchwise.text.languages import identify_language
from matchwise.threads import Lock

KEYS = {
    key: (row, at) for row, keys in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm")) for at, key in enumerate(keys)
}
_SOUND_ALIKE = ("aeiouy", "ckq", "csz", "mn")
_NEIGHBOURS = {
    key: {other for other, (below, along) in KEYS.items() if (below - row, along - at) in steps}
    for key, (row, at) in KEYS.items()
    for steps in [((0, -1), (0, 1), (1, -1), (1, 0), (-1, 0), (-1, 1))]
}
_MISTAKEN_FOR = {key: _NEIGHBOURS[key].union(*(like for like in _SOUND_ALIKE if key in like)) - {key} for key in KEYS}
# Not a part of a code, an address or a file's name.
_WORD = re.compile(r"(?<![\w@/\\#'’])(?<!\w[.-])[A-Za-z]{3,24}(?![\w@/\\'’]|[.-]\w)")
_ANY_WORD = re.compile(r"[^\W\d_]+")
_WORD_AND_NEXT = re.compile(r"\b([a-z]+)[ -](?=([a-z]+)\b)")
_STARTS_A_SENTENCE = re.compile(r"(^|[.?!\n])\W*$")
_LONGEST_ACRONYM = 5
_SHORTEST_CHANGED = 4
_LONG_NAME = 5
_TWO_TYPOS_FROM = 8
_MOST_WORDS_TRIED = 8
_ENGLISH_SHARE = 0.6


class Speller:
    """Follows the store's entries, but reads them only when a query first has an unknown word. Threads may share it."""

    def __init__(self, store: Store) -> None:
        self._store, self._log, self._lock = store, ChangeLog(), Lock()
        self._words_by_key: dict[int, tuple[str, ...]] = {}
        # How many entries have each word, and how many of all these uses are of English words.
        self._entries, self._english, self._uses = Counter[str](), 0, 0

    def corrected(self, texts: Sequence[str]) -> list[str]:
        suspects = [[word for word in _WORD.finditer(text) if _may_be_misspelt(word[0])] for text in texts]
        if not any(suspects):
            return list(texts)
        with self._lock:
            with self._store.reading() as stored:
                self._catch_up(stored)
            if self._english < _ENGLISH_SHARE * self._uses:
                return list(texts)
            return [self._corrected(text, words) for text, words in zip(texts, suspects, strict=True)]

    def _corrected(self, text: str, suspects: list[re.Match[str]]) -> str:
        corrected, is_all_known = text, True
        for found in reversed([word for word in suspects if word[0].lower() not in self._entries][:_MOST_WORDS_TRIED]):
            is_name = found[0].istitle() and not _STARTS_A_SENTENCE.search(text[: found.start()][-8:])
            if right := self._correction(found[0].lower(), is_name):
                right = right.upper() if found[0].isupper() else right.title() if found[0].istitle() else right
                corrected = corrected[: found.start()] + right + corrected[found.end() :]
            is_all_known &= bool(right)
        # A German query would else lose its "nicht" to "night".
        return corrected if is_all_known or corrected == text or identify_language(corrected) == "en" else text

    def _correction(self, word: str, is_name: bool) -> str | None:
        """One name differs from the next by a letter, so names are corrected only for the surer slips."""
        shuffled, longer, changed = _undone_slips(word)
        if found := self._commonest(shuffled):
            return found
        # "hotle" is "hotel", even where the FAQ has only "hole". And "vegans" is no typo.
        if any(len(each) > 3 and tag_of(each) for each in shuffled) or _is_inflected(word):
            return None
        if is_name:
            return self._commonest(each for each in longer if len(word) > _LONG_NAME and not tag_of(each))
        found = self._commonest(each for each in longer if tag_of(each) or len(word) >= _LONG_NAME)
        found = found or self._commonest(filter(tag_of, changed))
        if found or len(word) < _TWO_TYPOS_FROM or any(map(tag_of, longer | changed)):
            return found
        alike = (each for each in self._entries if each[:2] == word[:2] and len(each) >= _TWO_TYPOS_FROM)
        return self._commonest(each for each in alike if tag_of(each) and within_edits(word, each, 2))

    def _commonest(self, words: Iterable[str]) -> str | None:
        return max(sorted(filter(self._entries.__contains__, words)), key=self._entries.__getitem__, default=None)

    def _catch_up(self, stored: Transaction) -> None:
        starts_over, removed = self._log.catch_up(stored.connection)
        for key in list(self._words_by_key) if starts_over else removed:
            self._count(self._words_by_key.pop(key, ()), -1)
        query = "SELECT key, questions, answer, title FROM entries WHERE key > ? ORDER BY key"
        rows = stored.connection.execute(query, [next(reversed(self._words_by_key), 0)]).fetchall()
        # Learned phrasings are as customers typed them, and would make words of their typos.
        learned = {mark.query for mark in stored.marks() if mark.is_learned} if rows else ()
        for key, questions, *others in rows:
            text = " ".join(each for each in (*json.loads(questions), *others) if each and each not in learned).lower()
            self._words_by_key[key] = tuple(map(intern, _vocabulary(text)))
            self._count(self._words_by_key[key], 1)

    def _count(self, words: Sequence[str], change: int) -> None:
        self._english += change * sum(map(bool, map(tag_of, words)))
        self._uses += change * sum(" " not in word for word in words)
        for word in words:
            self._entries[word] += change
            if not self._entries[word]:
                del self._entries[word]


def _vocabulary(text: str) -> set[str]:
    """Its words, and phrases such as "sign in", without which "signin" would pass for "signing"."""
    particles = word_class("particle")
    phrases = (f"{word} {after}" for word, after in _WORD_AND_NEXT.findall(text) if after in particles)
    return {*_ANY_WORD.findall(text), *phrases}


def _may_be_misspelt(word: str) -> bool:
    lower = word.lower()
    is_usual_case = word.islower() or word.istitle() or (word.isupper() and len(word) > _LONGEST_ACRONYM)
    if not is_usual_case or tag_of(lower) or is_only_a_name(lower):
        return False
    # The dictionary is older than "info" and "wifi".
    return not (lower in word_class("light") or lower in word_class("common") or NEGATORS.find(lower))


def _is_inflected(word: str) -> bool:
    return any(word.endswith(ending) and tag_of(word.removesuffix(ending)) for ending in ("s", "ed", "ing", "er"))


def _undone_slips(word: str) -> tuple[set[str], set[str], set[str]]:
    """What may have been meant, by the kind of slip. A first letter is seldom wrong, and may be a prefix's."""
    cuts = [(word[:at], word[at], word[at + 1 :]) for at in range(len(word))]
    # Two letters were swapped, or one was doubled, or not doubled.
    shuffled = {start + rest[0] + letter + rest[1:] for start, letter, rest in cuts[:-1]}
    shuffled |= {start + rest if start[-1] == letter else start + 2 * letter + rest for start, letter, rest in cuts[1:]}
    if len(word) < _SHORTEST_CHANGED:
        return shuffled, set(), set()
    # One was left out, or a space was.
    longer = {start + letter + more + rest for start, letter, rest in cuts for more in ascii_lowercase + " "}
    # One was wrong, or was added: an e, or one like its neighbour. Short names, such as Lyft, sound like words.
    changed, rivals = set(), _MISTAKEN_FOR if len(word) >= _LONG_NAME else _NEIGHBOURS
    for start, letter, rest in cuts[1:]:
        changed |= {start + right + rest for right in rivals[letter]}
        if letter == "e" or rivals[letter] & {start[-1], rest[:1]}:
            changed.add(start + rest)
    return shuffled, longer, changed

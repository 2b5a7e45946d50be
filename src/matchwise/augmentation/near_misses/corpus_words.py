"""Names and topic nouns mined from the texts, so that edits reach the user's own field."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from matchwise.augmentation.near_misses.sentences import Edit, Sentence, Word
from matchwise.augmentation.near_misses.word_lists import WordTable
from matchwise.lexicons.dictionaries import dictionary_tags, read_bundled

# A word's tag and the words on either side. Words seen in one slot can stand in for each other.
Slot = tuple[str, str, str]

NAME_TAGS = frozenset({"NNP", "ns", "nr", "nrt", "nt"})
NOUN_TAGS = frozenset({"NN", "NNS", "n", "nz"})
# A slot that holds only a few words tends to hold synonyms.
_FEWEST_IN_A_SLOT = 5
# An English noun after one of these is surely no verb.
_BEFORE_A_NOUN = frozenset({"a", "an", "the", "my", "your", "of", "for", "about", "in", "on", "with", "best", "good"})


class CorpusWords:
    def __init__(self, sentences: Sequence[Sentence], language: str, synonyms: WordTable) -> None:
        self._tags = dictionary_tags(language)
        self._synonyms = synonyms
        self._vague = frozenset(" ".join(read_bundled(f"lexicons/lists/{language}/vague_nouns.txt")).split())
        # Dictionaries stand in for sets, whose order differs between processes.
        seen: dict[Slot, dict[str, None]] = defaultdict(dict)
        for sentence in sentences:
            for word, slot in self._slots(sentence):
                seen[slot][word.text] = None
        self._fillers = {slot: list(words) for slot, words in seen.items() if len(words) >= _FEWEST_IN_A_SLOT}

    def swap(self, tags: frozenset[str], sentence: Sentence, random: Random) -> Iterator[Edit]:
        """Replaces a word that has one of `tags` with another that the corpus has in the same slot."""
        for (start, end, old), slot in self._slots(sentence):
            if slot[0] in tags and slot in self._fillers and sentence.count(old) == 1:
                new = random.choice(self._fillers[slot])
                if not sentence.count(new) and not self._may_mean_the_same(old.lower(), new.lower()):
                    yield Edit(sentence.replaced(start, end, new), f"after {slot[1]}")

    def _slots(self, sentence: Sentence) -> Iterator[tuple[Word, Slot]]:
        for index, word in enumerate(sentence.words):
            before, after = sentence.word_at(index - 1), sentence.word_at(index + 1)
            tag = self._english_tag(sentence, index) if sentence.language == "en" else self._tags.get(word.text, "")
            is_vague = len(word.text) < 2 or not self._vague.isdisjoint({word.text, word.text.removesuffix("s")})
            if (tag in NAME_TAGS or tag in NOUN_TAGS) and not is_vague:
                yield word, (tag, before, after)

    def _english_tag(self, sentence: Sentence, index: int) -> str:
        word = sentence.words[index].text
        if word.islower():
            tag = self._tags.get(word, "")
            return tag if tag in NOUN_TAGS and sentence.word_at(index - 1) in _BEFORE_A_NOUN else ""
        # Half of a longer name is left alone.
        stands_alone = sum(near.text[0].isupper() for near in sentence.words[max(index - 1, 0) : index + 2]) == 1
        is_name = index and word.isalpha() and word.istitle() and word.lower() not in self._tags
        return "NNP" if is_name and stands_alone and self._tags.get(word, "NNP") == "NNP" else ""

    def _may_mean_the_same(self, word: str, other: str) -> bool:
        if word in self._synonyms and other in self._synonyms[word].words:
            return True
        # Chinese synonyms mostly share a character, and English words of one family share their start.
        return word[:4] == other[:4] if word.isascii() else not set(word).isdisjoint(other)

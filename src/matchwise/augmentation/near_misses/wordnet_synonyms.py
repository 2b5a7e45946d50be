"""The SwapSyn-WN attack of the DC-Match paper (§5.3)."""

from collections.abc import Sequence
from random import Random

from matchwise.augmentation.near_misses.sentences import Sentence
from matchwise.lexicons.dictionaries import dictionary_tags
from matchwise.lexicons.senses import WordNet

_WORDS_FOR_EACH_SWAP = 10
# WordNet lists these, but in a sentence they are grammar.
_GRAMMAR_WORDS = frozenset({"be", "do", "have", "not", "never", "so", "as", "there", "much", "many", "ever", "else"})


def replace_with_wordnet_synonyms(texts: Sequence[str], seed: int) -> list[str | None]:
    """Each English text with one word in ten, and at least one, swapped for a synonym. None where no word has one."""
    wordnet, random = WordNet(), Random(seed)
    return [_replace(Sentence(text, "en"), wordnet, random) for text in texts]


def _replace(sentence: Sentence, wordnet: WordNet, random: Random) -> str | None:
    tags = dictionary_tags("en")
    swaps = [
        (word, synonyms)
        for word in sentence.words
        if word.text not in _GRAMMAR_WORDS and (synonyms := wordnet.synonyms(word.text, tags.get(word.text, "")))
    ]
    if not swaps:
        return None
    wanted = max(1, len(sentence.words) // _WORDS_FOR_EACH_SWAP)
    # From the right, so that the offsets of the words still to be swapped hold.
    for word, synonyms in sorted(random.sample(swaps, min(wanted, len(swaps))), reverse=True):
        sentence = Sentence(sentence.replaced(word.start, word.end, random.choice(synonyms)), "en")
    return sentence.text

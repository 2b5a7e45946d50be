"""From a sentence to its word lattice (§3.1 of the DASA paper), and from there to the tokens of a pair."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from .lexicon import NEGATOR_SEMEME, Lexicon, Sense
from .segmenters import SPLIT_MODES, dictionary_forms, load_segmenter
from .text_bounds import ANALYSED_CHARACTERS
from .words import Span, places

# What `pair_inputs` returns: two lists with an entry a word, two with an entry a sense, and a count for each text.
PAIR_INPUTS = ("word_tokens", "word_boundaries", "sense_words", "sense_sememes", "negator_counts")
_REMEMBERED_SENTENCES = 50_000


class Word(NamedTuple):
    start: int
    end: int
    senses: tuple[Sense, ...]


class Sentence(NamedTuple):
    words: tuple[Word, ...]
    negators: tuple[Span, ...]


class Analyser:
    """Finds the words, senses and negators of a text, and remembers them."""

    def __init__(self, lexicon: Lexicon, segmenters: Sequence[str]) -> None:
        self.lexicon, self.segmenters = lexicon, segmenters
        # A segmenter that is not installed is reported now, not at the first pair.
        for name in segmenters:
            load_segmenter(name, lexicon.finder)
        # What `segment` gives for each training text. A collator fills it before training.
        self.segmented: dict[str, Sequence[Span]] = {}
        self._sentences: dict[str, Sentence] = {}

    def segment(self, text: str) -> list[Span]:
        """The lattice's nodes: the distinct spans of all the segmenters' paths, in order."""
        return sorted({span for name in self.segmenters for span in load_segmenter(name, self.lexicon.finder)(text)})

    def sentence(self, text: str) -> Sentence:
        text = text[:ANALYSED_CHARACTERS]
        if (known := self._sentences.get(text)) is not None:
            return known
        # A server meets new texts for ever.
        if len(self._sentences) >= _REMEMBERED_SENTENCES:
            self._sentences.clear()
        rules, is_japanese = self.lexicon.negators, not SPLIT_MODES.keys().isdisjoint(self.segmenters)
        negators = tuple(rules.find_japanese(text) if is_japanese else rules.find(text))
        forms = dictionary_forms(text) if is_japanese else {}
        negated = places(negators)
        words = []
        for start, end in self.segmented.get(text) or self.segment(text):
            senses = next(filter(None, map(self.lexicon.senses, forms.get((start, end), [text[start:end]]))), ())
            if not negated.isdisjoint(range(start, end)):
                senses = tuple((NEGATOR_SEMEME, *sense) for sense in senses or [()])
            words.append(Word(start, end, senses))
        return self._sentences.setdefault(text, Sentence(tuple(words), negators))


def most_words(tokens: int) -> int:
    """How many words a text of so many tokens brings to the lattice, whose cost is the cube of their number.

    Real text has far fewer. Thousands of emoji in a row are one unknown token, and each of them is a word.
    """
    return 2 * tokens + 128


def pair_inputs(
    sentences: Sequence[Sentence], sides: Sequence[int | None], offsets: Sequence[Span], sense_width: int
) -> dict[str, list[Any]]:
    """A pair's inputs for the model. `sides` and `offsets` say which sentence and characters each token is from.

    Characters that no token covers, such as spaces, control characters and what truncation cut, do not count: a word or
    a negator made of them is dropped, and its neighbours meet.
    """
    inputs: dict[str, list[Any]] = {name: [] for name in PAIR_INPUTS}
    first_boundary = 0
    for side, sentence in enumerate(sentences):
        tokens_at: list[list[int]] = [[] for _ in range(max((word.end for word in sentence.words), default=0))]
        for token, (start, end) in enumerate(offsets):
            if sides[token] == side:
                for tokens in tokens_at[start:end]:
                    tokens.append(token)
        in_a_word = places((word.start, word.end) for word in sentence.words)
        counts = (bool(tokens) and place in in_a_word for place, tokens in enumerate(tokens_at))
        boundaries = list(accumulate(counts, initial=first_boundary))

        room = len(inputs["word_tokens"]) + most_words(sides.count(side))
        for word in sentence.words:
            if len(inputs["word_tokens"]) == room:
                break
            if covering := [token for tokens in tokens_at[word.start : word.end] for token in tokens]:
                inputs["word_tokens"].append([min(covering), max(covering) + 1])
                inputs["word_boundaries"].append([boundaries[word.start], boundaries[word.end]])
                for sense in word.senses:
                    inputs["sense_words"].append(len(inputs["word_tokens"]))
                    inputs["sense_sememes"].append([*sense, *[0] * (sense_width - len(sense))])
        inputs["negator_counts"].append(sum(any(tokens_at[start:end]) for start, end in sentence.negators))
        # One apart, so that no edge joins the two sentences.
        first_boundary = boundaries[-1] + 1

    # A padding row where there is nothing, since an empty list has no shape.
    blanks = {"word_tokens": [0, 0], "word_boundaries": [0, 0], "sense_words": 0, "sense_sememes": [0] * sense_width}
    return inputs | {name: [blank] for name, blank in blanks.items() if not inputs[name]}

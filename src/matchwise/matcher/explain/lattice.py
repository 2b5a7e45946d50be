"""DASA's evidence: the words of its lattice, their senses, and the negators."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import torch

from matchwise.matcher.explain.evidence import Evidence, Extractor, in_users_text
from matchwise.matcher.explain.explanation import Explanation, LatticeWord, WeightedSense
from matchwise.matcher.preparing import Preparation
from matchwise.modeling.lattice import most_words
from matchwise.modeling.lexicon import FIRST_SEMEME, NEGATOR_SEMEME
from matchwise.modeling.tokenization_dasa import analyser_of
from matchwise.modeling.words import Span, overlap
from matchwise.models.batches import padded
from matchwise.models.cross_encoder import CrossEncoder


class Lattice(Evidence):
    def __init__(self, model: CrossEncoder) -> None:
        super().__init__()
        self._model = model

    def add_to(self, plain: Explanation, preparation: Preparation, extractor: Extractor | None) -> Explanation:
        pair = preparation.pair((plain.text_a, plain.text_b))
        encoded: Any = self._model.tokenize([pair])
        (tokens,) = encoded.encodings
        senses = self._senses(encoded)
        is_swapped = pair[0] != preparation.text(plain.text_a)

        found: dict[str, Any] = {}
        word_number = 0
        for side, suffix in enumerate("ba" if is_swapped else "ab"):
            text = getattr(plain, f"text_{suffix}")
            with self._model.lock:
                sentence = analyser_of(self._model.tokenizer).sentence(pair[side])
            # What no token covers, as after truncation, never reached the model.
            seen = [span for span, own in zip(tokens.offsets, tokens.sequence_ids, strict=True) if own == side]
            spans = _covered([(word.start, word.end) for word in sentence.words], seen)[: most_words(len(seen))]
            words = in_users_text(preparation, text, spans)
            found[f"words_{suffix}"] = [
                LatticeWord(word.start, word.end, word.text, senses.get(number, []))
                for number, word in enumerate(words, word_number)
            ]
            word_number += len(words)
            negators = _covered(sentence.negators, seen) if self._model.config.use_negators else []
            found[f"negators_{suffix}"] = in_users_text(preparation, text, negators)
        return replace(plain, **found)

    @torch.inference_mode()
    def _senses(self, encoded: Any) -> dict[int, list[WeightedSense]]:
        """By the word's number, with the attention that each sense got in the last graph layer (Eq. 9)."""
        backend: Any = self._model.backend
        if backend.model.graph is None:
            return {}
        selector, caught = backend.model.graph.selectors[-1], []
        with self._model.lock, selector.register_forward_pre_hook(lambda _, x: caught.append(selector.weights(*x))):
            backend.run(padded(self._model.tokenizer, encoded, [0]))
        senses: dict[int, list[WeightedSense]] = {}
        for row, (word, ids) in enumerate(zip(encoded["sense_words"][0], encoded["sense_sememes"][0], strict=True)):
            if word and (names := self._sememe_names(ids)):
                senses.setdefault(word - 1, []).append(WeightedSense(names, float(caught[0][0, word - 1, row])))
        return {word: sorted(own, key=lambda sense: -sense.weight) for word, own in senses.items()}

    def _sememe_names(self, ids: Sequence[int]) -> list[str]:
        names = analyser_of(self._model.tokenizer).lexicon.sememes
        negator = ["<negator>"] if self._model.config.use_negators and NEGATOR_SEMEME in ids else []
        return negator + [names[sememe - FIRST_SEMEME] for sememe in ids if sememe >= FIRST_SEMEME]


def _covered(spans: Iterable[Span], tokens: Sequence[Span]) -> list[Span]:
    return [span for span in spans if any(token[0] < token[1] and overlap(span, token) for token in tokens)]

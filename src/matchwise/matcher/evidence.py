"""What the papers' models show of their workings: DC-Match's two views, and DASA's lattice."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from matchwise._modeling.lattice import most_words
from matchwise._modeling.lexicon import FIRST_SEMEME, NEGATOR_SEMEME
from matchwise._modeling.modeling_dcmatch import view_divergences
from matchwise._modeling.tokenization_dasa import analyser_of
from matchwise._modeling.words import Span, overlap
from matchwise.data_collators.dcmatch import DCMatchCollator
from matchwise.lexicons.keywords import stored_extractor
from matchwise.matcher.explanation import (
    Evidence,
    Explanation,
    Extractor,
    LatticeWord,
    Reason,
    WeightedSense,
    in_users_text,
)
from matchwise.matcher.inputs import Preparation
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.runtime import padded
from matchwise.models.torch_classifier import TorchBackend
from matchwise.results import Pair

_PAIRS_A_BATCH = 32
_UNTRAINED = "This model was trained without its keyword and intent views (dc_weight 0), so it gives no reason."
_UNRECORDED = "This model records no keywords that it was trained on. If there were some, pass explain() an extractor."
_OWN_KEYWORDS = "This model was trained on keywords of your own. Pass explain() an extractor."


class DCMatchEvidence(Evidence):
    """DC-Match's keywords, and what its keyword view and its intent view make of a pair."""

    def __init__(self, model: CrossEncoder) -> None:
        config = model.config
        super().__init__(
            _UNTRAINED if config.dc_weight == 0 else _UNRECORDED if config.keyword_extractor is None else _OWN_KEYWORDS
        )
        self._model = model

    @cached_property
    def _stored_extractor(self) -> Extractor | None:
        """Loaded only now, since no score needs it."""
        return stored_extractor(self._model.config) if self.note == _OWN_KEYWORDS else None

    def add_to(self, plain: Explanation, preparation: Preparation, extractor: Extractor | None) -> Explanation:
        pair = plain.text_a, plain.text_b
        extractor = _on_texts_as_read(preparation, extractor, pair) if extractor else self._stored_extractor
        if extractor is None or self.note == _UNTRAINED:
            return replace(plain, note=self.note)
        _, *views = self._logits(extractor, [preparation.pair(pair)])
        keywords, intent = (float(logits.softmax(dim=-1)[0, -1]) for logits in views)
        spans_a, spans_b = (in_users_text(preparation, text, extractor(preparation.text(text))) for text in pair)
        is_match = plain.prediction == len(self._model.labels) - 1
        return replace(
            plain,
            keywords_a=spans_a,
            keywords_b=spans_b,
            keyword_probability=keywords,
            intent_probability=intent,
            reason=None if is_match else reason_for(keywords, intent),
        )

    def divergences(self, pairs: Sequence[Pair]) -> NDArray[np.float32] | None:
        """§5.4: for each pair, how far the whole pair's answer P is from Q, that of its two views together."""
        if self._stored_extractor is None:
            return None
        by_length = sorted(pairs, key=lambda pair: len(pair[0] + pair[1]))
        return view_divergences(*self._logits(self._stored_extractor, by_length)).numpy()

    @torch.inference_mode()
    def _logits(self, extractor: Extractor, pairs: Sequence[Pair]) -> list[Tensor]:
        """Of the whole pairs, of their keywords and of their intents."""
        backend = cast(TorchBackend, self._model.backend)
        collator = DCMatchCollator(self._model.tokenizer, extractor, max_length=self._model.max_length)
        rows = [{"text_a": a, "text_b": b} for a, b in pairs]
        outputs = []
        for start in range(0, len(rows), _PAIRS_A_BATCH):
            with self._model.lock:
                batch = collator(rows[start : start + _PAIRS_A_BATCH])
                outputs.append(backend.model(**{name: values.to(backend.device) for name, values in batch.items()}))
        names = ("head_logits" if self._model.config.own_embeddings else "logits", "keyword_logits", "intent_logits")
        return [torch.cat([output[name] for output in outputs]).float().cpu() for name in names]


def reason_for(keyword_probability: float, intent_probability: float) -> Reason | None:
    """Why a pair is no match. Where neither view says no, there is none to give."""
    if min(keyword_probability, intent_probability) >= 0.5:
        return None
    if max(keyword_probability, intent_probability) < 0.5:
        return "both"
    return "subject" if keyword_probability < intent_probability else "intent"


def _on_texts_as_read(preparation: Preparation, extractor: Extractor, pair: Pair) -> Extractor:
    """A user's extractor knows the user's strings, and the model reads them cleaned."""
    found = {}
    for text in pair:
        positions = preparation.origins(text)
        spans = [(bisect_left(positions, start), bisect_left(positions, end)) for start, end in extractor(text)]
        found[preparation.text(text)] = [(start, end) for start, end in spans if start < end]
    return found.__getitem__


class DASAEvidence(Evidence):
    """The words of DASA's lattice, their senses, and the negators."""

    def __init__(self, model: CrossEncoder) -> None:
        super().__init__()
        self._model = model

    def add_to(self, plain: Explanation, preparation: Preparation, extractor: Extractor | None) -> Explanation:
        pair = preparation.pair((plain.text_a, plain.text_b))
        encoded = self._model.tokenize([pair])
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
            seen = [span for span, part in zip(tokens.offsets, tokens.sequence_ids, strict=True) if part == side]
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
        backend = cast(TorchBackend, self._model.backend)
        if backend.model.graph is None:
            return {}
        selector, caught = backend.model.graph.selectors[-1], []
        with self._model.lock, selector.register_forward_pre_hook(lambda _, x: caught.append(selector.weights(*x))):
            backend.run(padded(self._model.tokenizer, encoded, [0]))
        senses: dict[int, list[WeightedSense]] = {}
        for row, (word, ids) in enumerate(zip(encoded["sense_words"][0], encoded["sense_sememes"][0], strict=True)):
            if word and (names := self._sememe_names(ids)):
                senses.setdefault(word - 1, []).append(WeightedSense(names, float(caught[0][0, word - 1, row])))
        return {word: sorted(found, key=lambda sense: -sense.weight) for word, found in senses.items()}

    def _sememe_names(self, ids: Sequence[int]) -> list[str]:
        names = analyser_of(self._model.tokenizer).lexicon.sememes
        negator = ["<negator>"] if self._model.config.use_negators and NEGATOR_SEMEME in ids else []
        return negator + [names[sememe - FIRST_SEMEME] for sememe in ids if sememe >= FIRST_SEMEME]


def _covered(spans: Iterable[Span], tokens: Sequence[Span]) -> list[Span]:
    return [span for span in spans if any(token[0] < token[1] and overlap(span, token) for token in tokens)]

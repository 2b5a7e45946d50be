"""Reads a model's evidence for a pair: DC-Match's two views, or DASA's words, senses and negators."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from matchwise.data.cleaning import origins
from matchwise.data_collators.dcmatch import DCMatchCollator
from matchwise.inference.inputs import Pair
from matchwise.inference.results import Explanation, LatticeWord, Reason, TextSpan, WeightedSense
from matchwise.inference.signals.backends import TorchBackend
from matchwise.inference.signals.classifier import Scorer
from matchwise.modeling.lexicon import FIRST_SEMEME, NEGATOR_SEMEME
from matchwise.modeling.tokenization_dasa import analyser_of
from matchwise.modeling.words import Span, overlap

Extractor = Callable[[str], Sequence[Span]]

_PAIRS_A_BATCH = 32


def why_no_views(scorer: Scorer, *, has_extractor: bool = False) -> str | None:
    """Why this model's keyword and intent views say nothing, or `None` where they do."""
    config = scorer.config
    if not isinstance(scorer.backend, TorchBackend):
        return "An export holds only what scoring needs. The model that it was made from may explain more."
    if config.model_type != "dcmatch":
        return "This is a plain classifier, which gives no reason. DC-Match and DASA models do."
    if config.dc_weight == 0:
        return "This model was trained without its keyword and intent views (dc_weight 0), so it gives no reason."
    if config.keyword_extractor is None and not has_extractor:
        return "This model records no keywords that it was trained on. If there were some, pass explain() an extractor."
    return None


@torch.inference_mode()
def view_logits(scorer: Scorer, extractor: Extractor, pairs: Sequence[Pair]) -> tuple[Tensor, Tensor, Tensor]:
    """The logits of the whole pairs, of their keywords and of their intents."""
    backend: Any = scorer.backend
    collator = DCMatchCollator(scorer.tokenizer, extractor, max_length=scorer.max_length)
    rows = [dict(zip(("text_a", "text_b"), scorer.as_read(pair), strict=True)) for pair in pairs]
    outputs = []
    for start in range(0, len(rows), _PAIRS_A_BATCH):
        with scorer.lock:
            batch = collator(rows[start : start + _PAIRS_A_BATCH])
            outputs.append(backend.model(**{name: values.to(backend.model.device) for name, values in batch.items()}))
    whole, keywords, intent = (
        torch.cat([output[name] for output in outputs]).float().cpu()
        for name in ("logits", "keyword_logits", "intent_logits")
    )
    return whole, keywords, intent


def reason_for(keyword_probability: float, intent_probability: float) -> Reason:
    """Why a pair is no match. Where neither view says no, it is the one that comes nearer to it."""
    if max(keyword_probability, intent_probability) < 0.5:
        return "both"
    return "subject" if keyword_probability < intent_probability else "intent"


def on_texts_as_read(scorer: Scorer, extractor: Extractor, pair: Pair) -> Extractor:
    """A user's extractor knows the user's strings, and the model reads them cleaned."""
    found = {}
    for text in pair:
        positions = _origins(scorer, text)
        spans = [(bisect_left(positions, start), bisect_left(positions, end)) for start, end in extractor(text)]
        found[scorer.text_as_read(text)] = [(start, end) for start, end in spans if start < end]
    return found.__getitem__


def with_views(plain: Explanation, scorer: Scorer, extractor: Extractor) -> Explanation:
    _, *views = view_logits(scorer, extractor, [(plain.text_a, plain.text_b)])
    keywords, intent = (float(logits.softmax(dim=-1)[0, -1]) for logits in views)
    return replace(
        plain,
        keywords_a=_keyword_spans(scorer, extractor, plain.text_a),
        keywords_b=_keyword_spans(scorer, extractor, plain.text_b),
        keyword_probability=keywords,
        intent_probability=intent,
        reason=None if plain.prediction == len(scorer.labels) - 1 else reason_for(keywords, intent),
    )


def with_lattice(plain: Explanation, scorer: Scorer) -> Explanation:
    pair = scorer.as_read((plain.text_a, plain.text_b))
    encoded: Any = scorer.tokenize([pair])
    (tokens,) = encoded.encodings
    weights = _sense_weights(scorer, encoded)
    names = analyser_of(scorer.tokenizer).lexicon.sememes
    is_swapped = pair[0] != scorer.text_as_read(plain.text_a)

    found: dict[str, Any] = {}
    word_number = 0
    for side, suffix in enumerate("ba" if is_swapped else "ab"):
        text = getattr(plain, f"text_{suffix}")
        with scorer.lock:
            sentence = analyser_of(scorer.tokenizer).sentence(pair[side])
        # What no token covers, as after truncation, never reached the model.
        seen = [span for span, own in zip(tokens.offsets, tokens.sequence_ids, strict=True) if own == side]
        words = _covered([(word.start, word.end) for word in sentence.words], seen)
        found[f"words_{suffix}"] = []
        for span in _in_users_text(scorer, text, words):
            senses = [
                WeightedSense(
                    _sememe_names(sememes, names, scorer.config.use_negators), float(weights[word_number, row])
                )
                for row, sememes in enumerate(encoded["sense_sememes"][0])
                if weights is not None and encoded["sense_words"][0][row] == word_number + 1
            ]
            senses = sorted((sense for sense in senses if sense.sememes), key=lambda sense: -sense.weight)
            found[f"words_{suffix}"].append(LatticeWord(span.start, span.end, span.text, senses))
            word_number += 1
        negators = _covered(sentence.negators, seen) if scorer.config.use_negators else []
        found[f"negators_{suffix}"] = _in_users_text(scorer, text, negators)
    return replace(plain, **found)


def _keyword_spans(scorer: Scorer, extractor: Extractor, text: str) -> list[TextSpan]:
    return _in_users_text(scorer, text, extractor(scorer.text_as_read(text)))


@torch.inference_mode()
def _sense_weights(scorer: Scorer, encoded: Any) -> Any:
    """(words, senses): each word's attention over its senses in the last graph layer (Eq. 9). `None` with no senses."""
    backend: Any = scorer.backend
    if backend.model.graph is None:
        return None
    selector, found = backend.model.graph.selectors[-1], []
    with scorer.lock, selector.register_forward_pre_hook(lambda _, inputs: found.append(selector.weights(*inputs))):
        backend.logits(scorer.padded(encoded, [0]))
    return found[0][0].cpu()


def _sememe_names(ids: Iterable[int], names: Sequence[str], with_negator: bool) -> list[str]:
    negator = ["<negator>"] if with_negator and NEGATOR_SEMEME in ids else []
    return negator + [names[sememe - FIRST_SEMEME] for sememe in ids if sememe >= FIRST_SEMEME]


def _covered(spans: Iterable[Span], tokens: Sequence[Span]) -> list[Span]:
    return [span for span in spans if any(token[0] < token[1] and overlap(span, token) for token in tokens)]


def _origins(scorer: Scorer, text: str) -> Sequence[int]:
    """For each character that the model reads, its position in the user's text."""
    return origins(text) if scorer.cleans_texts else range(len(text))


def _in_users_text(scorer: Scorer, text: str, spans: Iterable[Span]) -> list[TextSpan]:
    positions = _origins(scorer, text)
    bounds = [(positions[start], positions[end - 1] + 1) for start, end in spans]
    return [TextSpan(start, end, text[start:end]) for start, end in bounds]

"""Batches for DC-Match: tokens, and the masks that split them into keywords and intent."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedTokenizerBase

from matchwise._modeling.text_bounds import to_analyse
from matchwise._modeling.words import Span, WordFinder, overlap, word_key
from matchwise.data_collators.base import DEFAULT_MAX_LENGTH, TOKEN_INPUTS, Columns, PairCollator, Row
from matchwise.errors import MatchwiseError
from matchwise.lexicons.keywords import KeywordExtractor
from matchwise.lexicons.span_cache import find_spans
from matchwise.tables.cells import as_string

KEYWORD_COLUMNS = ("keywords_a", "keywords_b")
NO_TARGET = -100
_MASKS = ("keyword_mask", "intent_mask")
_KEYWORD_SEPARATOR = re.compile(r"[;；|、]")


class DCMatchCollator(PairCollator):
    """Turns rows of `text_a`, `text_b` and `label` into batches for `DCMatchForSequenceClassification`.

    Args:
        tokenizer: The encoder's tokenizer.
        extractor: A `KeywordExtractor`, or any function from a text to its keywords' character spans. It sees each
            distinct text once. With `None`, keywords come from the rows' `keywords_a` and `keywords_b`; rows without
            those get no masks, which is plain fine-tuning.
        max_length: Longer pairs are truncated to this many tokens.
    """

    text_columns = (*PairCollator.text_columns, *KEYWORD_COLUMNS)

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        extractor: Callable[[str], Sequence[Span]] | None,
        *,
        max_length: int = DEFAULT_MAX_LENGTH,
    ) -> None:
        super().__init__(tokenizer, max_length=max_length)
        self.extractor = extractor
        self._spans: dict[str, tuple[Span, ...]] = {}

    def __call__(self, rows: Sequence[Row]) -> dict[str, torch.Tensor]:
        batch = super().__call__(rows)
        if "view_targets" in rows[0]:
            batch["view_targets"] = torch.stack([torch.as_tensor(row["view_targets"]) for row in rows])
        return batch

    def encode(self, pairs: Columns) -> dict[str, list[Any]]:
        text_a, text_b = pairs["text_a"], pairs["text_b"]
        tokens = self._tokenize(pairs)
        encoded = dict(tokens)
        if self.extractor is not None:
            spans = [[self._extract(text) for text in texts] for texts in (text_a, text_b)]
        elif all(column in pairs for column in KEYWORD_COLUMNS):
            spans = [
                [locate_keywords(text, cell) for text, cell in zip(texts, pairs[column], strict=True)]
                for texts, column in zip((text_a, text_b), KEYWORD_COLUMNS, strict=True)
            ]
        else:
            return encoded

        encoded |= {name: [] for name in _MASKS}
        for row, encoding in enumerate(tokens.encodings or ()):
            # Special tokens belong to neither text, and so to neither mask.
            is_keyword = [
                None if side is None else any(overlap(span, token) for span in spans[side][row])
                for side, token in zip(encoding.sequence_ids, encoding.offsets, strict=True)
            ]
            encoded["keyword_mask"].append([int(flag is True) for flag in is_keyword])
            encoded["intent_mask"].append([int(flag is False) for flag in is_keyword])
        return encoded

    def _pad(self, encoded: Columns) -> dict[str, torch.Tensor]:
        fillers = {"input_ids": self.tokenizer.pad_token_id, "token_type_ids": self.tokenizer.pad_token_type_id}
        return {
            name: pad_sequence(
                [torch.as_tensor(values) for values in encoded[name]],
                batch_first=True,
                padding_value=fillers.get(name, 0),
                padding_side=self.tokenizer.padding_side,
            )
            for name in (*TOKEN_INPUTS, *_MASKS)
            if name in encoded
        }

    def prepare(self, texts: Iterable[str]) -> None:
        if isinstance(self.extractor, KeywordExtractor):
            self.extractor._prepare(to_analyse(self.tokenizer, dict.fromkeys(texts), self.max_length))
        elif self.extractor is not None:
            # Nothing tells when a function of the user's has changed, so its spans are not kept between runs.
            unseen = [text for text in dict.fromkeys(texts) if text not in self._spans]
            self._spans.update(zip(unseen, find_spans(unseen, self.extractor, "Finding keywords"), strict=True))

    def _extract(self, text: str) -> tuple[Span, ...]:
        if text not in self._spans and self.extractor is not None:
            # A function of the user's may look its texts up, so it gets them whole.
            is_ours = isinstance(self.extractor, KeywordExtractor)
            (read,) = to_analyse(self.tokenizer, [text], self.max_length) if is_ours else [text]
            self._spans[text] = tuple(self.extractor(read))
        return self._spans[text]


def locate_keywords(text: str, keywords: str | Sequence[str] | None) -> tuple[Span, ...]:
    """Where a row's own keywords stand in its text. They are a list, or one string with `;` or `|` between them."""
    is_list = isinstance(keywords, Iterable) and not isinstance(keywords, str)
    listed: Any = keywords if is_list else _KEYWORD_SEPARATOR.split(as_string(keywords))
    spans: set[Span] = set()
    for keyword in filter(None, (str(keyword).strip() for keyword in listed)):
        found = WordFinder({word_key(keyword)}).find(text)
        if not found:
            raise MatchwiseError(
                f"The keyword {keyword!r} does not occur in its text, {text!r}. Spell it as the text does, and put "
                "; between keywords."
            )
        spans.update(found)
    return tuple(sorted(spans))

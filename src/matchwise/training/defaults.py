"""The collator, the extractor and the length that suit a model, where the user has not chosen them."""

from collections.abc import Mapping, Sized
from itertools import islice
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from matchwise.data.language import LANGUAGE_NAMES, detect_language
from matchwise.data_collators.base import DEFAULT_MAX_LENGTH, PairCollator
from matchwise.data_collators.dasa import DASACollator
from matchwise.data_collators.dcmatch import KEYWORD_COLUMNS, DCMatchCollator
from matchwise.errors import MatchwiseError
from matchwise.lexicons.keywords import DEFAULT_EXTRACTORS, TAGGER_LANGUAGES, KeywordExtractor, stored_extractor
from matchwise.modeling import DASAConfig
from matchwise.modeling.encoders import token_limit

_SAMPLE_ROWS = 1000
_HOW_TO_CHOOSE = "Choose keywords with --keywords, or in Python with data_collator=DCMatchCollator(...)."


def default_max_length(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """A trained model keeps the limit that its tokenizer was saved with."""
    limit = token_limit(model, tokenizer)
    return limit if model.config.name_or_path else min(limit, DEFAULT_MAX_LENGTH)


def inherited_extractor(config: Any, language: str, **hub_options: Any) -> KeywordExtractor:
    """The extractor that a model was trained with. No other stands in for it."""
    name = config.keyword_extractor
    if TAGGER_LANGUAGES.get(name, language) != language:
        raise MatchwiseError(
            f"The model's extractor, {name}, cannot read these {LANGUAGE_NAMES[language]} texts. {_HOW_TO_CHOOSE}"
        )
    if (extractor := stored_extractor(config, **hub_options)) is None:
        raise MatchwiseError(f"The model was trained with keywords of its own ({name}). {_HOW_TO_CHOOSE}")
    return extractor


def default_collator(model: PreTrainedModel, tokenizer: Any, pairs: Any) -> PairCollator:
    """`pairs` is the data that is to be batched, if there is any yet."""
    if tokenizer is None:
        raise MatchwiseError("MatchingTrainer needs a tokenizer. Pass processing_class=tokenizer.")
    config, max_length, rows = model.config, default_max_length(model, tokenizer), first_rows(pairs)
    texts = [row[side] for row in rows for side in ("text_a", "text_b") if side in row]
    if texts and config.language is None:
        config.language = detect_language(texts)

    if isinstance(config, DASAConfig):
        collator = DASACollator(tokenizer, max_length=max_length)
        if texts and config.use_senses and collator._coverage(texts) == 0:
            raise MatchwiseError(
                "The tokenizer's lexicon has a sense for no word of these texts. Give it one for their language, or "
                "build the model with use_senses=False."
            )
        return collator

    extractor = None
    if (config.ds_weight or config.dc_weight) and texts and not set(KEYWORD_COLUMNS) <= rows[0].keys():
        if config.keyword_extractor is None:
            extractor = KeywordExtractor(DEFAULT_EXTRACTORS[config.language])
        else:
            extractor = inherited_extractor(config, config.language)
    return DCMatchCollator(tokenizer, extractor, max_length=max_length)


def first_rows(pairs: Any, count: int | None = _SAMPLE_ROWS) -> list[Mapping[str, Any]]:
    """Of any kind of data set, or of each in a dict of them. With no `count`, all the rows, and none of a stream."""
    if isinstance(pairs, dict):
        return [row for part in pairs.values() for row in first_rows(part, count)]
    if isinstance(pairs, Sized) and hasattr(pairs, "__getitem__"):
        return [pairs[row] for row in range(len(pairs))[:count]]
    return [] if pairs is None or count is None else list(islice(pairs, count))

"""Word segmenters. Each gives one path through a sentence."""

import importlib
import warnings
from functools import cache
from typing import Any


@cache
def jieba_tokenizer() -> Any:
    """A jieba tokenizer of our own, so that words which a program adds to jieba's global one change no model's input."""
    with warnings.catch_warnings():
        # jieba still imports pkg_resources, and has invalid escapes in its patterns.
        warnings.simplefilter("ignore")
        jieba = importlib.import_module("jieba")
    tokenizer = jieba.Tokenizer()
    # Built directly: initialize() is no faster, talks on standard error, and trusts a cache in the shared temp folder.
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer

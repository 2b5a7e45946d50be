"""The tokenizer of DASA: the encoder's own, and beside its tokens the word lattice, the senses and the negators."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from transformers import BatchEncoding, TokenizersBackend

from .errors import MatchwiseError
from .lattice import PAIR_INPUTS, Analyser, pair_inputs
from .lexicon import FIRST_SEMEME, Lexicon, read_senses
from .pretrained import load_tokenizer, require_offsets
from .segmenters import LEXICON_SEGMENTERS
from .text_bounds import bounded

# isort: split
# From a local folder, early releases of transformers 5 copy only the files that this one imports directly.
from .negators import NEGATORS  # noqa: F401
from .words import Span  # noqa: F401

LATTICE_INPUTS = ("sentence_ids", *PAIR_INPUTS)

LEXICON_FILE = "lexicon.json"
_FILES = {"tokenizer_file": "tokenizer.json", "lexicon_file": LEXICON_FILE}


class DASATokenizer(TokenizersBackend):
    """Turns two raw strings into everything that `DASAForSequenceMatching.forward` needs.

    Build one with `from_encoder`, or load a trained model's with `from_pretrained`. It is saved with its lexicon and
    the names of its segmenters. Called on single texts, it gives tokens alone.
    """

    vocab_files_names = _FILES

    def __init__(
        self,
        *,
        lexicon: Lexicon | None = None,
        lexicon_file: str | None = None,
        segmenters: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        if lexicon is None and lexicon_file is None:
            raise MatchwiseError(
                f"This tokenizer has no {LEXICON_FILE}, so no word would have a sense. Build it with "
                "DASATokenizer.from_encoder(NAME, lexicon=FILE), or load it from a trained DASA model's folder."
            )
        self.segmenters = list(segmenters)
        if not self.segmenters:
            raise MatchwiseError("DASA needs at least one segmenter. Give segmenters=['jieba'], or leave them out.")
        self._analyser = Analyser(lexicon or Lexicon.load(str(lexicon_file)), self.segmenters)
        super().__init__(segmenters=self.segmenters, **kwargs)

    @classmethod
    def from_encoder(
        cls,
        name_or_path: str | os.PathLike[str],
        *,
        lexicon: str | os.PathLike[str] | Mapping[str, Iterable[Iterable[str]]] | Lexicon | None = None,
        segmenters: Sequence[str] = ("jieba", *LEXICON_SEGMENTERS),
        **hub_options: Any,
    ) -> Self:
        """Add a lexicon and segmenters to a pretrained encoder's tokenizer.

        Args:
            name_or_path: The encoder: a model id on the Hub, or a folder.
            lexicon: A lexicon file, or a mapping from each word to its senses, each a list of sememes.
            segmenters: Any of `jieba`, `forward`, `backward`, `words`, `pkuseg`, `thulac` and `snownlp`; for
                Japanese, `sudachi-a`, `sudachi-b` and `sudachi-c`.
        """
        if not lexicon:
            raise MatchwiseError(
                "DASA needs a lexicon. Pass lexicon=FILE, with a word, a tab and its sememes on each line, or "
                "lexicon={word: [[sememe, ...], ...]}. `matchwise train dasa` can also read OpenHowNet and WordNet."
            )
        if not isinstance(lexicon, Lexicon):
            lexicon = Lexicon.build(lexicon if isinstance(lexicon, Mapping) else read_senses(lexicon))
        plain = load_tokenizer(name_or_path, **hub_options)
        require_offsets(plain)
        return cls(
            tokenizer_object=plain.backend_tokenizer,
            lexicon=lexicon,
            segmenters=[segmenters] if isinstance(segmenters, str) else segmenters,
            model_input_names=plain.model_input_names,
            model_max_length=plain.model_max_length,
            padding_side=plain.padding_side,
            truncation_side=plain.truncation_side,
            **plain.special_tokens_map,
        )

    @property
    def num_sememes(self) -> int:
        """How many sememe ids the model must have room for: `DASAConfig.num_sememes`."""
        return FIRST_SEMEME + len(self._analyser.lexicon.sememes)

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        # The default takes tokenizer.json apart, for subclasses that rebuild one known kind of tokenizer.
        return kwargs

    def _save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        path = Path(save_directory, f"{filename_prefix}-{LEXICON_FILE}" if filename_prefix else LEXICON_FILE)
        self._analyser.lexicon.save(path)
        return super()._save_pretrained(save_directory, (*file_names, str(path)), legacy_format, filename_prefix)

    def _encode_plus(self, text: Any, text_pair: Any = None, *args: Any, **kwargs: Any) -> Any:
        is_batch = not isinstance(text, str)
        if not (pairs := _pairs_among(text, text_pair)):
            return super()._encode_plus(text, text_pair, *args, **kwargs)
        if kwargs.get("is_split_into_words") or kwargs.get("return_overflowing_tokens"):
            raise MatchwiseError("DASA segments whole strings. Drop is_split_into_words and return_overflowing_tokens.")

        return_tensors = kwargs.pop("return_tensors", None)
        if kwargs["truncation_strategy"] != "do_not_truncate":
            pairs = [tuple(bounded(self, pair, kwargs["max_length"])) for pair in pairs]
        tokens: Any = super()._encode_plus(pairs, **kwargs)
        rows = [self._lattice(pair, encoding) for pair, encoding in zip(pairs, tokens.encodings, strict=True)]
        lattice: dict[str, Any] = {name: [row[name] for row in rows] for name in LATTICE_INPUTS}
        if return_tensors is not None or kwargs["padding_strategy"] != "do_not_pad":
            lattice = {name: _stacked(values, as_list=return_tensors is None) for name, values in lattice.items()}
        inputs = {**tokens, **lattice}
        if not is_batch and return_tensors is None:
            inputs = {name: values[0] for name, values in inputs.items()}
        return BatchEncoding(inputs, tokens.encodings, tensor_type=return_tensors)

    def _lattice(self, pair: Sequence[str], encoding: Any) -> dict[str, list[Any]]:
        sides = encoding.sequence_ids
        # Words count tokens from the first that is not padding, so that padding on the left moves nothing.
        padding = encoding.attention_mask.index(1) if any(encoding.attention_mask) else 0
        sentences = [self._analyser.sentence(text) for text in pair]
        sense_width = self._analyser.lexicon.widest_sense + 1
        inputs = pair_inputs(sentences, sides[padding:], encoding.offsets[padding:], sense_width)
        return inputs | {"sentence_ids": [0 if side is None else side + 1 for side in sides]}

    def pad(self, encoded_inputs: Any, *args: Any, return_tensors: Any = None, **kwargs: Any) -> BatchEncoding:
        """Pad tokens as any tokenizer does, and words and senses to the most in the batch."""
        if not isinstance(encoded_inputs, Mapping):
            encoded_inputs = {name: [row[name] for row in encoded_inputs] for name in encoded_inputs[0]}
        tokens = {name: values for name, values in encoded_inputs.items() if name not in LATTICE_INPUTS}
        padded = super().pad(tokens, *args, **kwargs | {"return_tensors": return_tensors})
        if "sentence_ids" not in encoded_inputs:
            return padded

        lattice = {name: encoded_inputs[name] for name in LATTICE_INPUTS}
        is_batch = np.ndim(lattice["negator_counts"][0]) > 0
        on_left = (kwargs.get("padding_side") or self.padding_side) == "left"

        def like(sentence_ids: Sequence[int], input_ids: Sequence[int]) -> list[int]:
            filler = [0] * (len(input_ids) - len(sentence_ids))
            return [*filler, *map(int, sentence_ids)] if on_left else [*map(int, sentence_ids), *filler]

        if is_batch:
            lattice["sentence_ids"] = list(map(like, lattice["sentence_ids"], padded["input_ids"]))
            lattice = {name: _stacked(values, as_list=return_tensors is None) for name, values in lattice.items()}
        else:
            lattice["sentence_ids"] = like(lattice["sentence_ids"], padded["input_ids"])
        return BatchEncoding({**padded, **lattice}, tensor_type=return_tensors)


def analyser_of(tokenizer: Any) -> Analyser:
    """A `DASATokenizer`'s. One that runs on an older checkpoint's own code holds only the parts."""
    return getattr(tokenizer, "_analyser", None) or Analyser(tokenizer._lexicon, tokenizer.segmenters)


def _pairs_among(text: Any, text_pair: Any) -> list[Any]:
    """There are none in single texts, nor in what is no valid input, which the base class then refuses."""
    if isinstance(text, str):
        return [] if text_pair is None else [(text, text_pair)]
    if text_pair is None:
        return list(text) if all(isinstance(pair, list | tuple) for pair in text) else []
    return [] if isinstance(text_pair, str) else list(zip(text, text_pair, strict=True))


def _stacked(rows: Sequence[Any], *, as_list: bool) -> Any:
    """The rows, padded with zeros at the end of their first dimension."""
    arrays = [np.asarray(row, dtype=np.int64) for row in rows]
    stacked = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), dtype=np.int64)
    for target, array in zip(stacked, arrays, strict=True):
        target[: len(array)] = array
    return stacked.tolist() if as_list else stacked

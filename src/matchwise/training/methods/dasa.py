"""DASA's part of a training run: its flags, its lexicon and its model."""

import logging
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch

from matchwise._modeling.lexicon import FIRST_SEMEME, NEGATOR_SEMEME, Lexicon, read_senses
from matchwise._modeling.segmenters import LEXICON_SEGMENTERS
from matchwise._modeling.text_bounds import to_analyse
from matchwise._modeling.tokenization_dasa import analyser_of
from matchwise.data_collators.dasa import DASACollator, lattice_digest
from matchwise.errors import MatchwiseError
from matchwise.lexicons.senses import default_lexicon, load_senses, read_vectors
from matchwise.modeling import DASAConfig, DASAForSequenceMatching, DASATokenizer
from matchwise.text.languages import LANGUAGES
from matchwise.training.arguments import flag, switch
from matchwise.training.corpus.corpus import Corpus
from matchwise.training.methods.base import Method
from matchwise.training.model_source import ModelSource

logger = logging.getLogger(__name__)

_SHAPE = ("graph", "graph_layers", "attention_heads", "attention_residual")
# These flags cannot change once a model is trained, since its weights or its tokenizer depend on them.
_FIXED_BY_TRAINING = ("lexicon", "user_lexicon", "sememe_vectors", "segmenters", "no_senses", "no_negators", *_SHAPE)
_CONFIG_FLAGS = (*_SHAPE, "dropout", "embedding_dropout", "head_lr_multiplier")
_NO_SENSE = "The lexicon has a sense for no word of these texts. Give one for their language {}."


@dataclass
class DASAMethod(Method):
    name: ClassVar[str] = "dasa"

    lexicon: str | None = flag(None, "A lexicon file, hownet (the default for Chinese) or wordnet (for English).")
    user_lexicon: str | None = flag(None, "A file of your own words and senses, added to the lexicon.")
    sememe_vectors: str | None = flag(None, "Pretrained sememe vectors, in word2vec's text format.")
    segmenters: list[str] | None = flag(
        None,
        "Any of jieba, forward, backward, words, pkuseg, pkuseg=FOLDER, thulac, snownlp, and sudachi-a, -b and -c. By "
        "default jieba (words, for English), forward and backward; for Japanese, Sudachi's three.",
    )
    no_senses: bool | None = switch("Leave out the senses and the graph layers.")
    no_negators: bool | None = switch("Leave out the negators.")
    graph: Literal["attention", "lstm"] | None = flag(None, "How a sense sees its sentence. By default attention.")
    graph_layers: int | None = flag(None, f"By default {DASAConfig.graph_layers}.")
    attention_heads: int | None = flag(None, f"The heads of DASA's attention. By default {DASAConfig.attention_heads}.")
    attention_residual: bool | None = switch("Give DASA's attention a residual connection and a LayerNorm.")
    dropout: float | None = flag(None, f"Dropout above the encoder. By default {DASAConfig.dropout}.")
    embedding_dropout: float | None = flag(None, f"Dropout on sememes. By default {DASAConfig.embedding_dropout}.")
    head_lr_multiplier: float | None = flag(
        None, f"The new layers learn at this multiple of --learning_rate. By default {DASAConfig.head_lr_multiplier:g}."
    )

    def __post_init__(self) -> None:
        # The config checks these values, and does so now, before any file is read.
        DASAConfig(**self.given(*_CONFIG_FLAGS))
        if self.no_senses and (unused := self.given("sememe_vectors", "graph", "graph_layers")):
            raise MatchwiseError(f"--{next(iter(unused))} has no effect with --no_senses. Leave one of them out.")

    def load(self, source: ModelSource) -> tuple[DASAForSequenceMatching, Any]:
        settings = self.given(*_CONFIG_FLAGS)
        vectors = None if self.sememe_vectors is None else read_vectors(self.sememe_vectors)
        if not source.is_trained:
            tokenizer = self._tokenizer(source)
            settings |= {
                "use_senses": not self.no_senses,
                "use_negators": not self.no_negators,
                "num_sememes": tokenizer.num_sememes,
                "sememe_width": len(next(iter(vectors.values()))) if vectors else None,
            }
        elif fixed := self.given(*_FIXED_BY_TRAINING):
            raise MatchwiseError(f"--{next(iter(fixed))} was settled when {source.name} was trained. Leave it out.")
        else:
            tokenizer = source.load_tokenizer()

        model = source.load_model(DASAForSequenceMatching, **settings)
        if vectors is not None:
            self._load_vectors(vectors, model, analyser_of(tokenizer).lexicon)
        return model, tokenizer

    def collator(self, config: Any, tokenizer: Any, source: ModelSource, corpus: Corpus) -> DASACollator:
        collator = DASACollator(tokenizer, max_length=tokenizer.model_max_length)
        logger.info("Segmenters: %s", ", ".join(tokenizer.segmenters))
        if config.use_senses:
            collator.prepare(corpus.texts)
            coverage = _coverage(collator, corpus.sample)
            if coverage == 0 and not source.is_trained:
                raise MatchwiseError(_NO_SENSE.format("with --lexicon, or train with --no_senses"))
            logger.info(
                "Lexicon: %d words, which give a sense to %.1f%% of the words in the lattices",
                *(len(analyser_of(tokenizer).lexicon.words), 100 * coverage),
            )
        return collator

    def default_collator(
        self, config: Any, tokenizer: Any, texts: list[str], columns: Collection[str], max_length: int
    ) -> DASACollator:
        collator = DASACollator(tokenizer, max_length=max_length)
        if texts and config.use_senses and _coverage(collator, texts) == 0:
            raise MatchwiseError(_NO_SENSE.format("to the tokenizer, or build the model with use_senses=False"))
        return collator

    def fingerprint(self, collator: DASACollator) -> tuple[str, dict[str, int]]:
        return lattice_digest(collator.tokenizer), {}

    def lexicon_name(self, source: ModelSource) -> str | None:
        if source.is_trained:
            return None
        return Path(self.lexicon or default_lexicon(source.language)).name if self._needs_lexicon(source) else "none"

    def _tokenizer(self, source: ModelSource) -> DASATokenizer:
        segmenters, sources = self._segmenters(source), []
        if self._needs_lexicon(source):
            sources.append(load_senses(self.lexicon or default_lexicon(source.language)))
        if self.user_lexicon is not None:
            sources.append(read_senses(self.user_lexicon, bare_words=True))
        return DASATokenizer.from_encoder(
            source.name, lexicon=Lexicon.build(*sources), segmenters=segmenters, **source.hub_options
        )

    def _segmenters(self, source: ModelSource) -> list[str]:
        listed = self.segmenters or LANGUAGES[source.language].segmenters
        return [_with_absolute_folder(name) for names in listed for name in names.split(",")]

    def _needs_lexicon(self, source: ModelSource) -> bool:
        return bool(self.lexicon or not self.no_senses or set(self._segmenters(source)) & set(LEXICON_SEGMENTERS))

    def _load_vectors(self, vectors: dict[str, list[float]], model: DASAForSequenceMatching, lexicon: Lexicon) -> None:
        known = {FIRST_SEMEME + index: vectors[name] for index, name in enumerate(lexicon.sememes) if name in vectors}
        if not known or model.graph is None:
            raise MatchwiseError(
                f"{self.sememe_vectors} has a vector for none of the lexicon's sememes. Give vectors that were made "
                "for this lexicon, or leave --sememe_vectors out."
            )
        weight = model.graph.sense_encoder.embeddings.weight
        with torch.no_grad():
            weight[list(known)] = torch.tensor(list(known.values()), dtype=weight.dtype)
        logger.info(
            "Sememe vectors: %d of %d sememes have one; the rest start at random", len(known), len(lexicon.sememes)
        )


def _coverage(collator: DASACollator, texts: Iterable[str]) -> float:
    """The share of these texts' lattice words, digits and signs aside, that the lexicon gives a sense."""
    analyser = analyser_of(collator.tokenizer)
    texts = to_analyse(collator.tokenizer, texts, collator.max_length)
    words = [word for text in texts for word in analyser.sentence(text).words if text[word.start].isalpha()]
    return sum(any(sense != (NEGATOR_SEMEME,) for sense in word.senses) for word in words) / max(1, len(words))


def _with_absolute_folder(segmenter: str) -> str:
    """The checkpoint records `pkuseg=FOLDER`, and may be loaded from another working folder."""
    name, _, folder = segmenter.partition("=")
    return f"{name}={Path(folder).resolve()}" if folder else name

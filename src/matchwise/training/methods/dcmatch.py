"""DC-Match's part of a training run: its flags, its keywords and its model."""

import logging
from dataclasses import dataclass
from typing import ClassVar, Literal

from transformers import PreTrainedConfig

from matchwise.data_collators.dcmatch import KEYWORD_COLUMNS, DCMatchCollator, locate_keywords
from matchwise.errors import MatchwiseError
from matchwise.lexicons.keywords import DEFAULT_EXTRACTORS, KeywordExtractor
from matchwise.modeling import DCMatchConfig, DCMatchForSequenceClassification
from matchwise.modeling.modeling_base import MatchingModel
from matchwise.training.corpus import Corpus, column
from matchwise.training.defaults import inherited_extractor
from matchwise.training.flags import flag
from matchwise.training.methods.base import Method
from matchwise.training.source import ModelSource

logger = logging.getLogger(__name__)

_FORMER_DEFAULTS = {"ds_weight": (1.0, 0.1), "dc_weight": (1.0,)}


@dataclass
class DCMatchMethod(Method):
    name: ClassVar[str] = "dcmatch"

    ds_weight: float | None = flag(None, f"The weight of L_ds. By default {DCMatchConfig.ds_weight:g}.")
    dc_weight: float | None = flag(
        None, f"The weight of L_dc. By default {DCMatchConfig.dc_weight:g}. Both weights 0 is plain fine-tuning."
    )
    view_weight: float | None = flag(
        None, f"The weight of the near misses' labels for the two views. By default {DCMatchConfig.view_weight:g}."
    )
    classifier_dropout: float | None = flag(
        None, f"Dropout in the head. By default {DCMatchConfig.classifier_dropout}."
    )
    keywords: Literal["pattern", "nltk", "jieba", "terms", "columns"] | None = flag(
        None, "The keyword extractor. By default terms where --keyword_terms is given, else the language's tagger."
    )
    keyword_terms: str | None = flag(None, "A file of terms, one a line: the keywords, or a tagger's knowledge base.")
    keyword_share: float | None = flag(None, "Keep only this share of each text's keywords, the rarest. By default 1.")

    def __post_init__(self) -> None:
        if self.keywords == "columns" and (self.keyword_terms, self.keyword_share) != (None, None):
            raise MatchwiseError("--keywords columns takes keywords as they are. Leave out the other --keyword flags.")

    def extra_columns(self) -> tuple[str, ...]:
        return KEYWORD_COLUMNS if self.keywords == "columns" else ()

    def build(self, source: ModelSource, corpus: Corpus) -> tuple[DCMatchForSequenceClassification, DCMatchCollator]:
        weights = {"ds_weight": self.ds_weight, "dc_weight": self.dc_weight, "view_weight": self.view_weight}
        model = source.load_model(
            DCMatchForSequenceClassification, classifier_dropout=self.classifier_dropout, **weights
        )
        if self.view_weight and not model.config.dc_weight:
            logger.warning("--view_weight is not used, since with --dc_weight 0 training runs no view.")
        extractor = None
        if self.keywords == "columns":
            _check_keyword_columns(corpus)
            logger.info("Keywords: the columns %s", " and ".join(KEYWORD_COLUMNS))
        elif model.config.ds_weight == model.config.dc_weight == 0:
            if self._chooses_keywords():
                logger.warning("The --keyword flags are not used, since both weights are 0.")
            logger.info("Keywords: none, since both weights are 0. This is plain fine-tuning")
        elif corpus.train is not None or self._chooses_keywords():
            extractor = self._extractor(model.config, source, corpus)
        return model, DCMatchCollator(source.load_tokenizer(), extractor)

    def resume(self, model: MatchingModel, stored: PreTrainedConfig) -> None:
        for name, former in _FORMER_DEFAULTS.items():
            if getattr(self, name) is None and (weight := getattr(stored, name, None)) in former:
                logger.info("The checkpoint's %s of %g is kept.", name, weight)
                setattr(model.config, name, weight)

    def _chooses_keywords(self) -> bool:
        return (self.keywords, self.keyword_terms, self.keyword_share) != (None, None, None)

    def _extractor(self, config: DCMatchConfig, source: ModelSource, corpus: Corpus) -> KeywordExtractor:
        """A trained model keeps its extractor, but for what the flags change. `--keywords` starts afresh."""
        if self.keywords is None and config.keyword_extractor is not None:
            extractor = inherited_extractor(config, source.language, **source.flags.hub_options())
        else:
            name = self.keywords or ("terms" if self.keyword_terms else DEFAULT_EXTRACTORS[source.language])
            extractor = KeywordExtractor(name, terms=self.keyword_terms)
        if self.keyword_share is not None or (self.keyword_terms and config.keyword_extractor):
            share = extractor.share if self.keyword_share is None else self.keyword_share
            extractor = KeywordExtractor(extractor.name, terms=self.keyword_terms or extractor.terms, share=share)
            extractor.fit(corpus.texts)

        extractor._prepare(corpus.texts)
        per_pair = 2 * sum(len(extractor(text)) for text in corpus.sample) / len(corpus.sample)
        logger.info("Keywords: the %s extractor, about %.1f a pair", extractor.name, per_pair)
        if per_pair == 0:
            logger.warning("No keywords were found, so every token is intent. Check --keywords and --keyword_terms.")
        return extractor


def _check_keyword_columns(corpus: Corpus) -> None:
    for pairs in filter(None, (corpus.train, corpus.dev)):
        for texts, name in zip((pairs.text_a, pairs.text_b), KEYWORD_COLUMNS, strict=True):
            for line, text, keywords in zip(pairs.lines, texts, column(pairs, name), strict=True):
                try:
                    locate_keywords(text, keywords)
                except MatchwiseError as error:
                    raise MatchwiseError(f"{pairs.name}, {pairs.unit} {line}, column {name}: {error}") from error

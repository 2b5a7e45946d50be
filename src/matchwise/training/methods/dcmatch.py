"""DC-Match's part of a training run: its flags, its keywords and its model."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from matchwise._modeling.text_bounds import to_analyse
from matchwise.data_collators.base import PairCollator
from matchwise.data_collators.dcmatch import KEYWORD_COLUMNS, DCMatchCollator, locate_keywords
from matchwise.errors import MatchwiseError
from matchwise.lexicons.keywords import RULE_VERSIONS, TAGGER_LANGUAGES, KeywordExtractor, stored_extractor
from matchwise.modeling import DCMatchConfig, DCMatchForSequenceClassification
from matchwise.storage.cache import digest
from matchwise.text.languages import LANGUAGES
from matchwise.training.arguments import check_range, flag
from matchwise.training.corpus.corpus import Corpus, column
from matchwise.training.methods.base import Method
from matchwise.training.model_source import ModelSource

logger = logging.getLogger(__name__)

_HOW_TO_CHOOSE = "Choose keywords with --keywords, or in Python with data_collator=DCMatchCollator(...)."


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
    keywords: Literal["pattern", "nltk", "jieba", "sudachi", "terms", "columns"] | None = flag(
        None, "The keyword extractor. By default terms where --keyword_terms is given, else the language's tagger."
    )
    keyword_terms: str | None = flag(None, "A file of terms, one a line: the keywords, or a tagger's knowledge base.")
    keyword_share: float | None = flag(None, "Keep only this share of each text's keywords, the rarest. By default 1.")
    view_interval: int | None = flag(
        None, "Run the two views, which double a step's cost, on every Nth step. By default 1, and 3 in `train auto`."
    )

    def __post_init__(self) -> None:
        check_range(vars(self), "view_interval", minimum=1)
        if self.keywords == "columns" and (self.keyword_terms, self.keyword_share) != (None, None):
            raise MatchwiseError("--keywords columns takes keywords as they are. Leave out the other --keyword flags.")

    def extra_columns(self) -> tuple[str, ...]:
        return KEYWORD_COLUMNS if self.keywords == "columns" else ()

    def load(self, source: ModelSource) -> tuple[DCMatchForSequenceClassification, Any]:
        settings = self.given("ds_weight", "dc_weight", "view_weight", "classifier_dropout")
        model = source.load_model(DCMatchForSequenceClassification, **settings)
        if self.view_weight and not model.config.dc_weight:
            logger.warning("--view_weight is not used, since with --dc_weight 0 training runs no view.")
        return model, source.load_tokenizer()

    def collator(self, config: Any, tokenizer: Any, source: ModelSource, corpus: Corpus) -> PairCollator:
        extractor, max_length = None, tokenizer.model_max_length
        chooses_keywords = self.given("keywords", "keyword_terms", "keyword_share")
        if self.keywords == "columns":
            _check_keyword_columns(corpus)
            logger.info("Keywords: the columns %s", " and ".join(KEYWORD_COLUMNS))
        elif config.ds_weight == config.dc_weight == 0:
            if chooses_keywords:
                logger.warning("The --keyword flags are not used, since both weights are 0.")
            logger.info("Keywords: none, since both weights are 0. This is plain fine-tuning")
        elif corpus.train is not None or chooses_keywords:
            texts = to_analyse(tokenizer, corpus.texts, max_length)
            extractor = self._extractor(config, source.language, texts, **source.hub_options)
        collator = DCMatchCollator(tokenizer, extractor, max_length=max_length)
        if extractor is not None:
            collator.prepare(corpus.texts)
            sample = to_analyse(tokenizer, corpus.sample, max_length)
            per_pair = 2 * sum(len(extractor(text)) for text in sample) / len(sample)
            logger.info("Keywords: the %s extractor, about %.1f a pair", extractor.name, per_pair)
            if per_pair == 0:
                logger.warning("No keyword was found, so every token is intent. Check --keywords and --keyword_terms.")
        return collator

    def default_collator(
        self, config: Any, tokenizer: Any, texts: list[str], columns: Collection[str], max_length: int
    ) -> PairCollator:
        needs_keywords = (config.ds_weight or config.dc_weight) and texts and not _has_keywords(columns)
        extractor = self._extractor(config, config.language, texts) if needs_keywords else None
        return DCMatchCollator(tokenizer, extractor, max_length=max_length)

    def fingerprint(self, collator: DCMatchCollator) -> tuple[str, dict[str, int]]:
        if not isinstance(extractor := collator.extractor, KeywordExtractor):
            return digest(None), {}
        rules = {"keyword": RULE_VERSIONS[extractor.name]} if extractor.name in RULE_VERSIONS else {}
        return digest([extractor.name, extractor.terms, extractor.share]), rules

    def update_config(self, config: Any, collator: DCMatchCollator, columns: Collection[str]) -> None:
        extractor, config.keyword_data = collator.extractor, False
        if isinstance(extractor, KeywordExtractor):
            config.keyword_extractor = extractor.name
            config.keyword_data = extractor.terms is not None or extractor.share < 1
        elif extractor is not None:
            config.keyword_extractor = "custom"
        else:
            config.keyword_extractor = "columns" if _has_keywords(columns) else None

    def save_collator(self, collator: DCMatchCollator, folder: Path) -> None:
        if isinstance(collator.extractor, KeywordExtractor):
            collator.extractor.save_pretrained(folder)

    def _extractor(self, config: Any, language: str, texts: list[str], **hub_options: Any) -> KeywordExtractor:
        """A trained model keeps its extractor, with the terms or share that the flags give. --keywords replaces it."""
        if self.keywords is None and config.keyword_extractor is not None:
            extractor = _inherited_extractor(config, language, **hub_options)
        else:
            name = self.keywords or ("terms" if self.keyword_terms else LANGUAGES[language].tagger)
            extractor = KeywordExtractor(name, terms=self.keyword_terms)
        if self.keyword_share is None and not (self.keyword_terms and config.keyword_extractor):
            return extractor
        share = extractor.share if self.keyword_share is None else self.keyword_share
        return KeywordExtractor(extractor.name, terms=self.keyword_terms or extractor.terms, share=share).fit(texts)


def _inherited_extractor(config: Any, language: str, **hub_options: Any) -> KeywordExtractor:
    """The extractor that a model was trained with. If it cannot be used, no other is taken in silence."""
    name = config.keyword_extractor
    if TAGGER_LANGUAGES.get(name, language) != language:
        raise MatchwiseError(
            f"The model's extractor, {name}, cannot read these {LANGUAGES[language].name} texts. {_HOW_TO_CHOOSE}"
        )
    if (extractor := stored_extractor(config, **hub_options)) is None:
        raise MatchwiseError(f"The model was trained with keywords of its own ({name}). {_HOW_TO_CHOOSE}")
    return extractor


def _has_keywords(columns: Collection[str]) -> bool:
    return set(KEYWORD_COLUMNS) <= set(columns)


def _check_keyword_columns(corpus: Corpus) -> None:
    for pairs in filter(None, (corpus.train, corpus.dev)):
        for texts, name in zip((pairs.text_a, pairs.text_b), KEYWORD_COLUMNS, strict=True):
            for line, text, keywords in zip(pairs.lines, texts, column(pairs, name), strict=True):
                try:
                    locate_keywords(text, keywords)
                except MatchwiseError as error:
                    raise MatchwiseError(f"{pairs.name}, {pairs.unit} {line}, column {name}: {error}") from error

"""The checkpoint that a run starts from: a plain encoder, or a trained matchwise model."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from transformers import AutoConfig

from matchwise.errors import MatchwiseError
from matchwise.modeling.configuration_base import MatchingConfig
from matchwise.modeling.errors import reporting_load_errors
from matchwise.modeling.modeling_base import MatchingModel
from matchwise.modeling.pretrained import load_tokenizer, quiet_loading, whole_weights
from matchwise.models.embedders import DEFAULT_EMBEDDERS
from matchwise.models.store import through_an_outage
from matchwise.tables.labels import LabelScheme
from matchwise.text.languages import LANGUAGES
from matchwise.training.flags import ModelFlags

logger = logging.getLogger(__name__)

DEFAULT_ENCODERS = {code: language.encoder for code, language in LANGUAGES.items()}

Model = TypeVar("Model", bound=MatchingModel)


def trained_config(flags: ModelFlags, method_name: str) -> MatchingConfig | None:
    """The config of `--model_name_or_path` if that is a trained matchwise model, whose labels then hold for the run."""
    name = flags.model_name_or_path
    if name is None:
        return None
    with reporting_load_errors(name):
        config = AutoConfig.from_pretrained(name, **through_an_outage(name, **flags.hub_options()))
    if not isinstance(config, MatchingConfig):
        return None
    if config.model_type != method_name:
        raise MatchwiseError(f"{name} is a {config.model_type} model. Use `matchwise train {config.model_type}`.")
    if flags.encoder_layers is not None:
        raise MatchwiseError(f"--encoder_layers cuts a plain encoder, but {name} is a trained model. Leave it out.")
    if flags.own_embeddings not in (None, config.own_embeddings):
        raise MatchwiseError(f"{name} is a trained model, which keeps its own design. Leave out --own_embeddings.")
    return config


@dataclass(frozen=True)
class ModelSource:
    flags: ModelFlags
    trained: MatchingConfig | None
    scheme: LabelScheme
    language: str

    @property
    def name(self) -> str:
        defaults = DEFAULT_EMBEDDERS if self.flags.own_embeddings else DEFAULT_ENCODERS
        return self.flags.model_name_or_path or defaults[self.language]

    @cached_property
    def hub_options(self) -> dict[str, Any]:
        return through_an_outage(self.name, **self.flags.hub_options())

    def load_tokenizer(self) -> Any:
        return load_tokenizer(self.name, **self.hub_options)

    def load_model(self, model_class: type[Model], **settings: Any) -> Model:
        """`settings` are config fields. Those that are `None` keep the default, or the trained model's value."""
        settings |= {"directed": self.flags.directed, "pack_tokens": self.flags.pack_tokens, "language": self.language}
        settings["own_embeddings"] = self.flags.own_embeddings
        given = {name: value for name, value in settings.items() if value is not None} | self.hub_options
        if self.trained is not None:
            logger.info("Model: %s, already trained", self.name)
            with reporting_load_errors(self.name), quiet_loading(), whole_weights():
                loaded: Any = model_class.from_pretrained(self.name, output_loading_info=True, **given)
            model, report = loaded
            if missing := sorted(report["missing_keys"]):
                raise MatchwiseError(
                    f"{self.name} lacks {missing[0]}, which would stay random. Give a finished run's folder: the "
                    "checkpoints of a LoRA run are only for resuming it."
                )
            return model
        logger.info("Encoder: %s", self.name)
        return model_class.from_encoder(
            self.name,
            encoder_layers=self.flags.encoder_layers,
            id2label=dict(enumerate(self.scheme.names)),
            label2id={name: label for label, name in enumerate(self.scheme.names)},
            **given,
        )

"""Loads the model that a run starts from: a plain encoder, or a trained matchwise model."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import torch
from transformers import AutoConfig

import matchwise.modeling  # noqa: F401 (registers our models with the Auto classes)
from matchwise._modeling.configuration_base import MatchingConfig
from matchwise._modeling.errors import reporting_load_errors
from matchwise._modeling.modeling_base import MatchingModel
from matchwise._modeling.pretrained import load_tokenizer, quiet_loading, whole_weights
from matchwise.errors import MatchwiseError
from matchwise.models.embedders import DEFAULT_EMBEDDERS
from matchwise.models.hub import pretrained_options
from matchwise.text.languages import LANGUAGES
from matchwise.training.arguments import ModelArguments

logger = logging.getLogger(__name__)

DEFAULT_ENCODERS = {code: language.encoder for code, language in LANGUAGES.items()}

Model = TypeVar("Model", bound=MatchingModel)


def trained_config(args: ModelArguments, method_name: str) -> MatchingConfig | None:
    """The config of --model_name_or_path, if that is a trained matchwise model."""
    if (name := args.model_name_or_path) is None:
        return None
    with reporting_load_errors(name):
        config = AutoConfig.from_pretrained(name, **_hub_options(name, args))
    if not isinstance(config, MatchingConfig):
        return None
    if config.model_type != method_name:
        raise MatchwiseError(f"{name} is a {config.model_type} model. Use `matchwise train {config.model_type}`.")
    if args.encoder_layers is not None:
        raise MatchwiseError(f"--encoder_layers cuts a plain encoder, but {name} is a trained model. Leave it out.")
    if args.own_embeddings not in (None, config.own_embeddings):
        raise MatchwiseError(f"{name} is a trained model, which keeps its own design. Leave out --own_embeddings.")
    return config


@dataclass(frozen=True)
class ModelSource:
    args: ModelArguments
    is_trained: bool
    labels: tuple[str, ...]
    language: str

    @property
    def name(self) -> str:
        defaults = DEFAULT_EMBEDDERS if self.args.own_embeddings else DEFAULT_ENCODERS
        return self.args.model_name_or_path or defaults[self.language]

    @cached_property
    def hub_options(self) -> dict[str, Any]:
        return _hub_options(self.name, self.args)

    def load_tokenizer(self) -> Any:
        return load_tokenizer(self.name, **self.hub_options)

    def load_model(self, model_class: type[Model], **settings: Any) -> Model:
        """`settings` are config fields. Those that are None keep their default, or the trained model's value."""
        settings |= {name: getattr(self.args, name) for name in ("directed", "pack_tokens", "own_embeddings")}
        options = {name: value for name, value in settings.items() if value is not None} | self.hub_options
        # Weights in half precision would round most updates away. --bf16 and --fp16 keep the weights in fp32 too.
        options |= {"language": self.language, "dtype": torch.float32}
        if not self.is_trained:
            logger.info("Encoder: %s", self.name)
            options["id2label"] = dict(enumerate(self.labels))
            options["label2id"] = {name: label for label, name in enumerate(self.labels)}
            return model_class.from_encoder(self.name, encoder_layers=self.args.encoder_layers, **options)
        logger.info("Model: %s, already trained", self.name)
        with reporting_load_errors(self.name), quiet_loading(), whole_weights():
            loaded: Any = model_class.from_pretrained(self.name, output_loading_info=True, **options)
        model, loading_info = loaded
        if missing := sorted(loading_info["missing_keys"]):
            raise MatchwiseError(
                f"{self.name} lacks {missing[0]}, which would stay random. Give a finished run's folder: the "
                "checkpoints of a LoRA run are only for resuming it."
            )
        return model


def _hub_options(name: str, args: ModelArguments) -> dict[str, Any]:
    options = args.hub_options() | {"revision": args.model_revision, "trust_remote_code": args.trust_remote_code}
    return pretrained_options(name, **{key: value for key, value in options.items() if value is not None})

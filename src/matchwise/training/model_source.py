"""Loads the model that a run starts from: a plain encoder, a trained matchwise model, or a ready matcher's."""

import copy
import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import torch
from transformers import AutoConfig

import matchwise.modeling  # noqa: F401 (registers our models with the Auto classes)
from matchwise._modeling.configuration_base import MatchingConfig, label_names
from matchwise._modeling.errors import reporting_load_errors
from matchwise._modeling.modeling_base import MatchingModel
from matchwise._modeling.pretrained import load_tokenizer, quiet_loading, whole_weights
from matchwise.errors import MatchwiseError
from matchwise.matcher.loading import load_model, model_folder
from matchwise.matcher.recipe import RECIPE_FILE, SHIPPED
from matchwise.models.embedders import DEFAULT_EMBEDDERS
from matchwise.models.hub import pretrained_options
from matchwise.text.languages import LANGUAGES
from matchwise.training.arguments import ModelArguments

logger = logging.getLogger(__name__)

DEFAULT_ENCODERS = {code: language.encoder for code, language in LANGUAGES.items()}

Model = TypeVar("Model", bound=MatchingModel)


def trained_config(args: ModelArguments) -> MatchingConfig | None:
    """The config of --model_name_or_path, if that is a trained matchwise model or a matcher that has one."""
    if (name := args.model_name_or_path) is None:
        return None
    place = str(model_folder(name, **args.hub_options())) if _is_only_a_recipe(name) else name
    with reporting_load_errors(name):
        config = AutoConfig.from_pretrained(place, **_hub_options(place, args))
    if not isinstance(config, MatchingConfig):
        return None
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

    @cached_property
    def _of_the_recipe(self) -> tuple[Any, Any]:
        return load_model(self.name, **self.args.hub_options())

    def load_tokenizer(self) -> Any:
        return self._of_the_recipe[1] if _is_only_a_recipe(self.name) else load_tokenizer(self.name, **self.hub_options)

    def load_model(self, model_class: type[Model], **settings: Any) -> Model:
        """`settings` are config fields. Those that are None keep their default, or the trained model's value."""
        settings |= {name: getattr(self.args, name) for name in ("directed", "pack_tokens", "own_embeddings")}
        settings = {name: value for name, value in settings.items() if value is not None} | {"language": self.language}
        labels = {"id2label": dict(enumerate(self.labels)), "label2id": {name: n for n, name in enumerate(self.labels)}}
        # Weights in half precision would round most updates away. --bf16 and --fp16 keep the weights in fp32 too.
        options = self.hub_options | {"dtype": torch.float32}
        if not self.is_trained:
            logger.info("Encoder: %s", self.name)
            layers = self.args.encoder_layers
            return model_class.from_encoder(self.name, encoder_layers=layers, **settings, **labels, **options)
        logger.info("Model: %s, already trained", self.name)
        model = self._of_the_recipe[0] if _is_only_a_recipe(self.name) else self._checkpoint(model_class, options)
        if len(self.labels) != len(label_names(model.config)):
            settings.setdefault("directed", len(self.labels) > 2)
        return _with_settings(model, settings | labels)

    def _checkpoint(self, model_class: type[Model], options: dict[str, Any]) -> Model:
        with reporting_load_errors(self.name), quiet_loading(), whole_weights():
            loaded: Any = model_class.from_pretrained(self.name, output_loading_info=True, **options)
        model, loading_info = loaded
        if missing := sorted(loading_info["missing_keys"]):
            raise MatchwiseError(
                f"{self.name} lacks {missing[0]}, which would stay random. Give a finished run's folder: the "
                "checkpoints of a LoRA run are only for resuming it."
            )
        return model


@whole_weights()
def _with_settings(trained: Model, settings: dict[str, Any]) -> Model:
    """The same weights under other config fields. New classes start between the model's worst and its best."""
    config = copy.copy(trained.config)
    config.update(settings)
    config._check()
    model, weights = type(trained)(config, trained.encoder), trained.state_dict()
    for name, wanted in model.state_dict().items():
        if (rows := weights[name]).shape != wanted.shape:
            weights[name] = torch.stack([rows[0].lerp(rows[-1], share) for share in torch.linspace(0, 1, len(wanted))])
    model.load_state_dict(weights)
    return model


def _is_only_a_recipe(name: str) -> bool:
    """Whether it is a ready matcher or was fitted from one, so that transformers finds no model under that name."""
    if (folder := Path(name)).is_dir():
        return (folder / RECIPE_FILE).is_file() and not (folder / "config.json").exists()
    return name in SHIPPED


def _hub_options(name: str, args: ModelArguments) -> dict[str, Any]:
    options = args.hub_options() | {"revision": args.model_revision, "trust_remote_code": args.trust_remote_code}
    return pretrained_options(name, **{key: value for key, value in options.items() if value is not None})

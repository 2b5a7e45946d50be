"""What the configs of all matchwise models share."""

from dataclasses import is_dataclass
from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig, configuration_utils

from .errors import MatchwiseError

# The newest. A checkpoint has the lowest that can hold it, so that earlier releases load it too.
CHECKPOINT_FORMAT = 3
HEAD_ACTIVATIONS = ("tanh", "gelu", "relu")


class MatchingConfig(PreTrainedConfig):
    """The settings of an encoder, and of the matcher around it.

    Args:
        encoder_config: The encoder's own config.
        directed: Whether the order of a pair matters. `None` means yes for more than two classes.
        language: The main language of the training data, `"en"`, `"zh"` or `"ja"`, where it is known.
        languages: Every language that the training data holds. A matcher leaves any other to be reviewed.
        label_smoothing: Smoothing of the classification loss.
        pack_tokens: Train on packed tokens, with no padding, wherever that is exact for the encoder.
        own_embeddings: Also embed each text alone, and weigh the cosine with the head's answer. For two classes.
        separator_id: The token that ends each text of a pair, for `own_embeddings`.
        head_activation: That of the NLI head which the model has kept from its encoder, if it has kept one.
        matchwise_format: The version of the checkpoint's format.

    Label ids rise with the degree of match, and 0 is "no match".
    """

    # A checkpoint's code runs on all of transformers 5, whose earlier releases have no SubConfigSpec.
    sub_configs: ClassVar[Any] = {"encoder_config": AutoConfig}
    if hasattr(configuration_utils, "SubConfigSpec"):
        sub_configs_defaults: ClassVar[Any] = {
            "encoder_config": configuration_utils.SubConfigSpec(AutoConfig, model_type="bert")
        }

    # A dict on the way in, and a config once `__post_init__` has run.
    encoder_config: Any = None
    directed: bool | None = None
    language: str | None = None
    languages: list[str] | tuple[str, ...] = ()
    label_smoothing: float = 0.0
    pack_tokens: bool = True
    own_embeddings: bool = False
    separator_id: int | None = None
    matchwise_format: int = 1
    head_activation: str | None = None

    # Before transformers 5.4 a config is no dataclass, so nothing else sets its fields or calls `__post_init__`.
    if not is_dataclass(PreTrainedConfig):

        def __init__(self, **kwargs: Any) -> None:
            for name in ("encoder_config", "matchwise_format"):
                setattr(self, name, kwargs.pop(name, getattr(self, name)))
            self.__post_init__(**kwargs)

    def __post_init__(self, **kwargs: Any) -> None:
        # First, since a newer format may hold settings that the rest cannot read.
        if self.matchwise_format > CHECKPOINT_FORMAT:
            raise MatchwiseError(
                f"This checkpoint has matchwise_format {self.matchwise_format}, and this version of matchwise reads "
                f"formats up to {CHECKPOINT_FORMAT}. Upgrade matchwise to load it."
            )
        if not isinstance(self.encoder_config, PreTrainedConfig):
            self.encoder_config = AutoConfig.for_model(**{"model_type": "bert", **(self.encoder_config or {})})
        if is_dataclass(PreTrainedConfig):
            super().__post_init__(**kwargs)
        else:
            super().__init__(**kwargs)
        self._check()
        if self.own_embeddings:
            self.matchwise_format = max(self.matchwise_format, 2)
        if self.head_activation:
            self.matchwise_format = max(self.matchwise_format, 3)
        if self.directed is None:
            self.directed = len(label_names(self)) > 2

    @property
    def reads_every_token(self) -> bool:
        """Whether the model reads more of the encoder's output than its first state, as no stock head does."""
        return self.own_embeddings

    def _check(self) -> None:
        if (classes := len(label_names(self))) < 2:
            raise MatchwiseError(f"num_labels is {classes}, but a matcher needs at least two classes. Pass 2 or more.")
        self._require("label_smoothing", 0 <= self.label_smoothing < 1, "Give a share from 0 to below 1.")
        fix = f"A cosine tells only two classes apart, and there are {classes}. Leave it out."
        self._require("own_embeddings", classes == 2 or not self.own_embeddings, fix)
        fix = f"Choose from {', '.join(HEAD_ACTIVATIONS)}."
        self._require("head_activation", self.head_activation in (None, *HEAD_ACTIVATIONS), fix)

    def _require(self, name: str, is_valid: bool, fix: str) -> None:
        if not is_valid:
            raise MatchwiseError(f"{name} is {getattr(self, name)!r}. {fix}")

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        # transformers would only warn, and then leave every weight of the model random.
        found = config_dict.get("model_type", cls.model_type)
        if found != cls.model_type:
            raise MatchwiseError(
                f"This checkpoint holds a {found!r} model, not a {cls.model_type!r} one. Start from a plain encoder "
                "with from_encoder(), or load a trained model with its own class or AutoModel."
            )
        if kwargs.get("num_labels") not in (None, len(config_dict.get("id2label") or range(2))):
            config_dict = config_dict | {"directed": None}
        loaded = super().from_dict(config_dict, **kwargs)
        # Overrides are set after the config is built, unchecked.
        (loaded[0] if isinstance(loaded, tuple) else loaded)._check()
        return loaded

    def get_text_config(self, decoder: bool | None = None, encoder: bool | None = None) -> PreTrainedConfig:
        """The encoder's config, which is where transformers keeps the vocabulary's size and special ids in step."""
        return self.encoder_config


def label_names(config: PreTrainedConfig) -> tuple[str, ...]:
    """A classifier's labels, in the order of their ids."""
    return tuple(name for _, name in sorted((config.id2label or {}).items()))

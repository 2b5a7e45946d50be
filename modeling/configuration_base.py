"""What the configs of all matchwise models share."""

from typing import Any, ClassVar, Self

from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

from .errors import MatchwiseError

CHECKPOINT_FORMAT = 1


class MatchingConfig(PreTrainedConfig):
    """The settings of an encoder, and of the matcher around it.

    Args:
        encoder_config: The encoder's own config.
        directed: Whether the order of a pair matters. `None` means yes for more than two classes.
        language: The language of the training data, `"en"` or `"zh"`, where it is known.
        label_smoothing: Smoothing of the classification loss.
        pack_tokens: Train on packed tokens, with no padding, wherever that is exact for the encoder.
        matchwise_format: The version of the checkpoint's format.

    Label ids rise with the degree of match, and 0 is "no match".
    """

    sub_configs_defaults: ClassVar[dict[str, SubConfigSpec]] = {
        "encoder_config": SubConfigSpec(AutoConfig, model_type="bert")
    }

    # A dict on the way in, and a config once `__post_init__` has run.
    encoder_config: Any = None
    directed: bool | None = None
    language: str | None = None
    label_smoothing: float = 0.0
    pack_tokens: bool = True
    matchwise_format: int = CHECKPOINT_FORMAT

    def __post_init__(self, **kwargs: Any) -> None:
        # First, since a newer format may hold settings that the rest cannot read.
        if self.matchwise_format > CHECKPOINT_FORMAT:
            raise MatchwiseError(
                f"This checkpoint has matchwise_format {self.matchwise_format}, and this version of matchwise reads "
                f"formats up to {CHECKPOINT_FORMAT}. Upgrade matchwise to load it."
            )
        super().__post_init__(**kwargs)
        classes = len(self.id2label or ())
        if classes < 2:
            raise MatchwiseError(
                f"num_labels is {classes}, but a matcher needs at least two classes. Pass num_labels=2."
            )
        if self.directed is None:
            self.directed = classes > 2

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Self:
        # transformers would only warn, and then leave every weight of the model random.
        found = config_dict.get("model_type", cls.model_type)
        if found != cls.model_type:
            raise MatchwiseError(
                f"This checkpoint holds a {found!r} model, not a {cls.model_type!r} one. Start from a plain encoder "
                "with from_encoder(), or load a trained model with its own class or AutoModel."
            )
        return super().from_dict(config_dict, **kwargs)

    def get_text_config(self, decoder: bool | None = None, encoder: bool | None = None) -> PreTrainedConfig:
        """The encoder's config, which is where transformers keeps the vocabulary's size and special ids in step."""
        return self.encoder_config

"""What all matchwise models share: an encoder inside, and a checkpoint that carries its own code."""

import dataclasses
import difflib
import os
import threading
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, pad
from transformers import AutoModel, PreTrainedModel

from .configuration_base import MatchingConfig
from .errors import MatchwiseError
from .heads import NLIHead, PairHead
from .pretrained import follow_umask, load_pretrained, load_tokenizer, take_pooler, whole_weights
from .unpadded import can_run_unpadded, encode_unpadded, is_exact_unpadded
from .views import Packing, encode_masked, encode_packed, find_packing

_HUB_OPTIONS = {
    "cache_dir",
    "force_download",
    "local_files_only",
    "revision",
    "subfolder",
    "token",
    "trust_remote_code",
}
# The probe borrows the one random generator, and DataParallel runs each replica in a thread of its own.
_PROBING = threading.Lock()
# With `own_embeddings` the cosine outweighs the head, which starts from nothing and not from what an embedder knows.
_SHARE_OF_THE_COSINE = 0.75
# Log-odds for each unit of cosine, and the cosine that has even odds. Training moves the embeddings to suit them.
_SCALE, _EVEN_COSINE = 15.0, 0.8


class MatchingModel(PreTrainedModel):
    """A matcher around any encoder. A subclass adds its own layers in `__init__`, and ends it with `post_init()`."""

    config: MatchingConfig
    # transformers sets this from each subclass's annotation of `config`.
    config_class: Any
    supports_gradient_checkpointing = True
    # The loss is a mean over the batch, so it is Trainer that must divide it when gradients accumulate.
    accepts_loss_kwargs = False
    # Attention is the encoder's business, and it refuses what it cannot do.
    _supports_sdpa = True
    _supports_flash_attn = True

    def __init__(self, config: MatchingConfig, encoder: PreTrainedModel | None = None) -> None:
        if config.model_type != self.config_class.model_type:
            raise MatchwiseError(
                f"{type(self).__name__} needs a {self.config_class.__name__}, not a {type(config).__name__}. Start "
                "from a plain encoder with from_encoder()."
            )
        super().__init__(config)
        self.encoder = AutoModel.from_config(config.encoder_config) if encoder is None else encoder
        config.encoder_config = self.encoder.config
        take_pooler(self.encoder)
        self._packing_by_attention: dict[str | None, Packing | None] = {}
        self._is_exact_unpadded: bool | None = None

    @classmethod
    @whole_weights()
    def from_encoder(
        cls, name_or_path: str | os.PathLike[str], *, encoder_layers: int | None = None, **kwargs: Any
    ) -> Self:
        """Build an untrained matcher around a pretrained encoder, in training mode. It keeps an NLI model's head.

        Args:
            name_or_path: A model id on the Hub, or a folder.
            encoder_layers: Keep only the encoder's first layers.
            kwargs: `num_labels` and the config's fields; and for loading the encoder, `dtype`, `attn_implementation`
                and the Hub's options (`revision`, `token`, `cache_dir`, ...).
        """
        hub_options = {key: kwargs.pop(key) for key in _HUB_OPTIONS if key in kwargs}
        options = {key: kwargs.pop(key) for key in ("attn_implementation", "dtype") if key in kwargs}
        known = {field.name for field in dataclasses.fields(cls.config_class)} | {"num_labels"}
        for key in kwargs.keys() - known:
            close = difflib.get_close_matches(key, known, n=1)
            fix = f"Did you mean {close[0]!r}?" if close else f"See help({cls.config_class.__name__})."
            raise MatchwiseError(f"from_encoder() got the unknown setting {key!r}. {fix}")

        pretrained = load_pretrained(name_or_path, encoder_layers, hub_options, **options)
        encoder: Any = pretrained.base_model
        if head := NLIHead.find(pretrained):
            kwargs["head_activation"] = head.activation
        if Path(name_or_path).is_dir():
            # The config is saved and passed on, and a whole path may name its author or their machine.
            encoder.config.name_or_path = f"./{Path(name_or_path).resolve().name}"
        pooler = take_pooler(encoder)
        attention = encoder.config._attn_implementation
        config = cls.config_class(encoder_config=encoder.config, attn_implementation=attention, **kwargs)
        model = cls(config, encoder).to(encoder.dtype)
        model._adopt_pretrained(name_or_path, pooler, hub_options)
        if head:
            head.copy_to(next(child for child in model.children() if isinstance(child, PairHead)))
        if config.own_embeddings and config.separator_id is None:
            config.separator_id = _separator_id(load_tokenizer(name_or_path, **hub_options))
        return model.train()

    def _adopt_pretrained(
        self, name_or_path: str | os.PathLike[str], pooler: nn.Linear | None, hub_options: dict[str, Any]
    ) -> None:
        """Take what else the model can use from the encoder's checkpoint, such as its pooler's dense layer."""

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Save the weights, the config, and the code that loads them where matchwise is not installed."""
        # transformers records only the Auto class that a model was registered or loaded with.
        self.config.auto_map = {
            "AutoConfig": _class_reference(self.config_class),
            "AutoModel": _class_reference(type(self)),
            "AutoModelForSequenceClassification": _class_reference(type(self)),
        }
        # The "original format" renames LayerNorm's weights, and Trainer then reloads its best checkpoint without them.
        kwargs.setdefault("save_original_format", False)
        super().save_pretrained(save_directory, *args, **kwargs)
        follow_umask(save_directory)

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.encoder.set_input_embeddings(value)

    def _refuse(self, arguments: dict[str, Any]) -> None:
        """Wrappers such as peft's pass `inputs_embeds=None` and the like to every model. Only a value is a mistake."""
        for name, value in arguments.items():
            if value is not None and value is not False:
                raise MatchwiseError(f"{type(self).__name__} does not take {name}. Leave it out, or call .encoder.")

    def _encode(
        self, input_ids: Tensor, token_type_ids: Tensor | None, views: Tensor, *, all_states: bool = True
    ) -> tuple[Tensor, Tensor]:
        """The whole view's states and every view's first state (see `views.py`), by the fastest pass that is exact.

        Without `all_states` the caller reads only the first states, and the others may be left out.
        """
        if self._runs_unpadded(views):
            return encode_unpadded(self.encoder, input_ids, token_type_ids, views, all_states=all_states)
        # Shuffled training batches are up to half padding. Batches for scoring are sorted by length, and have little.
        if (self.training or len(views) > 1) and (packing := self._packing_for(views)):
            return encode_packed(self.encoder, input_ids, token_type_ids, views, packing)
        stand_in = getattr(self.config, "mask_token_id", None)
        return encode_masked(self.encoder, input_ids, token_type_ids, views, stand_in)

    def _with_own_embeddings(
        self, logits: Tensor, input_ids: Tensor, token_type_ids: Tensor | None, is_real: Tensor, labels: Tensor | None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The head's logits joined with the cosine's, and the cosine's loss, where the model embeds each text alone."""
        if not self.config.own_embeddings:
            return logits, {}
        if self.config.separator_id is None:
            raise MatchwiseError("own_embeddings needs separator_id. Give the tokenizer's sep_token_id.")
        padding_id = getattr(self.encoder.config, "pad_token_id", None) or 0
        ids, mask = texts_alone(input_ids, token_type_ids, is_real, self.config.separator_id, padding_id)
        if not torch.compiler.is_compiling():
            longest = int(mask.sum(dim=1).max())
            ids, mask = ids[:, :longest], mask[:, :longest]
        by_cosine = _cosine_logits(self._encode(ids, None, mask[None])[0], mask)
        terms = {} if labels is None else {"cosine": self._classification_loss(by_cosine, labels)}
        return (_SHARE_OF_THE_COSINE * by_cosine + (1 - _SHARE_OF_THE_COSINE) * logits).to(logits.dtype), terms

    def _runs_unpadded(self, views: Tensor) -> bool:
        if not (self.config.pack_tokens and can_run_unpadded(self.encoder) and views.any(dim=-1).all()):
            return False
        if self._is_exact_unpadded is None:
            self._is_exact_unpadded = is_exact_unpadded(self.encoder)
        return self._is_exact_unpadded

    @torch.compiler.disable
    def _packing_for(self, views: Tensor) -> Packing | None:
        """How to pack these views, (views, batch, length), or `None` where they need padded passes."""
        if not self.config.pack_tokens:
            return None
        attention = self.encoder.config._attn_implementation
        with _PROBING:
            if attention not in self._packing_by_attention:
                self._packing_by_attention[attention] = find_packing(self.encoder)
        packing = self._packing_by_attention[attention]
        # A view with no token at all, which takes a tokenizer with no special tokens, has no first state to pack.
        return packing if packing and views.shape[-1] <= packing.max_length and views.any(dim=-1).all() else None

    def _classification_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits.float(), labels, label_smoothing=self.config.label_smoothing)


def _separator_id(tokenizer: Any) -> int:
    """Shows on a short pair that `texts_alone` finds the tokens that this tokenizer gives each text."""
    texts, separator = ("a b", "c"), tokenizer.sep_token_id
    if separator is not None:
        pair = torch.tensor([tokenizer(*texts)["input_ids"]])
        found = zip(*texts_alone(pair, None, torch.ones_like(pair, dtype=torch.bool), separator, 0), strict=True)
        if [ids[mask].tolist() for ids, mask in found] == tokenizer(list(texts))["input_ids"]:
            return separator
    raise MatchwiseError(
        "own_embeddings needs a tokenizer that lays out a pair as BERT's or RoBERTa's does. Choose another encoder."
    )


def _class_reference(defined: type) -> str:
    return f"{defined.__module__.rpartition('.')[2]}.{defined.__name__}"


def texts_alone(
    input_ids: Tensor, token_type_ids: Tensor | None, is_real: Tensor, separator_id: int, padding_id: int
) -> tuple[Tensor, Tensor]:
    """From pairs, (batch, length), to the ids and the mask of all first and then all second texts, (2 batch, length).

    A pair is an opening token, a text, one or two separators, a text and a separator. Its padding is on either side.
    """
    columns = torch.arange(input_ids.shape[1], device=input_ids.device)
    opening = is_real.int().argmax(dim=1, keepdim=True)
    closing = opening + is_real.sum(dim=1, keepdim=True) - 1
    is_between = (input_ids == separator_id) & is_real & (columns < closing)
    # A text may spell out a separator. The pair's own is where the token type changes, or else the doubled one.
    types = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
    is_doubled = is_between & _next(is_between.long()).bool()
    evidence = is_between.long() * (1 + is_doubled.long() + 2 * (_next(types) > types).long())
    middle, is_pair = evidence.argmax(dim=1, keepdim=True), evidence.amax(dim=1, keepdim=True) > 0
    first_end = torch.where(is_pair, middle, closing)
    second_opening = torch.where(is_pair, middle + is_doubled.long().gather(1, middle), opening)

    places = torch.cat([opening, second_opening]) + columns
    mask = places <= torch.cat([first_end, closing])
    sources = torch.where(mask & (columns > 0), places, opening.repeat(2, 1))
    return torch.where(mask, input_ids.repeat(2, 1).gather(1, sources), padding_id), mask


def _next(values: Tensor) -> Tensor:
    return pad(values, (0, 1))[:, 1:]


def _cosine_logits(states: Tensor, mask: Tensor) -> Tensor:
    """From the states of `texts_alone` to logits for no match and match, (batch, 2), by their means' cosine."""
    sums = states.float().masked_fill(~mask[..., None], 0).sum(dim=1)
    first, second = sums.unflatten(0, (2, -1)).unbind()
    log_odds = _SCALE * (cosine_similarity(first, second) - _EVEN_COSINE)
    return torch.stack([-log_odds, log_odds], dim=-1) / 2

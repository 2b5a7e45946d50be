"""Loads a pretrained encoder or its tokenizer, refuses those that cannot serve, and calls any encoder in one way."""

import inspect
import json
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    MODEL_FOR_MULTIPLE_CHOICE_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PreTrainedTokenizerFast,
)
from transformers.integrations import deepspeed
from transformers.utils import logging

from .errors import TOKENIZER_FILES, MatchwiseError, lacking, reporting_load_errors, require_files

_PROBE = "Where's Zoë's ORDER, no. 12? 如何修改密码"
_signature = cache(inspect.signature)
# transformers' log level is global, and two threads that took turns to restore it would leave it changed.
_QUIET = threading.RLock()


@contextmanager
def whole_weights() -> Iterator[None]:
    """Build models whole under ZeRO-3, which shards them when training starts.

    Sharded from birth, the new layers would start from other weights than on one process, or from none.
    """
    config = deepspeed._hf_deepspeed_config_weak_ref
    deepspeed.unset_hf_deepspeed_config()
    try:
        yield
    finally:
        deepspeed._hf_deepspeed_config_weak_ref = config


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Hold back transformers' load report, for a caller that checks the missing weights itself, and its bars."""
    # The hook leaves the bars of downloads alone. Early releases of transformers 5 lack it.
    set_hook = getattr(logging, "set_tqdm_hook", lambda hook: None)
    with _QUIET:
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()
        hook = set_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            set_hook(hook)


def follow_umask(folder: str | os.PathLike[str], weights: str = "*model*.safetensors") -> None:
    """safetensors and onnx write weights that only their owner can read, which a server under another user could not.

    They get the mode of the config, which is an ordinary file. The umask itself can be read only by setting it.
    """
    configs = sorted(Path(folder).glob("*config*.json"))
    for path in Path(folder).glob(weights):
        # A mounted bucket or share has fixed modes, and may refuse.
        with suppress(OSError, IndexError):
            shutil.copymode(configs[0], path)


def entailment_label(config: PreTrainedConfig) -> int | None:
    """The id of that label, in an NLI model."""
    labels = config.id2label or {}
    found = [label for label, name in labels.items() if name.lower().startswith(("entail", "蕴含", "蕴涵"))]
    return int(found[0]) if found and len(labels) > 1 else None


def load_pretrained(
    name: str | os.PathLike[str], layers: int | None, hub_options: dict[str, Any], **options: Any
) -> PreTrainedModel:
    """Load an encoder whole, or its first `layers` layers. An NLI model has its head around it.

    `options` go to `from_pretrained`.
    """
    label = repr(os.fspath(name))
    with reporting_load_errors(name):
        config = AutoConfig.from_pretrained(name, **hub_options)
    if hasattr(config, "matchwise_format"):
        raise MatchwiseError(f"{label} is a trained {config.model_type} model. Load it with from_pretrained().")
    if config.is_remote_code():
        raise MatchwiseError(
            f"{label} runs on code of its own, which a matchwise checkpoint could not load again. Choose an encoder "
            "that is part of transformers."
        )
    if config.is_encoder_decoder:
        raise MatchwiseError(f"{label} is an encoder-decoder model. Choose an encoder, such as BERT or RoBERTa.")
    if layers is not None:
        keep_first_layers(config, layers)

    # Weights stored in half precision would otherwise be trained in it.
    options = {"dtype": torch.float32, **hub_options, **options}
    has_head = any(design.endswith("ForSequenceClassification") for design in config.architectures or ())
    auto: Any = AutoModelForSequenceClassification if has_head and entailment_label(config) is not None else AutoModel
    with reporting_load_errors(name), quiet_loading():
        model, report = auto.from_pretrained(name, config=config, output_loading_info=True, **options)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise MatchwiseError(
            f"{label} lacks {len(missing)} of the encoder's weights, such as {missing[0]}, which would stay random. "
            "Choose a complete checkpoint."
        )
    if _is_causal(model.base_model):
        raise MatchwiseError(
            f"{label} reads from left to right only, so its first token, which the classifier reads, never sees the "
            "texts. Choose a bidirectional encoder, such as BERT or RoBERTa."
        )
    return model


def load_tokenizer(name: str | os.PathLike[str], **hub_options: Any) -> PreTrainedTokenizerBase:
    folder = Path(name, hub_options.get("subfolder") or "")
    with reporting_load_errors(name):
        _require_our_tokenizer_files(folder)
        tokenizer = AutoTokenizer.from_pretrained(name, **hub_options)
    check_tokenizer(tokenizer, folder)
    return tokenizer


def record_inputs(tokenizer: Any) -> None:
    """Call before saving. Early releases of transformers 5 give our models a generic tokenizer, with no token types."""
    if isinstance(tokenizer, PreTrainedTokenizerBase):
        tokenizer.init_kwargs |= {name: getattr(tokenizer, name) for name in ("model_input_names", "padding_side")}


def _require_our_tokenizer_files(folder: Path) -> None:
    """matchwise saves both with each of its models, and `directed` in the config. Other models may do without one."""
    config = folder / "config.json"
    if config.is_file() and "directed" in json.loads(config.read_bytes()):
        require_files(folder, *TOKENIZER_FILES)


def check_tokenizer(tokenizer: Any, folder: Path) -> None:
    """Refuse a tokenizer that transformers has made up, or has built with other settings than the saved one's."""
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise lacking(folder, "tokenizer.json, or any other file with its vocabulary")
    saved, settings = (folder / file for file in TOKENIZER_FILES)
    if saved.is_file() and not settings.is_file():
        original = PreTrainedTokenizerFast(tokenizer_file=str(saved))
        if original(_PROBE).input_ids != tokenizer(_PROBE).input_ids:
            raise lacking(folder, settings.name)


def require_offsets(tokenizer: PreTrainedTokenizerBase) -> None:
    if not tokenizer.is_fast:
        raise MatchwiseError(
            f"{type(tokenizer).__name__} gives no character offsets, which are how words reach tokens. Choose an "
            "encoder that has a tokenizer.json."
        )


def keep_first_layers(config: PreTrainedConfig, layers: int) -> None:
    """Cut an encoder's config down to its first `layers` layers."""
    depth = config.num_hidden_layers
    if not 1 <= layers <= depth:
        raise MatchwiseError(f"encoder_layers is {layers}, but the encoder has {depth}. Choose 1 to {depth}.")
    per_layer = {key: value for key, value in vars(config).items() if isinstance(value, list) and len(value) == depth}
    try:
        config.num_hidden_layers = layers
    except NotImplementedError as error:
        raise MatchwiseError(f"A {config.model_type} encoder cannot be cut. Leave encoder_layers out.") from error
    for key in per_layer.keys() & {"layer_types", "mlp_layer_types", "attention_window"}:
        setattr(config, key, per_layer[key][:layers])


def take_pooler(encoder: Any) -> nn.Linear | None:
    """Take the pooler out of training, where its unused weights would stall DDP, and return its dense layer."""
    pooler = getattr(encoder, "pooler", None)
    if pooler is None:
        return None
    if "add_pooling_layer" in _signature(type(encoder).__init__).parameters:
        encoder.pooler = None
    else:
        pooler.requires_grad_(False)
    dense = getattr(pooler, "dense", pooler)
    return dense if isinstance(dense, nn.Linear) else None


def _is_causal(encoder: PreTrainedModel) -> bool:
    flags = [module.is_causal for module in encoder.modules() if isinstance(getattr(module, "is_causal", None), bool)]
    if flags:
        return all(flags)
    # Older decoders do not say. transformers gives them a head that writes text, and none that needs both directions.
    kind = type(encoder.config)
    return kind in MODEL_FOR_CAUSAL_LM_MAPPING and not (
        kind in MODEL_FOR_MASKED_LM_MAPPING or kind in MODEL_FOR_MULTIPLE_CHOICE_MAPPING
    )


def max_tokens(model: PreTrainedModel) -> int | None:
    """The longest input that an encoder, or a model around one, has positions for. `None` where there is no limit."""
    for name, module in model.named_modules():
        # RoBERTa and its kin number their positions from just after the padding id.
        if name.endswith("position_embeddings") and isinstance(module, nn.Embedding) and module.padding_idx is not None:
            return module.num_embeddings - module.padding_idx - 1
    limit = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    return limit if limit and limit > 0 else None


def token_limit(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """The longest input that both allow. A tokenizer with no limit claims 1e30, more than its backend can take."""
    return min(tokenizer.model_max_length, max_tokens(model) or 2**31 - 1)


def encode(
    encoder: PreTrainedModel,
    input_ids: Tensor,
    attention_mask: Tensor,
    token_type_ids: Tensor | None = None,
    **extra: Tensor,
) -> Tensor:
    """The last layer's states, (batch, length, width). Token types reach only the encoders that have them."""
    if token_type_ids is not None and accepts(encoder, "token_type_ids"):
        extra["token_type_ids"] = token_type_ids
    return encoder(input_ids=input_ids, attention_mask=attention_mask, **extra)[0]


def token_embeddings(encoder: Any) -> Tensor:
    """Gives the encoder's device and dtype. `encoder.device` needs parameters, which a `DataParallel` replica lacks."""
    return encoder.get_input_embeddings().weight


def first_token(states: Tensor, attention_mask: Tensor) -> Tensor:
    """Each row's first state that is not padding: (batch, length, width) to (batch, width)."""
    rows = torch.arange(states.shape[0], device=states.device)
    return states[rows, attention_mask.int().argmax(dim=1)]


def accepts(encoder: PreTrainedModel, argument: str) -> bool:
    return argument in _signature(type(encoder).forward).parameters

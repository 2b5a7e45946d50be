"""Loading a pretrained encoder or its tokenizer, and refusing those that cannot serve."""

import inspect
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    MODEL_FOR_MULTIPLE_CHOICE_MAPPING,
    AutoConfig,
    AutoModel,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PreTrainedTokenizerFast,
)
from transformers.integrations import deepspeed
from transformers.utils import logging

from .errors import TOKENIZER_FILES, MatchwiseError, lacking, reporting_load_errors, require_files

HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token", "trust_remote_code")
_PROBE = "Where's Zoë's ORDER, no. 12? 如何修改密码"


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
    """Hold back transformers' load report, for a caller that checks the missing weights itself."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def follow_umask(folder: str | os.PathLike[str], weights: str = "*model*.safetensors") -> None:
    """safetensors and onnx write weights that only their owner can read, which a server under another user could not.

    They get the mode of the config, which is an ordinary file. The umask itself can be read only by setting it.
    """
    configs = sorted(Path(folder).glob("*config*.json"))
    for path in Path(folder).glob(weights):
        # A mounted bucket or share has fixed modes, and may refuse.
        with suppress(OSError, IndexError):
            shutil.copymode(configs[0], path)


def only_hub_options(options: dict[str, Any]) -> dict[str, Any]:
    return {key: options[key] for key in HUB_OPTIONS if key in options}


def load_encoder(name: str | os.PathLike[str], layers: int | None, options: dict[str, Any]) -> PreTrainedModel:
    """Load a pretrained encoder whole, or its first `layers` layers. `options` go to `from_pretrained`."""
    label = repr(os.fspath(name))
    with reporting_load_errors(name):
        config = AutoConfig.from_pretrained(name, **only_hub_options(options))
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
    options = {"dtype": torch.float32, **options}
    with reporting_load_errors(name), quiet_loading():
        encoder, report = AutoModel.from_pretrained(name, config=config, output_loading_info=True, **options)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise MatchwiseError(
            f"{label} lacks {len(missing)} of the encoder's weights, such as {missing[0]}, which would stay random. "
            "Choose a complete checkpoint."
        )
    if _is_causal(encoder):
        raise MatchwiseError(
            f"{label} reads from left to right only, so its first token, which the classifier reads, never sees the "
            "texts. Choose a bidirectional encoder, such as BERT or RoBERTa."
        )
    return encoder


def load_tokenizer(name: str | os.PathLike[str], **hub_options: Any) -> PreTrainedTokenizerBase:
    folder = Path(name, hub_options.get("subfolder") or "")
    with reporting_load_errors(name):
        _require_own_tokenizer_files(folder)
        tokenizer = AutoTokenizer.from_pretrained(name, **hub_options)
    check_tokenizer(tokenizer, folder)
    return tokenizer


def _require_own_tokenizer_files(folder: Path) -> None:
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
    if "add_pooling_layer" in inspect.signature(type(encoder).__init__).parameters:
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

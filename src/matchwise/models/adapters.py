"""Loads a matchwise model that is kept as a PEFT adapter over a public encoder, as the ready matchers' models are."""

from pathlib import Path
from typing import Any

from peft import LoraConfig, PeftModel
from transformers import MODEL_MAPPING, AutoConfig

from matchwise._modeling.errors import reporting_load_errors, require_files
from matchwise._modeling.pretrained import load_pretrained, load_tokenizer, take_pooler, token_limit, whole_weights
from matchwise.errors import MatchwiseError
from matchwise.models.hub import fetch

# It bounds the time that a pair takes. The adapters were trained on far shorter pairs.
_MOST_TOKENS = 256


@whole_weights()
def load_merged(folder: Path, **hub_options: Any) -> tuple[Any, Any]:
    """The model in fp32 with the adapter merged into it, and its encoder's tokenizer.

    `folder` has the model's config.json, and an adapter that holds every layer but the encoder's whole.
    """
    require_files(folder, "adapter_model.safetensors")
    with reporting_load_errors(folder):
        config, lora = AutoConfig.from_pretrained(folder), LoraConfig.from_pretrained(str(folder))
    base = fetch(name := str(lora.base_model_name_or_path), lora.revision, **hub_options)
    encoder: Any = load_pretrained(base, config.encoder_config.num_hidden_layers, {}).base_model
    # The config is saved and passed on, and the cache's path names its owner.
    encoder.config.name_or_path = Path(name).name if Path(name).is_dir() else name
    model_class: Any = MODEL_MAPPING[type(config)]
    adapted = PeftModel(model_class(config, encoder), lora)
    try:
        with reporting_load_errors(folder):
            adapted.load_adapter(str(folder), "default", torch_device="cpu", strict_adapter_check="error")
    except (KeyError, RuntimeError) as error:
        raise MatchwiseError(f"The adapter in {folder} does not fit {name}. Copy the folder again, whole.") from error
    model = adapted.merge_and_unload().requires_grad_()
    take_pooler(model.encoder)
    tokenizer = load_tokenizer(base, trust_remote_code=False)
    tokenizer.model_max_length = min(token_limit(model, tokenizer), _MOST_TOKENS)
    return model.eval(), tokenizer

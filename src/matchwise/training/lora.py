"""LoRA on the encoder's linear layers. The layers above it are new, so they train in full."""

from collections.abc import Mapping

from torch import Tensor, nn

from matchwise.errors import MatchwiseError
from matchwise.modeling.modeling_base import MatchingModel

_BASE = ".base_layer."


def add_adapters(model: MatchingModel, rank: int) -> None:
    """In place, so that the model keeps its class and Trainer saves, shards and reloads it like any other."""
    from peft import LoraConfig, inject_adapter_in_model

    linear = [(name, part) for name, part in model.encoder.named_modules() if isinstance(part, nn.Linear)]
    if not (targets := [name for name, part in linear if part.weight.requires_grad]):
        raise MatchwiseError("This encoder has no linear layer for LoRA to adapt. Leave --lora_rank out.")
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets), model.encoder)


def merged_weights(model: nn.Module, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The weights of a model with no adapters that computes the same.

    peft merges only in a live model, whose weights may be sharded, and which may still be training.
    """
    merged = {name.replace(_BASE, "."): weight for name, weight in weights.items() if ".lora_" not in name}
    for name, part in model.named_modules():
        for adapter, scale in getattr(part, "scaling", {}).items() if hasattr(part, "lora_A") else ():
            down, up = (weights[f"{name}.lora_{side}.{adapter}.weight"].float() for side in "AB")
            base = merged[f"{name}.weight"]
            merged[f"{name}.weight"] = (base.float() + scale * up @ down).to(base.dtype)
    return merged

"""Writes a run's model card. It names files and settings, and quotes none of the user's texts."""

import json
import logging
import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined
from transformers import PreTrainedConfig, TrainingArguments

from matchwise._modeling.configuration_base import MatchingConfig, label_names
from matchwise.matcher.recipe import SHIPPED
from matchwise.storage.atomic import write_text
from matchwise.training.arguments import total_batch_size
from matchwise.training.corpus.hub_datasets import HubDataset
from matchwise.training.output_folder import CARD_FILE

logger = logging.getLogger(__name__)

# The oldest release on which a checkpoint's code runs. The Makefile installs it for the slow tests.
OLDEST_TRANSFORMERS = "5.0"

_SIGNATURE = "<!-- Written by matchwise. Delete this line, and it will leave the card alone. -->"
_MODEL_ID_LINE = re.compile(r'^model_id = ".*"$', re.MULTILINE)
_HUB_ID = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)?", re.ASCII)
_MARKUP = re.compile(r"[\\`*\[\]<>|&#!~$:@{}]|(?<!\w)_|_(?!\w)")
_METRICS = {"accuracy": "Accuracy", "f1": "F1", "macro_f1": "Macro-F1"}
_SPLITS = {"eval": "validation", "test": "test"}
_HYPERPARAMETERS = ("learning_rate", "lr_scheduler_type", "warmup_steps", "optim", "weight_decay", "seed")
_TEMPLATES = PackageLoader("matchwise.model_cards", "")
_JINJA = Environment(loader=_TEMPLATES, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


@dataclass
class TrainingSummary:
    """What a card says beyond the cross-encoder's config and training arguments."""

    results: dict[str, float]
    base_model: str | None = None
    dataset: HubDataset | None = None
    # The name and the number of pairs of each split, such as "train".
    splits: dict[str, tuple[str, int]] = field(default_factory=dict)
    # The splits that were taken whole from `dataset`. Only their results are credited to it.
    dataset_splits: list[str] = field(default_factory=list)
    hyperparameters: dict[str, Any] = field(default_factory=dict)
    lexicon: str | None = None
    calibration: Any = None
    # For `train auto`: the recipe, and the name of the model in each of its parts, such as "Embedder".
    recipe: Any = None
    parts: dict[str, str] = field(default_factory=dict)


def write_card(folder: Path, repo_id: str | None, summary: TrainingSummary, trainer: Any) -> None:
    """`trainer` is the cross-encoder's, or None where `train auto` trained none."""
    path = folder / CARD_FILE
    if path.exists() and _SIGNATURE not in path.read_text(encoding="utf-8", errors="replace"):
        logger.warning("%s is your own, so it is kept as the model's card.", path)
        return
    # A card is passed on, and a path from outside the working folder may name its author or their machine.
    model_id = repo_id or (folder.resolve().name if folder.anchor or ".." in folder.parts else folder.as_posix())
    name = Path(model_id).absolute().name
    if trainer is None:
        metadata = ModelCardData(language=summary.recipe.language, tags=["matchwise", "text-matching"])
        values: dict[str, Any] = {"metadata": metadata, "config": None}
    else:
        values = _cross_encoder_values(name, summary, trainer)
    values["parts"] = {part: Path(one).name if Path(one).is_absolute() else one for part, one in summary.parts.items()}
    values |= {"signature": _SIGNATURE, "name": name, "model_id": json.dumps(model_id), "summary": summary}
    write_text(path, _JINJA.get_template("joined.md" if trainer is None else "template.md").render(values))


def with_model_id(card: str, model_id: str) -> str:
    """The card, with its example pointed at where the model now is."""
    return _MODEL_ID_LINE.sub(lambda _: f"model_id = {json.dumps(model_id)}", card)


def _cross_encoder_values(name: str, summary: TrainingSummary, trainer: Any) -> dict[str, Any]:
    config, tokenizer = trainer.model.config, trainer._tokenizer()
    base = summary.base_model or config.name_or_path or config.encoder_config.name_or_path
    # The Hub does not know a ready matcher, but it knows the encoder under it.
    parent = config.encoder_config.name_or_path if base in SHIPPED else base
    is_on_hub = bool(_HUB_ID.fullmatch(parent)) and not Path(parent).exists()
    results = {
        split: {metric: summary.results[f"{prefix}_{metric}"] for metric in _METRICS}
        for prefix, split in _SPLITS.items()
        if f"{prefix}_accuracy" in summary.results
    }
    metadata = ModelCardData(
        language=config.language,
        library_name="transformers",
        pipeline_tag="text-classification",
        tags=["matchwise", config.model_type, "cross-encoder", "text-matching"],
        base_model=parent if is_on_hub else None,
        datasets=[summary.dataset.name] if summary.dataset else None,
        metrics=list(_METRICS) if results else None,
        model_name=name,
        eval_results=_eval_results(results, summary) or None,
    )
    return {
        "metadata": metadata,
        "oldest_transformers": OLDEST_TRANSFORMERS,
        "base_model": base if is_on_hub else Path(base).name,
        "config": config,
        "labels": label_names(config),
        "max_length": tokenizer.model_max_length,
        "segmenters": [segmenter.partition("=")[0] for segmenter in getattr(tokenizer, "segmenters", ())],
        "metrics": _METRICS,
        "results": results,
        "hyperparameters": _hyperparameters(config, trainer.args) | summary.hyperparameters,
    }


def _eval_results(results: dict[str, dict[str, float]], summary: TrainingSummary) -> list[EvalResult]:
    found = []
    for split, values in results.items():
        source: dict[str, Any] = {"dataset_type": "custom", "dataset_name": "Pairs of the author's choice"}
        if (dataset := summary.dataset) and split in summary.dataset_splits:
            source = {"dataset_type": dataset.name, "dataset_name": str(dataset), "dataset_config": dataset.config}
        source |= {"task_type": "text-classification", "dataset_split": split}
        found += [EvalResult(metric_type=key, metric_value=round(value, 4), **source) for key, value in values.items()]
    return found


def _hyperparameters(config: Any, training: TrainingArguments) -> dict[str, Any]:
    values = {name: getattr(training, name) for name in _HYPERPARAMETERS}
    values |= {"max_steps": training.max_steps} if training.max_steps > 0 else {"epochs": training.num_train_epochs}
    values["total batch size"] = total_batch_size(training)
    values["encoder layers"] = config.encoder_config.num_hidden_layers
    values |= {"label_smoothing": config.label_smoothing, "own_embeddings": config.own_embeddings or None}
    shared = {field.name for field in fields(MatchingConfig) + fields(PreTrainedConfig)} | {"mask_token_id"}
    values |= {field.name: getattr(config, field.name) for field in fields(config) if field.name not in shared}
    return {name: getattr(value, "value", value) for name, value in values.items() if value is not None}


def _escaped(value: object) -> str:
    """The value on one line, escaped so that Markdown and HTML show it as it is."""
    return _MARKUP.sub(lambda sign: f"&#{ord(sign[0])};", " ".join(str(value).split()))


_JINJA.filters["text"] = _escaped

"""Fills the model card from a run. It names files and settings, and quotes none of the user's texts."""

import json
import logging
import re
from dataclasses import dataclass, field, fields
from importlib.resources import files
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, StrictUndefined
from transformers import PreTrainedConfig, TrainingArguments

from matchwise.matcher.ready.recipe import TUNED
from matchwise.modeling.configuration_base import MatchingConfig, label_names
from matchwise.storage.atomic import write_text
from matchwise.training.corpus.hub import HubData
from matchwise.training.derived import total_batch_size

logger = logging.getLogger(__name__)

CARD_FILE = "README.md"
# On which a checkpoint's own code runs. The Makefile installs it for the slow tests.
OLDEST_TRANSFORMERS = "5.0"

_SIGNATURE = "<!-- Written by matchwise. Delete this line, and it will leave the card alone. -->"
_MODEL_ID_LINE = re.compile(r'^model_id = ".*"$', re.MULTILINE)
_HUB_ID = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)?", re.ASCII)
_METRICS = {"accuracy": "Accuracy", "f1": "F1", "macro_f1": "Macro-F1"}
_SPLITS = {"eval": "validation", "test": "test"}
_TRAINING_SETTINGS = ("learning_rate", "lr_scheduler_type", "warmup_steps", "optim", "weight_decay", "seed")


@dataclass
class RunNotes:
    """What a card says beyond the model's config and the training arguments."""

    results: dict[str, float] = field(default_factory=dict)
    base_model: str | None = None
    hub_data: HubData | None = None
    # For each part of the data, such as "train", its name and its number of pairs.
    data: dict[str, tuple[str, int]] = field(default_factory=dict)
    # The splits that are a data set's own, and not a file in their place, their first rows, or held-out pairs.
    whole_splits: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    lexicon: str | None = None
    calibration: Any = None
    # Of the matcher that `train auto` joined.
    recipe: Any = None


def write_card(
    folder: Path, repo_id: str | None, config: Any, tokenizer: Any, training: TrainingArguments, notes: RunNotes
) -> None:
    base = notes.base_model or config.name_or_path or config.encoder_config.name_or_path
    is_on_hub = bool(_HUB_ID.fullmatch(base)) and not Path(base).exists()
    results = {
        split: {name: notes.results[f"{prefix}_{name}"] for name in _METRICS}
        for prefix, split in _SPLITS.items()
        if f"{prefix}_accuracy" in notes.results
    }
    model_id = repo_id or _shown_path(folder)
    name = Path(model_id).absolute().name
    card = _filled(
        "template.md",
        joined=notes.recipe and _joined(notes, is_whole_card=False),
        metadata=_metadata(name, base if is_on_hub else None, config, notes, results).to_yaml(),
        oldest_transformers=OLDEST_TRANSFORMERS,
        name=name,
        model_id=json.dumps(model_id),
        base_model=base if is_on_hub else Path(base).name,
        config=config,
        labels=label_names(config),
        max_length=tokenizer.model_max_length,
        segmenters=[name.partition("=")[0] for name in getattr(tokenizer, "segmenters", ())],
        metrics=_METRICS,
        results=results,
        settings=_settings(config, training) | notes.settings,
        notes=notes,
    )
    _write(folder, card)


def write_joined_card(folder: Path, repo_id: str | None, notes: RunNotes) -> None:
    """For a joined matcher with no cross-encoder."""
    model_id = repo_id or _shown_path(folder)
    metadata = ModelCardData(language=notes.recipe.language, tags=["matchwise", "text-matching"]).to_yaml()
    own = {"metadata": metadata, "name": Path(model_id).absolute().name, "model_id": json.dumps(model_id)}
    _write(folder, _joined(notes, is_whole_card=True, **own))


def _joined(notes: RunNotes, **values: Any) -> str:
    names = [source.name.removeprefix(TUNED) for source in (notes.recipe.embedder, notes.recipe.entailment) if source]
    sources = [Path(name).name if Path(name).is_absolute() else name for name in names]
    return _filled("joined.md", notes=notes, recipe=notes.recipe, sources=sources, **values)


def _filled(template: str, **values: Any) -> str:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters["text"] = _as_text
    text = (files("matchwise.model_cards") / template).read_text(encoding="utf-8")
    return environment.from_string(text).render(signature=_SIGNATURE, **values)


def _write(folder: Path, card: str) -> None:
    path = folder / CARD_FILE
    if path.exists() and _SIGNATURE not in path.read_text(encoding="utf-8", errors="replace"):
        logger.warning("%s is your own, so it is kept as the model's card.", path)
    else:
        write_text(path, card)


def with_model_id(card: str, model_id: str) -> str:
    """The card with its example pointed at where the model now is."""
    return _MODEL_ID_LINE.sub(lambda _: f"model_id = {json.dumps(model_id)}", card)


def _shown_path(folder: Path) -> str:
    """A card is passed on, and a path from outside the working folder may name its author or their machine."""
    return folder.resolve().name if folder.anchor or ".." in folder.parts else folder.as_posix()


def _metadata(
    name: str, base_model: str | None, config: Any, notes: RunNotes, results: dict[str, dict[str, float]]
) -> ModelCardData:
    data = notes.hub_data if notes.hub_data and not Path(notes.hub_data.name).exists() else None
    evaluations = []
    for split, values in results.items():
        own = data if split in notes.whole_splits else None
        dataset: dict[str, Any] = {"dataset_type": own.name if own else "custom", "dataset_config": own and own.config}
        dataset |= {"dataset_name": str(own or "Pairs of the author's choice"), "dataset_split": split}
        evaluations += [
            EvalResult("text-classification", metric_type=key, metric_value=round(value, 4), **dataset)
            for key, value in values.items()
        ]
    return ModelCardData(
        language=config.language,
        library_name="transformers",
        pipeline_tag="text-classification",
        tags=["matchwise", config.model_type, "cross-encoder", "text-matching"],
        base_model=base_model,
        datasets=[data.name] if data else None,
        metrics=list(_METRICS) if results else None,
        model_name=name,
        eval_results=evaluations or None,
    )


def _settings(config: Any, training: TrainingArguments) -> dict[str, Any]:
    shared = {field.name for kind in (MatchingConfig, PreTrainedConfig) for field in fields(kind)} | {"mask_token_id"}
    own = {field.name: getattr(config, field.name) for field in fields(config) if field.name not in shared}
    values = {name: getattr(training, name) for name in _TRAINING_SETTINGS}
    length = {"max_steps": training.max_steps} if training.max_steps > 0 else {"epochs": training.num_train_epochs}
    batch = total_batch_size(training)
    values |= length | {"total batch size": batch, "encoder layers": config.encoder_config.num_hidden_layers}
    values |= {"label_smoothing": config.label_smoothing, "own_embeddings": config.own_embeddings or None} | own
    return {name: getattr(value, "value", value) for name, value in values.items() if value is not None}


def _as_text(value: object) -> str:
    """So that Markdown and HTML show it as it is, on one line."""
    return re.sub(
        r"[\\`*\[\]<>|&#!~$:@{}]|(?<!\w)_|_(?!\w)", lambda sign: f"&#{ord(sign[0])};", " ".join(str(value).split())
    )

"""`Trainer`, for pairs of raw texts and for a loss of several terms."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import EvalPrediction, Trainer
from transformers.trainer import TRAINING_ARGS_NAME
from transformers.trainer_utils import EvalLoopOutput

from matchwise.data_collators.base import PairCollator
from matchwise.errors import MatchwiseError
from matchwise.evaluation.metrics import classification_metrics
from matchwise.modeling.configuration_base import MatchingConfig
from matchwise.training.defaults import default_collator, first_rows
from matchwise.training.swapping import EpochCounter, SwappingCollator


class MatchingTrainer(Trainer):
    """A `Trainer` that takes the data sets of `read_pairs` as they are. Its arguments are `Trainer`'s.

    - With `processing_class` and no `data_collator`, it builds the collator that suits the model and the language.
    - Unless the model is directed, it swaps each training pair at random, seeded.
    - It logs each term of the loss, and by default computes accuracy, F1 and macro-F1.
    - It trains DASA's new layers at the config's `head_lr_multiplier` times the learning rate.
    """

    # A matchwise model, or a wrapper such as peft's that passes its attributes on.
    model: Any
    processing_class: Any
    _signature_columns: Any

    def __init__(
        self, model: Any = None, args: Any = None, data_collator: Any = None, *others: Any, **named: Any
    ) -> None:
        super().__init__(model, args, data_collator, *others, **named)
        config = self.model.config
        if not isinstance(config, MatchingConfig):
            raise MatchwiseError(
                f"MatchingTrainer trains matchwise models, not a {type(self.model).__name__}. Build one with "
                "DCMatchForSequenceClassification.from_encoder(), or use transformers' Trainer."
            )
        if data_collator is None:
            pairs = self.eval_dataset if self.train_dataset is None else self.train_dataset
            self.data_collator = default_collator(self.model, self.processing_class, pairs)
        if self.compute_metrics is None:
            self.compute_metrics = _metrics
        if self.label_smoother is not None:
            # Trainer's own smoothing would replace the model's whole loss.
            config.label_smoothing, self.label_smoother = self.args.label_smoothing_factor, None
            config._check()
        self._epoch_counter = EpochCounter()
        self.add_callback(self._epoch_counter)
        self._training_terms, self._evaluation_terms = _RunningMeans(), _RunningMeans()

    def _set_signature_columns_if_needed(self) -> None:
        if self._signature_columns is None:
            super()._set_signature_columns_if_needed()
            own_columns = getattr(self.data_collator, "text_columns", PairCollator.text_columns)
            self._signature_columns = [*(self._signature_columns or ()), *own_columns, self.args.length_column_name]

    def get_train_dataloader(self) -> DataLoader:
        collator = self.data_collator
        if not isinstance(collator, PairCollator):
            return super().get_train_dataloader()
        classes = self.model.config.num_labels
        labels = {int(label) for label in _column(self.train_dataset, "label") if label is not None}
        if strays := labels - set(range(classes)):
            raise MatchwiseError(
                f"The training pairs have the label {min(strays)}, but the model's are 0 to {classes - 1}. Pass their "
                "number to from_encoder() as num_labels."
            )
        collator._record_in(self.model.config, next(iter(first_rows(self.train_dataset, 1)), {}))
        parts = (self.train_dataset, self.eval_dataset)
        collator._prepare(text for part in parts for side in ("text_a", "text_b") for text in _column(part, side))
        if self.model.config.directed:
            return super().get_train_dataloader()

        # Trainer builds every loader from this one attribute, and only training pairs are to be swapped.
        self._set_signature_columns_if_needed()
        seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
        self.data_collator = SwappingCollator(collator, seed, self._epoch_counter)
        try:
            return super().get_train_dataloader()
        finally:
            self.data_collator = collator

    def _get_dataloader(self, *args: Any, **kwargs: Any) -> DataLoader:
        # Trainer would drop the last dev and test pairs too.
        drop_last = self.args.dataloader_drop_last
        self.args.dataloader_drop_last = drop_last and kwargs.get("is_training", False)
        try:
            return super()._get_dataloader(*args, **kwargs)
        finally:
            self.args.dataloader_drop_last = drop_last

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        is_ours = self.optimizer is None
        optimizer = super().create_optimizer(model)
        multiplier = getattr(self.model.config, "head_lr_multiplier", 1)
        if is_ours and multiplier != 1:
            pretrained = set(self.model.encoder.parameters())
            for group in list(optimizer.param_groups):
                new = [parameter for parameter in group["params"] if parameter not in pretrained]
                group["params"] = [parameter for parameter in group["params"] if parameter in pretrained]
                optimizer.add_param_group(group | {"params": new, "lr": group["lr"] * multiplier})
        return optimizer

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        if "labels" not in inputs:
            raise MatchwiseError("A training batch has no labels. Give pairs with a label column.")
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        means = self._training_terms if model.training else self._evaluation_terms
        means.add(outputs.get("loss_terms") or {}, len(outputs["logits"]))
        return (loss, outputs) if return_outputs else loss

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            logs = {"loss": logs["loss"]} | self._take_means(self._training_terms, "loss") | logs
        super().log(logs, start_time)

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> EvalLoopOutput:
        output = super().evaluation_loop(*args, **kwargs)
        terms = self._take_means(self._evaluation_terms, kwargs.get("metric_key_prefix", "eval") + "_loss")
        return output._replace(metrics=(output.metrics or {}) | terms)

    def _take_means(self, means: "_RunningMeans", prefix: str) -> dict[str, float]:
        return {f"{prefix}_{name}": self.accelerator.reduce(mean, "mean").item() for name, mean in means.take().items()}

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Any] | None = None) -> None:
        collator, folder = self.data_collator, str(output_dir or self.args.output_dir)
        if isinstance(collator, PairCollator):
            # The saved tokenizer carries the limit, so that Matcher and pipelines truncate as training did.
            (self.processing_class or collator.tokenizer).model_max_length = collator.max_length
        super()._save(output_dir, state_dict)
        if self.args.should_save:
            # A pickle, which may hold a Hub token. Nothing reads it.
            Path(folder, TRAINING_ARGS_NAME).unlink(missing_ok=True)
            if isinstance(collator, PairCollator):
                collator._save(folder)


class _RunningMeans:
    """Means over pairs. They stay tensors until they are logged, so that no step waits for the device."""

    def __init__(self) -> None:
        self._sums: dict[str, Any] = defaultdict(float)
        self._pairs = 0

    def add(self, batch_means: dict[str, Tensor], pairs: int) -> None:
        for name, mean in batch_means.items():
            # DataParallel returns one mean a device.
            self._sums[name] += mean.mean() * pairs
        self._pairs += pairs

    def take(self) -> dict[str, Tensor]:
        means = {name: total / self._pairs for name, total in self._sums.items()}
        self._sums.clear()
        self._pairs = 0
        return means


def _metrics(prediction: EvalPrediction) -> dict[str, float]:
    logits = torch.as_tensor(prediction.predictions)
    labels = torch.as_tensor(prediction.label_ids)
    return classification_metrics(logits.argmax(dim=-1).tolist(), labels.tolist(), logits.shape[-1])


def _column(pairs: Any, name: str) -> list[Any]:
    """A column of a data set that is at hand whole. A stream's texts are analysed as they come."""
    if isinstance(pairs, Dataset):
        return pairs[name][:] if name in pairs.column_names else []
    return [row[name] for row in first_rows(pairs, None) if name in row]

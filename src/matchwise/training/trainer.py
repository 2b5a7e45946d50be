"""`Trainer`, for pairs of raw texts and for a loss of several terms."""

from collections import defaultdict
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import EvalPrediction, Trainer
from transformers.trainer_utils import EvalLoopOutput

from matchwise.data.language import detect_language
from matchwise.data_collators.base import DEFAULT_MAX_LENGTH, PairCollator
from matchwise.data_collators.dasa import DASACollator
from matchwise.data_collators.dcmatch import DCMatchCollator
from matchwise.errors import MatchwiseError
from matchwise.evaluation.metrics import classification_metrics
from matchwise.lexicons.keywords import DEFAULT_EXTRACTORS, KeywordExtractor
from matchwise.modeling import DASAConfig
from matchwise.modeling.configuration_base import MatchingConfig
from matchwise.modeling.encoders import max_tokens
from matchwise.training.swapping import EpochCounter, SwappingCollator


class MatchingTrainer(Trainer):
    """A `Trainer` that takes the data sets of `read_pairs` as they are. Its arguments are `Trainer`'s.

    - With `processing_class` and no `data_collator`, it builds the collator that suits the model and the language.
    - Unless the model is directed, it swaps each training pair at random, seeded.
    - It logs each term of the loss, and by default computes accuracy, F1 and macro-F1.
    - It trains DASA's new layers at the config's `head_lr_multiplier` times the learning rate.
    """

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
            self.data_collator = self._default_collator(config)
        if self.compute_metrics is None:
            self.compute_metrics = _metrics
        if self.label_smoother is not None:
            # Trainer's own smoothing would replace the model's whole loss.
            config.label_smoothing, self.label_smoother = self.args.label_smoothing_factor, None
        self._epoch_counter = EpochCounter()
        self.add_callback(self._epoch_counter)
        self._training_terms, self._evaluation_terms = _RunningMeans(), _RunningMeans()

    def _default_collator(self, config: MatchingConfig) -> PairCollator:
        if self.processing_class is None:
            raise MatchwiseError("MatchingTrainer needs a tokenizer. Pass processing_class=tokenizer.")
        max_length = min(DEFAULT_MAX_LENGTH, max_tokens(self.model) or DEFAULT_MAX_LENGTH)
        texts = _texts(self.train_dataset) or _texts(self.eval_dataset)
        if texts and config.language is None:
            config.language = detect_language(texts)
        if isinstance(config, DASAConfig):
            return DASACollator(self.processing_class, max_length=max_length)
        extractor = None
        if (config.ds_weight or config.dc_weight) and config.language:
            extractor = KeywordExtractor(DEFAULT_EXTRACTORS[config.language])
        return DCMatchCollator(self.processing_class, extractor, max_length=max_length)

    def _set_signature_columns_if_needed(self) -> None:
        if self._signature_columns is None:
            super()._set_signature_columns_if_needed()
            own_columns = getattr(self.data_collator, "text_columns", PairCollator.text_columns)
            self._signature_columns = [*(self._signature_columns or ()), *own_columns, self.args.length_column_name]

    def get_train_dataloader(self) -> DataLoader:
        collator = self.data_collator
        if not isinstance(collator, PairCollator):
            return super().get_train_dataloader()
        collator._record_in(self.model.config, getattr(self.train_dataset, "column_names", None) or ())
        collator._prepare(_texts(self.train_dataset) + _texts(self.eval_dataset))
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

    def evaluation_loop(self, *args: Any, metric_key_prefix: str = "eval", **kwargs: Any) -> EvalLoopOutput:
        output = super().evaluation_loop(*args, metric_key_prefix=metric_key_prefix, **kwargs)
        terms = self._take_means(self._evaluation_terms, f"{metric_key_prefix}_loss")
        return output._replace(metrics=(output.metrics or {}) | terms)

    def _take_means(self, means: "_RunningMeans", prefix: str) -> dict[str, float]:
        return {f"{prefix}_{name}": self.accelerator.reduce(mean, "mean").item() for name, mean in means.take().items()}

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Any] | None = None) -> None:
        super()._save(output_dir, state_dict)
        if self.args.should_save and isinstance(self.data_collator, PairCollator):
            self.data_collator._save(str(output_dir or self.args.output_dir))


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


def _texts(pairs: Any) -> list[str]:
    """The texts of a data set that is at hand whole. A stream's are analysed as they come."""
    if isinstance(pairs, Dataset) and {"text_a", "text_b"} <= set(pairs.column_names):
        return [*pairs["text_a"][:], *pairs["text_b"][:]]
    if isinstance(pairs, list):
        return [row[side] for row in pairs for side in ("text_a", "text_b") if side in row]
    return []

"""`Trainer`, for pairs of raw texts and for a loss of several terms."""

import json
import logging
import time
from collections import defaultdict
from collections.abc import Sized
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import EvalPrediction, Trainer
from transformers.trainer import TRAINING_ARGS_NAME
from transformers.trainer_utils import EvalLoopOutput

from matchwise.data_collators.base import PairCollator, count_tokens
from matchwise.errors import MatchwiseError
from matchwise.evaluation.metrics import classification_metrics
from matchwise.files.output import write_text
from matchwise.inference.calibration.rules import CALIBRATION_FILE
from matchwise.modeling.configuration_base import MatchingConfig
from matchwise.modeling.modeling_base import MatchingModel
from matchwise.training.artifacts.card import RunNotes, write_card
from matchwise.training.artifacts.hub import Destination
from matchwise.training.defaults import default_collator, first_rows
from matchwise.training.derived import data_seed
from matchwise.training.lora import merged_weights
from matchwise.training.resuming import FACTS_FILE
from matchwise.training.sampling import SeededLengthGroups
from matchwise.training.swapping import EpochCounter, SwappingCollator

logger = logging.getLogger(__name__)


class MatchingTrainer(Trainer):
    """A `Trainer` that takes the data sets of `read_pairs` as they are. Its arguments are `Trainer`'s.

    - With `processing_class` and no `data_collator`, it builds the collator that suits the model and the language.
    - Unless the model is directed, it swaps each training pair at random, seeded.
    - It logs each term of the loss, and by default computes accuracy, F1 and macro-F1.
    - Of checkpoints with the same dev score, the best is the one with the lowest loss.
    - It trains DASA's new layers at the config's `head_lr_multiplier` times the learning rate.
    - It pushes only the model's own files and its card to the Hub, and no checkpoint.
    """

    # A matchwise model, or a wrapper such as peft's that passes its attributes on.
    model: Any
    processing_class: Any
    _signature_columns: Any
    hub_model_id: Any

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
        # Kept in each checkpoint, by a run that will compare them when it resumes.
        self._run_facts: dict[str, Any] | None = None
        self._last_trained = 0.0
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
        self.data_collator = SwappingCollator(collator, data_seed(self.args), self._epoch_counter)
        try:
            return super().get_train_dataloader()
        finally:
            self.data_collator = collator

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        pairs = self.train_dataset if train_dataset is None else train_dataset
        if self.args.train_sampling_strategy != "group_by_length" or not isinstance(pairs, Sized):
            return super()._get_train_sampler(train_dataset)
        lengths = _column(pairs, self.args.length_column_name) or list(map(len, _column(pairs, "input_ids")))
        lengths = lengths or count_tokens(self._tokenizer(), _column(pairs, "text_a"), _column(pairs, "text_b"))
        batch_size = self.args.train_batch_size * self.args.gradient_accumulation_steps
        return SeededLengthGroups(lengths, batch_size, data_seed(self.args), self._epoch_counter)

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
            # DeepSpeed cannot flatten an empty group, as LoRA leaves.
            optimizer.param_groups[:] = [group for group in optimizer.param_groups if group["params"]]
        return optimizer

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        if "labels" not in inputs:
            raise MatchwiseError("A training batch has no labels. Give pairs with a label column.")
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        if model.training:
            self._last_trained = time.time()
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

    def _determine_best_metric(self, metrics: dict[str, float], trial: Any) -> bool:
        if super()._determine_best_metric(metrics, trial):
            return True
        # Trainer keeps the earliest of equal scores, and a few dozen dev pairs tie long before a model has learned.
        state, name = self.state, "eval_" + str(self.args.metric_for_best_model).removeprefix("eval_")
        losses = {log["step"]: log["eval_loss"] for log in state.log_history if "eval_loss" in log}
        if state.best_global_step not in losses or metrics.get(name) != state.best_metric:
            return False
        if is_better := metrics["eval_loss"] < losses[state.best_global_step]:
            state.best_global_step = state.global_step
        return is_better

    def _take_means(self, means: "_RunningMeans", prefix: str) -> dict[str, float]:
        return {f"{prefix}_{name}": self.accelerator.reduce(mean, "mean").item() for name, mean in means.take().items()}

    def _tokenizer(self) -> Any:
        return self.processing_class or getattr(self.data_collator, "tokenizer", None)

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Any] | None = None) -> None:
        collator, folder = self.data_collator, Path(str(output_dir or self.args.output_dir))
        if isinstance(collator, PairCollator):
            # The saved tokenizer carries the limit, so that Matcher and pipelines truncate as training did.
            self._tokenizer().model_max_length = collator.max_length
        # A checkpoint keeps adapters apart, for resuming. A PeftModel saves itself.
        has_adapters = isinstance(self.model, MatchingModel) and hasattr(self.model.encoder, "peft_config")
        if has_adapters and self.args.should_save and not self.is_in_train:
            state_dict = merged_weights(self.model, state_dict or self.model.state_dict())
        super()._save(output_dir, state_dict)
        if not self.args.should_save:
            return
        # A pickle, which may hold a Hub token. Nothing reads it.
        (folder / TRAINING_ARGS_NAME).unlink(missing_ok=True)
        if (stale := folder / CALIBRATION_FILE).exists() and stale.stat().st_mtime < self._last_trained:
            logger.warning("%s was fitted to earlier weights, and is removed. Calibrate the model again.", stale)
            stale.unlink()
        if isinstance(collator, PairCollator):
            collator._save(str(folder))
        if self.is_in_train and self._run_facts is not None:
            write_text(folder / FACTS_FILE, json.dumps(self._run_facts, indent=2))

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """Write matchwise's card, which is filled from the model and the run, and takes no arguments."""
        if args or any(value is not None for value in kwargs.values()):
            logger.warning("matchwise fills the card from the run, and leaves these arguments out. Edit README.md.")
        if self.is_world_process_zero():
            folder, history = Path(str(self.args.output_dir)), self.state.log_history
            scores = [log for log in history if "eval_accuracy" in log]
            best = [log for log in scores if log["step"] == self.state.best_global_step]
            results = (best if self.args.load_best_model_at_end and best else scores or [{}])[-1]
            folder.mkdir(parents=True, exist_ok=True)
            model_id = self.hub_model_id or str(folder)
            write_card(folder, model_id, self.model.config, self._tokenizer(), self.args, RunNotes(results))

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        if self.is_world_process_zero():
            self.hub_model_id, self.push_in_progress = self._destination(token, None, private).repo_id, None

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Save the model, and upload its own files and its card. Whatever else is in the folder stays there."""
        self.save_model(_internal_call=True)
        if not self.is_world_process_zero():
            return None
        destination = self._destination(token, revision, private)
        self.hub_model_id, self.push_in_progress = destination.repo_id, None
        self.create_model_card(**kwargs)
        return destination.upload(Path(str(self.args.output_dir)), commit_message, blocking=blocking)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        """Trainer would upload the whole output folder here, the user's files too."""

    def _destination(self, token: str | None, revision: str | None = None, private: bool | None = None) -> Destination:
        args = self.args
        repo_id = args.hub_model_id or Path(str(args.output_dir)).absolute().name
        private = args.hub_private_repo if private is None else private
        return Destination.create(repo_id, token or args.hub_token, private, revision or args.hub_revision)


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

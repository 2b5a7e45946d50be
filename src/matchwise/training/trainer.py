"""`Trainer`, for pairs of raw texts and for a loss of several terms."""

import logging
from collections import Counter
from collections.abc import Sized
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import nn
from torch.utils.data import DataLoader
from transformers import PreTrainedTokenizerBase, Trainer
from transformers.trainer import TRAINING_ARGS_NAME
from transformers.trainer_pt_utils import LengthGroupedSampler
from transformers.trainer_utils import EvalLoopOutput

from matchwise.calibration.storing import CALIBRATION_FILE
from matchwise.data_collators.base import PairCollator, Row, default_max_length
from matchwise.errors import MatchwiseError
from matchwise.evaluation.metrics import classification_metrics
from matchwise.modeling.configuration_base import MatchingConfig
from matchwise.modeling.file_modes import follow_umask
from matchwise.modeling.modeling_base import MatchingModel
from matchwise.modeling.text_bounds import count_tokens
from matchwise.text.languages import detect_language
from matchwise.training.artifacts.card import RunNotes, write_card
from matchwise.training.artifacts.hub import Destination
from matchwise.training.artifacts.model_files import fingerprint
from matchwise.training.derived import data_seed
from matchwise.training.lora import merged_weights
from matchwise.training.methods import method_of
from matchwise.training.shuffling import EpochSeed, SwappingCollator
from matchwise.training.warm_up import PlateauWarmUp

logger = logging.getLogger(__name__)

_SAMPLE_ROWS = 1000
_WEIGHTS = "*.safetensors"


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
        self._method = method_of(config)
        if data_collator is None:
            if (tokenizer := self.processing_class) is None:
                raise MatchwiseError("MatchingTrainer needs a tokenizer. Pass processing_class=tokenizer.")
            rows = _first_rows(self.eval_dataset if self.train_dataset is None else self.train_dataset, _SAMPLE_ROWS)
            texts = [row[side] for row in rows for side in PairCollator.text_columns if side in row]
            if texts and config.language is None:
                config.language = detect_language(texts)
            columns, length = rows[0] if rows else (), default_max_length(self.model, tokenizer)
            self.data_collator = self._method.default_collator(config, tokenizer, texts, columns, length)
        if self.compute_metrics is None:
            self.compute_metrics = _metrics
        if self.label_smoother is not None:
            # Trainer's own smoothing would replace the model's whole loss.
            config.label_smoothing, self.label_smoother = self.args.label_smoothing_factor, None
            config._check()
        self._chance = EpochSeed(data_seed(self.args))
        self.add_callback(self._chance)
        self.add_callback(PlateauWarmUp())
        # The calibration that the output folder held when training ended, if it has.
        self._outdated_calibration: dict[str, bytes] | None = None
        # Each term's sum over the pairs since the last log. They stay tensors, so that no step waits for the device.
        self._training_sums: Any = Counter()
        self._evaluation_sums: Any = Counter()

    def _set_signature_columns_if_needed(self) -> None:
        if self._signature_columns is None:
            super()._set_signature_columns_if_needed()
            own_columns = getattr(self.data_collator, "text_columns", PairCollator.text_columns)
            self._signature_columns = [*(self._signature_columns or ()), *own_columns, self.args.length_column_name]

    def _inner_training_loop(self, *args: Any, **kwargs: Any) -> Any:
        # Not `train`, which may yet replace the model with `model_init`'s.
        if isinstance(collator := self.data_collator, PairCollator):
            classes = self.model.config.num_labels
            labels = {int(label) for label in _column(self.train_dataset, "label") if label is not None}
            if strays := labels - set(range(classes)):
                raise MatchwiseError(
                    f"The training pairs have the label {min(strays)}, but the model's are 0 to {classes - 1}. Pass "
                    "their number to from_encoder() as num_labels."
                )
            self._method.record(self.model.config, collator, next(iter(_first_rows(self.train_dataset, 1)), ()))
            parts = (self.train_dataset, self.eval_dataset)
            collator.prepare(text for part in parts for side in ("text_a", "text_b") for text in _column(part, side))
        self._outdated_calibration = None
        output = super()._inner_training_loop(*args, **kwargs)
        self._outdated_calibration = fingerprint(self._folder, CALIBRATION_FILE)
        return output

    def _get_dataloader(self, *args: Any, **kwargs: Any) -> DataLoader:
        # Trainer builds every loader from these two attributes, but only training pairs are to be swapped or dropped.
        collator, drop_last = self.data_collator, self.args.dataloader_drop_last
        self._set_signature_columns_if_needed()
        if not kwargs.get("is_training"):
            self.args.dataloader_drop_last = False
        elif isinstance(collator, PairCollator) and not self.model.config.directed:
            self.data_collator = SwappingCollator(collator, self._chance)
        try:
            return super()._get_dataloader(*args, **kwargs)
        finally:
            self.data_collator, self.args.dataloader_drop_last = collator, drop_last

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        pairs = self.train_dataset if train_dataset is None else train_dataset
        if self.args.train_sampling_strategy != "group_by_length" or not isinstance(pairs, Sized):
            return super()._get_train_sampler(train_dataset)
        lengths = _column(pairs, self.args.length_column_name) or list(map(len, _column(pairs, "input_ids")))
        lengths = lengths or count_tokens(self._tokenizer(), _column(pairs, "text_a"), _column(pairs, "text_b"))
        batch_size = self.args.train_batch_size * self.args.gradient_accumulation_steps
        # Trainer's own draws from the global generator, which a resumed run does not repeat.
        return LengthGroupedSampler(batch_size, lengths=lengths, generator=self._chance.generator)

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
        sums, pairs = self._training_sums if model.training else self._evaluation_sums, len(outputs["logits"])
        # DataParallel returns one mean a device.
        sums.update({name: term.mean() * pairs for name, term in outputs.get("loss_terms", {}).items()}, pairs=pairs)
        return (loss, outputs) if return_outputs else loss

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            logs = {"loss": logs["loss"]} | self._take_means(self._training_sums, "loss") | logs
        super().log(logs, start_time)

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> EvalLoopOutput:
        output = super().evaluation_loop(*args, **kwargs)
        terms = self._take_means(self._evaluation_sums, kwargs.get("metric_key_prefix", "eval") + "_loss")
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

    def _take_means(self, sums: Any, prefix: str) -> dict[str, float]:
        pairs = sums.pop("pairs", 0)
        return {f"{prefix}_{name}": self.accelerator.reduce(sums.pop(name) / pairs, "mean").item() for name in [*sums]}

    @property
    def _folder(self) -> Path:
        return Path(str(self.args.output_dir))

    def _tokenizer(self) -> Any:
        return self.processing_class or getattr(self.data_collator, "tokenizer", None)

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Any] | None = None) -> None:
        collator, folder = self.data_collator, Path(str(output_dir or self.args.output_dir))
        if isinstance(collator, PairCollator):
            # The saved tokenizer carries the limit, so that Matcher and pipelines truncate as training did.
            self._tokenizer().model_max_length = collator.max_length
        if isinstance(tokenizer := self._tokenizer(), PreTrainedTokenizerBase):
            # Early releases of transformers 5 load a generic tokenizer beside our model, which would drop token types.
            tokenizer.init_kwargs |= {name: getattr(tokenizer, name) for name in ("model_input_names", "padding_side")}
        # A checkpoint keeps adapters apart, for resuming. A PeftModel saves itself.
        has_adapters = isinstance(self.model, MatchingModel) and hasattr(self.model.encoder, "peft_config")
        if has_adapters and self.args.should_save and not self.is_in_train:
            state_dict = merged_weights(self.model, state_dict or self.model.state_dict())
        fitted_to = fingerprint(folder, _WEIGHTS) if self.args.should_save and self._may_outdate(folder) else None
        super()._save(output_dir, state_dict)
        if not self.args.should_save:
            return
        # For a PeftModel's adapter.
        follow_umask(folder)
        # A pickle, which may hold a Hub token. Nothing reads it.
        (folder / TRAINING_ARGS_NAME).unlink(missing_ok=True)
        if fitted_to is not None and fitted_to != fingerprint(folder, _WEIGHTS):
            stale = folder / CALIBRATION_FILE
            logger.warning("%s was fitted to earlier weights, and is removed. Calibrate the model again.", stale)
            stale.unlink()
        if isinstance(collator, PairCollator):
            self._method.save(collator, folder)

    def _may_outdate(self, folder: Path) -> bool:
        """Whether the folder holds a calibration, other than one that was fitted after this trainer's training."""
        found = fingerprint(folder, CALIBRATION_FILE)
        is_watched = self._outdated_calibration is not None and folder.resolve() == self._folder.resolve()
        return bool(found) and (not is_watched or found == self._outdated_calibration)

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """Write matchwise's card, which is filled from the model and the run, and takes no arguments."""
        if args or any(value is not None for value in kwargs.values()):
            logger.warning("matchwise fills the card from the run, and leaves these arguments out. Edit README.md.")
        if self.is_world_process_zero():
            folder, history = self._folder, self.state.log_history
            scores = [log for log in history if "eval_accuracy" in log]
            best = [log for log in scores if log["step"] == self.state.best_global_step]
            results = (best if self.args.load_best_model_at_end and best else scores or [{}])[-1]
            folder.mkdir(parents=True, exist_ok=True)
            write_card(folder, self.hub_model_id, self.model.config, self._tokenizer(), self.args, RunNotes(results))

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        if self.is_world_process_zero():
            self.hub_model_id, self.push_in_progress = Destination.of_run(self.args, token, private).repo_id, None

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
        destination = Destination.of_run(self.args, token, private, revision)
        self.hub_model_id, self.push_in_progress = destination.repo_id, None
        self.create_model_card(**kwargs)
        return destination.upload(self._folder, commit_message, blocking=blocking)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        """Trainer would upload the whole output folder here, the user's files too."""


def _metrics(prediction: Any) -> dict[str, float]:
    logits, labels = prediction.predictions, prediction.label_ids
    return classification_metrics(logits.argmax(axis=-1).tolist(), labels.tolist(), logits.shape[-1])


def _column(pairs: Any, name: str) -> list[Any]:
    """A column of a data set that is at hand whole. A stream's texts are analysed as they come."""
    if isinstance(pairs, Dataset):
        return pairs[name][:] if name in pairs.column_names else []
    return [row[name] for row in _first_rows(pairs, None) if name in row]


def _first_rows(pairs: Any, count: int | None) -> list[Row]:
    """Of any kind of data set, or of each in a dict of them. With no `count`, all the rows, and none of a stream."""
    if isinstance(pairs, dict):
        return [row for part in pairs.values() for row in _first_rows(part, count)]
    if isinstance(pairs, Sized) and hasattr(pairs, "__getitem__"):
        return [pairs[row] for row in range(len(pairs))[:count]]
    return [] if pairs is None or count is None else list(islice(pairs, count))

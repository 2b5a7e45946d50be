"""`MatchingTrainer`: transformers' `Trainer`, for pairs of raw texts and for a loss of several terms."""

import hashlib
import logging
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import Trainer, TrainerCallback
from transformers.trainer import TRAINING_ARGS_NAME
from transformers.trainer_pt_utils import LengthGroupedSampler
from transformers.trainer_utils import EvalLoopOutput

from matchwise._modeling.configuration_base import MatchingConfig
from matchwise._modeling.modeling_base import MatchingModel
from matchwise._modeling.pretrained import follow_umask, record_inputs
from matchwise._modeling.text_bounds import count_tokens
from matchwise.data_collators.base import PairCollator, Row, default_max_length, swap_sides
from matchwise.errors import MatchwiseError
from matchwise.evaluation.metrics import classification_metrics
from matchwise.matcher.inputs import languages_in
from matchwise.matcher.recipe import CALIBRATION_FILE
from matchwise.text.languages import detect_language
from matchwise.training.arguments import data_seed
from matchwise.training.hub import HubRepository
from matchwise.training.methods import method_of
from matchwise.training.model_card import TrainingSummary, write_card

logger = logging.getLogger(__name__)

_SAMPLE_ROWS = 1000
_WEIGHTS = "*.safetensors"
_VIEW_INPUTS = ("keyword_mask", "intent_mask", "view_targets")


class MatchingTrainer(Trainer):
    """A `Trainer` that takes the data sets of `read_pairs` as they are. Its arguments are `Trainer`'s.

    - With `processing_class` and no `data_collator`, it builds the collator that suits the model and the language.
    - Unless the model is directed, it swaps each training pair at random, seeded.
    - It logs each term of the loss, and by default computes accuracy, F1 and macro-F1.
    - Of checkpoints with the same dev score, the best is the one with the lowest loss.
    - It trains DASA's new layers at the config's `head_lr_multiplier` times the learning rate.
    - With `view_interval` set to N, it runs DC-Match's two views on every Nth step only, and not in evaluation.
    - It pushes only the model's own files and its card to the Hub, and no checkpoint.
    """

    # A matchwise model, or a wrapper such as peft's that passes its attributes on.
    model: Any
    processing_class: Any
    _signature_columns: Any
    hub_model_id: Any
    view_interval = 1

    def __init__(
        self, model: Any = None, args: Any = None, data_collator: Any = None, *rest: Any, **kwargs: Any
    ) -> None:
        super().__init__(model, args, data_collator, *rest, **kwargs)
        config = self.model.config
        if not isinstance(config, MatchingConfig):
            raise MatchwiseError(
                f"MatchingTrainer trains matchwise models, not a {type(self.model).__name__}. Build one with "
                "DCMatchForSequenceClassification.from_encoder(), or use transformers' Trainer."
            )
        self._method = method_of(config)
        # DeBERTa's config names neither token. Trainer would take them from the tokenizer too, but with a warning.
        for name in ("bos_token_id", "eos_token_id"):
            if getattr(config.encoder_config, name, 0) is None:
                setattr(config.encoder_config, name, getattr(self.processing_class, name, None))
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
        self._epoch_seed = _EpochSeedCallback(data_seed(self.args))
        self.add_callback(self._epoch_seed)
        self.add_callback(_PlateauWarmupCallback())
        # The fingerprint of the calibration that the output folder held when training ended. None until then.
        self._outdated_calibration: dict[str, bytes] | None = None
        # Each term's sum and number of pairs since the last log. Sums stay tensors, so no step waits for the device.
        self._training_sums: dict[str, Any] = {}
        self._evaluation_sums: dict[str, Any] = {}

    def _set_signature_columns_if_needed(self) -> None:
        if self._signature_columns is None:
            super()._set_signature_columns_if_needed()
            text_columns = getattr(self.data_collator, "text_columns", PairCollator.text_columns)
            self._signature_columns = [*(self._signature_columns or ()), *text_columns, self.args.length_column_name]

    def _inner_training_loop(self, *args: Any, **kwargs: Any) -> Any:
        # `train` would be too early for this, since it may still replace the model with one from `model_init`.
        if isinstance(collator := self.data_collator, PairCollator):
            config, classes = self.model.config, self.model.config.num_labels
            labels = {int(label) for label in _column(self.train_dataset, "label") if label is not None}
            if strays := labels - set(range(classes)):
                raise MatchwiseError(
                    f"The training pairs have the label {min(strays)}, but the model's are 0 to {classes - 1}. Pass "
                    "their number to from_encoder() as num_labels."
                )
            self._method.update_config(config, collator, next(iter(_first_rows(self.train_dataset, 1)), ()))
            texts = _texts(self.train_dataset)
            config.languages = sorted({*config.languages, *languages_in(texts)})
            collator.prepare(texts + _texts(self.eval_dataset))
        self._outdated_calibration = None
        output = super()._inner_training_loop(*args, **kwargs)
        self._outdated_calibration = _fingerprint(self._folder, CALIBRATION_FILE)
        return output

    def _get_dataloader(self, *args: Any, **kwargs: Any) -> DataLoader:
        # Trainer builds every loader from these two attributes, but only training pairs are to be swapped or dropped.
        collator, drop_last = self.data_collator, self.args.dataloader_drop_last
        self._set_signature_columns_if_needed()
        if not kwargs.get("is_training"):
            self.args.dataloader_drop_last = False
        elif isinstance(collator, PairCollator) and not self.model.config.directed:
            self.data_collator = _SwappingCollator(collator, self._epoch_seed)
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
        # Trainer's sampler draws from the global generator, whose draws a resumed run does not repeat.
        return LengthGroupedSampler(batch_size, lengths=lengths, generator=self._epoch_seed.generator)

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        is_ours = self.optimizer is None
        optimizer = super().create_optimizer(model)
        multiplier = getattr(self.model.config, "head_lr_multiplier", 1)
        if is_ours and multiplier != 1:
            kept = [self.model.encoder, getattr(self.model, "nli_head", None)]
            pretrained = {parameter for part in kept if part is not None for parameter in part.parameters()}
            for group in list(optimizer.param_groups):
                new = [parameter for parameter in group["params"] if parameter not in pretrained]
                group["params"] = [parameter for parameter in group["params"] if parameter in pretrained]
                optimizer.add_param_group(group | {"params": new, "lr": group["lr"] * multiplier})
            # LoRA can leave a group empty, which DeepSpeed fails to flatten.
            optimizer.param_groups[:] = [group for group in optimizer.param_groups if group["params"]]
        return optimizer

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        if "labels" not in inputs:
            raise MatchwiseError("A training batch has no labels. Give pairs with a label column.")
        # The step decides, and not the batch, so that all processes take the same branch.
        if self.view_interval > 1 and (not model.training or self.state.global_step % self.view_interval):
            inputs = {name: value for name, value in inputs.items() if name not in _VIEW_INPUTS}
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        sums, pairs = self._training_sums if model.training else self._evaluation_sums, len(outputs["logits"])
        # DataParallel returns one mean for each device.
        for name, term in outputs.get("loss_terms", {}).items():
            total, count = sums.get(name, (0, 0))
            sums[name] = total + term.mean() * pairs, count + pairs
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
        means = {f"{prefix}_{name}": total / pairs for name, (total, pairs) in sums.items()}
        sums.clear()
        return {name: self.accelerator.reduce(mean, "mean").item() for name, mean in means.items()}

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
        record_inputs(self._tokenizer())
        # A checkpoint keeps adapters apart, for resuming. A PeftModel saves itself.
        has_adapters = isinstance(self.model, MatchingModel) and hasattr(self.model.encoder, "peft_config")
        if has_adapters and self.args.should_save and not self.is_in_train:
            state_dict = _merge_lora_weights(self.model, state_dict or self.model.state_dict())
        fitted_to = _fingerprint(folder, _WEIGHTS) if self._may_outdate_calibration(folder) else None
        super()._save(output_dir, state_dict)
        if not self.args.should_save:
            return
        # Our models do this as they save, but a PeftModel's adapter would be readable by its owner alone.
        follow_umask(folder)
        # This file is a pickle that may hold a Hub token, and nothing reads it.
        (folder / TRAINING_ARGS_NAME).unlink(missing_ok=True)
        if fitted_to is not None and fitted_to != _fingerprint(folder, _WEIGHTS):
            stale = folder / CALIBRATION_FILE
            logger.warning("%s was fitted to earlier weights, and is removed. Calibrate the model again.", stale)
            stale.unlink()
        if isinstance(collator, PairCollator):
            self._method.save_collator(collator, folder)

    def _may_outdate_calibration(self, folder: Path) -> bool:
        """Whether the folder holds a calibration, other than one that was fitted after this trainer's training."""
        found = _fingerprint(folder, CALIBRATION_FILE) if self.args.should_save else {}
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
            write_card(folder, self.hub_model_id, TrainingSummary(results), self)

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        if self.is_world_process_zero():
            repository = HubRepository.from_arguments(self.args, token, private)
            self.hub_model_id, self.push_in_progress = repository.repo_id, None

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
        repository = HubRepository.from_arguments(self.args, token, private, revision)
        self.hub_model_id, self.push_in_progress = repository.repo_id, None
        self.create_model_card(**kwargs)
        return repository.upload(self._folder, commit_message, blocking=blocking)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        """Trainer would upload the whole output folder here, the user's files too."""


class _EpochSeedCallback(TrainerCallback):
    """Makes the order of the pairs and of their texts depend on the seed and the epoch alone, as resuming needs."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        # In shared memory, so that a loader's persistent workers see it change.
        self.epoch = torch.zeros((), dtype=torch.long).share_memory_()
        self.generator = torch.Generator().manual_seed(seed)

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.epoch.fill_(int(state.epoch or 0))
        self.generator.manual_seed(self.seed + int(self.epoch))


@dataclass
class _SwappingCollator:
    """Swaps the two texts of a pair at random, so that the model learns that their order means nothing."""

    collator: PairCollator
    epoch_seed: _EpochSeedCallback

    def __call__(self, rows: Sequence[Row]) -> dict[str, Tensor]:
        return self.collator([swap_sides(row) if self._is_swapped(row) else row for row in rows])

    def _is_swapped(self, row: Row) -> bool:
        # A hash of the pair decides, so that the batch that it falls in makes no difference.
        key = repr((self.epoch_seed.seed, int(self.epoch_seed.epoch), row.get("text_a"), row.get("text_b")))
        return hashlib.blake2b(key.encode(), digest_size=1).digest()[0] % 2 == 1


class _PlateauWarmupCallback(TrainerCallback):
    """A linear warm-up for `reduce_lr_on_plateau`, for which transformers ignores `warmup_steps`."""

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        steps = args.get_warmup_steps(state.max_steps)
        if args.lr_scheduler_type == "reduce_lr_on_plateau" and state.global_step < steps:
            for group in kwargs["optimizer"].param_groups:
                # The optimizer's state keeps the full rate for a resumed run.
                group["lr"] = group.setdefault("initial_lr", group["lr"]) * (state.global_step + 1) / steps


def add_lora_adapters(model: MatchingModel, rank: int) -> None:
    """Adapt the encoder's linear layers. The layers above it are new, so they train in full.

    This works in place, so that the model keeps its class, and Trainer saves, shards and reloads it like any other.
    """
    from peft import LoraConfig, inject_adapter_in_model

    linear = [(name, module) for name, module in model.encoder.named_modules() if isinstance(module, nn.Linear)]
    if not (targets := [name for name, module in linear if module.weight.requires_grad]):
        raise MatchwiseError("This encoder has no linear layer for LoRA to adapt. Leave --lora_rank out.")
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets), model.encoder)


def _merge_lora_weights(model: nn.Module, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """peft merges adapters only in a live model, whose weights may be sharded, and which may still be training."""
    merged = {name.replace(".base_layer.", "."): weight for name, weight in weights.items() if ".lora_" not in name}
    for name, module in model.named_modules():
        for adapter, scale in getattr(module, "scaling", {}).items() if hasattr(module, "lora_A") else ():
            down, up = (weights[f"{name}.lora_{side}.{adapter}.weight"].float() for side in "AB")
            base = merged[f"{name}.weight"]
            merged[f"{name}.weight"] = (base.float() + scale * up @ down).to(base.dtype)
    return merged


def _fingerprint(folder: Path, pattern: str) -> dict[str, bytes]:
    digests = {}
    for path in folder.glob(pattern):
        with path.open("rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").digest()
    return digests


def _metrics(prediction: Any) -> dict[str, float]:
    logits, labels = prediction.predictions, prediction.label_ids
    return classification_metrics(logits.argmax(axis=-1).tolist(), labels.tolist(), logits.shape[-1])


def _texts(pairs: Any) -> list[str]:
    return _column(pairs, "text_a") + _column(pairs, "text_b")


def _column(pairs: Any, name: str) -> list[Any]:
    """The column's values. It is empty for a streamed data set, whose texts are analysed as they come."""
    if isinstance(pairs, Dataset):
        return pairs[name][:] if name in pairs.column_names else []
    return [row[name] for row in _first_rows(pairs, None) if name in row]


def _first_rows(pairs: Any, count: int | None) -> list[Row]:
    """The first rows of a data set, or of each in a dict. With no `count`, all its rows, or none if it is streamed."""
    if isinstance(pairs, dict):
        return [row for part in pairs.values() for row in _first_rows(part, count)]
    if isinstance(pairs, Sized) and hasattr(pairs, "__getitem__"):
        return [pairs[row] for row in range(len(pairs))[:count]]
    return [] if pairs is None or count is None else list(islice(pairs, count))

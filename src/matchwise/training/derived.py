"""Settings that follow from `TrainingArguments`."""

from transformers import TrainingArguments


def data_seed(training: TrainingArguments) -> int:
    return training.seed if training.data_seed is None else training.data_seed


def total_batch_size(training: TrainingArguments) -> int:
    return training.train_batch_size * training.gradient_accumulation_steps * training.world_size

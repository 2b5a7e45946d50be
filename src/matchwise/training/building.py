"""Builds a run's trainer: the model, its data sets, and what a checkpoint records of them."""

import json
import logging
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import EarlyStoppingCallback, PreTrainedModel, set_seed

from matchwise.data_collators.base import PairCollator, default_max_length, swap_sides
from matchwise.errors import MatchwiseError
from matchwise.matcher.preparing import canonical_order
from matchwise.modeling.encoders import max_tokens
from matchwise.modeling.text_bounds import count_tokens
from matchwise.storage.atomic import write_text
from matchwise.storage.cache import digest
from matchwise.tables.pairs import PairFile
from matchwise.training import resuming
from matchwise.training.arguments import Settings
from matchwise.training.corpus.corpus import Corpus, column
from matchwise.training.derived import total_batch_size
from matchwise.training.lora import add_adapters
from matchwise.training.source import ModelSource
from matchwise.training.trainer import MatchingTrainer

logger = logging.getLogger(__name__)


class _RunTrainer(MatchingTrainer):
    """Keeps in each checkpoint the facts that a resumed run is compared with."""

    def __init__(self, facts: dict[str, Any], *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self._facts = facts

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Any] | None = None) -> None:
        super()._save(output_dir, state_dict)
        if self.args.should_save and self.is_in_train:
            write_text(Path(str(output_dir), resuming.FACTS_FILE), json.dumps(self._facts, indent=2))


def build_trainer(settings: Settings, source: ModelSource, corpus: Corpus, checkpoint: Path | None) -> MatchingTrainer:
    training, method, patience = settings.training, settings.method, settings.model.early_stopping_patience
    if stored := resuming.stored_config(checkpoint) if corpus.train and checkpoint else None:
        method = resuming.with_former_defaults(method, stored)
    set_seed(training.seed)
    model, tokenizer = method.load(source)
    model.config.label_smoothing = training.label_smoothing_factor
    tokenizer.model_max_length = _max_length(settings, source, model, tokenizer)
    collator = method.collator(model.config, tokenizer, source, corpus, tokenizer.model_max_length)
    if corpus.train and settings.model.lora_rank:
        add_adapters(model, settings.model.lora_rank)

    train = corpus.train and _dataset(corpus.train, collator, settings)
    if train and corpus.view_targets:
        train = train.add_column("view_targets", corpus.view_targets)
    dev = corpus.dev and _dataset(corpus.dev, collator, settings, is_held_out=corpus.dev_is_held_out)
    if dev and not model.config.directed:
        # Measured in the order in which Matcher will score them.
        dev = Dataset.from_list([_in_canonical_order(row) for row in dev.to_list()])
    facts = _facts(settings, corpus, collator)
    if train and checkpoint and stored:
        method.record(model.config, collator, train.column_names)
        resuming.check_same_run(checkpoint, stored, model.config, facts)
    try:
        callbacks = [EarlyStoppingCallback(patience)] if patience else []
        trainer = _RunTrainer(facts, model, training, collator, train, dev, tokenizer, callbacks=callbacks)
        trainer.get_optimizer_cls_and_kwargs(training, model)
    except (ImportError, RuntimeError, ValueError) as error:
        # Mostly a flag that needs a package, such as --report_to or --optim. The message says which.
        raise MatchwiseError(f"Trainer cannot run with these flags: {' '.join(str(error).split())}") from error
    return trainer


def _facts(settings: Settings, corpus: Corpus, collator: PairCollator) -> dict[str, Any]:
    """What a checkpoint records for a resume. Each fixed name completes "was trained with other ..."."""
    parts = {"training pairs or labels": corpus.train, "dev pairs or labels": corpus.dev}
    facts: dict[str, Any] = {}
    for name, pairs in parts.items():
        extra = [column(pairs, name) for name in settings.method.extra_columns()] if pairs else []
        facts[name] = pairs and digest([pairs.text_a, pairs.text_b, pairs.labels, *extra])
    facts["keywords, lexicon or segmenters"], rules = settings.method.analysis(collator)
    facts |= {f"--{name}": getattr(settings.model, name) for name in ("lora_rank", "early_stopping_patience")}
    training = settings.training
    schedule = {name: getattr(training, name) for name in ("learning_rate", "num_train_epochs", "max_steps", "seed")}
    schedule |= {"a total batch of": total_batch_size(training), "max_seq_length": collator.max_length}
    saved_as = {"only_model": training.save_only_model, "processes": training.world_size}
    return {resuming.FIXED: facts, resuming.SCHEDULE: schedule, resuming.RULES: rules, resuming.SAVED_AS: saved_as}


def _max_length(settings: Settings, source: ModelSource, model: PreTrainedModel, tokenizer: Any) -> int:
    wanted, limit = settings.data.max_seq_length, max_tokens(model)
    if wanted is None:
        return default_max_length(model, tokenizer)
    if limit is not None and wanted > limit:
        raise MatchwiseError(f"--max_seq_length is {wanted}, but {source.name} reads at most {limit} tokens. Lower it.")
    if wanted < (least := tokenizer.num_special_tokens_to_add(pair=True) + 2):
        raise MatchwiseError(f"--max_seq_length is {wanted}, which leaves no room for two texts. Give {least} or more.")
    return wanted


def _dataset(pairs: PairFile, collator: PairCollator, settings: Settings, *, is_held_out: bool = False) -> Dataset:
    lengths = count_tokens(collator.tokenizer, pairs.text_a, pairs.text_b)
    if truncated := sum(length > collator.max_length for length in lengths):
        logger.warning(
            "%s: %d of %d pairs are longer than %d tokens (up to %d), and are truncated. --max_seq_length sets this.",
            pairs.name + ", the held-out part" * is_held_out,
            *(truncated, len(pairs), collator.max_length, max(lengths)),
        )
    dataset = pairs.to_dataset()
    dataset = dataset.add_column(settings.training.length_column_name, [min(n, collator.max_length) for n in lengths])
    for name in settings.method.extra_columns():
        dataset = dataset.add_column(name, column(pairs, name))
    return dataset


def _in_canonical_order(row: dict[str, str]) -> dict[str, str]:
    return row if canonical_order(row["text_a"], row["text_b"])[0] == row["text_a"] else swap_sides(row)

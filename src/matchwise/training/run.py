"""One training run, from files to a saved model. Every check comes before the first step."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from datasets import Dataset
from transformers import EarlyStoppingCallback, PreTrainedModel, set_seed

from matchwise.data.cache import digest
from matchwise.data.labels import LabelScheme
from matchwise.data.pairs import PairFile
from matchwise.data.run_pairs import warn_if_trained_on
from matchwise.data_collators.base import PairCollator, count_tokens, swap_sides
from matchwise.errors import MatchwiseError
from matchwise.inference.embedder import Embedder
from matchwise.inference.matcher import Matcher
from matchwise.inference.scoring import canonical_order
from matchwise.modeling.configuration_base import label_names
from matchwise.modeling.encoders import max_tokens
from matchwise.training import finishing
from matchwise.training.arguments import Settings
from matchwise.training.card import write_card
from matchwise.training.corpus import Corpus, column, load_corpus
from matchwise.training.defaults import data_seed, default_max_length, total_batch_size
from matchwise.training.hub import Destination, require_token
from matchwise.training.launch import check_launch
from matchwise.training.lora import add_adapters
from matchwise.training.near_misses import with_near_misses
from matchwise.training.output_folder import check_output_folder, check_room_for_held_out, write_results
from matchwise.training.resuming import FIXED, SAVED_AS, SCHEDULE, check_same_run, find_checkpoint, stored_config
from matchwise.training.source import ModelSource, trained_config
from matchwise.training.trainer import MatchingTrainer

logger = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """`results` is what `all_results.json` holds, and `summary` says it in a few words."""

    results: dict[str, float]
    summary: str


def run(settings: Settings) -> Outcome:
    """Train, evaluate and predict, as far as the settings ask."""
    training = settings.training
    folder = Path(str(training.output_dir))
    if training.process_index != 0:
        logging.getLogger("matchwise").setLevel(logging.ERROR)
    check_launch(training)
    checkpoint = find_checkpoint(training)
    check_output_folder(folder, checkpoint, restarts=training.resume_from_checkpoint is not None)
    if settings.pushes:
        require_token(training.hub_token or settings.model.token)

    source, corpus = _read(settings)
    if corpus.dev_is_held_out:
        check_room_for_held_out(folder)
    trainer = _build_trainer(settings, source, corpus, checkpoint)
    destination = _destination(settings, folder) if settings.pushes and trainer.is_world_process_zero() else None

    results: dict[str, float] = {}
    if corpus.train:
        results |= trainer.train(str(checkpoint) if checkpoint else None).metrics | {"train_samples": len(corpus.train)}
        # Under ZeRO-3 a parameter is empty, and this process's share of it is in ds_tensor.
        if not all(getattr(weight, "ds_tensor", weight).isfinite().all() for weight in trainer.model.parameters()):
            raise MatchwiseError("Training diverged: the weights are no longer finite. Lower --learning_rate.")
        trainer.save_model()
        trainer.save_state()
    if corpus.dev:
        results |= trainer.evaluate() | {"eval_samples": len(corpus.dev)}
    # The others would only wait, for longer than their time-out on a large test file.
    trainer.accelerator.end_training()
    if not training.should_save:
        return Outcome(results, "")

    folder.mkdir(parents=True, exist_ok=True)
    finishing.keep_pairs(corpus, source, folder)
    matcher = _saved_matcher(settings, source, trainer, folder if corpus.train else None)
    if corpus.train:
        finishing.calibrate(matcher, corpus.dev, settings, folder)
    if corpus.test:
        results |= finishing.predict_test(matcher, corpus.test, folder)
    if corpus.train:
        notes = finishing.run_notes(settings, source, corpus, results, matcher._judge.calibration)
        model_id = destination.repo_id if destination else str(folder)
        write_card(folder, model_id, trainer.model.config, trainer.processing_class, training, notes)
    write_results(folder, results)
    if destination is not None:
        destination.upload(folder)
    return Outcome(results, finishing.summary(folder, results, matcher._judge.calibration))


def _read(settings: Settings) -> tuple[ModelSource, Corpus]:
    trained = trained_config(settings.model, settings.method.name)
    scheme = None if trained is None else LabelScheme(label_names(trained))
    corpus = load_corpus(settings.data, settings.training, scheme, settings.model)
    if not settings.method.extra_columns():
        # Not where other columns quote the texts, as keywords do.
        corpus = corpus.cleaned()
    elif settings.data.near_misses:
        raise MatchwiseError("Near misses have no keyword columns. Leave out --near_misses or --keywords columns.")
    language = corpus.language(settings.data.language or (trained.language if trained and not corpus.train else None))
    corpus = with_near_misses(corpus, settings.data, language, data_seed(settings.training))
    if (embedder := settings.calibration.search_embedder) not in (None, "none"):
        # Loaded now, so that a wrong name does not cost the run.
        Embedder(str(embedder), "cpu")
    source = ModelSource(settings.model, trained, corpus.scheme, language)
    for measured in filter(None, (corpus.dev, corpus.test)):
        warn_if_trained_on(Path(source.name), measured)
    return source, corpus


def _build_trainer(settings: Settings, source: ModelSource, corpus: Corpus, checkpoint: Path | None) -> MatchingTrainer:
    training, patience = settings.training, settings.model.early_stopping_patience
    set_seed(training.seed)
    model, collator = settings.method.build(source, corpus)
    model.config.label_smoothing = training.label_smoothing_factor
    collator.max_length = collator.tokenizer.model_max_length = _max_length(settings, source, model, collator)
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
    if train and checkpoint:
        collator._record_in(model.config, train.column_names)
        stored = stored_config(checkpoint)
        settings.method.resume(model, stored)
        check_same_run(checkpoint, stored, model.config, facts)
    try:
        callbacks = [EarlyStoppingCallback(patience)] if patience else []
        trainer = MatchingTrainer(model, training, collator, train, dev, collator.tokenizer, callbacks=callbacks)
        trainer.get_optimizer_cls_and_kwargs(training, model)
    except (ImportError, RuntimeError, ValueError) as error:
        # Mostly a flag that needs a package, such as --report_to or --optim. The message says which.
        raise MatchwiseError(f"Trainer cannot run with these flags: {' '.join(str(error).split())}") from error
    trainer._run_facts = facts
    return trainer


def _facts(settings: Settings, corpus: Corpus, collator: PairCollator) -> dict[str, Any]:
    """What a checkpoint records for a resume. Each fixed name completes "was trained with other ..."."""
    parts = {"training pairs or labels": corpus.train, "dev pairs or labels": corpus.dev}
    facts: dict[str, Any] = {}
    for name, pairs in parts.items():
        extra = [column(pairs, name) for name in settings.method.extra_columns()] if pairs else []
        facts[name] = pairs and digest([pairs.text_a, pairs.text_b, pairs.labels, *extra])
    training = settings.training
    schedule = {name: getattr(training, name) for name in ("learning_rate", "num_train_epochs", "max_steps", "seed")}
    return {
        FIXED: facts
        | {
            "keywords, lexicon or segmenters": collator._settings_digest(),
            "--lora_rank": settings.model.lora_rank,
            "--early_stopping_patience": settings.model.early_stopping_patience,
        },
        SCHEDULE: schedule | {"a total batch of": total_batch_size(training), "max_seq_length": collator.max_length},
        SAVED_AS: {"only_model": training.save_only_model, "processes": training.world_size},
    }


def _destination(settings: Settings, folder: Path) -> Destination:
    training = settings.training
    repo_id, token = training.hub_model_id or folder.absolute().name, training.hub_token or settings.model.token
    return Destination.create(repo_id, token, training.hub_private_repo, training.hub_revision)


def _saved_matcher(settings: Settings, source: ModelSource, trainer: MatchingTrainer, folder: Path | None) -> Matcher:
    """Loaded again, so that the figures are those of the checkpoint that users get."""
    options = {} if folder else settings.model.hub_options()
    options.pop("trust_remote_code", None)
    order: Any = "given" if trainer.model.config.directed else "canonical"
    matcher = Matcher.from_pretrained(folder or source.name, order=order, device=settings.training.device, **options)
    matcher._scorer.read_as_in_training()
    matcher._scorer.max_length = trainer.processing_class.model_max_length
    return matcher


def _max_length(settings: Settings, source: ModelSource, model: PreTrainedModel, collator: PairCollator) -> int:
    wanted, limit = settings.data.max_seq_length, max_tokens(model)
    if wanted is None:
        return default_max_length(model, collator.tokenizer)
    if limit is not None and wanted > limit:
        raise MatchwiseError(f"--max_seq_length is {wanted}, but {source.name} reads at most {limit} tokens. Lower it.")
    if wanted < (least := collator.tokenizer.num_special_tokens_to_add(pair=True) + 2):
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

"""One training run, from files to a saved, calibrated and tested model. Every check comes before the first step."""

import json
import logging
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from datasets import Dataset
from transformers import EarlyStoppingCallback, TrainingArguments, set_seed

from matchwise._modeling.configuration_base import label_names
from matchwise._modeling.pretrained import max_tokens
from matchwise._modeling.text_bounds import count_tokens
from matchwise.data_collators.base import PairCollator, default_max_length, swap_sides
from matchwise.errors import MatchwiseError
from matchwise.evaluation.metrics import classification_metrics
from matchwise.extras import import_extra
from matchwise.matcher.calibrate import calibrate
from matchwise.matcher.engine import Engine
from matchwise.matcher.inputs import canonical_order
from matchwise.matcher.loading import load_engine
from matchwise.matcher.notices import Notices, judge_aloud
from matchwise.matcher.recipe import SHIPPED
from matchwise.matcher.result_files import write_predictions
from matchwise.models.embedders import Embedder
from matchwise.models.runtime import CODE_FILES
from matchwise.storage.atomic import write_text
from matchwise.storage.cache import digest
from matchwise.tables.labels import TWO_CLASSES, LabelScheme
from matchwise.tables.pairs import PairFile
from matchwise.tables.run_pairs import (
    HELD_OUT_FILE,
    TRAINED_ON_FILE,
    save_held_out,
    save_trained_on,
    warn_if_trained_on,
)
from matchwise.text.languages import LANGUAGES
from matchwise.training import checkpoints, output_folder
from matchwise.training.arguments import NEAR_MISSES_TO_REMEMBER, RunArguments, data_seed, total_batch_size
from matchwise.training.corpus.corpus import Corpus, column, load_corpus, with_near_misses
from matchwise.training.hub import HubRepository, require_token
from matchwise.training.model_card import TrainingSummary, write_card
from matchwise.training.model_source import ModelSource, trained_config
from matchwise.training.trainer import MatchingTrainer, add_lora_adapters

logger = logging.getLogger(__name__)

Results = dict[str, Any]

_ZERO3_SAVES_WEIGHTS = "stage3_gather_16bit_weights_on_model_save"


def train_cross_encoder(args: RunArguments) -> tuple[Results, str]:
    """Train, evaluate and predict, as far as the flags ask. Returns the results, and a summary in words."""
    checkpoint = check_start(args)
    trained = trained_config(args.model)
    if trained and trained.model_type != args.method.name:
        raise MatchwiseError(
            f"{args.model.model_name_or_path} is a {trained.model_type} model. Use `matchwise train "
            f"{trained.model_type}`, or leave out --model_name_or_path to start from the language's encoder."
        )
    scheme = LabelScheme(label_names(trained)) if trained else None
    # Plain `no_match` and `match`, such as a ready model's, give way to the classes of the training pairs.
    corpus = load_corpus(args, None if scheme == TWO_CLASSES and args.training.do_train else scheme)
    language = corpus.language(args.data.language or (trained.language if trained and not corpus.train else None))
    takes_near_misses = len(corpus.scheme.names) == 2 and LANGUAGES[language].has_rules and not args.model.directed
    share = NEAR_MISSES_TO_REMEMBER * (takes_near_misses and args.model.model_name_or_path in SHIPPED)
    run = Run.prepare(args, corpus, language, checkpoint, from_trained=trained is not None, near_misses=share)
    trainer = run.build_trainer()
    repository = run.create_repository()
    results = run.train(trainer)
    if not args.training.should_save:
        return results, ""

    # The model is loaded again, so that the figures are those of the checkpoint that users get.
    options = {"device": args.training.device, "max_length": trainer.processing_class.model_max_length}
    options |= args.model.hub_options()
    if corpus.train:
        run.save_pairs()
        engine = run.calibrate(load_engine(str(run.folder), **options))
    else:
        engine = load_engine(run.source.name, revision=args.model.model_revision, **options)
    return run.finish(engine, results, trainer, repository)


def check_start(args: RunArguments, also_writes: Sequence[str] = ()) -> Path | None:
    """Check the launch, the output folder and the Hub token. Returns the checkpoint to resume from, if any."""
    training, folder = args.training, Path(str(args.training.output_dir))
    if training.process_index != 0:
        logging.getLogger("matchwise").setLevel(logging.ERROR)
    check_processes_joined(training.world_size)
    _set_up_deepspeed(training)
    logger.info("Processes: %d, on %s", training.world_size, training.device.type)
    if checkpoint := checkpoints.find_checkpoint(training):
        resumes_here = checkpoint.resolve().parent == folder.resolve()
    else:
        # A run whose checkpoints are all half-written starts afresh in its folder.
        resumes_here = training.resume_from_checkpoint is not None and bool(checkpoints.checkpoints_in(folder))
    output_folder.check_output_folder(folder, resumes=resumes_here)
    if not resumes_here:
        model_files = [*output_folder.SIDE_FILES, *CODE_FILES]
        output_folder.check_no_overwrite(folder, [*model_files, "trainer_state.json", TRAINED_ON_FILE, *also_writes])
    if args.push_to_hub:
        require_token(training.hub_token or args.model.token)
    return checkpoint


def check_processes_joined(world_size: int) -> None:
    if (launched := int(os.environ.get("WORLD_SIZE") or 1)) != world_size:
        raise MatchwiseError(
            f"{launched} processes were launched, but they have not joined, so each would train a model of its own "
            "into the same folder. On a machine with no GPU, add --use_cpu."
        )


def _set_up_deepspeed(training: TrainingArguments) -> None:
    if (plugin := training.deepspeed_plugin) is None:
        return
    zero = plugin.deepspeed_config.get("zero_optimization", {})
    if zero.get("stage") == 3 and zero.get(_ZERO3_SAVES_WEIGHTS) is not True:
        raise MatchwiseError(
            f'With this ZeRO-3 file the run would save no weights. Set "{_ZERO3_SAVES_WEIGHTS}": true in its '
            '"zero_optimization", as run_scripts/configs/zero3.json does.'
        )
    if training.device.type == "cpu":
        # Left to itself, DeepSpeed looks for oneCCL and MPI.
        import_extra("deepspeed", "deepspeed", "DeepSpeed").init_distributed("gloo", auto_mpi_discovery=False)


@dataclass(frozen=True)
class Run:
    """The steps that `train dcmatch`, `train dasa` and `train auto` share, in the order in which they take them."""

    args: RunArguments
    corpus: Corpus
    source: ModelSource
    checkpoint: Path | None

    @classmethod
    def prepare(
        cls,
        args: RunArguments,
        corpus: Corpus,
        language: str,
        checkpoint: Path | None,
        *,
        from_trained: bool,
        near_misses: float = 0,
    ) -> Self:
        """Clean the pairs and add the near misses, of which there are `near_misses` a pair unless the flags say."""
        folder = Path(str(args.training.output_dir))
        # Beside the hashes, the held-out pairs are those that this run wrote before it was stopped.
        if corpus.dev_is_held_out and not (folder / TRAINED_ON_FILE).exists():
            output_folder.check_no_overwrite(folder, [HELD_OUT_FILE])
        if not args.method.extra_columns():
            # Keyword columns quote the texts, which must then stay as they are. `Matcher` cleans the test texts.
            train, dev = (pairs and pairs.cleaned() for pairs in (corpus.train, corpus.dev))
            corpus = replace(corpus, train=train, dev=dev)
            corpus = with_near_misses(corpus, args.data, language, data_seed(args.training), near_misses)
        elif args.data.near_misses:
            raise MatchwiseError("Near misses have no keyword columns. Leave out --near_misses or --keywords columns.")
        if (embedder := args.calibration.search_embedder) not in (None, "none"):
            # It is loaded now, so that a wrong name is found before the training and not after it.
            Embedder.load(str(embedder), "cpu", **args.model.hub_options())
        source = ModelSource(args.model, from_trained, corpus.scheme.names, language)
        for measured in filter(None, (corpus.dev, corpus.test)):
            warn_if_trained_on(Path(source.name), measured)
        return cls(args, corpus, source, checkpoint)

    @property
    def folder(self) -> Path:
        return Path(str(self.args.training.output_dir))

    @property
    def _view_interval(self) -> int:
        return self.args.method.given().get("view_interval", 1)

    def build_trainer(self) -> MatchingTrainer:
        args, corpus, training = self.args, self.corpus, self.args.training
        set_seed(training.seed)
        model, tokenizer = args.method.load(self.source)
        model.config.label_smoothing = training.label_smoothing_factor
        tokenizer.model_max_length = self._max_length(model, tokenizer)
        collator = args.method.collator(model.config, tokenizer, self.source, corpus)
        if model.config.head_activation:
            # An NLI model needs only adjusting, and word embeddings are two thirds of the default ones' weights.
            model.get_input_embeddings().requires_grad_(False)
        if corpus.train and args.model.lora_rank:
            add_lora_adapters(model, args.model.lora_rank)

        train = corpus.train and self._dataset(corpus.train, collator)
        if train and corpus.view_targets:
            train = train.add_column("view_targets", corpus.view_targets)
        dev = corpus.dev and self._dataset(corpus.dev, collator, ", the held-out part" * corpus.dev_is_held_out)
        if dev and not model.config.directed:
            # Dev pairs are measured in the order in which `Matcher` will score them.
            dev = Dataset.from_list([_in_canonical_order(row) for row in dev.to_list()])
        record = self._record(collator)
        if train and self.checkpoint:
            args.method.update_config(model.config, collator, train.column_names)
            checkpoints.check_same_run(self.checkpoint, model.config, record)
        patience = args.model.early_stopping_patience
        try:
            callbacks = [EarlyStoppingCallback(patience)] if patience else []
            trainer = _RecordingTrainer(record, model, training, collator, train, dev, tokenizer, callbacks=callbacks)
            trainer.get_optimizer_cls_and_kwargs(training, model)
        except (ImportError, RuntimeError, ValueError) as error:
            # The usual cause is a flag that needs a package, such as --report_to or --optim. The message names it.
            raise MatchwiseError(f"Trainer cannot run with these flags: {' '.join(str(error).split())}") from error
        trainer.view_interval = self._view_interval
        return trainer

    def create_repository(self) -> HubRepository | None:
        """The repository is made before the training, so that a token that may not write is refused in time."""
        if not self.args.push_to_hub or self.args.training.process_index != 0:
            return None
        return HubRepository.from_arguments(self.args.training, self.args.training.hub_token or self.args.model.token)

    def train(self, trainer: MatchingTrainer) -> Results:
        """Train and evaluate. Every process takes this step, and only the main one takes those that follow."""
        results: Results = {}
        if self.corpus.train:
            results |= trainer.train(str(self.checkpoint) if self.checkpoint else None).metrics
            results["train_samples"] = len(self.corpus.train)
            # Under ZeRO-3 a parameter is empty, and this process's share of it is in ds_tensor.
            if not all(getattr(weight, "ds_tensor", weight).isfinite().all() for weight in trainer.model.parameters()):
                raise MatchwiseError("Training diverged: the weights are no longer finite. Lower --learning_rate.")
            trainer.save_model()
            trainer.save_state()
        if self.corpus.dev:
            results |= trainer.evaluate() | {"eval_samples": len(self.corpus.dev)}
        # The other processes leave now. Waiting for a large test file would outlast their time-out.
        trainer.accelerator.end_training()
        return results

    def save_pairs(self) -> None:
        """Keep what a later `matchwise calibrate` needs: the hashes of the training pairs, and the held-out pairs."""
        if self.corpus.train:
            save_trained_on(self.folder, self.corpus.train, Path(self.source.name))
        if self.corpus.dev and self.corpus.dev_is_held_out:
            save_held_out(self.folder, self.corpus.dev, self.corpus.scheme.names)

    def calibrate(self, engine: Engine) -> Engine:
        args, dev = self.args.calibration, self.corpus.dev
        if not args.calibrate:
            return engine
        if dev is None or not 0 < dev.labels.count(len(self.source.labels) - 1) < len(dev):
            logger.warning("With no dev pairs of both kinds, the model is not calibrated. Run `matchwise calibrate`.")
            return engine
        return calibrate(engine, dev.triples(), args.targets(), None, args.search_embedder, self.folder)

    def finish(
        self, engine: Engine, results: Results, trainer: Any, repository: HubRepository | None, **joined: Any
    ) -> tuple[Results, str]:
        """Test, write the card and the results, and push. `joined` are the fields of the card for `train auto`."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.corpus.test:
            results = results | self._test(engine, self.corpus.test)
        summary = replace(self._summary(results), calibration=engine.calibration, **joined)
        if self.corpus.train:
            write_card(self.folder, repository.repo_id if repository else None, summary, trainer)
        write_text(self.folder / output_folder.RESULTS_FILE, json.dumps(results, indent=2, sort_keys=True) + "\n")
        if repository:
            repository.upload(self.folder)
        return results, self._closing_message(summary)

    def _max_length(self, model: Any, tokenizer: Any) -> int:
        if (wanted := self.args.data.max_seq_length) is None:
            return default_max_length(model, tokenizer)
        if (limit := max_tokens(model)) is not None and wanted > limit:
            raise MatchwiseError(f"--max_seq_length is {wanted}, but the model reads at most {limit} tokens. Lower it.")
        if wanted < (least := tokenizer.num_special_tokens_to_add(pair=True) + 2):
            raise MatchwiseError(f"--max_seq_length is {wanted}, which is too few for two texts. Give {least} or more.")
        return wanted

    def _dataset(self, pairs: PairFile, collator: PairCollator, remark: str = "") -> Dataset:
        lengths, limit = count_tokens(collator.tokenizer, pairs.text_a, pairs.text_b), collator.max_length
        if truncated := sum(length > limit for length in lengths):
            logger.warning(
                "%s: %d of %d pairs are longer than %d tokens (up to %d), and are truncated. See --max_seq_length.",
                *(pairs.name + remark, truncated, len(pairs), limit, max(lengths)),
            )
        dataset = pairs.to_dataset().add_column(self.args.training.length_column_name, [min(n, limit) for n in lengths])
        for name in self.args.method.extra_columns():
            dataset = dataset.add_column(name, column(pairs, name))
        return dataset

    def _record(self, collator: PairCollator) -> checkpoints.RunRecord:
        args, training, fixed = self.args, self.args.training, dict[str, Any]()
        for part, pairs in (("training", self.corpus.train), ("dev", self.corpus.dev)):
            extra = [column(pairs, name) for name in args.method.extra_columns()] if pairs else []
            fixed[f"{part} pairs or labels"] = pairs and digest([pairs.text_a, pairs.text_b, pairs.labels, *extra])
        fixed["keywords, lexicon or segmenters"], rules = args.method.fingerprint(collator)
        fixed |= {f"--{name}": getattr(args.model, name) for name in ("lora_rank", "early_stopping_patience")}
        schedule = {key: getattr(training, key) for key in ("learning_rate", "num_train_epochs", "max_steps", "seed")}
        schedule |= {"a total batch of": total_batch_size(training), "max_seq_length": collator.max_length}
        schedule["view_interval"] = self._view_interval
        saved_as = checkpoints.SavedAs(only_model=training.save_only_model, processes=training.world_size)
        return checkpoints.RunRecord(fixed=fixed, schedule=schedule, rules=rules, saved_as=saved_as)

    def _test(self, engine: Engine, test: PairFile) -> Results:
        predictions = judge_aloud(engine, list(zip(test.text_a, test.text_b, strict=True))).predictions()
        if engine.calibration is None:
            Notices(engine).about_pairs()
        write_predictions(self.folder / output_folder.PREDICTIONS_FILE, test, predictions)
        results: Results = {"samples": len(test)}
        if rows := [row for row, label in enumerate(test.labels) if label is not None]:
            found, labels = [predictions[row].prediction for row in rows], [label for *_, label in test.triples()]
            results |= classification_metrics(found, labels, len(self.source.labels))
        return {f"test_{name}": value for name, value in results.items()}

    def _summary(self, results: Results) -> TrainingSummary:
        data, corpus, dataset = self.args.data, self.corpus, self.args.data.hub_dataset()
        # A data set in a local folder has no name on the Hub, and its path stays private like a file's.
        dataset = dataset if dataset and not Path(dataset.name).exists() else None
        public_names = corpus.hub_splits.values() if dataset else ()
        splits = {
            split: (pairs.name if pairs.name in public_names else Path(pairs.name).name, len(pairs))
            for split, pairs in {"train": corpus.train, "validation": corpus.dev, "test": corpus.test}.items()
            if pairs
        }
        limits = {"validation": data.max_eval_samples, "test": data.max_predict_samples}
        whole = [split for split in corpus.hub_splits if not limits.get(split)]
        settings = {
            "lora_rank": self.args.model.lora_rank,
            "near misses among the training pairs": corpus.near_misses,
            "view_interval": self._view_interval > 1 and self._view_interval,
            "mine_negatives": data.mine_negatives,
        }
        given = {name: value for name, value in settings.items() if value}
        lexicon = self.args.method.lexicon_name(self.source)
        return TrainingSummary(results, self.source.name, dataset, splits, whole, given, lexicon)

    def _closing_message(self, summary: TrainingSummary) -> str:
        sentences = [f"The run is in {self.folder}."]
        if summary.recipe:
            sentences.append(f"It weighs {summary.recipe.in_words()}.")
        for prefix, split in (("eval", "validation"), ("test", "test")):
            if (accuracy := summary.results.get(f"{prefix}_accuracy")) is not None:
                sentences.append(f"Its accuracy on the {split} pairs is {accuracy:.1%}.")
        blocks = [" ".join(sentences)]
        if summary.calibration:
            blocks += [summary.calibration.as_table(), summary.calibration.in_words()]
        if self.corpus.train:
            blocks.append(f"To score new pairs, run: {shlex.join(['matchwise', 'predict', str(self.folder), 'FILE'])}")
        return "\n\n".join(blocks)


class _RecordingTrainer(MatchingTrainer):
    """Writes the run's record into each checkpoint, before the files that show the checkpoint to be complete."""

    def __init__(self, record: checkpoints.RunRecord, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._run_record = record

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Any] | None = None) -> None:
        super()._save(output_dir, state_dict)
        if self.args.should_save and self.is_in_train:
            write_text(Path(str(output_dir), checkpoints.RECORD_FILE), self._run_record.model_dump_json(indent=2))


def _in_canonical_order(row: dict[str, str]) -> dict[str, str]:
    return row if canonical_order(row["text_a"], row["text_b"])[0] == row["text_a"] else swap_sides(row)

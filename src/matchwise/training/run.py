"""One training run, from files to a saved model. Every check comes before the first step."""

import logging
from pathlib import Path

from datasets import Dataset
from transformers import PreTrainedModel, set_seed

from matchwise.data.labels import LabelScheme
from matchwise.data.output import write_predictions
from matchwise.data.pairs import PairFile
from matchwise.data_collators.base import PairCollator, count_tokens, swap_sides
from matchwise.errors import MatchwiseError
from matchwise.evaluation.metrics import classification_metrics
from matchwise.inference.matcher import Matcher, canonical_order, prediction_columns
from matchwise.modeling.configuration_base import label_names
from matchwise.modeling.encoders import max_tokens
from matchwise.training.arguments import Settings
from matchwise.training.corpus import column, load_corpus
from matchwise.training.defaults import default_max_length
from matchwise.training.output_folder import PREDICTIONS_FILE, check_output_folder, check_same_settings, write_results
from matchwise.training.source import ModelSource, trained_config
from matchwise.training.trainer import MatchingTrainer

logger = logging.getLogger(__name__)


def run(settings: Settings) -> dict[str, float]:
    """Train, evaluate and predict, as far as the settings ask. Returns what it writes to `all_results.json`."""
    training, method = settings.training, settings.method
    folder = Path(str(training.output_dir))
    if training.process_index != 0:
        logging.getLogger("matchwise").setLevel(logging.ERROR)
    check_output_folder(folder, training.resume_from_checkpoint)

    trained = trained_config(settings.model, method.name)
    scheme = None if trained is None else LabelScheme(label_names(trained))
    corpus = load_corpus(settings.data, training, scheme)
    language = corpus.language(settings.data.language or (trained.language if trained and not corpus.train else None))
    source = ModelSource(settings.model, trained, corpus.scheme, language)
    set_seed(training.seed)
    model, collator = method.build(source, corpus)
    model.config.label_smoothing = training.label_smoothing_factor
    collator.max_length = collator.tokenizer.model_max_length = _max_length(settings, source, model, collator)

    train = corpus.train and _dataset(corpus.train, collator, settings)
    dev = corpus.dev and _dataset(corpus.dev, collator, settings)
    if dev and not model.config.directed:
        # Measured in the order in which Matcher will score them.
        dev = Dataset.from_list([_in_canonical_order(row) for row in dev.to_list()])
    if train and training.resume_from_checkpoint:
        collator._record_in(model.config, train.column_names)
        check_same_settings(Path(training.resume_from_checkpoint), model.config)
    try:
        trainer = MatchingTrainer(model, training, collator, train, dev, collator.tokenizer)
        trainer.get_optimizer_cls_and_kwargs(training, model)
    except (ImportError, RuntimeError, ValueError) as error:
        # Mostly a flag that needs a package, such as --report_to or --optim. The message says which.
        raise MatchwiseError(f"Trainer cannot run with these flags: {' '.join(str(error).split())}") from error

    results: dict[str, float] = {}
    if train:
        results |= trainer.train(training.resume_from_checkpoint).metrics | {"train_samples": len(train)}
        if not all(parameter.isfinite().all() for parameter in model.parameters()):
            raise MatchwiseError("Training diverged: the weights are no longer finite. Lower --learning_rate.")
        trainer.save_model()
        trainer.save_state()
    if dev:
        results |= trainer.evaluate() | {"eval_samples": len(dev)}
    if training.should_save:
        if corpus.test:
            # Loaded again, so that the figures are those of the checkpoint that users get.
            matcher = (
                Matcher.from_pretrained(folder, device=training.device) if train else Matcher(model, collator.tokenizer)
            )
            results |= _test(matcher, corpus.test, folder)
        write_results(folder, results)
        logger.info("The run is in %s", folder)
    return results


def _max_length(settings: Settings, source: ModelSource, model: PreTrainedModel, collator: PairCollator) -> int:
    wanted, limit = settings.data.max_seq_length, max_tokens(model)
    if wanted is None:
        return default_max_length(model, collator.tokenizer)
    if limit is not None and wanted > limit:
        raise MatchwiseError(f"--max_seq_length is {wanted}, but {source.name} reads at most {limit} tokens. Lower it.")
    if wanted < (least := collator.tokenizer.num_special_tokens_to_add(pair=True) + 2):
        raise MatchwiseError(f"--max_seq_length is {wanted}, which leaves no room for two texts. Give {least} or more.")
    return wanted


def _dataset(pairs: PairFile, collator: PairCollator, settings: Settings) -> Dataset:
    lengths = count_tokens(collator.tokenizer, pairs.text_a, pairs.text_b)
    if truncated := sum(length > collator.max_length for length in lengths):
        logger.warning(
            "%s: %d of %d pairs are longer than %d tokens (up to %d), and are truncated. --max_seq_length sets this.",
            *(pairs.name, truncated, len(pairs), collator.max_length, max(lengths)),
        )
    dataset = pairs.to_dataset()
    dataset = dataset.add_column(settings.training.length_column_name, [min(n, collator.max_length) for n in lengths])
    for name in settings.method.extra_columns():
        dataset = dataset.add_column(name, column(pairs, name))
    return dataset


def _in_canonical_order(row: dict[str, str]) -> dict[str, str]:
    return row if canonical_order(row["text_a"], row["text_b"])[0] == row["text_a"] else swap_sides(row)


def _test(matcher: Matcher, test: PairFile, folder: Path) -> dict[str, float]:
    probabilities = matcher._probabilities(zip(test.text_a, test.text_b, strict=True))
    columns = prediction_columns(probabilities)
    write_predictions(folder / PREDICTIONS_FILE, test, columns)
    results: dict[str, float] = {"test_samples": len(test)}
    scored = [pair for pair in zip(columns["prediction"], test.labels, strict=True) if pair[1] is not None]
    if scored:
        predictions, labels = zip(*scored, strict=True)
        metrics = classification_metrics(predictions, labels, probabilities.shape[1])
        results |= {f"test_{name}": value for name, value in metrics.items()}
    return results

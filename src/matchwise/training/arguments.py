"""The flags that the training commands add to those of `TrainingArguments`, as dataclasses for `HfArgumentParser`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

from transformers import TrainingArguments

from matchwise.calibration.thresholds import Targets
from matchwise.errors import MatchwiseError
from matchwise.tables.options import ReadOptions
from matchwise.text.languages import LANGUAGES
from matchwise.training.corpus.hub_datasets import BENCHMARKS, HubDataset

if TYPE_CHECKING:
    from matchwise.training.methods.base import Method

NEAR_MISSES_PER_PAIR = 0.5
# Ordinary pairs seldom turn on a "not" or a number, so a ready model is trained further with this share of near misses.
NEAR_MISSES_TO_REMEMBER = 0.1
_MAX_NEAR_MISSES_PER_PAIR = 10


def flag(default: Any, description: str, **argparse_options: Any) -> Any:
    """A dataclass field that `HfArgumentParser` turns into a flag."""
    return field(default=default, metadata={"help": description, **argparse_options})


def switch(description: str) -> Any:
    """A flag that is True when given bare, False when given `false`, and None when left out."""
    return flag(None, description, nargs="?", const=True)


def check_range(values: Mapping[str, Any], *names: str, minimum: float = 0, below: float = math.inf) -> None:
    """Refuse a value of these flags that is out of range, infinite or NaN."""
    for name in names:
        if values[name] is not None and not minimum <= values[name] < below:
            allowed = f"{minimum:g} or more" if below == math.inf else f"from {minimum} to below {below}"
            raise MatchwiseError(f"--{name} is {values[name]}. Give a finite value, {allowed}.")


@dataclass
class ModelArguments:
    model_name_or_path: str | None = flag(
        None,
        "ready-en, ready-zh, an encoder or a trained model. By default it depends on the language.",
    )
    encoder_layers: int | None = flag(None, "Keep only the encoder's first N layers.")
    directed: bool | None = switch("The order of a pair matters. This is the default for more than two classes.")
    own_embeddings: bool | None = switch(
        "Also embed each text alone, and weigh the cosine in. The default encoder is then the language's embedder."
    )
    pack_tokens: bool | None = switch("Give false to train on padded batches even where packing them is exact.")
    lora_rank: int | None = flag(None, "Adapt the encoder with LoRA of this rank. The saved model is merged.")
    early_stopping_patience: int | None = flag(None, "Stop once this many dev scores in a row are no better.")
    cache_dir: str | None = flag(None, "Where downloaded models and data sets are kept.")
    model_revision: str | None = flag(None, "The branch, tag or commit of the model on the Hub.")
    token: str | None = flag(None, "A Hub token. By default, the one that `hf auth login` stored.")
    trust_remote_code: bool = flag(False, "Run the code that the encoder's repository holds.")

    def hub_options(self) -> dict[str, Any]:
        """The options of every download: the model's, the embedder's and the data set's."""
        return {"cache_dir": self.cache_dir, "token": self.token}


@dataclass
class ReadArguments:
    text_columns: list[str] | None = flag(None, "The two columns that hold the texts.")
    label_column: str | None = flag(None, "The column that holds the label.")
    label_order: list[str] | None = flag(None, "The label words, from no match to the best match.")
    label_threshold: float | None = flag(None, "Turn graded scores into two classes: this score or more is a match.")
    skip_bad_rows: bool = flag(False, "Go on past rows that cannot be read, and list them.")
    encoding: str | None = flag(None, "The files' encoding, such as gb18030. By default it is detected.")

    def read_options(self) -> ReadOptions:
        return ReadOptions(**{option.name: getattr(self, option.name) for option in fields(ReadArguments)})


@dataclass
class DataArguments(ReadArguments):
    task_name: Literal["mrpc", "qqp", "afqmc", "lcqmc", "bq"] | None = flag(None, "A benchmark on the Hub.")
    dataset_name: str | None = flag(None, "A data set on the Hub. A --*_file replaces that one of its splits.")
    dataset_config_name: str | None = flag(None, "The data set's configuration.")
    train_file: str | None = flag(None, "Labelled pairs to train on.")
    validation_file: str | None = flag(None, "Labelled pairs on which the best checkpoint is chosen.")
    test_file: str | None = flag(None, "Pairs to predict, and to score if they have labels.")
    max_seq_length: int | None = flag(None, "Truncate a pair to this many tokens. By default 128.")
    max_train_samples: int | None = flag(None, "Use only the first N training rows.")
    max_eval_samples: int | None = flag(None, "Use only the first N dev rows.")
    max_predict_samples: int | None = flag(None, "Use only the first N test rows.")
    language: str | None = flag(None, "The language of the texts. By default it is detected.", choices=list(LANGUAGES))
    mine_negatives: bool = flag(
        False, "Make non-matches from near neighbours, for a file of only matches or of questions with an FAQ id."
    )
    near_misses: float | None = flag(None, f"Add this many near misses a pair. Given bare, {NEAR_MISSES_PER_PAIR}.")
    antonyms: list[str] | None = flag(
        None, "More antonyms for --near_misses: wordnet, or a HowNet lexicon file and its file of sememe relations."
    )

    def __post_init__(self) -> None:
        if self.task_name and (self.dataset_name or self.dataset_config_name):
            raise MatchwiseError("--task_name names its own data set. Leave it out, or leave out the --dataset flags.")
        if self.dataset_config_name and not self.dataset_name:
            raise MatchwiseError("--dataset_config_name needs --dataset_name.")
        if not 0 <= (self.near_misses or 0) <= _MAX_NEAR_MISSES_PER_PAIR:
            raise MatchwiseError(f"--near_misses is {self.near_misses}. Give 0 to {_MAX_NEAR_MISSES_PER_PAIR} a pair.")
        if self.antonyms and not (self.near_misses and (self.antonyms == ["wordnet"] or len(self.antonyms) == 2)):
            raise MatchwiseError("--antonyms goes with --near_misses, and takes wordnet, or two files of HowNet's.")

    def hub_dataset(self) -> HubDataset | None:
        if self.task_name:
            return BENCHMARKS[self.task_name]
        return HubDataset(self.dataset_name, self.dataset_config_name) if self.dataset_name else None


@dataclass
class CalibrationArguments:
    calibrate: bool = flag(True, "Fit the probabilities and the decisions to the dev pairs, after training.")
    target_precision: float | None = flag(
        None, "The precision that match and no_match must each reach, or never be decided. Without it they aim at 0.9."
    )
    match_precision: float | None = flag(None, "The target precision of match alone.")
    no_match_precision: float | None = flag(None, "The target precision of no_match alone.")
    search_embedder: str | None = flag(
        None, "The embedder whose cosine search combines with the score, or none. By default the language's."
    )

    def __post_init__(self) -> None:
        self.targets()

    def targets(self) -> Targets:
        return Targets.of(self.target_precision, self.match_precision, self.no_match_precision)


@dataclass(frozen=True)
class RunArguments:
    """All the flags of one run."""

    model: ModelArguments
    data: DataArguments
    method: "Method"
    calibration: CalibrationArguments
    training: TrainingArguments
    # `training.push_to_hub` is always off. The run pushes by itself, once the calibration and the card are written.
    push_to_hub: bool
    is_rate_given: bool = True


def data_seed(training: TrainingArguments) -> int:
    return training.seed if training.data_seed is None else training.data_seed


def total_batch_size(training: TrainingArguments) -> int:
    return training.train_batch_size * training.gradient_accumulation_steps * training.world_size

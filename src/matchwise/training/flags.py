"""The flags that every training command has, beside those of `TrainingArguments`."""

from dataclasses import dataclass, field
from typing import Any, Literal

from matchwise.calibration.thresholding import Targets
from matchwise.errors import MatchwiseError
from matchwise.tables.options import ReadOptions
from matchwise.text.languages import LANGUAGES
from matchwise.training.corpus.hub import PRESETS, HubData

_NEAR_MISSES_A_PAIR = 0.5
_MOST_NEAR_MISSES_A_PAIR = 10


def flag(default: Any, description: str, **argparse_options: Any) -> Any:
    """A dataclass field that `HfArgumentParser` turns into a flag."""
    return field(default=default, metadata={"help": description, **argparse_options})


def switch(description: str) -> Any:
    """A flag that is on when given bare, off when given `false`, and otherwise `None`: not said."""
    return flag(None, description, nargs="?", const=True)


@dataclass
class ModelFlags:
    model_name_or_path: str | None = flag(
        None, "An encoder, or a trained matchwise model: a folder or a Hub id. By default the language chooses."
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
        options = {"cache_dir": self.cache_dir, "revision": self.model_revision, "token": self.token}
        given = {name: value for name, value in options.items() if value is not None}
        return given | {"trust_remote_code": self.trust_remote_code}


@dataclass
class DataFlags:
    task_name: Literal["mrpc", "qqp", "afqmc", "lcqmc", "bq"] | None = flag(None, "A benchmark on the Hub.")
    dataset_name: str | None = flag(None, "A data set on the Hub. A --*_file stands in for that one of its splits.")
    dataset_config_name: str | None = flag(None, "The data set's configuration.")
    train_file: str | None = flag(None, "Labelled pairs to train on.")
    validation_file: str | None = flag(None, "Labelled pairs that choose the best checkpoint.")
    test_file: str | None = flag(None, "Pairs to predict, and to score if they have labels.")
    max_seq_length: int | None = flag(None, "Truncate a pair to this many tokens. By default 128.")
    max_train_samples: int | None = flag(None, "Use only the first N training rows.")
    max_eval_samples: int | None = flag(None, "Use only the first N dev rows.")
    max_predict_samples: int | None = flag(None, "Use only the first N test rows.")
    language: str | None = flag(None, "The language of the texts. By default it is detected.", choices=list(LANGUAGES))
    text_columns: list[str] | None = flag(None, "The two columns that hold the texts.")
    label_column: str | None = flag(None, "The column that holds the label.")
    label_order: list[str] | None = flag(None, "The label words, from no match to the best match.")
    label_threshold: float | None = flag(None, "Turn graded scores into two classes: this score or more is a match.")
    skip_bad_rows: bool = flag(False, "Go on past rows that cannot be read, and list them.")
    encoding: str | None = flag(None, "The files' encoding, such as gb18030. By default it is found.")
    mine_negatives: bool = flag(
        False, "Make non-matches from near neighbours, for a file of only matches or of questions with an FAQ id."
    )
    near_misses: float = flag(
        0.0,
        f"Add this many near misses for each training pair. Given bare, {_NEAR_MISSES_A_PAIR}.",
        nargs="?",
        const=_NEAR_MISSES_A_PAIR,
    )
    antonyms: list[str] | None = flag(
        None, "More antonyms for --near_misses: wordnet, or a HowNet lexicon file and its file of sememe relations."
    )

    def __post_init__(self) -> None:
        if self.task_name and (self.dataset_name or self.dataset_config_name):
            raise MatchwiseError("--task_name names its own data set. Leave out it, or the --dataset flags.")
        if self.dataset_config_name and not self.dataset_name:
            raise MatchwiseError("--dataset_config_name needs --dataset_name.")
        if not 0 <= self.near_misses <= _MOST_NEAR_MISSES_A_PAIR:
            raise MatchwiseError(f"--near_misses is {self.near_misses}. Give 0 to {_MOST_NEAR_MISSES_A_PAIR} a pair.")
        if self.antonyms and not (self.near_misses and (self.antonyms == ["wordnet"] or len(self.antonyms) == 2)):
            raise MatchwiseError("--antonyms goes with --near_misses, and takes wordnet, or two files of HowNet's.")

    def hub_data(self) -> HubData | None:
        if self.task_name:
            return PRESETS[self.task_name]
        return HubData(self.dataset_name, self.dataset_config_name) if self.dataset_name else None

    def antonym_resources(self) -> dict[str, Any]:
        if self.antonyms == ["wordnet"]:
            return {"wordnet": True}
        return dict(zip(("lexicon", "hownet_relations"), self.antonyms or (), strict=False))

    def read_options(self) -> ReadOptions:
        return ReadOptions(
            text_columns=_listed(self.text_columns),
            label_column=self.label_column,
            label_order=_listed(self.label_order),
            label_threshold=self.label_threshold,
            skip_bad_rows=self.skip_bad_rows,
            encoding=self.encoding,
        )


@dataclass
class CalibrationFlags:
    calibrate: bool = flag(True, "Fit the probabilities and the decisions to the dev pairs, after training.")
    target_precision: float | None = flag(
        None, "What the decisions match and no_match must each reach, or never be made. Without it they aim at 0.9."
    )
    match_precision: float | None = flag(None, "The target of match alone.")
    no_match_precision: float | None = flag(None, "The target of no_match alone.")
    search_embedder: str | None = flag(
        None,
        "The embedder whose cosine search combines with the score, or none. By default the language's.",
    )

    def __post_init__(self) -> None:
        self.targets()

    def targets(self) -> Targets:
        return Targets.of(self.target_precision, self.match_precision, self.no_match_precision)


def near_miss_share(value: str) -> float:
    """A number, or a switch as a settings file spells it."""
    switches = dict.fromkeys(("true", "yes"), _NEAR_MISSES_A_PAIR) | dict.fromkeys(("false", "no"), 0.0)
    return float(switches.get(value.lower(), value))


def _listed(values: list[str] | None) -> str | list[str] | None:
    """One value is a comma-separated list, as the other commands take it."""
    return values[0] if values and len(values) == 1 else values

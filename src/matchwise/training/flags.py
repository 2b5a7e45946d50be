"""The flags that every training command has, beside those of `TrainingArguments`."""

from dataclasses import dataclass, field
from typing import Any, Literal

from matchwise.data.pairs import ReadOptions
from matchwise.errors import MatchwiseError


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
    pack_tokens: bool | None = switch("Give false to train on padded batches even where packing them is exact.")
    cache_dir: str | None = flag(None, "Where downloaded models are kept.")
    model_revision: str | None = flag(None, "The branch, tag or commit of the model on the Hub.")
    token: str | None = flag(None, "A Hub token. By default, the one that `hf auth login` stored.")
    trust_remote_code: bool = flag(False, "Run the code that the encoder's repository holds.")

    def hub_options(self) -> dict[str, Any]:
        options = {"cache_dir": self.cache_dir, "revision": self.model_revision, "token": self.token}
        given = {name: value for name, value in options.items() if value is not None}
        return given | {"trust_remote_code": self.trust_remote_code}


@dataclass
class DataFlags:
    train_file: str | None = flag(None, "Labelled pairs to train on.")
    validation_file: str | None = flag(None, "Labelled pairs that choose the best checkpoint.")
    test_file: str | None = flag(None, "Pairs to predict, and to score if they have labels.")
    max_seq_length: int | None = flag(None, "Truncate a pair to this many tokens. By default 128.")
    max_train_samples: int | None = flag(None, "Use only the first N training rows.")
    max_eval_samples: int | None = flag(None, "Use only the first N dev rows.")
    max_predict_samples: int | None = flag(None, "Use only the first N test rows.")
    language: Literal["en", "zh"] | None = flag(None, "The language of the texts. By default it is detected.")
    text_columns: list[str] | None = flag(None, "The two columns that hold the texts.")
    label_column: str | None = flag(None, "The column that holds the label.")
    label_order: list[str] | None = flag(None, "The label words, from no match to the best match.")
    label_threshold: float | None = flag(None, "Turn graded scores into two classes: this score or more is a match.")
    skip_bad_rows: bool = flag(False, "Go on past rows that cannot be read, and list them.")
    mine_negatives: bool = flag(
        False, "Make non-matches from near neighbours, for a file of only matches or of questions with an FAQ id."
    )

    def __post_init__(self) -> None:
        for name in ("max_train_samples", "max_eval_samples", "max_predict_samples"):
            if (rows := getattr(self, name)) is not None and rows < 1:
                raise MatchwiseError(f"--{name} is {rows}. Give 1 or more, or leave it out to use every row.")

    def read_options(self) -> ReadOptions:
        return ReadOptions(
            text_columns=_listed(self.text_columns),
            label_column=self.label_column,
            label_order=_listed(self.label_order),
            label_threshold=self.label_threshold,
            skip_bad_rows=self.skip_bad_rows,
        )


def _listed(values: list[str] | None) -> str | list[str] | None:
    """One value is a comma-separated list, as the other commands take it."""
    return values[0] if values and len(values) == 1 else values

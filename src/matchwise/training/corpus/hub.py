"""Data sets on the Hub, as tables for the one reader, and the benchmarks that have a name."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.tables.formats.messages import quoted_list
from matchwise.tables.formats.rows import Row, Table
from matchwise.tables.options import ReadOptions


@dataclass(frozen=True)
class HubData:
    """The columns are found as in a file, where they are not named."""

    name: str
    config: str | None = None
    text_columns: tuple[str, str] | None = None
    label_column: str | None = None

    def read_options(self, given: ReadOptions) -> ReadOptions:
        """Its user cannot mend a benchmark, and QQP has empty questions. They are listed as they are skipped."""
        text_columns, label_column = given.text_columns or self.text_columns, given.label_column or self.label_column
        return replace(given, text_columns=text_columns, label_column=label_column, skip_bad_rows=True)

    def __str__(self) -> str:
        return self.name if self.config is None else f"{self.name} ({self.config})"


# GLUE's QQP and CLUE's AFQMC publish no test labels.
PRESETS = {
    "mrpc": HubData("nyu-mll/glue", "mrpc", ("sentence1", "sentence2"), "label"),
    "qqp": HubData("nyu-mll/glue", "qqp", ("question1", "question2"), "label"),
    "afqmc": HubData("clue/clue", "afqmc", ("sentence1", "sentence2"), "label"),
    "lcqmc": HubData("C-MTEB/LCQMC", None, ("sentence1", "sentence2"), "score"),
    "bq": HubData("C-MTEB/BQ", None, ("sentence1", "sentence2"), "score"),
}
_SPLIT_NAMES = {
    "train_file": ("train",),
    "validation_file": ("validation", "dev", "valid", "val"),
    "test_file": ("test",),
}


def load_splits(data: HubData, **options: Any) -> dict[str, Table]:
    """Each split that there is, under the name of the flag that gives it as a file. `options` are `load_dataset`'s."""
    import datasets

    try:
        splits = datasets.load_dataset(data.name, data.config, **options)
    except Exception as error:  # Its errors, its builders' and its HTTP client's share no narrower class.
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise MatchwiseError(
            f"Cannot load the data set {data}: {cause:.400}. Check --dataset_name and --dataset_config_name, or give "
            "files with --train_file."
        ) from error
    chosen = {flag: next((name for name in names if name in splits), None) for flag, names in _SPLIT_NAMES.items()}
    if not any(chosen.values()):
        raise MatchwiseError(f"{data} has the splits {quoted_list(splits)}, and none is train, validation or test.")
    return {flag: _as_table(splits[name], f"{data}, {name}") for flag, name in chosen.items() if name}


def _as_table(split: Any, name: str) -> Table:
    # By name, since a ClassLabel's ids are often alphabetical, and ours rise with the degree of match.
    classes = {column: feature.names for column, feature in split.features.items() if hasattr(feature, "names")}

    def rows() -> Iterator[Row]:
        number = 1
        for batch in split.iter(batch_size=4096):
            for column, names in classes.items():
                batch[column] = [None if label is None or label < 0 else names[label] for label in batch[column]]
            columns = [batch[column] for column in split.column_names]
            yield from enumerate(zip(*columns, strict=True), number)
            number += len(columns[0])

    return Table(name, "data set", list(split.column_names), rows())

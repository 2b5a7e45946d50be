"""Loads a data set from the Hub as tables, which are then read like files. --task_name names a few benchmarks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.tables.messages import quoted_list
from matchwise.tables.table import Row, Table


@dataclass(frozen=True)
class HubDataset:
    name: str
    config: str | None = None

    def __str__(self) -> str:
        return self.name if self.config is None else f"{self.name} ({self.config})"


# GLUE's QQP and CLUE's AFQMC publish no test labels.
BENCHMARKS = {
    "mrpc": HubDataset("nyu-mll/glue", "mrpc"),
    "qqp": HubDataset("nyu-mll/glue", "qqp"),
    "afqmc": HubDataset("clue/clue", "afqmc"),
    "lcqmc": HubDataset("C-MTEB/LCQMC"),
    "bq": HubDataset("C-MTEB/BQ"),
}
_SPLIT_NAMES = {"train": ("train",), "validation": ("validation", "dev", "valid", "val"), "test": ("test",)}


def load_splits(data: HubDataset, **options: Any) -> dict[str, Table]:
    """The data set's splits, under "train", "validation" and "test". `options` go to `load_dataset`."""
    import datasets

    try:
        splits = datasets.load_dataset(data.name, data.config, **options)
    except Exception as error:  # Its errors, its builders' and its HTTP client's share no narrower class.
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise MatchwiseError(
            f"Cannot load the data set {data}: {cause:.400}. Check --dataset_name and --dataset_config_name, or give "
            "files with --train_file."
        ) from error
    chosen = {split: next((name for name in names if name in splits), None) for split, names in _SPLIT_NAMES.items()}
    if not any(chosen.values()):
        raise MatchwiseError(f"{data} has the splits {quoted_list(splits)}, and none is train, validation or test.")
    return {split: _as_table(splits[name], f"{data}, {name}") for split, name in chosen.items() if name}


def _as_table(split: Any, name: str) -> Table:
    # A ClassLabel is read by name, since its ids are often alphabetical, and ours must rise with the degree of match.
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

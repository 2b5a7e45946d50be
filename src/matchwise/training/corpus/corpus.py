"""Reads a run's pair files, and checks that they can be trained and measured on."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from transformers import TrainingArguments

from matchwise.errors import MatchwiseError
from matchwise.tables.augmented import generated_rows
from matchwise.tables.formats.messages import at_lines, counted
from matchwise.tables.labels import LabelScheme
from matchwise.tables.pairs import PairFile, read_pair_files
from matchwise.text.cleaning import clean
from matchwise.text.languages import LANGUAGE_NAMES, detect_language
from matchwise.training.corpus.audit import count_leaks
from matchwise.training.corpus.hub import PRESETS, load_splits
from matchwise.training.corpus.mining import mine_pairs
from matchwise.training.corpus.splits import hold_out
from matchwise.training.derived import data_seed
from matchwise.training.flags import DataFlags, ModelFlags

logger = logging.getLogger(__name__)

_DEV_SHARE = 0.15
_SAMPLE_SIZE = 2000


@dataclass(frozen=True)
class Corpus:
    """The pairs of the stages that run. Every training and dev pair has a label."""

    train: PairFile | None
    dev: PairFile | None
    test: PairFile | None
    scheme: LabelScheme
    # The names of the parts that are a data set's splits, under "train", "validation" or "test".
    hub_splits: dict[str, str]
    # Whether the dev pairs were taken from the training file, so that the user has no file of them.
    dev_is_held_out: bool
    # How many of the training pairs, the last ones, are near misses; and each pair's labels for DC-Match's two views.
    near_misses: int = 0
    view_targets: list[tuple[int, int]] | None = None

    def cleaned(self) -> "Corpus":
        """With the texts as `Matcher` will give them to the model. It cleans the test texts itself."""
        train, dev = (
            pairs and replace(pairs, text_a=list(map(clean, pairs.text_a)), text_b=list(map(clean, pairs.text_b)))
            for pairs in (self.train, self.dev)
        )
        return replace(self, train=train, dev=dev)

    @cached_property
    def texts(self) -> list[str]:
        """The distinct training texts; in a run that does not train, those of its first file."""
        pairs = next(filter(None, (self.train, self.dev, self.test)))
        return list(dict.fromkeys([*pairs.text_a, *pairs.text_b]))

    @property
    def sample(self) -> list[str]:
        """Enough of `texts` for the figures that a run logs."""
        return self.texts[:: max(1, len(self.texts) // _SAMPLE_SIZE)]

    def language(self, given: str | None) -> str:
        language = given or detect_language(self.texts)
        logger.info("Language: %s%s", LANGUAGE_NAMES[language], "" if given else " (detected; --language overrides it)")
        return language


def load_corpus(
    flags: DataFlags,
    training: TrainingArguments,
    scheme: LabelScheme | None,
    access: ModelFlags,
    least_to_hold_out: int = 0,
) -> Corpus:
    """`scheme` is that of a trained model. Without one, the training file settles the labels."""
    options, seed = flags.read_options(), data_seed(training)
    paths = _sources(flags, training, access)
    # A preset's columns are those of its splits. Beside a file of the user's, the reader finds them.
    if flags.task_name and not any(isinstance(path, str) for path in paths.values()):
        options = PRESETS[flags.task_name].read_options(options)
    holds_out = training.do_eval and "validation_file" not in paths

    train = dev = None
    if flags.mine_negatives and "train_file" in paths:
        if not isinstance(paths["train_file"], str):
            raise MatchwiseError("--mine_negatives reads a file. Save the data set's split, and give --train_file.")
        train, dev = mine_pairs(paths.pop("train_file"), options, seed=seed, dev_share=_DEV_SHARE * holds_out)
        if scheme is not None and len(scheme.names) != 2:
            raise MatchwiseError(f"--mine_negatives makes two classes, but the model has {len(scheme.names)}.")
        scheme = scheme or train.scheme
        # These named the mined file's question and FAQ id, while the other files hold ordinary pairs.
        if len(options.text_columns or ()) == 1:
            options = replace(options, text_columns=None, label_column=None)
    files = dict(zip(paths, read_pair_files(list(paths.values()), options, scheme), strict=True))

    train = _labelled(_first(files.get("train_file", train), flags.max_train_samples))
    if train is not None:
        scheme = scheme or train.scheme
        _check_classes(train)
        if holds_out and dev is None and len(train) >= least_to_hold_out:
            train, dev = _hold_out(train, seed)
    dev = _labelled(_first(files.get("validation_file", dev), flags.max_eval_samples))
    test = _first(files.get("test_file"), flags.max_predict_samples)
    if scheme is None:
        raise MatchwiseError("Without --do_train there is no model. Give a trained one with --model_name_or_path.")

    for other in filter(None, (dev, test)):
        if generated_rows(other):
            raise MatchwiseError(
                f"{other.name} holds pairs that an LLM wrote. Measure on the file that it was made from."
            )
        if train is not None and (leaks := count_leaks(train, other)):
            logger.warning(
                "%s: %s of %d also in the training data, which flatters its scores. `matchwise check` lists them.",
                *(other.name, counted(leaks, "pair"), len(other)),
            )
    hub_splits = {flag.removesuffix("_file"): files[flag].name for flag in paths if not isinstance(paths[flag], str)}
    return Corpus(train, dev, test, scheme, hub_splits, holds_out and dev is not None)


def _sources(flags: DataFlags, training: TrainingArguments, access: ModelFlags) -> dict[str, Any]:
    """For each stage that runs, its file's path or its split's table."""
    stages = {"train_file": training.do_train, "validation_file": training.do_eval, "test_file": training.do_predict}
    data = flags.hub_data()
    splits = load_splits(data, cache_dir=access.cache_dir, token=access.token) if data else {}
    sources = {}
    for name, runs in stages.items():
        path = getattr(flags, name)
        if path is not None and not runs:
            logger.warning("--%s is not used, since the --do_* flags leave its stage out.", name)
        elif runs and (path is not None or name in splits):
            sources[name] = splits[name] if path is None else path
        elif runs and data:
            if name == "train_file" or not training.do_train:
                raise MatchwiseError(f"{data} has no {name.removesuffix('_file')} split. Give --{name}.")
            logger.warning("%s has no %s split.", data, name.removesuffix("_file"))
    return sources


def _first(pairs: PairFile | None, rows: int | None) -> PairFile | None:
    return pairs if pairs is None or rows is None or rows >= len(pairs) else pairs.select(range(rows))


def _labelled(pairs: PairFile | None) -> PairFile | None:
    if pairs is None:
        return None
    kept = pairs.labelled(", or, if every pair in it is a match, train with --mine_negatives")
    if len(kept) < len(pairs):
        logger.warning("%s: %s left out.", pairs.name, counted(len(pairs) - len(kept), "unlabelled pair"))
    return kept


def _check_classes(train: PairFile) -> None:
    if len(set(train.labels)) < 2:
        raise MatchwiseError(
            f"{train.name}: all {counted(len(train), 'training pair')} are of one class, so there is nothing to tell "
            "apart. Add pairs of another class, or, if these are all matches, use --mine_negatives."
        )


def _hold_out(pairs: PairFile, seed: int) -> tuple[PairFile, PairFile]:
    """Dev pairs are the user's own, and nothing that an LLM made from them is trained on."""
    if not (generated := generated_rows(pairs)):
        return _split(pairs, seed)
    train, dev = _split(pairs.select(row for row in range(len(pairs)) if row not in generated), seed)
    dev_texts, own_lines = {*dev.text_a, *dev.text_b}, set(train.lines)
    kept = {row for row in generated if not {pairs.text_a[row], pairs.text_b[row]} & dev_texts}
    logger.info("%s made from dev texts left out.", counted(len(generated) - len(kept), "augmented pair"))
    is_kept = (row in kept if row in generated else line in own_lines for row, line in enumerate(pairs.lines))
    return pairs.select(row for row, keeps in enumerate(is_kept) if keeps), dev


def _split(pairs: PairFile, seed: int) -> tuple[PairFile, PairFile]:
    try:
        split = hold_out(pairs.text_a, pairs.text_b, _DEV_SHARE, seed)
    except MatchwiseError as error:
        raise MatchwiseError(f"{pairs.name}: {error}") from error
    train, dev = pairs.select(split.train), pairs.select(split.dev)
    _check_classes(train)
    logger.info("Held out %s that share no text with the %d left to train on.", counted(len(dev), "pair"), len(train))
    if split.set_aside:
        logger.warning(
            "%s: %s not used, for sharing a text with both parts (%s). --validation_file avoids this.",
            *(pairs.name, counted(len(split.set_aside), "pair")),
            at_lines([pairs.lines[row] for row in split.set_aside], pairs.unit),
        )
    return train, dev


def column(pairs: PairFile, name: str) -> list[str]:
    """One of a file's other columns, as text. A list in a cell is joined with `;`."""
    if name not in pairs.columns:
        raise MatchwiseError(f"{pairs.name} has no column {name!r}. It has {', '.join(pairs.columns)}.")
    cells = pairs.cells[pairs.columns.index(name)]
    return [";".join(map(str, cell)) if isinstance(cell, list) else "" if cell is None else str(cell) for cell in cells]

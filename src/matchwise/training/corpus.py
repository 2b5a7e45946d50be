"""Reads a run's pair files, and checks that they can be trained and measured on."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property

from transformers import TrainingArguments

from matchwise.data.audit import count_leaks
from matchwise.data.labels import LabelScheme
from matchwise.data.language import LANGUAGE_NAMES, detect_language
from matchwise.data.messages import at_lines, counted
from matchwise.data.mining import mine_pairs
from matchwise.data.pairs import PairFile, read_pair_files
from matchwise.data.splits import hold_out
from matchwise.errors import MatchwiseError
from matchwise.training.flags import DataFlags

logger = logging.getLogger(__name__)

_DEV_SHARE = 0.15


@dataclass(frozen=True)
class Corpus:
    """The pairs of the stages that run. Every training and dev pair has a label."""

    train: PairFile | None
    dev: PairFile | None
    test: PairFile | None
    scheme: LabelScheme

    @cached_property
    def texts(self) -> list[str]:
        """The distinct training texts; in a run that does not train, those of its first file."""
        pairs = next(filter(None, (self.train, self.dev, self.test)))
        return list(dict.fromkeys([*pairs.text_a, *pairs.text_b]))

    def language(self, given: str | None) -> str:
        language = given or detect_language(self.texts)
        logger.info("Language: %s%s", LANGUAGE_NAMES[language], "" if given else " (detected; --language overrides it)")
        return language


def load_corpus(flags: DataFlags, training: TrainingArguments, scheme: LabelScheme | None) -> Corpus:
    """`scheme` is that of a trained model. Without one, the training file settles the labels."""
    options = flags.read_options()
    seed = training.seed if training.data_seed is None else training.data_seed
    stages = {"train_file": training.do_train, "validation_file": training.do_eval, "test_file": training.do_predict}
    paths = {name: path for name in stages if (path := getattr(flags, name)) is not None}
    for name in [name for name in paths if not stages[name]]:
        logger.warning("--%s is not used, since the --do_* flags leave its stage out.", name)
        del paths[name]
    holds_out = training.do_eval and flags.validation_file is None

    train = dev = None
    if flags.mine_negatives and "train_file" in paths:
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
        if holds_out and dev is None:
            train, dev = _hold_out(train, seed)
    dev = _labelled(_first(files.get("validation_file", dev), flags.max_eval_samples))
    test = _first(files.get("test_file"), flags.max_predict_samples)
    if scheme is None:
        raise MatchwiseError("Without --do_train there is no model. Give a trained one with --model_name_or_path.")

    for other in filter(None, (dev, test)):
        if train is not None and (leaks := count_leaks(train, other)):
            logger.warning(
                "%s: %s of %d also in the training data, which flatters its scores. `matchwise check` lists them.",
                *(other.name, counted(leaks, "pair"), len(other)),
            )
    return Corpus(train, dev, test, scheme)


def _first(pairs: PairFile | None, rows: int | None) -> PairFile | None:
    return pairs if pairs is None or rows is None or rows >= len(pairs) else pairs.select(range(rows))


def _labelled(pairs: PairFile | None) -> PairFile | None:
    if pairs is None or None not in pairs.labels:
        return pairs
    kept = [row for row, label in enumerate(pairs.labels) if label is not None]
    if not kept:
        raise MatchwiseError(
            f"{pairs.name} has no labelled pair. Name its label column with --label_column, or, if every pair in it "
            "is a match, train with --mine_negatives."
        )
    logger.warning("%s: %s left out.", pairs.name, counted(len(pairs) - len(kept), "unlabelled pair"))
    return pairs.select(kept)


def _check_classes(train: PairFile) -> None:
    if len(set(train.labels)) < 2:
        raise MatchwiseError(
            f"{train.name}: all {counted(len(train), 'training pair')} are of one class, so there is nothing to tell "
            "apart. Add pairs of another class, or, if these are all matches, use --mine_negatives."
        )


def _hold_out(pairs: PairFile, seed: int) -> tuple[PairFile, PairFile]:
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
            at_lines([pairs.lines[row] for row in split.set_aside], pairs.reading.unit if pairs.reading else "line"),
        )
    return train, dev


def column(pairs: PairFile, name: str) -> list[str]:
    """One of a file's other columns, as text. A list in a cell is joined with `;`."""
    if name not in pairs.columns:
        raise MatchwiseError(f"{pairs.name} has no column {name!r}. It has {', '.join(pairs.columns)}.")
    cells = pairs.cells[pairs.columns.index(name)]
    return [";".join(map(str, cell)) if isinstance(cell, list) else "" if cell is None else str(cell) for cell in cells]

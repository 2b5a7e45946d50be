"""`Corpus`: a run's training, dev and test pairs, read, split and checked."""

import logging
import random
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from matchwise.augmentation.near_misses import NearMiss, make_near_misses
from matchwise.data_collators.dcmatch import NO_TARGET
from matchwise.errors import MatchwiseError
from matchwise.tables.labels import LabelScheme
from matchwise.tables.messages import at_lines, counted
from matchwise.tables.pairs import PairFile, generated_rows, read_pair_files
from matchwise.text.cleaning import clean
from matchwise.text.languages import LANGUAGE_NAMES, detect_language, is_in_the_other_language
from matchwise.training.arguments import DataArguments, RunArguments, data_seed
from matchwise.training.corpus.audit import count_leaks
from matchwise.training.corpus.hub_datasets import load_splits
from matchwise.training.corpus.mining import mine_pairs, options_for_other_files

logger = logging.getLogger(__name__)

_SAMPLE_SIZE = 2000
DEV_SHARE = 0.15
# If whole components fill less than this part of the dev set, the largest component is cut.
_MIN_FILL = 0.8
# The pairs across that cut are lost. If they are over this share, the user had better split the data by its meaning.
_MAX_SHARE_DROPPED = 0.25


@dataclass(frozen=True)
class Corpus:
    """A stage that does not run has None. Every training and dev pair has a label."""

    train: PairFile | None
    dev: PairFile | None
    test: PairFile | None
    scheme: LabelScheme
    # The name of each part that is a data set's split, under "train", "validation" or "test".
    hub_splits: dict[str, str]
    # Whether the dev pairs were taken from the training file, so that the user has no file of them.
    dev_is_held_out: bool
    # How many of the training pairs are near misses. They come last.
    near_misses: int = 0
    # With near misses, each training pair's labels for DC-Match's keyword view and intent view.
    view_targets: list[tuple[int, int]] | None = None

    @cached_property
    def texts(self) -> list[str]:
        """The distinct training texts, or in a run that does not train, those of its first file."""
        pairs = next(filter(None, (self.train, self.dev, self.test)))
        return list(dict.fromkeys([*pairs.text_a, *pairs.text_b]))

    @property
    def sample(self) -> list[str]:
        """Enough of `texts` for the statistics that a run logs."""
        return self.texts[:: max(1, len(self.texts) // _SAMPLE_SIZE)]

    def language(self, given: str | None) -> str:
        language = given or detect_language(self.texts)
        logger.info("Language: %s%s", LANGUAGE_NAMES[language], "" if given else " (detected; --language overrides it)")
        return language


def load_corpus(args: RunArguments, scheme: LabelScheme | None, min_pairs_to_hold_out: int = 0) -> Corpus:
    """`scheme` holds the labels of a trained model. Without one, the labels come from the training file."""
    data, options, seed = args.data, args.data.read_options(), data_seed(args.training)
    sources = _sources(args)
    if data.task_name and not any(isinstance(source, str) for source in sources.values()):
        # Bad rows are listed and skipped, since the user cannot fix a benchmark, and QQP has empty questions.
        options = replace(options, skip_bad_rows=True)
    holds_out = args.training.do_eval and "validation" not in sources

    train = dev = None
    if data.mine_negatives and "train" in sources:
        if not isinstance(sources["train"], str):
            raise MatchwiseError("--mine_negatives reads a file. Save the data set's split, and give --train_file.")
        if scheme is not None and len(scheme.names) != 2:
            raise MatchwiseError(f"--mine_negatives makes two classes, but the model has {len(scheme.names)}.")
        train, dev = mine_pairs(sources.pop("train"), options, seed=seed, dev_share=DEV_SHARE * holds_out)
        scheme, options = scheme or train.scheme, options_for_other_files(options)
    files = dict(zip(sources, read_pair_files(list(sources.values()), options, scheme), strict=True))

    if train := _labelled(_first(files.get("train", train), data.max_train_samples)):
        scheme = scheme or train.scheme
        _check_classes(train)
        if holds_out and dev is None and len(train) >= min_pairs_to_hold_out:
            train, dev = hold_out(train, seed)
            _check_classes(train)
    dev = _labelled(_first(files.get("validation", dev), data.max_eval_samples))
    test = _first(files.get("test"), data.max_predict_samples)
    if scheme is None:
        raise MatchwiseError("Without --do_train there is no model. Give a trained one with --model_name_or_path.")

    for pairs in filter(None, (dev, test)):
        if generated_rows(pairs):
            raise MatchwiseError(f"{pairs.name} holds pairs that an LLM wrote. Measure on the file it was made from.")
        if train is not None and (leaks := count_leaks(train, pairs)):
            logger.warning(
                "%s: %s of %d also in the training data, which flatters its scores. `matchwise check` lists them.",
                *(pairs.name, counted(leaks, "pair"), len(pairs)),
            )
    hub_splits = {split: files[split].name for split, source in sources.items() if not isinstance(source, str)}
    return Corpus(train, dev, test, scheme, hub_splits, holds_out and dev is not None)


def _sources(args: RunArguments) -> dict[str, Any]:
    """For each split whose stage runs, the path of its file, or else the data set's table."""
    stages = {"train": args.training.do_train, "validation": args.training.do_eval, "test": args.training.do_predict}
    dataset, sources = args.data.hub_dataset(), {}
    tables = load_splits(dataset, **args.model.hub_options()) if dataset else {}
    for split, runs in stages.items():
        path = getattr(args.data, f"{split}_file")
        if path is not None and not runs:
            logger.warning("--%s_file is not used, since the --do_* flags leave its stage out.", split)
        elif runs and (path is not None or split in tables):
            sources[split] = tables[split] if path is None else path
        elif runs and dataset:
            if split == "train" or not stages["train"]:
                raise MatchwiseError(f"{dataset} has no {split} split. Give --{split}_file.")
            logger.warning("%s has no %s split.", dataset, split)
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


def hold_out(pairs: PairFile, seed: int) -> tuple[PairFile, PairFile]:
    """The training and dev pairs. No dev pair is an LLM's, and what an LLM made from a dev text is not trained on."""
    generated = generated_rows(pairs)
    train, dropped, dev = _split(pairs, [row for row in range(len(pairs)) if row not in generated], seed)
    logger.info("Held out %s that share no text with the %d left to train on.", counted(len(dev), "pair"), len(train))
    if dropped:
        logger.warning(
            "%s: %s not used, for sharing a text with both parts (%s). --validation_file avoids this.",
            *(pairs.name, counted(len(dropped), "pair"), at_lines([pairs.lines[row] for row in dropped], pairs.unit)),
        )
    if generated:
        dev_texts = {side[row] for side in (pairs.text_a, pairs.text_b) for row in dev}
        kept = [row for row in generated if dev_texts.isdisjoint((pairs.text_a[row], pairs.text_b[row]))]
        logger.info("%s made from dev texts left out.", counted(len(generated) - len(kept), "augmented pair"))
        train = sorted(train + kept)
    return pairs.select(train), pairs.select(dev)


def _split(pairs: PairFile, rows: list[int], seed: int) -> tuple[list[int], ...]:
    """The rows with no held-out text, with one, and with two. Texts are a graph's nodes, and pairs are its edges."""
    # Texts count as equal where an uncased model reads them alike. `sameness_key` would give another split, with which
    # the unfinished runs of earlier releases could not be resumed.
    edges = [(clean(pairs.text_a[row]).casefold(), clean(pairs.text_b[row]).casefold()) for row in rows]
    neighbours: dict[str, list[str]] = defaultdict(list)
    for a, b in edges:
        neighbours[a].append(b)
        if a != b:
            neighbours[b].append(a)
    texts = list(neighbours)
    random.Random(seed).shuffle(texts)
    components = list(_components(texts, neighbours))
    # A random text is likely to be in a large component. Taking those first would fill dev with a few subjects.
    random.Random(seed).shuffle(components)

    target, size, held = max(1, round(DEV_SHARE * len(edges))), 0, set[str]()
    for component in components:
        component_size = sum(other <= text for text in component for other in neighbours[text])
        if size + component_size <= target:
            held.update(component)
            size += component_size
    if size < _MIN_FILL * target:
        for text in max(components, key=lambda component: (component[0] not in held, len(component))):
            held.add(text)
            size += sum(other in held for other in neighbours[text])
            if size >= target:
                break

    train, dropped, dev = parts = list[int](), list[int](), list[int]()
    for row, (a, b) in zip(rows, edges, strict=True):
        parts[(a in held) + (b in held)].append(row)
    if not train or not dev or len(dropped) > _MAX_SHARE_DROPPED * len(rows):
        raise MatchwiseError(
            f"{pairs.name}: cannot hold out {DEV_SHARE:.0%} of {len(rows):,} pairs. They are too few, or too many "
            "share texts. Give dev pairs with --validation_file, or train on everything, unmeasured, with --do_train."
        )
    return parts


def _components(texts: list[str], neighbours: dict[str, list[str]]) -> Iterator[list[str]]:
    """The connected components, each in breadth-first order, so that any prefix of one is connected too."""
    seen: set[str] = set()
    for first in texts:
        if first not in seen:
            component = [first]
            seen.add(first)
            # The list is the queue, and grows while it is read.
            for text in component:
                unseen = [other for other in dict.fromkeys(neighbours[text]) if other not in seen]
                seen.update(unseen)
                component += unseen
            yield component


def column(pairs: PairFile, name: str) -> list[str]:
    """One of a file's other columns, as text. A list in a cell is joined with `;`."""
    if name not in pairs.columns:
        raise MatchwiseError(f"{pairs.name} has no column {name!r}. It has {', '.join(pairs.columns)}.")
    cells = pairs.cells[pairs.columns.index(name)]
    return [";".join(map(str, cell)) if isinstance(cell, list) else "" if cell is None else str(cell) for cell in cells]


def with_near_misses(corpus: Corpus, args: DataArguments, language: str, seed: int, by_default: float = 0) -> Corpus:
    """The corpus with the training pairs that --near_misses adds. None is made from a dev or test text."""
    per_pair = by_default if args.near_misses is None else args.near_misses
    if (train := corpus.train) is None or not per_pair:
        return corpus
    if len(corpus.scheme.names) != 2:
        raise MatchwiseError(
            f"A near miss is a match or none, but {train.name} has {len(corpus.scheme.names)} classes. Leave "
            "--near_misses out, or make two classes with --label_threshold."
        )
    measured = {clean(text) for pairs in (corpus.dev, corpus.test) if pairs for text in pairs.text_a + pairs.text_b}
    wanted = max(2, round(per_pair * len(train)))
    texts = [text for text in corpus.texts if text not in measured]
    misses = make_near_misses(texts, language, count=wanted, seed=seed, frames=True, antonyms=args.antonyms or ())
    # Template sentences need no text, and digits are edited in any language, so neither shows that --language is right.
    sources = [miss.text for miss in misses if miss.row is not None and not miss.is_match]
    if all(is_in_the_other_language(text, language) for text in sources):
        if args.near_misses is None:
            return corpus
        raise MatchwiseError(f"No near miss could be made from {train.name}. Check --language, or leave them out.")
    kinds = ", ".join(f"{kind} {count}" for kind, count in Counter(miss.kind for miss in misses).most_common())
    logger.info("Near misses: %d of the %d asked for (%s)", len(misses), wanted, kinds)

    grown = replace(
        train,
        text_a=[*train.text_a, *(miss.text for miss in misses)],
        text_b=[*train.text_b, *(clean(miss.edited) for miss in misses)],
        labels=[*train.labels, *(int(miss.is_match) for miss in misses)],
        lines=array("q", [*train.lines, *[0] * len(misses)]),
        cells=[[*column, *[None] * len(misses)] for column in train.cells],
    )
    targets = [(NO_TARGET, NO_TARGET)] * len(train) + [view_targets_of(miss) for miss in misses]
    return replace(corpus, train=grown, view_targets=targets, near_misses=len(misses))


def view_targets_of(miss: NearMiss) -> tuple[int, int]:
    """What the keyword view and the intent view should each say."""
    if miss.is_match:
        return 1, 1
    # Swapped roles change the intent by moving keywords, which the intent view cannot see.
    if miss.breaks is None or miss.kind == "role":
        return NO_TARGET, NO_TARGET
    return (0, 1) if miss.breaks == "subject" else (1, 0)

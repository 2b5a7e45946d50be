"""Makes training pairs from a file that has no non-matches (`--mine_negatives`).

Random texts as non-matches would teach a model that shared words mean a match, and the very nearest neighbours can
teach the opposite. So the non-matches are drawn to overlap as much as the matches do.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_array, csgraph
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

from matchwise.errors import MatchwiseError
from matchwise.tables.cells import UNLABELLED, as_string, spelling
from matchwise.tables.columns import ColumnChooser, text_rows
from matchwise.tables.labels import TWO_CLASSES
from matchwise.tables.messages import counted, shown
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import Origin, PairFile, generated_rows, read_pair_table
from matchwise.tables.reader import open_table
from matchwise.tables.table import BadRows, Fault, Table
from matchwise.text.cleaning import sameness_key

logger = logging.getLogger(__name__)

_NEIGHBOURS = 10
# Random texts are candidates too, to balance the matches that have almost no overlap.
_RANDOM_CANDIDATES = 2
_PARTNERS_TRIED = 8
_OVERLAP_BANDS = 25
_MAX_AUC = 0.75
# A text is looked up by its heaviest n-grams, and an n-gram leads only to the texts in which it weighs most.
# That bounds the work for each text, however many there are.
_NGRAMS_PER_TEXT = 24
_TEXTS_PER_NGRAM = 100
_CHUNK = 2048

_Members = list[list[int]]


@dataclass(frozen=True)
class TextGroups:
    """Groups of distinct texts that mean the same. `members` and `matches` hold positions in `texts`."""

    origin: Origin
    texts: list[str]
    lines: list[int]
    members: _Members
    # The file's own pairs, or None if it gave group ids.
    matches: list[tuple[int, int]] | None
    # The texts that an LLM wrote, which are never dev texts.
    generated: frozenset[int] = frozenset()


def read_groups(path: str | Path, options: ReadOptions) -> TextGroups:
    """Read a file of matching pairs, or of questions with an FAQ id."""
    with open_table(path, options) as table:
        if (pair_options := ColumnChooser(table).pair_options(options)) is not None:
            return _from_pairs(read_pair_table(table, pair_options, None))
        return _from_ids(table, options)


def _from_pairs(pairs: PairFile) -> TextGroups:
    added = generated_rows(pairs)
    original = pairs.select(row for row in range(len(pairs)) if row not in added) if added else pairs
    if pairs.scheme is not None and set(original.labels) != {None}:
        best = len(pairs.scheme.names) - 1
        for line, label in zip(original.lines, original.labels, strict=True):
            if label != best:
                cause = "is unlabelled among labelled ones" if label is None else "is not labelled as a match"
                raise MatchwiseError(
                    f"{pairs.name}, {pairs.unit} {line}: this pair {cause}, but --mine_negatives is for files "
                    "of matches alone. Leave the flag out, or keep only the matches."
                )
    first_lines: dict[str, int] = {}
    for line, a, b in zip(pairs.lines, pairs.text_a, pairs.text_b, strict=True):
        first_lines.setdefault(a, line)
        first_lines.setdefault(b, line)
    position = {text: index for index, text in enumerate(first_lines)}
    matches = [(position[a], position[b]) for a, b in zip(pairs.text_a, pairs.text_b, strict=True)]
    first_by_key: dict[str, int] = {}
    alike = [(index, first_by_key.setdefault(sameness_key(text), index)) for text, index in position.items()]
    members = connected(len(position), matches + alike)
    generated = frozenset(position[text] for text in position.keys() - {*original.text_a, *original.text_b})
    return TextGroups(pairs.origin, list(first_lines), list(first_lines.values()), members, matches, generated)


def connected(size: int, links: list[tuple[int, int]]) -> _Members:
    """The connected components of the graph with these links between the nodes 0 to `size` - 1."""
    graph = coo_array(([True] * len(links), tuple(zip(*links, strict=True))), shape=(size, size))
    count, components = csgraph.connected_components(graph, directed=False)
    members: _Members = [[] for _ in range(count)]
    for index, component in enumerate(components):
        members[component].append(index)
    return members


def _from_ids(table: Table, options: ReadOptions) -> TextGroups:
    text_column, id_column = ColumnChooser(table).text_and_group(options)
    bad_rows = BadRows(table, options.skip_bad_rows)
    first_lines: dict[str, int] = {}
    first_by_key: dict[str, tuple[str, int]] = {}
    members: defaultdict[str, list[int]] = defaultdict(list)
    repeated = 0
    for line, (text,), cells in text_rows(table, [text_column], bad_rows):
        group = as_string(cells[id_column.position])
        # A placeholder for "no id" is no group, since the questions that have it need not mean the same.
        if (spelled := spelling(group)) in UNLABELLED or spelled == "-1":
            state = f"{shown(group)}, which stands for none" if group else "empty"
            bad_rows.add(line, Fault(f"the FAQ id in column {shown(id_column.name)} is {state}", "Fill it in"))
            continue
        first_group, first_line = first_by_key.setdefault(sameness_key(text), (group, line))
        if first_group != group:
            cause = f"the question has the id {shown(group)}, but {shown(first_group)} on {table.unit} {first_line}"
            bad_rows.add(line, Fault(cause, "Give it one id"))
        elif text in first_lines:
            repeated += 1
        else:
            members[group].append(len(first_lines))
            first_lines[text] = line
    if not first_lines:
        raise bad_rows.nothing_left("questions")
    summary = f"{table.describe()}; text {shown(text_column.name)}; FAQ id {shown(id_column.name)}"
    repeats = f", not counting {counted(repeated, 'repeat')}" if repeated else ""
    logger.info("%s: %s (%s)%s", table.name, counted(len(first_lines), "question"), summary, repeats)
    bad_rows.report()
    origin = Origin(table, bad_rows, [text_column.name], id_column.name, summary)
    return TextGroups(origin, list(first_lines), list(first_lines.values()), list(members.values()), None)


class NgramOverlap:
    """The cosine of TF-IDF vectors over character n-grams, which needs neither a segmenter nor a download."""

    def __init__(self, texts: Sequence[str]) -> None:
        vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 3), sublinear_tf=True, dtype=np.float32)
        self._vectors = vectorizer.fit_transform(texts)

    def of(self, pairs: np.ndarray) -> np.ndarray:
        """The overlap, from 0 to 1, of each row of two text positions."""
        chunks = (pairs[start : start + 8 * _CHUNK] for start in range(0, len(pairs), 8 * _CHUNK))
        sums = [self._vectors[chunk[:, 0]].multiply(self._vectors[chunk[:, 1]]).sum(axis=1) for chunk in chunks]
        return np.concatenate([np.zeros(0), *(np.asarray(part).ravel() for part in sums)])

    def neighbours(self, groups: np.ndarray, count: int) -> np.ndarray:
        """Rows of two positions: each text with up to `count` of the nearest texts outside its group."""
        index = _keep_largest(self._vectors.T.tocsr(), _TEXTS_PER_NGRAM)
        # An n-gram that only one text has would weigh most, and lead nowhere.
        shared = np.diff(index.indptr) > 1
        queries, index = _keep_largest(self._vectors[:, shared], _NGRAMS_PER_TEXT), index[shared]
        found = [np.zeros((0, 2), dtype=np.int64)]
        for start in range(0, len(groups), _CHUNK):
            scores = queries[start : start + _CHUNK] @ index
            owners = np.repeat(groups[start : start + _CHUNK], np.diff(scores.indptr))
            scores.data[groups[scores.indices] == owners] = 0
            rows, columns = _keep_largest(scores, count).nonzero()
            found.append(np.column_stack([rows + start, columns]))
        return np.concatenate(found)


def _keep_largest(matrix: Any, count: int) -> Any:
    """Cut each row of a CSR matrix, in place, to its largest values."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > count):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argpartition(values, -count)[:-count]] = 0
    matrix.eliminate_zeros()
    return matrix


def mine_pairs(
    path: str | Path, options: ReadOptions, *, seed: int, dev_share: float
) -> tuple[PairFile, PairFile | None]:
    """Training pairs and, unless `dev_share` is 0, dev pairs from other groups. Both are shuffled and balanced."""
    groups = read_groups(path, options)
    random = np.random.default_rng(seed)
    train, dev = _split(groups, dev_share, random)
    dev = [kept for members in dev if (kept := [text for text in members if text not in groups.generated])]
    logger.warning(
        "%s: the labels are assumed, not checked. Texts of one group are taken to match, and texts of different "
        "groups not to. If two of the %s mean the same, their non-matches are wrong, and so are scores on them.",
        *(groups.origin.table.name, counted(len(groups.members), "group")),
    )
    return _mine(groups, train, "train", random), _mine(groups, dev, "dev", random) if dev else None


def options_for_other_files(options: ReadOptions) -> ReadOptions:
    """Flags that name the mined file's question and FAQ id do not fit the files of ordinary pairs beside it."""
    return replace(options, text_columns=None, label_column=None) if len(options.text_columns or ()) == 1 else options


def _split(groups: TextGroups, dev_share: float, random: Generator) -> tuple[_Members, _Members]:
    """Divide whole groups. Each part needs a group that gives a match, and another to set against it."""
    shuffled = [groups.members[index] for index in random.permutation(len(groups.members))]
    with_match = [members for members in shuffled if len(members) > 1 or groups.matches is not None]
    lone = [members for members in shuffled if len(members) == 1 and groups.matches is None]
    parts = 2 if dev_share else 1
    if len(with_match) < parts or len(shuffled) < 2 * parts:
        fix = "Add more groups" + (", or give dev pairs with --validation_file" if dev_share else "")
        raise MatchwiseError(
            f"{groups.origin.table.name}: --mine_negatives needs {2 * parts} groups of texts, {parts} of them with a "
            f"match, but found {len(shuffled):,} and {len(with_match):,}. Pairs that share a text are one group. {fix}."
        )
    if not dev_share:
        return shuffled, []
    # Training gets the largest group, so that one which holds most of the file cannot become the dev set.
    largest = max(with_match, key=len)
    with_match.remove(largest)
    train, dev = [largest], [with_match.pop()]
    rest = with_match + lone
    dev.append(rest.pop(0))
    train.append(rest.pop())
    # Groups that give matches and lone texts are shared out apart, or the lone ones could fill the dev set.
    for kind in (True, False):
        of_kind = [members for members in rest if (len(members) > 1) == kind]
        total = sum(len(members) for members in shuffled if (len(members) > 1) == kind)
        room = dev_share * total - sum(len(members) for members in dev if (len(members) > 1) == kind)
        for members in of_kind:
            is_dev = len(members) / 2 <= room
            (dev if is_dev else train).append(members)
            room -= len(members) * is_dev
    return train, dev


def _mine(groups: TextGroups, members: _Members, part: str, random: Generator) -> PairFile:
    # Texts are renumbered within the part, with each group's texts side by side.
    originals = [text for group in members for text in group]
    sizes = np.array([len(group) for group in members])
    texts = [groups.texts[text] for text in originals]
    overlap = NgramOverlap(texts)
    if groups.matches is None:
        matches = _matches_within(sizes, overlap, random)
    else:
        position = {original: index for index, original in enumerate(originals)}
        matches = np.array([(position[a], position[b]) for a, b in groups.matches if {a, b} <= position.keys()])
    non_matches = _non_matches(sizes, overlap, overlap.of(matches), random)

    order = random.permutation(len(matches) + len(non_matches))
    pairs = np.concatenate([matches, non_matches])[order]
    labels: list[int | None] = [int(index < len(matches)) for index in order]
    auc = roc_auc_score(labels, overlap.of(pairs))
    name = f"{groups.origin.table.name} ({part}, mined)"
    made = f"{len(matches):,} matches and {len(non_matches):,} non-matches from {counted(len(members), 'group')}"
    logger.info("%s: %s. Overlap alone tells them apart with AUC %.2f, where 0.5 is chance", name, made, auc)
    if auc > _MAX_AUC:
        logger.warning("%s: few groups look alike, so a model may learn little but overlap. Add real non-matches", name)
    text_a, text_b = ([texts[index] for index in side] for side in pairs.T)
    lines = [groups.lines[originals[index]] for index in pairs[:, 0]]
    columns = ["text_a", "text_b", "label"]
    return PairFile(name, text_a, text_b, labels, TWO_CLASSES, lines, columns, [text_a, text_b, labels], groups.origin)


def _group_spans(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each text, where its group starts and how many texts it has."""
    return np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)


def _distinct(pairs: np.ndarray, random: Generator) -> np.ndarray:
    """Each pair once. The pairs are shuffled, and so are the two texts of each."""
    return random.permuted(random.permutation(np.unique(np.sort(pairs, axis=1), axis=0)), axis=1)


def _matches_within(sizes: np.ndarray, overlap: NgramOverlap, random: Generator) -> np.ndarray:
    """Pair each text with a random partner in its group and with a close one. All pairs would favour large groups."""
    start, size = _group_spans(sizes)
    anchors = np.repeat(np.flatnonzero(size > 1), _PARTNERS_TRIED)
    start, size = start[anchors], size[anchors]
    tried = np.column_stack([anchors, start + (anchors - start + random.integers(1, size)) % size])
    closest = overlap.of(tried).reshape(-1, _PARTNERS_TRIED).argmax(axis=1)
    firsts = np.arange(0, len(tried), _PARTNERS_TRIED)
    return _distinct(tried[np.concatenate([firsts, firsts + closest])], random)


def _non_matches(sizes: np.ndarray, overlap: NgramOverlap, wanted: np.ndarray, random: Generator) -> np.ndarray:
    """Pairs across groups, one for each match if there are enough, whose overlaps are spread like `wanted`."""
    start, size = _group_spans(sizes)
    count = len(start)
    anchors = np.repeat(np.arange(count), max(_RANDOM_CANDIDATES, 2 * len(wanted) // count + 1))
    randoms = (start[anchors] + size[anchors] + random.integers(0, count - size[anchors])) % count
    candidates = np.concatenate([overlap.neighbours(start, _NEIGHBOURS), np.column_stack([anchors, randoms])])
    candidates = _distinct(candidates, random)

    bands = _band(overlap.of(candidates))
    quotas = np.bincount(_band(wanted), minlength=_OVERLAP_BANDS)
    is_taken = np.zeros(len(candidates), dtype=bool)
    owed = 0
    # High overlap is scarce across groups, so what a band cannot supply is owed by the next one down.
    for band in reversed(range(_OVERLAP_BANDS)):
        owed += quotas[band]
        taken = np.flatnonzero(bands == band)[:owed]
        is_taken[taken] = True
        owed -= len(taken)
    left = np.flatnonzero(~is_taken)
    is_taken[left[np.argsort(bands[left], kind="stable")[:owed]]] = True
    return candidates[is_taken]


def _band(overlaps: np.ndarray) -> np.ndarray:
    return np.minimum((overlaps * _OVERLAP_BANDS).astype(int), _OVERLAP_BANDS - 1)

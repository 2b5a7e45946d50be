"""De-duplicates the rows of a file: among themselves or against an index, and with suggestions if they are tickets."""

import hashlib
import json
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from matchwise.matcher.engine import Engine
from matchwise.matcher.index import EmbeddedRows, Index
from matchwise.matcher.matcher import Matcher
from matchwise.matcher.neighbours import largest
from matchwise.matcher.notices import Notices, warn_of_language
from matchwise.matcher.search import Grouping, Groups, TextRows, for_dedupe, grouping_of, warn_of_groups
from matchwise.models.embedders import Embedder, cached_embeddings
from matchwise.tables.cells import as_string
from matchwise.tables.texts import TextList
from matchwise.text.cleaning import clean
from matchwise.text.languages import UNSPACED_RANGE

logger = logging.getLogger(__name__)

SUGGESTIONS = 5
# In a tracker with thousands of tickets, most have some near neighbour that reports another fault.
_DISTANCE_RATIO = 2 / 3
# The calibration of tickets was fitted on a few hundred. Among thousands, many of its matches are only related work.
_TICKETS_TO_MERGE = 500
_SCORES_AT_ONCE = 2**22
_TERM = rf"[^\W{UNSPACED_RANGE}]+|\S"


@dataclass(frozen=True)
class Deduped:
    """`groups` and `ids` cover the whole index, if there is one, and `rows` says where the file's rows are in them.

    Tickets have `suggestions`: for each, the rows of the likeliest earlier ones.
    """

    groups: Groups
    ids: Sequence[object] | None
    rows: Sequence[int]
    suggestions: list[list[int]]
    is_stored: bool


def dedupe_rows(
    engine: Engine,
    listed: TextList,
    ids: Sequence[object] | None,
    index_path: str | None = None,
    embedder: str | None = None,
    candidates: int = 5,
    share_out: Callable[[Engine, Grouping], Grouping] | None = None,
) -> Deduped:
    """`share_out` may give the embedding and the verifying to other machines."""
    is_limited = engine.calibration and engine.calibration.tickets and engine.threshold is None
    engine = for_dedupe(engine, are_tickets=bool(listed.titles))
    Notices(engine).about_pairs()
    warn_of_language(engine, listed.texts)
    retriever = engine.retriever(embedder, listed.texts)
    grouping = grouping_of(engine, retriever, candidates)
    if listed.titles:
        limit = _TICKETS_TO_MERGE if is_limited else math.inf
        grouping = replace(grouping, distance_ratio=_DISTANCE_RATIO, merges_among=limit)
        # Two empty titles would count as a perfect match in the suggestions.
        titles = [title.strip() or text for title, text in zip(listed.titles, listed.texts, strict=True)]
        listed = replace(listed, titles=titles)
    grouping = share_out(engine, grouping) if share_out else grouping
    rows: Sequence[int] = range(len(listed))
    if index_path is None:
        groups = grouping.run(TextRows(listed.texts))
        entries = _embedded(listed, ids, grouping.embedder) if listed.titles else None
    else:
        index = Index.open(index_path, Matcher(engine), embedder=retriever.choice)
        batch = _embedded(listed, ids, grouping.embedder)
        entries, groups = index.add_to_groups(batch, listed.titles, grouping)
        ids, row_of = entries.ids, {id: row for row, id in enumerate(entries.ids)}
        rows = [row_of[id] for id in batch.ids]
        in_batch = set(rows)
        groups = Groups(groups.members, [pair for pair in groups.undecided if pair.row in in_batch])
    warn_of_groups(engine, Groups([groups.members[row] for row in rows], groups.undecided))
    if len(groups.members) > grouping.merges_among:
        logger.warning(
            "After the first %d tickets, only equal ones are merged, since the calibration does not hold among so "
            "many. See the suggestions, and the likely duplicates in --review. To merge those, pass --threshold %.2f.",
            *(_TICKETS_TO_MERGE, engine.calibration_for().thresholds.match),
        )
    suggestions = suggest(entries, rows) if entries and listed.titles else []
    return Deduped(groups, ids, rows, suggestions, index_path is not None)


def _embedded(listed: TextList, ids: Sequence[object] | None, embedder: Embedder) -> EmbeddedRows:
    """Rows with no ids are named for their file's texts, so that the same file is known again and no other is."""
    digest = hashlib.sha256(json.dumps(listed.texts).encode()).hexdigest()[:12]
    named = list(map(as_string, ids)) if ids else [f"{digest}-{row}" for row in range(len(listed))]
    vectors = cached_embeddings(embedder, list(map(clean, listed.texts)))
    titles = cached_embeddings(embedder, list(map(clean, listed.titles))) if listed.titles else vectors
    return EmbeddedRows(named, listed.texts, vectors, titles)


def suggest(tickets: EmbeddedRows, rows: Sequence[int]) -> list[list[int]]:
    """For each of `rows`, the best earlier rows by the sum of three cosines: the titles', the texts' and TF-IDF's.

    TF-IDF finds a shared error message or class name, even past the part of a long text that an embedder reads.
    """
    # Imported here, since it is slow to load.
    from sklearn.feature_extraction.text import TfidfVectorizer

    terms = TfidfVectorizer(token_pattern=_TERM, sublinear_tf=True, dtype=np.float32).fit_transform(tickets.texts)
    found, by_term, step = [], terms.T.tocsr(), max(1, _SCORES_AT_ONCE // len(tickets.texts))
    for start in range(0, len(rows), step):
        block = list(rows[start : start + step])
        scores = (terms[block] @ by_term).toarray()
        for vectors in (tickets.vectors, tickets.title_vectors):
            scores += vectors[block] @ vectors.T
        found += [[at for _, at in largest(of[:row], SUGGESTIONS)] for row, of in zip(block, scores, strict=True)]
    return found

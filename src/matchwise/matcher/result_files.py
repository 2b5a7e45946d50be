"""The files that the scoring commands read and write."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, tee
from pathlib import Path

from matchwise.matcher.dedupe import SUGGESTIONS, Deduped
from matchwise.matcher.engine import Engine
from matchwise.matcher.notices import Notices, warn_of_language, warn_of_lost_text
from matchwise.progress import Advance, progress
from matchwise.results import Pair, Prediction, SearchResult
from matchwise.tables.labels import LabelScheme
from matchwise.tables.messages import counted
from matchwise.tables.options import ReadOptions
from matchwise.tables.output import output_columns, write_table
from matchwise.tables.pairs import ROWS_A_CHUNK, PairFile, SpooledPairs, read_pair_files
from matchwise.tables.run_pairs import warn_if_trained_on
from matchwise.tables.table import Cells
from matchwise.tables.texts import TextList

logger = logging.getLogger(__name__)

Predict = Callable[[Iterator[Pair], Advance], Iterator[Prediction]]

_PREDICTION_FIELDS = ("score", "prediction", "decision", "truncated", "unread")
_SEARCH_FIELDS = ("query", "entry", "entry_row", "score", "decision", "query_row", "rank", "nearest_row", "truncated")
_GROUP_FIELDS = ("text", "group", "score", "truncated")


def read_labelled_pairs(path: str, options: ReadOptions, engine: Engine) -> PairFile:
    """The pairs that have a label, as the model's label ids."""
    (pairs,) = read_pair_files([path], options, LabelScheme(engine.labels))
    pairs = pairs.labelled()
    warn_if_trained_on(Path(engine.name), pairs)
    return pairs


def write_predictions(path: str | Path | None, pairs: PairFile, predictions: Sequence[Prediction]) -> None:
    scored = zip(pairs.rows(), predictions, strict=True)
    rows = ([*cells, *_cells(prediction, _PREDICTION_FIELDS)] for cells, prediction in scored)
    write_table(path, output_columns(pairs.columns, _PREDICTION_FIELDS), rows)


def write_streamed_predictions(
    path: str | None, engine: Engine, pairs: SpooledPairs, predict: Predict | None = None
) -> None:
    """`predict` scores in the engine's place."""

    def in_chunks(waiting: Iterator[Pair], advance: Advance) -> Iterator[Prediction]:
        while chunk := list(islice(waiting, ROWS_A_CHUNK)):
            yield from engine.judge(chunk, advance).predictions()

    def rows() -> Iterator[list[object]]:
        truncated = unread = 0
        warn_of_language(engine, [text for _, a, b, _ in next(pairs.chunks(), []) for text in (a, b)])
        to_write, to_score = tee(chain.from_iterable(pairs.chunks()))
        with progress(pairs.count) as advance:
            predictions = (predict or in_chunks)(((a, b) for _, a, b, _ in to_score), advance)
            for prediction, (*_, cells) in zip(predictions, to_write, strict=True):
                truncated, unread = truncated + prediction.truncated, unread + prediction.unread
                yield [*cells, *_cells(prediction, _PREDICTION_FIELDS)]
        warn_of_lost_text(engine, truncated, unread, pairs.count)

    # Now, or it would land among the rows or on the progress bar's line.
    Notices(engine).about_pairs()
    write_table(path, output_columns(pairs.columns, _PREDICTION_FIELDS), rows())


def write_search_results(path: str | None, queries: TextList, entries: TextList, results: list[SearchResult]) -> None:
    """The result's fields, then the entry's other columns, then the query's."""
    # Rows count what was read, so after a skipped row or a blank line only these lead back into the files.
    fields = (*_SEARCH_FIELDS, "query_line", "entry_line")
    of_entries = _other_columns(entries, [*fields, "unread"])
    of_queries = _other_columns(queries, [*fields, *of_entries, "unread"])
    blank = [None] * len(of_entries)
    rows = (
        [
            *_cells(result, _SEARCH_FIELDS),
            queries.lines[result.query_row],
            None if result.entry_row is None else entries.lines[result.entry_row],
            *(blank if result.entry_row is None else _other(entries, entries.cells[result.entry_row])),
            *_other(queries, queries.cells[result.query_row]),
            result.unread,
        ]
        for result in results
    )
    write_table(path, [*fields, *of_entries, *of_queries, "unread"], rows)
    decisions = Counter(result.decision for result in results if result.rank == 0)
    message = "Of the queries, %d match an entry, %d need review, and for %d nothing matches."
    logger.info(message, decisions["match"], decisions["review"], decisions["no_match"])


def write_groups(path: str | None, texts: TextList, found: Deduped) -> None:
    fields, members = (*_GROUP_FIELDS, "line"), [found.groups.members[row] for row in found.rows]
    added: dict[str, Sequence[object]] = {
        "representative": [member.representative for member in members],
        "group_size": [member.group_size for member in members],
    }
    if found.ids:
        added["group_id"] = [found.ids[member.group] for member in members]
    if found.is_stored and found.ids:
        added["entry_id"] = [found.ids[row] for row in found.rows]
    names = found.ids or texts.lines
    for rank in range(SUGGESTIONS if found.suggestions else 0):
        added[f"suggestion_{rank + 1}"] = [
            names[best[rank]] if rank < len(best) else None for best in found.suggestions
        ]
    rows = (
        [*_cells(member, _GROUP_FIELDS), line, *_other(texts, cells), *more]
        for member, line, cells, *more in zip(members, texts.lines, texts.cells, *added.values(), strict=True)
    )
    write_table(path, [*fields, *_other_columns(texts, [*fields, *added]), *added], rows)
    duplicates = sum(member.group != row for member, row in zip(members, found.rows, strict=True))
    logger.info(
        "Found %s among %s, and left %s undecided.",
        *(counted(duplicates, "duplicate"), counted(len(members), "text")),
        counted(len(found.groups.undecided), "pair"),
    )


def write_undecided(path: str, texts: TextList, found: Deduped) -> None:
    """With an empty `label`. Once a person has filled that in, `calibrate` reads the file."""
    members, lines = found.groups.members, dict[int, object](zip(found.rows, texts.lines, strict=True))
    places = {"line": lines, "id": dict(enumerate(found.ids))} if found.ids else {"line": lines}
    rows = (
        [members[a].text, members[b].text, None, *_cells(verdict, ("score", "unread"))]
        + [column.get(row) for column in places.values() for row in (a, b)]
        for b, a, verdict in found.groups.undecided
    )
    columns = ["text_a", "text_b", "label", "score", "unread", *(f"{name}_{side}" for name in places for side in "ab")]
    write_table(path, columns, rows)


def _cells(result: object, fields: Sequence[str]) -> list[object]:
    return [round(getattr(result, name), 6) if name == "score" else getattr(result, name) for name in fields]


def _other(texts: TextList, cells: Cells) -> list:
    """A row, or the header, without its text."""
    return [cell for name, cell in zip(texts.columns, cells, strict=True) if name != texts.text_column]


def _other_columns(texts: TextList, taken: Sequence[str]) -> list[str]:
    """The names of its columns but the text's, with a prefix for those that are `taken`."""
    return output_columns(_other(texts, texts.columns), taken)[: -len(taken)]

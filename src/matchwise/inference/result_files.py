"""The files that the scoring commands read and write."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from matchwise.data.labels import LabelScheme
from matchwise.data.options import ReadOptions
from matchwise.data.pairs import PairFile, read_pair_files
from matchwise.data.run_pairs import warn_if_trained_on
from matchwise.data.spool import SpooledPairs
from matchwise.data.texts import TextList
from matchwise.files.messages import counted
from matchwise.files.output import output_columns, write_table
from matchwise.files.rows import Cells
from matchwise.inference.engine import Engine
from matchwise.inference.notices import Notices, warn_of_truncation
from matchwise.progress import progress
from matchwise.results import GroupMember, Prediction, SearchResult

logger = logging.getLogger(__name__)

_PREDICTION_FIELDS = ("score", "prediction", "decision", "truncated")
_SEARCH_FIELDS = ("query", "entry", "entry_row", "score", "decision", "query_row", "rank", "nearest_row", "truncated")
_GROUP_FIELDS = ("text", "group", "score", "truncated")


def read_labelled_pairs(path: str, options: ReadOptions, engine: Engine) -> PairFile:
    """In the model's label ids."""
    (pairs,) = read_pair_files([path], options, LabelScheme(engine.traits.labels))
    pairs = pairs.labelled()
    warn_if_trained_on(Path(engine.traits.name), pairs)
    return pairs


def write_predictions(path: str | Path | None, pairs: PairFile, predictions: Sequence[Prediction]) -> None:
    rows = zip(pairs.rows(), predictions, strict=True)
    columns = output_columns(pairs.columns, _PREDICTION_FIELDS)
    write_table(path, columns, ([*cells, *_cells(prediction, _PREDICTION_FIELDS)] for cells, prediction in rows))


def write_streamed_predictions(path: str | None, engine: Engine, pairs: SpooledPairs) -> None:
    def rows() -> Iterator[list[object]]:
        truncated = 0
        with progress(pairs.count) as advance:
            for chunk in pairs.chunks():
                predictions = engine.judge([(a, b) for _, a, b, _ in chunk], advance).predictions()
                truncated += sum(prediction.truncated for prediction in predictions)
                for (*_, cells), prediction in zip(chunk, predictions, strict=True):
                    yield [*cells, *_cells(prediction, _PREDICTION_FIELDS)]
        warn_of_truncation(engine, truncated, pairs.count)

    # Now, or it would land among the rows or on the progress bar's line.
    Notices(engine).about_pairs()
    write_table(path, output_columns(pairs.columns, _PREDICTION_FIELDS), rows())


def write_search_results(path: str | None, queries: TextList, entries: TextList, results: list[SearchResult]) -> None:
    """The result's fields, then the entry's other columns, then the query's."""
    # Rows count what was read, so after a skipped row or a blank line only these lead back into the files.
    fields = (*_SEARCH_FIELDS, "query_line", "entry_line")
    of_entries = output_columns(_other(entries, entries.columns), fields)[: -len(fields)]
    taken = [*fields, *of_entries]
    of_queries = output_columns(_other(queries, queries.columns), taken)[: -len(taken)]
    rows = (
        [
            *_cells(result, _SEARCH_FIELDS),
            queries.lines[result.query_row],
            None if result.entry_row is None else entries.lines[result.entry_row],
            *(
                [None] * len(of_entries)
                if result.entry_row is None
                else _other(entries, entries.cells[result.entry_row])
            ),
            *_other(queries, queries.cells[result.query_row]),
        ]
        for result in results
    )
    write_table(path, [*taken, *of_queries], rows)
    decisions = Counter(result.decision for result in results if result.rank == 0)
    message = "Of the queries, %d match an entry, %d need review, and for %d nothing matches."
    logger.info(message, decisions["match"], decisions["review"], decisions["no_match"])


def write_groups(path: str | None, texts: TextList, members: list[GroupMember]) -> None:
    fields = (*_GROUP_FIELDS, "line")
    others = output_columns(_other(texts, texts.columns), fields)[: -len(fields)]
    rows = (
        [*_cells(member, _GROUP_FIELDS), line, *_other(texts, cells)]
        for member, line, cells in zip(members, texts.lines, texts.cells, strict=True)
    )
    write_table(path, [*fields, *others], rows)
    logger.info("%s in %s.", counted(len(members), "text"), counted(len({member.group for member in members}), "group"))


def _cells(result: object, fields: Sequence[str]) -> list[object]:
    return [round(getattr(result, name), 6) if name == "score" else getattr(result, name) for name in fields]


def _other(texts: TextList, cells: Cells) -> list:
    """A row, or the header, without its text."""
    return [cell for name, cell in zip(texts.columns, cells, strict=True) if name != texts.text_column]

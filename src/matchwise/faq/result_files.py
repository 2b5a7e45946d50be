"""The tables that the `faq` commands write."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, fields

from matchwise.faq.results import Finding, Reply
from matchwise.tables.formats.messages import counted
from matchwise.tables.formats.output import output_columns, write_table
from matchwise.tables.texts import TextList

logger = logging.getLogger(__name__)

_REPLY_COLUMNS = ("decision", "score", "entry", "nearest", "answer", "confidence", "reason", "candidates")


def write_replies(path: str | None, queries: TextList, replies: Sequence[Reply]) -> None:
    rows = ([*cells, *_cells(reply)] for cells, reply in zip(queries.cells, replies, strict=True))
    write_table(path, output_columns(queries.columns, _REPLY_COLUMNS), rows)
    decisions = Counter(reply.decision for reply in replies)
    message = "Of the queries, %d match an entry, %d need review, and %d are out of scope."
    logger.info(message, decisions["match"], decisions["review"], decisions["no_match"])


def write_findings(path: str | None, findings: Sequence[Finding]) -> None:
    write_table(path, [field.name for field in fields(Finding)], map(astuple, findings))
    kinds = Counter(finding.kind for finding in findings)
    overlaps, misplaced = counted(kinds["overlap"], "overlap"), counted(kinds["misplaced"], "phrasing")
    logger.info("Found %s between entries, and %s that may be in the wrong entry.", overlaps, misplaced)


def _cells(reply: Reply) -> list[object]:
    ids = [candidate.id for candidate in reply.candidates]
    entry, answer = (reply.entry.id, reply.entry.answer) if reply.entry else (None, None)
    return [reply.decision, reply.score, entry, ids[0] if ids else None, answer, reply.confidence, reply.reason, ids]

"""The ranked outputs that the reward model learns from: a file's, or a matcher's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from matchwise.augmentation.llm.calls import Answer
from matchwise.augmentation.llm.filters import form_fault, meaning_fault, text_fault
from matchwise.augmentation.llm.parsing import parse_sentences
from matchwise.augmentation.llm.prompts import Prompts
from matchwise.errors import MatchwiseError
from matchwise.results import Pair
from matchwise.tables.columns import column_error, table_columns, text_rows
from matchwise.tables.formats.cells import as_number
from matchwise.tables.formats.messages import shown
from matchwise.tables.formats.output import write_table
from matchwise.tables.formats.rows import BadRows, Fault
from matchwise.tables.options import NO_OPTIONS, ReadOptions
from matchwise.tables.tables import open_table
from matchwise.training.generator.examples import likeness, prompts_for
from matchwise.training.generator.settings import MOST_OUTPUTS

_COLUMNS = ("text", "output", "rank")
_LONGEST_OUTPUT = 5000
# A sentence is wholly new once this share of its characters differs.
_NEW_ENOUGH = 0.3


@dataclass(frozen=True)
class Ranking:
    """A lower rank is better. Outputs of the same rank are not compared."""

    text: str
    outputs: list[str]
    ranks: list[float]


def ranked_by_matcher(
    answers: Mapping[str, Sequence[Answer]],
    prompts: Mapping[str, Prompts],
    score: Callable[[list[Pair]], Iterable[float]],
) -> list[Ranking]:
    """An output earns, for each sentence that was asked for, the probability of a match times how new its words are."""
    novelties = {
        (text, answer): _novelties(text, parse_sentences(answer).sentences[: prompts_for(text, prompts).paraphrases])
        for text, own in answers.items()
        for answer in own
    }
    pairs = list(dict.fromkeys((text, sentence) for (text, _), own in novelties.items() for sentence in own))
    scores = dict(zip(pairs, score(pairs) if pairs else [], strict=True))
    rankings = []
    for text, own in answers.items():
        merits = [sum(scores[text, one] * new for one, new in novelties[text, answer].items()) for answer in own]
        ranks = [1.0 + sum(other > merit for other in merits) for merit in merits]
        rankings.append(Ranking(text, [answer.text for answer in own], ranks))
    return rankings


def _novelties(text: str, sentences: Sequence[str]) -> dict[str, float]:
    """From 0 to 1, against the text and the earlier sentences. One that `augment` would drop is left out."""
    novelties: dict[str, float] = {}
    for sentence in sentences:
        if not (form_fault(text, sentence) or meaning_fault(text, sentence)):
            alike = max(likeness(seen, sentence) for seen in (text, *novelties))
            novelties.setdefault(sentence, min(1.0, (1 - alike) / _NEW_ENOUGH))
    return novelties


def write_rankings(path: Path, rankings: Sequence[Ranking], ranker: str) -> None:
    rows = (
        [ranking.text, output, int(rank), f"model-labelled by {ranker}"]
        for ranking in rankings
        for output, rank in zip(ranking.outputs, ranking.ranks, strict=True)
    )
    write_table(path, [*_COLUMNS, "source"], rows)


def read_rankings(path: str | Path, options: ReadOptions = NO_OPTIONS) -> list[Ranking]:
    ranked: dict[str, list[tuple[str, float]]] = defaultdict(list)
    with open_table(path, ReadOptions(encoding=options.encoding)) as table:
        named = {column.name.strip().lower(): column for column in table_columns(table)}
        if missing := [name for name in _COLUMNS if name not in named]:
            raise column_error(table, f"there is no column {missing[0]!r}", "Name the columns text, output and rank")
        bad_rows = BadRows(table, options.skip_bad_rows)
        for line, (text, output, rank), _ in text_rows(table, [named[name] for name in _COLUMNS], bad_rows):
            if (number := as_number(rank)) is None:
                bad_rows.add(line, Fault(f"the rank {shown(rank)} is not a number", "Give 1 to the best output"))
            elif fault := text_fault(text):
                bad_rows.add(line, Fault(f"the text is {fault}", "Give a short English or Chinese text"))
            elif len(output) > _LONGEST_OUTPUT:
                bad_rows.add(line, Fault(f"the output is over {_LONGEST_OUTPUT:,} characters", "Shorten it"))
            elif len(ranked[text]) == MOST_OUTPUTS:
                bad_rows.add(line, Fault(f"this text has over {MOST_OUTPUTS} outputs", "Delete the row"))
            else:
                ranked[text].append((output, number))
        bad_rows.report()
    rankings = [Ranking(text, [one for one, _ in own], [rank for _, rank in own]) for text, own in ranked.items()]
    if not any(len(set(ranking.ranks)) > 1 for ranking in rankings):
        raise MatchwiseError(f"{table.name}: no text has two outputs of different rank, so there is nothing to learn.")
    return rankings

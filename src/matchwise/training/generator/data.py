"""The generator's training data: texts with their known paraphrases, and ranked outputs for the reward model."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path
from random import Random

from matchwise.augmentation.llm.calls import Answer, parse_sentences
from matchwise.augmentation.llm.client import tally
from matchwise.augmentation.llm.filters import form_fault, letters_and_digits, meaning_fault, text_fault
from matchwise.augmentation.llm.prompts import Prompts
from matchwise.errors import MatchwiseError
from matchwise.results import Pair
from matchwise.tables.cells import as_number
from matchwise.tables.columns import ColumnChooser, text_rows
from matchwise.tables.messages import counted, shown
from matchwise.tables.options import ReadOptions
from matchwise.tables.output import write_table
from matchwise.tables.pairs import PairFile
from matchwise.tables.reader import open_table
from matchwise.tables.table import BadRows, Fault
from matchwise.text.languages import language_of, main_language
from matchwise.training.corpus.mining import connected
from matchwise.training.generator.arguments import MAX_OUTPUTS

logger = logging.getLogger(__name__)

# Without this limit, a group of thousands would cost the square of its size.
_MATCHES_TRIED = 20
# That is six letters, or two Chinese characters.
_OPENING_BYTES = 6
# A sentence counts as wholly new once this share of its characters differs.
_NEW_ENOUGH = 0.3
_RANKING_COLUMNS = ("text", "output", "rank")
_MAX_OUTPUT_CHARACTERS = 5000


@dataclass(frozen=True)
class ParaphraseExample:
    text: str
    paraphrases: list[str]


@dataclass(frozen=True)
class RankedOutputs:
    """A lower rank is better. Outputs of the same rank are not compared."""

    text: str
    outputs: list[str]
    ranks: list[float]


def prompts_for(text: str, prompts: Mapping[str, Prompts]) -> Prompts:
    return prompts[language_of(text) or "en"]


def training_examples(pairs: PairFile, prompts: Mapping[str, Prompts], seed: int) -> list[ParaphraseExample]:
    """A match of a match counts as a paraphrase too. A paraphrase that `augment` would drop is not taught.

    The best examples come first: those with as many paraphrases as the prompt asks for, then one from every group
    before a second from any, then those whose paraphrases are the most similar.
    """
    best = len(pairs.scheme.names) - 1 if pairs.scheme and set(pairs.labels) != {None} else None
    matches = [(a, b) for a, b, label in zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True) if label == best]
    texts = list(dict.fromkeys(text for pair in matches for text in pair))
    if main_language(texts) == "other":
        raise MatchwiseError(f"{pairs.name} is mostly in a language that `augment` refuses. Give English or Chinese.")
    position = {text: index for index, text in enumerate(texts)}
    groups = connected(len(texts), [(position[a], position[b]) for a, b in matches]) if matches else []
    random, placed, left_out = Random(seed), [], Counter[str]()
    for members in groups:
        group, found = [texts[index] for index in random.sample(members, len(members))], []
        for index, text in enumerate(group):
            wanted = prompts_for(text, prompts).paraphrases
            others = (group[(index + step) % len(group)] for step in range(1, min(len(group), _MATCHES_TRIED)))
            if fault := text_fault(text):
                left_out[fault] += 1
            elif paraphrases := list(islice(_usable(text, list(others)), wanted)):
                example = ParaphraseExample(text, paraphrases)
                found.append((len(paraphrases) < wanted, -_similarity(text, paraphrases[-1]), example))
            else:
                left_out["no match that opens in another way and passes augment's filters"] += 1
        for turn, (is_short, distance, example) in enumerate(sorted(found, key=lambda entry: entry[:2])):
            placed.append(((is_short, turn, distance), example))
    if not placed:
        raise MatchwiseError(
            f"{pairs.name} has no matching pair to learn from (texts left out: {tally(left_out)}). Give short English "
            "or Chinese texts that mean the same in other words."
        )
    logger.info("%s can be taught. Left out: %s.", counted(len(placed), "text"), tally(left_out))
    return [example for _, example in sorted(placed, key=lambda entry: entry[0])]


def _usable(text: str, others: Sequence[str]) -> Iterator[str]:
    """The most similar come first, since pairs are often labelled more loosely than a paraphrase must be.

    Each begins differently, since greedy decoding copies the rest of a text once it has copied its beginning.
    """
    openings = {_opening(text)}
    for other in sorted(others, key=lambda other: -_similarity(text, other)):
        other = " ".join(other.split())
        if _opening(other) in openings or text_fault(other) or form_fault(text, other) or meaning_fault(text, other):
            continue
        openings.add(_opening(other))
        yield other


def _opening(text: str) -> bytes:
    return letters_and_digits(text).encode()[:_OPENING_BYTES]


def _similarity(text: str, other: str) -> float:
    return SequenceMatcher(None, letters_and_digits(text), letters_and_digits(other)).ratio()


def rank_with_matcher(
    answers: Mapping[str, Sequence[Answer]],
    prompts: Mapping[str, Prompts],
    score: Callable[[list[Pair]], Iterable[float]],
) -> list[RankedOutputs]:
    """An output's merit is the sum, over its sentences, of the probability of a match times the sentence's novelty."""
    novelties = {
        (text, answer): _novelties(text, parse_sentences(answer)[: prompts_for(text, prompts).paraphrases])
        for text, outputs in answers.items()
        for answer in outputs
    }
    pairs = list(dict.fromkeys((text, sentence) for (text, _), found in novelties.items() for sentence in found))
    scores = dict(zip(pairs, score(pairs) if pairs else [], strict=True))
    rankings = []
    for text, outputs in answers.items():
        merits = [sum(scores[text, one] * new for one, new in novelties[text, answer].items()) for answer in outputs]
        ranks = [1.0 + sum(other > merit for other in merits) for merit in merits]
        rankings.append(RankedOutputs(text, [answer.text for answer in outputs], ranks))
    return rankings


def _novelties(text: str, sentences: Sequence[str]) -> dict[str, float]:
    """How far each sentence is from the text and the earlier ones, from 0 to 1, unless `augment` would drop it."""
    novelties: dict[str, float] = {}
    for sentence in sentences:
        if not (form_fault(text, sentence) or meaning_fault(text, sentence)):
            alike = max(_similarity(seen, sentence) for seen in (text, *novelties))
            novelties.setdefault(sentence, min(1.0, (1 - alike) / _NEW_ENOUGH))
    return novelties


def write_rankings(path: Path, rankings: Sequence[RankedOutputs], ranker: str) -> None:
    rows = (
        [ranking.text, output, int(rank), f"model-labelled by {ranker}"]
        for ranking in rankings
        for output, rank in zip(ranking.outputs, ranking.ranks, strict=True)
    )
    write_table(path, [*_RANKING_COLUMNS, "source"], rows)


def read_rankings(path: str | Path, options: ReadOptions) -> list[RankedOutputs]:
    outputs, ranks = defaultdict[str, list[str]](list), defaultdict[str, list[float]](list)
    with open_table(path, options) as table:
        columns = list(map(ColumnChooser(table).take, _RANKING_COLUMNS))
        bad_rows = BadRows(table, options.skip_bad_rows)
        for line, (text, output, rank), _ in text_rows(table, columns, bad_rows):
            if (number := as_number(rank)) is None:
                bad_rows.add(line, Fault(f"the rank {shown(rank)} is not a number", "Give 1 to the best output"))
            elif fault := text_fault(text):
                bad_rows.add(line, Fault(f"the text is {fault}", "Give a short English or Chinese text"))
            elif len(output) > _MAX_OUTPUT_CHARACTERS:
                bad_rows.add(line, Fault(f"the output is over {_MAX_OUTPUT_CHARACTERS:,} characters", "Shorten it"))
            elif len(outputs[text]) == MAX_OUTPUTS:
                bad_rows.add(line, Fault(f"this text has over {MAX_OUTPUTS} outputs", "Delete the row"))
            else:
                outputs[text].append(output)
                ranks[text].append(number)
        bad_rows.report()
    if not any(len(set(given)) > 1 for given in ranks.values()):
        raise MatchwiseError(f"{table.name}: no text has two outputs of different rank, so there is nothing to learn.")
    return [RankedOutputs(text, outputs[text], ranks[text]) for text in outputs]

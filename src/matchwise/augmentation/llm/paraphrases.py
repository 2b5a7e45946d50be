"""DASA's two stages of paraphrases (§3.2), as a dataset for `matchwise.augment` or a file for the command."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matchwise.augmentation.llm import filters
from matchwise.augmentation.llm.calls import LLM, parse_sentences
from matchwise.augmentation.llm.client import CallCounts, Client, open_llm, tally
from matchwise.augmentation.llm.filters import Cosines, Rewrite, form_fault
from matchwise.augmentation.llm.prompts import PromptChanges, Prompts, load_prompts
from matchwise.errors import MatchwiseError
from matchwise.matcher.inputs import checked_count, checked_pairs
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedder
from matchwise.tables.cells import as_number, as_string
from matchwise.tables.messages import counted
from matchwise.tables.names import is_label_name
from matchwise.tables.options import ReadOptions
from matchwise.tables.output import output_columns, write_table
from matchwise.tables.pairs import ADDED_COLUMNS, ORIGINAL_STAGE, PairFile
from matchwise.text.languages import LANGUAGE_NAMES, identify_language, language_of, main_language

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

_NONE = "NONE"


def augment(
    pairs: Iterable[Mapping[str, Any] | tuple[Any, ...]],
    llm: str | Path | LLM,
    *,
    llm_url: str | None = None,
    embedder: str | None = None,
    prompts: str | Path | Mapping[str, Any] | None = None,
    max_sentences: int | None = None,
) -> "Dataset":
    """Add matching pairs to training data, by DASA's two stages of LLM paraphrases.

    Split dev and test pairs off first: a paraphrase of one of their texts would leak it into training.

    Args:
        pairs: What `read_pairs` returns, rows with the same keys, or tuples of two texts and perhaps a label id.
        llm: A chat model's Hub id or folder, its name on the server at `llm_url`, or any object whose
            `chat(messages)` returns the answer as a string. Only a named model's answers are cached.
        llm_url: An OpenAI-compatible server, whose key is read from `OPENAI_API_KEY`. Without it, a named model
            runs on this machine.
        embedder: The sentence-transformers model of the similarity filter. By default, one for the texts' language.
        prompts: A YAML or JSON file, or a mapping, that replaces some of the prompts.
        max_sentences: Paraphrase only so many distinct sentences, starting with each row's first.

    Returns:
        A dataset of `text_a`, `text_b`, `label`, `source_row` and `stage`. The given pairs come first, with stage 0.
        Each new pair is a text and its paraphrase, with stage 1 or 2, and with the last label: the last class of a
        `ClassLabel` column, or else the highest id in `pairs`, and at least 1.

    Raises:
        MatchwiseError: An argument is wrong, or the LLM cannot be reached. The answers so far stay in the cache.
    """
    if isinstance(pairs, str | Path | Mapping) or not isinstance(pairs, Iterable):
        raise MatchwiseError(f"Got a {type(pairs).__name__} where pairs belong. Pass read_pairs(path), or a list.")
    rows = [_as_row(pair, position) for position, pair in enumerate(pairs)]
    job = Job(checked_pairs([row[:2] for row in rows]), prompts, max_sentences)
    new_pairs = job.run(open_llm(llm, llm_url), embedder).pairs

    from datasets import ClassLabel, Dataset, Features, Value

    label_type = pairs.features.get("label") if isinstance(pairs, Dataset) else None
    if isinstance(label_type, ClassLabel):
        last_label = label_type.num_classes - 1
    else:
        label_type, last_label = Value("int64"), max(1, *(label or 0 for _, _, label in rows))
    table = [
        *((*row, position, ORIGINAL_STAGE) for position, row in enumerate(rows)),
        *((new.source, new.text, last_label, new.source_row, new.stage) for new in new_pairs),
    ]
    types = {"text_a": Value("string"), "text_b": Value("string"), "label": label_type}
    features = Features(types | {name: Value("int64") for name in ADDED_COLUMNS})
    return Dataset.from_dict(dict(zip(features, map(list, zip(*table, strict=True)), strict=True)), features)


def _as_row(pair: object, position: int) -> tuple[Any, Any, int | None]:
    if isinstance(pair, Mapping) and all(name in pair for name in ADDED_COLUMNS):
        raise MatchwiseError("These pairs are augmented already. Pass the original ones: cached answers are reused.")
    cells = [pair.get(name) for name in ("text_a", "text_b", "label")] if isinstance(pair, Mapping) else pair
    if not isinstance(cells, tuple | list) or len(cells) not in (2, 3):
        raise MatchwiseError(f"Pair {position} is {pair!r:.80}. Give (text_a, text_b) or (text_a, text_b, label).")
    text_a, text_b, label = (*cells, None)[:3]
    if label is not None and not isinstance(label, Integral):
        raise MatchwiseError(f"The label of pair {position} is {label!r:.80}. Give an id, as read_pairs does, or None.")
    return text_a, text_b, None if label is None else int(label)


@dataclass
class Outcome:
    """The new pairs, in the order of their source rows, and counts of the calls and of what was dropped."""

    pairs: list[Rewrite] = field(default_factory=list)
    calls: CallCounts = field(default_factory=CallCounts)
    flawed_answers: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)

    def log(self) -> None:
        self.calls.log()
        logger.info("Flawed answers: %s.", tally(self.flawed_answers))
        stages = Counter(pair.stage for pair in self.pairs)
        rewrites = counted(len(self.pairs) + self.dropped.total(), "rewrite")
        logger.info("Kept %d of %s: %d from stage 1, %d from stage 2.", len(self.pairs), rewrites, stages[1], stages[2])
        logger.info("Dropped: %s.", tally(self.dropped))
        if not self.pairs:
            logger.warning("No pair was added. Try a larger chat model, and one that does not think first.")


class Job:
    """Paraphrases one set of pairs. The constructor checks the settings, and calls no model."""

    def __init__(
        self, pairs: Sequence[tuple[str, str]], prompts: PromptChanges = None, max_sentences: int | None = None
    ) -> None:
        self._pairs = pairs
        self._prompts = load_prompts(prompts)
        usable = _usable_sentences(pairs)
        self.sentences = usable if max_sentences is None else usable[: checked_count(max_sentences, "max_sentences")]
        logger.info("Paraphrasing %d of %s.", len(self.sentences), counted(len(usable), "distinct sentence"))

    def describe(self) -> str:
        """The dialogue on the first sentence of each language, and the number of calls."""
        dialogues, parts = self._dialogues(), []
        for language, dialogue in sorted({each.language: each for each in reversed(dialogues)}.items()):
            whole = dialogue.prompts.request(dialogue.text, ["(the LLM's answer)"] * len(dialogue.prompts.stage_2))
            parts.append(f"The dialogue on the first {LANGUAGE_NAMES[language]} sentence:")
            parts += [f"[{role}]\n{content}" for role, content in whole.turns]
        first, second = len(dialogues), sum(len(dialogue.prompts.stage_2) for dialogue in dialogues)
        total = f"At most {counted(first + second, 'call')}: {first:,} in stage 1, and up to {second:,} in stage 2."
        return "\n\n".join([*parts, f"{total} Cached answers need none."])

    def run(self, client: Client, embedder: str | None = None) -> Outcome:
        dialogues, outcome = self._dialogues(), Outcome()
        languages = {dialogue.language for dialogue in dialogues}
        # First, so that a wrong name is found before any call is paid for.
        cosines = _load_cosines(embedder, languages)
        thresholds = filters.find_thresholds(embedder, cosines, languages)
        _converse(dialogues, client, outcome)
        dialogues.sort(key=lambda dialogue: dialogue.row)
        rewrites = [rewrite for dialogue in dialogues for rewrite in dialogue.rewrites]
        outcome.pairs, outcome.dropped = filters.filter_rewrites(rewrites, self._pairs, cosines, thresholds)
        outcome.log()
        return outcome

    def _dialogues(self) -> "list[_Dialogue]":
        return [_Dialogue(text, row, language, self._prompts[language]) for text, row, language in self.sentences]


@dataclass
class _Dialogue:
    text: str
    row: int
    language: str
    prompts: Prompts
    answers: list[str] = field(default_factory=list)
    rewrites: list[Rewrite] = field(default_factory=list)

    @property
    def goes_on(self) -> bool:
        """A dialogue ends early if its first answer had no rewrite, or once the LLM repeats itself."""
        has_rewrite = any(form_fault(rewrite.source, rewrite.text) is None for rewrite in self.rewrites)
        is_stuck = self.answers[-1] != _NONE and self.answers[-1] in self.answers[:-1]
        return has_rewrite and not is_stuck and len(self.answers) <= len(self.prompts.stage_2)


def _converse(dialogues: list[_Dialogue], client: Client, outcome: Outcome) -> None:
    """All dialogues take each turn together, so that the back end has many calls to batch or overlap."""
    while dialogues:
        turn = len(dialogues[0].answers)
        requests = [dialogue.prompts.request(dialogue.text, dialogue.answers) for dialogue in dialogues]
        answers = client.ask(requests, outcome.calls, f"Stage 2, turn {turn}" if turn else "Stage 1")
        answered = [(dialogue, answer) for dialogue, answer in zip(dialogues, answers, strict=True) if answer]
        for dialogue, answer in answered:
            sentences = parse_sentences(answer)
            if answer.is_cut_off or not sentences:
                outcome.flawed_answers["cut off" if answer.is_cut_off else "no sentence"] += 1
            dialogue.rewrites += [Rewrite(dialogue.text, text, 2 if turn else 1, dialogue.row) for text in sentences]
            # Only what was understood goes back: it is shorter than the prose, and some servers refuse an empty turn.
            dialogue.answers.append(_as_turn(sentences))
        dialogues = [dialogue for dialogue, _ in answered if dialogue.goes_on]


def _as_turn(sentences: Sequence[str]) -> str:
    if len(sentences) == 1:
        return sentences[0]
    return "\n".join(f"{number}. {sentence}" for number, sentence in enumerate(sentences, 1)) or _NONE


def _usable_sentences(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, int, str]]:
    """Each text with its row and language. First texts come before second ones, so a cap reaches the most rows."""
    if not pairs:
        raise MatchwiseError("There are no pairs to augment. Pass at least one.")
    row_of: dict[str, int] = {}
    for side in (0, 1):
        for row, pair in enumerate(pairs):
            row_of.setdefault(pair[side], row)
    # The filters would miss a lost German "nicht". One short text may not show its language, so the others count too.
    is_foreign_file = main_language([text for text in row_of if language_of(text) == "en"]) == "other"
    sentences, left_out = [], Counter[str]()
    for text, row in row_of.items():
        language = language_of(text)
        if language == "en" and (is_foreign_file or identify_language(text) == "other"):
            left_out[filters.FOREIGN] += 1
        elif fault := filters.text_fault(text):
            left_out[fault] += 1
        else:
            sentences.append((text, row, str(language)))
    if not sentences:
        raise MatchwiseError(f"No text can be paraphrased ({tally(left_out)}). Give short English or Chinese texts.")
    if left_out:
        logger.warning("Texts that keep their rows but get no paraphrase: %s.", tally(left_out))
    return sentences


def _load_cosines(name: str | None, languages: set[str]) -> Cosines:
    # The Chinese default is multilingual, so it serves a mixed file too.
    embedder = Embedder.load(name or DEFAULT_EMBEDDERS["zh" if "zh" in languages else "en"])
    logger.info("The similarity filter uses %s.", embedder.name)
    return embedder.cosines


def write_augmented(path: str | Path, pairs: PairFile, new_pairs: Sequence[Rewrite], options: ReadOptions) -> None:
    """Writes the input's rows and then the new pairs, so that the file trains under the same `options`."""
    position = pairs.origin.table.columns.index
    text_a, text_b = map(position, pairs.origin.text_columns)
    label = position(pairs.origin.label_column) if pairs.origin.label_column else None
    columns, added = list(pairs.columns), list(ADDED_COLUMNS)
    if label is None:
        label = len(columns)
        added.insert(0, "label")
    elif options.label_column is None and not is_label_name(columns[label]):
        # It was known only by its values, which would no longer single it out beside our two columns of numbers.
        columns[label] = "label"
    columns = output_columns(columns, added)
    width = len(columns) - len(ADDED_COLUMNS)
    match = _match_cell(pairs, label, options)

    def rows() -> Iterator[list[object]]:
        for row, cells in enumerate(pairs.rows()):
            yield [*cells, *[None] * (width - len(cells)), row, ORIGINAL_STAGE]
        for new in new_pairs:
            # The other columns stay empty: an id or keywords would be wrong here, and `source_row` leads to them.
            filled = {text_a: new.source, text_b: new.text, label: match}
            yield [*map(filled.get, range(width)), new.source_row, new.stage]

    write_table(path, columns, rows())


def _match_cell(pairs: PairFile, label_position: int, options: ReadOptions) -> object:
    """The label of a new pair: the last class as the input mostly spells it, or the highest graded score."""
    cells = []
    if pairs.scheme is not None:
        last = len(pairs.scheme.names) - 1
        cells = [cell for cell, label in zip(pairs.cells[label_position], pairs.labels, strict=True) if label == last]
    if options.label_threshold is not None:
        return max(cells, key=lambda cell: as_number(as_string(cell)) or 0, default=options.label_threshold)
    if cells:
        return Counter(cells).most_common(1)[0][0]
    # A word, because a 1 would turn the -1 of unlabelled rows into a class.
    return options.label_order[-1] if options.label_order else "match"

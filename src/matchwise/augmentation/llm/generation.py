"""DASA's two-stage generation (§3.2): which sentences are asked about, the dialogue on each, and what came of it."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from matchwise.augmentation.llm.backends import CallCounts, Client, tally
from matchwise.augmentation.llm.filters import Cosines, Rewrite, filter_rewrites, form_fault, text_fault
from matchwise.augmentation.llm.parsing import parse_sentences
from matchwise.augmentation.llm.prompts import PromptChanges, Prompts, load_prompts
from matchwise.augmentation.llm.thresholds import find_thresholds
from matchwise.errors import MatchwiseError
from matchwise.tables.formats.messages import counted
from matchwise.text.languages import LANGUAGE_NAMES, language_of

logger = logging.getLogger(__name__)

_NONE = "NONE"


@dataclass(frozen=True)
class Sentence:
    text: str
    row: int
    language: str


@dataclass
class Outcome:
    """The new pairs, in the order of their source rows, and an account of everything else that was asked for."""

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
            logger.warning(
                "No pair was added. Try a larger chat model, and one that does not reason before it answers."
            )


class Job:
    """The work on one set of pairs. Making one checks the settings, and calls nothing."""

    def __init__(
        self, pairs: Sequence[tuple[str, str]], prompts: PromptChanges = None, max_sentences: int | None = None
    ) -> None:
        if max_sentences is not None and (type(max_sentences) is not int or max_sentences < 1):
            raise MatchwiseError(f"max_sentences is {max_sentences!r}. Give a whole number from 1, or None for all.")
        self._pairs = pairs
        self._prompts = load_prompts(prompts)
        usable = _usable_sentences(pairs)
        self.sentences = usable[:max_sentences]
        logger.info("Paraphrasing %d of %s.", len(self.sentences), counted(len(usable), "distinct sentence"))

    def describe(self) -> str:
        """The dialogue on the first sentence of each language, and the number of calls."""
        parts = []
        for language, sentence in sorted({each.language: each for each in reversed(self.sentences)}.items()):
            prompts = self._prompts[language]
            whole = prompts.request(sentence.text, ["(the LLM's answer)"] * len(prompts.stage_2))
            parts.append(f"The dialogue on the first {LANGUAGE_NAMES[language]} sentence:")
            parts += [f"[{role}]\n{content}" for role, content in whole.turns]
        first = len(self.sentences)
        second = sum(len(self._prompts[sentence.language].stage_2) for sentence in self.sentences)
        total = f"At most {counted(first + second, 'call')}: {first:,} in stage 1, and up to {second:,} in stage 2."
        return "\n\n".join([*parts, f"{total} Cached answers need none."])

    def run(self, client: Client, embedder: str | None = None) -> Outcome:
        languages = {sentence.language for sentence in self.sentences}
        # First, so that a wrong name is found before any call is paid for.
        cosines = _load_cosines(embedder, languages)
        thresholds = find_thresholds(embedder, cosines, languages)
        outcome = Outcome()
        dialogues = [_Dialogue(sentence, self._prompts[sentence.language]) for sentence in self.sentences]
        _converse(dialogues, client, outcome)
        dialogues.sort(key=lambda dialogue: dialogue.sentence.row)
        rewrites = [rewrite for dialogue in dialogues for rewrite in dialogue.rewrites]
        outcome.pairs, outcome.dropped = filter_rewrites(rewrites, self._pairs, cosines, thresholds)
        outcome.log()
        return outcome


@dataclass
class _Dialogue:
    sentence: Sentence
    prompts: Prompts
    answers: list[str] = field(default_factory=list)
    rewrites: list[Rewrite] = field(default_factory=list)

    @property
    def goes_on(self) -> bool:
        """More turns would only cost more after a first answer with no rewrite, or once the LLM repeats itself."""
        has_rewrite = any(form_fault(rewrite.source, rewrite.text) is None for rewrite in self.rewrites)
        is_stuck = self.answers[-1] != _NONE and self.answers[-1] in self.answers[:-1]
        return has_rewrite and not is_stuck and len(self.answers) <= len(self.prompts.stage_2)


def _converse(dialogues: list[_Dialogue], client: Client, outcome: Outcome) -> None:
    """All dialogues take each turn together, so that the back end has many calls to batch or overlap."""
    while dialogues:
        turn = len(dialogues[0].answers)
        requests = [dialogue.prompts.request(dialogue.sentence.text, dialogue.answers) for dialogue in dialogues]
        answers = client.ask(requests, outcome.calls, f"Stage 2, turn {turn}" if turn else "Stage 1")
        answered = [(dialogue, answer) for dialogue, answer in zip(dialogues, answers, strict=True) if answer]
        for dialogue, answer in answered:
            parsed = parse_sentences(answer)
            if parsed.flaw:
                outcome.flawed_answers[parsed.flaw] += 1
            source, stage = dialogue.sentence, 2 if turn else 1
            dialogue.rewrites += [Rewrite(source.text, text, stage, source.row) for text in parsed.sentences]
            # Only what was understood goes back: it is shorter than the prose, and some servers refuse an empty turn.
            dialogue.answers.append(_as_turn(parsed.sentences))
        dialogues = [dialogue for dialogue, _ in answered if dialogue.goes_on]


def _as_turn(sentences: Sequence[str]) -> str:
    if len(sentences) == 1:
        return sentences[0]
    return "\n".join(f"{number}. {sentence}" for number, sentence in enumerate(sentences, 1)) or _NONE


def _usable_sentences(pairs: Sequence[tuple[str, str]]) -> list[Sentence]:
    """Every row's first text comes before any second one, so that a cap on their number reaches the most rows."""
    row_of: dict[str, int] = {}
    for side in (0, 1):
        for row, pair in enumerate(pairs):
            row_of.setdefault(pair[side], row)
    sentences = []
    left_out: Counter[str] = Counter()
    for text, row in row_of.items():
        if fault := text_fault(text):
            left_out[fault] += 1
        else:
            sentences.append(Sentence(text, row, str(language_of(text))))
    if not sentences:
        raise MatchwiseError(f"No text can be paraphrased ({tally(left_out)}). Give short English or Chinese texts.")
    if left_out:
        logger.warning("Texts that keep their rows but get no paraphrase: %s.", tally(left_out))
    return sentences


def _load_cosines(name: str | None, languages: set[str]) -> Cosines:
    from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedder

    # The Chinese default is multilingual, so it serves a mixed file too.
    embedder = Embedder.load(name or DEFAULT_EMBEDDERS["zh" if "zh" in languages else "en"])
    logger.info("The similarity filter uses %s.", embedder.name)
    return embedder.cosines

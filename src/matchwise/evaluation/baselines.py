"""What a model must beat to be worth its training: the majority class, an embedder, a ready matcher and an LLM."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from matchwise.augmentation.llm.calls import Request, plain_text
from matchwise.augmentation.llm.client import CallCounts, Client, open_llm
from matchwise.augmentation.llm.prompts import delimited
from matchwise.calibration.thresholds import most_accurate_threshold
from matchwise.errors import MatchwiseError
from matchwise.evaluation.statistics import Figures, Flags, accuracy_of, auc, paired_p_value, sample
from matchwise.matcher.calibrate import optional_retriever
from matchwise.matcher.engine import Engine
from matchwise.matcher.loading import load_engine
from matchwise.matcher.recipe import SHIPPED, TUNED
from matchwise.models.embedders import Embedder
from matchwise.progress import progress
from matchwise.results import Pair
from matchwise.text.languages import LANGUAGES

logger = logging.getLogger(__name__)

Labels = NDArray[np.int64]

# The verdict comes first, so the reason after it need not be paid for.
_JUDGE_TOKENS = 12
# A verdict stands alone. "No idea" and "yes or no" hold none.
_VERDICT = re.compile(
    r"\W*(?:(?:answer|verdict|答案|回答|输出)\s*[:：]\W*)?"
    r"(?:(?P<match>yes|same|相同|是的?)|no|different|不同|不相同|不是|否)"
    r"""["'”]?[ \t]*(?:$|[\n.,;:!。，；：！–—]|- )""",
    re.IGNORECASE,
)

# The question, and two pairs with their answers.
_JUDGE_PROMPTS = {
    "en": (
        "Do these two texts mean the same? Start with Yes or No, then give the reason.",
        [
            (("How do I freeze my card?", "How do I unfreeze my card?"), "No. One locks the card, and one unlocks it."),
            (("When does the shop close?", "How late is the store open?"), "Yes. Both ask for the closing time."),
        ],
    ),
    "zh": (
        "下面两段文本是一个意思吗？请以“相同”或“不同”开头，然后说明理由。",
        [
            (("怎么冻结银行卡", "怎么解冻银行卡"), "不同。一个要停用卡，一个要恢复使用。"),
            (("商店几点关门", "店里营业到什么时候"), "相同。问的都是打烊时间。"),
        ],
    ),
}


@dataclass(frozen=True)
class Baselines:
    """The other models of an evaluation. The ready matcher and the LLM are slow, so each gets a sample of the pairs."""

    embedder: Embedder | None
    ready: Engine | None
    ready_pairs: int
    llm: Client | None
    llm_name: str | None
    llm_pairs: int

    @classmethod
    def load(
        cls,
        engine: Engine,
        texts: Sequence[str],
        embedder: str | None,
        ready_pairs: int,
        llm: str | None,
        llm_url: str | None,
        llm_pairs: int,
    ) -> Self:
        """Call this before any scoring, so that a wrong name costs no wait."""
        # An embedder that was tuned with the model is no baseline, so the language's default stands in for it.
        is_tuned = engine.cosine and str(engine.cosine.choice).startswith(TUNED)
        cosine = optional_retriever(replace(engine, signals={}) if is_tuned else engine, embedder, texts)
        if llm and not (language := LANGUAGES[engine.language_of(texts)]).has_rules:
            raise MatchwiseError(f"There are no prompts in {language.name} for the LLM judge. Leave --llm out.")
        client = open_llm(llm, llm_url) if llm else None
        ready = _ready_matcher(engine, texts) if ready_pairs else None
        return cls(cosine.embedder() if cosine else None, ready, ready_pairs, client, llm, llm_pairs)

    def measure(self, engine: Engine, pairs: Sequence[Pair], labels: Labels, predictions: Labels) -> Figures:
        """Each baseline's accuracy, beside that of the model's `predictions` on the same pairs."""
        best, is_right = len(engine.labels) - 1, predictions == labels
        figures = {"majority": _compared(labels == np.bincount(labels).argmax(), is_right)}
        if self.embedder:
            figures["embedder"] = embedder_baseline(self.embedder, pairs, labels, best, is_right)
        # The other two say only whether a pair is a match, so the model is held to no more than that.
        is_match = labels == best
        is_right = (predictions == best) == is_match
        if self.ready:
            rows = sample(range(len(pairs)), self.ready_pairs)
            with progress(len(rows), f"Asking {self.ready.name}") as advance:
                scores = self.ready.judge([pairs[row] for row in rows], advance).probabilities[:, -1]
            compared = _compared((scores >= 0.5) == is_match[rows], is_right[rows])
            figures["ready"] = {"name": self.ready.name, "auc": auc(scores, is_match[rows])} | compared
        if self.llm:
            rows = sample(range(len(pairs)), self.llm_pairs)
            language = engine.language_of([pairs[row][0] for row in rows])
            answers = judge([pairs[row] for row in rows], self.llm, language)
            # Both are compared on the pairs whose answer could be read. The rest are counted.
            verdicts = {row: answer for row, answer in zip(rows, answers, strict=True) if answer is not None}
            compared = _compared(is_match[list(verdicts)] == list(verdicts.values()), is_right[list(verdicts)])
            figures["llm"] = {"name": self.llm_name, "unparsed": answers.count(None)} | compared
        return figures


def embedder_baseline(
    embedder: Embedder, pairs: Sequence[Pair], labels: Labels, best_label: int, model_is_right: Flags
) -> Figures:
    """Each half of the pairs is classified by the cosine's most accurate thresholds on the other half."""
    cosines = embedder.cosines(pairs)
    is_first_half = np.random.default_rng(0).permutation(len(labels)) % 2 == 0
    predictions = np.zeros_like(labels)
    for half in (is_first_half, ~is_first_half):
        # The labels are ordered, so a class is the number of thresholds that the cosine passes.
        for label in range(1, best_label + 1):
            predictions[half] += cosines[half] > most_accurate_threshold(cosines[~half], labels[~half] >= label)
    figures = {"name": embedder.name, "auc": auc(cosines, labels == best_label)}
    return figures | _compared(predictions == labels, model_is_right)


def judge(pairs: Sequence[Pair], client: Client, language: str) -> list[int | None]:
    """DASA's two-shot baseline. 1 is a match, 0 is none, and None is a failed call or an answer with no verdict."""
    counts = CallCounts()
    answers = client.ask([_judge_request(pair, language) for pair in pairs], counts, "Judging")
    counts.log()
    verdicts = [_VERDICT.match(plain_text(answer)) if answer else None for answer in answers]
    return [int(verdict["match"] is not None) if verdict else None for verdict in verdicts]


def _judge_request(pair: Pair, language: str) -> Request:
    question, shots = _JUDGE_PROMPTS[language]
    turns = []
    for texts, answer in [*shots, (pair, "")]:
        turns += [("user", "\n".join([question, *map(delimited, texts)])), ("assistant", answer)]
    return Request(tuple(turns[:-1]), _JUDGE_TOKENS)


def _ready_matcher(engine: Engine, texts: Sequence[str]) -> Engine | None:
    if (name := f"ready-{engine.language_of(texts)}") not in SHIPPED:
        logger.info("There is no ready matcher for this language to compare with.")
        return None
    try:
        return None if engine.name == name else load_engine(name)
    except MatchwiseError as error:
        logger.warning("Going on without %s, which only a baseline uses. %s", name, error)
        return None


def _compared(is_right: Flags, model_is_right: Flags) -> Figures:
    return accuracy_of(is_right) | {
        "model_accuracy": accuracy_of(model_is_right)["accuracy"],
        "wins": bool(is_right.sum() > model_is_right.sum()),
        "p_value": paired_p_value(is_right, model_is_right),
    }

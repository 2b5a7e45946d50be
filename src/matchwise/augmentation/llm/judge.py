"""DASA's baseline: an LLM that has seen two examples says whether a pair matches."""

import logging
import re
from collections.abc import Sequence

from matchwise.augmentation.llm.calls import Answer, Request, plain_text
from matchwise.augmentation.llm.client import CallCounts, Client
from matchwise.augmentation.llm.prompts import delimited
from matchwise.tables.messages import counted

logger = logging.getLogger(__name__)

# The verdict comes first, so the reason after it need not be paid for.
_MAX_TOKENS = 12
# A verdict stands alone. "No idea" and "yes or no" hold none.
_VERDICT = re.compile(
    r"\W*(?:(?:answer|verdict|答案|回答|输出)\s*[:：]\W*)?"
    r"(?:(?P<match>yes|same|相同|是的?)|no|different|不同|不相同|不是|否)"
    r"""["'”]?[ \t]*(?:$|[\n.,;:!。，；：！–—]|- )""",
    re.IGNORECASE,
)

# The question, and two pairs with their answers.
_PROMPTS = {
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


def judge(pairs: Sequence[tuple[str, str]], client: Client, language: str) -> list[int | None]:
    """1 for a match and 0 for none. None where the call failed or its answer has no clear verdict."""
    counts = CallCounts()
    answers = client.ask([_request(pair, language) for pair in pairs], counts, "Judging")
    counts.log()
    verdicts = [_verdict(answer) if answer else None for answer in answers]
    if unclear := verdicts.count(None) - answers.count(None):
        logger.warning("No clear verdict in %d of %s.", unclear, counted(len(answers), "answer"))
    return verdicts


def _request(pair: tuple[str, str], language: str) -> Request:
    question, shots = _PROMPTS[language]
    turns = []
    for texts, answer in [*shots, (pair, "")]:
        turns += [("user", "\n".join([question, *map(delimited, texts)])), ("assistant", answer)]
    return Request(tuple(turns[:-1]), _MAX_TOKENS)


def _verdict(answer: Answer) -> int | None:
    verdict = _VERDICT.match(plain_text(answer))
    return int(verdict["match"] is not None) if verdict else None

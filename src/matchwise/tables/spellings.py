"""The ways in which people spell a label."""

import re

from matchwise.tables.formats.cells import as_number, as_string
from matchwise.text.cleaning import normalized

# As `spelling` gives them: the last two are a database dump's \N and a dash.
UNLABELLED = frozenset({"", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "\\n", "_"})

_LONGEST_LABEL = 200

# Answers to "do they match?", which say the same however they are mixed.
_PLAIN_MATCH = "1 yes y true t positive pos 是 是的 对 真 正 正例 正样本 correct 正确 正確 對 ✓ ✔ √"
_PLAIN_NO_MATCH = "0 no n false f negative neg 否 不是 不 错 假 负 负例 负样本 incorrect 错误 錯誤 錯 ✗ ✘ ×"

# Descriptions of a pair. Each string is one word with its forms. Two of them on one side, such as "similar" and
# "duplicate", may be two degrees of match, so `description` lets the caller tell them apart.
_MATCH_WORDS = (
    "match matches matched matching 匹配",
    "duplicate duplicates duplicated dup 重复 重複",
    "paraphrase paraphrases 复述 複述",
    "same identical 相同 一致 一样 一樣",
    "equivalent equal synonymous 等价 同义 等價 同義",
    "similar 相似 类似 類似 相近",
    "related relevant 相关 相關",
    "entailment 蕴含",
)
_NO_MATCH_WORDS = {
    "mismatch": "match",
    "unmatched": "match",
    "unique": "duplicate",
    "distinct": "duplicate",
    "different": "same",
    "diff": "same",
    "不同": "same",
    "dissimilar": "similar",
    "unrelated": "related",
    "irrelevant": "related",
    "无关": "related",
    "無關": "related",
}
_NEGATIONS = ("not_", "not", "non_", "non", "no_", "no", "not_a_", "不", "非")


def _vocabulary() -> dict[str, tuple[int, str | None]]:
    words: dict[str, tuple[int, str | None]] = dict.fromkeys(_PLAIN_MATCH.split(), (1, None))
    words |= dict.fromkeys(_PLAIN_NO_MATCH.split(), (0, None))
    words |= {word: (0, stem) for word, stem in _NO_MATCH_WORDS.items()}
    for forms in map(str.split, _MATCH_WORDS):
        for form in forms:
            words |= {prefix + form: (1, forms[0]) for prefix in ("", "is_")}
            words |= {negation + form: (0, forms[0]) for negation in _NEGATIONS}
    return words


_TWO_CLASS_WORDS = _vocabulary()


def spelling(cell: object) -> str:
    """One form for all the ways to type a label: `1.0` is `1`, and `Not Duplicate` is `not_duplicate`."""
    text = as_string(cell)
    if len(text) > _LONGEST_LABEL:
        return text
    number = as_number(text)
    if number is not None:
        return str(int(number)) if number.is_integer() else repr(number)
    return re.sub(r"[\s_-]+", "_", normalized("NFKC", text).casefold())


def two_class_id(spelled: str) -> int | None:
    """1 for an ordinary word for a match, 0 for one for no match, and None for anything else."""
    return _TWO_CLASS_WORDS.get(spelled, (None, None))[0]


def description(spelled: str) -> str | None:
    """Which describing word a two-class label is a form of; None for a plain yes or no."""
    return _TWO_CLASS_WORDS.get(spelled, (None, None))[1]


def is_value(cell: object) -> bool:
    """Whether a cell is a number or a two-class word, and so more like a label or an id than a text."""
    spelled = spelling(cell)
    return spelled in _TWO_CLASS_WORDS or as_number(spelled) is not None


def is_label(cell: str) -> bool:
    """Whether a cell is a value, or a mark such as NA that stands in for one."""
    return is_value(cell) or spelling(cell) in UNLABELLED - {""}

"""Single cells: as text, as numbers and as labels, and guarded against being run as a spreadsheet formula."""

import ast
import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from matchwise.extras import import_extra
from matchwise.tables.messages import shown
from matchwise.tables.table import MAX_TEXT_CHARACTERS, Fault
from matchwise.text.cleaning import clean, normalized

# A comma before exactly three digits may group thousands, so it is no decimal comma unless a zero leads.
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,(?!\d{3}$)\d+)?|0,\d+|\.\d+)(e[+-]?\d{1,3})?", re.IGNORECASE | re.ASCII)
_LONGEST_NUMBER = 40
# Apostrophes in front are guarded too, so that `unguard` undoes `guard` for every text.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
_COMBINING_ACCENT = re.compile("[\u0300-\u036f]")
# A list in a CSV or a sheet is a string, as JSON or Python spells it.
SPELLED_LIST = re.compile(r"""\[\s*(["'].*["']\s*)?\]""", re.DOTALL)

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


class SheetError(str):
    """What Excel shows in place of a cell's value, such as #NAME?, as opposed to a text that reads the same."""


class Link(str):
    """The text of a workbook's cell that links to `address`."""

    address: str


@dataclass(frozen=True, slots=True)
class SheetNumber:
    """A workbook's number or date with its format. Labels use the value, and texts use what the sheet shows."""

    value: object
    number_format: str

    def __str__(self) -> str:
        return str(self.value)

    def as_shown(self) -> str:
        xlfmt = import_extra("xlfmt", "excel", "A formatted number in an xlsx file")
        value = self.value / timedelta(days=1) if isinstance(self.value, timedelta) else self.value
        try:
            return str(xlfmt.format_value(value, self.number_format)).strip()
        except (ValueError, ArithmeticError):
            return str(self)  # Excel shows only ### for a value that is too large for its format.


def as_string(cell: object) -> str:
    """A cell of any format as a trimmed string; a missing value is empty."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(cell)


def as_shown(cell: object) -> object:
    """A cell that is given to a reader, such as an answer: a number in its format, and a link with its address."""
    if isinstance(cell, Link) and cell.address.removeprefix("mailto:").rstrip("/") not in cell:
        return f"{cell.strip()} ({cell.address})"
    return cell.as_shown() if isinstance(cell, SheetNumber) else cell


def as_text(cell: object, column: str) -> str:
    """A cell as the text to match: as typed, but trimmed and with its accents composed."""
    if type(cell) is str:
        text = cell.strip()
    elif isinstance(cell, SheetError):
        raise Fault(f"column {shown(column)} holds the Excel error {cell}", "Type the text there again")
    elif isinstance(cell, list | dict | bytes):
        raise Fault(f"column {shown(column)} holds {shown(cell)}, which is not a text", "Put one text there")
    else:
        text = cell.as_shown() if isinstance(cell, SheetNumber) else as_string(cell)
    if not text or (not text[0].isalnum() and not clean(text)):
        raise Fault(f"the text in column {shown(column)} is empty", "Fill it in or delete the row")
    if len(text) > MAX_TEXT_CHARACTERS:
        length = f"{len(text):,} characters, past the limit of {MAX_TEXT_CHARACTERS:,}"
        raise Fault(f"the text in column {shown(column)} has {length}", "Shorten it")
    return normalized("NFC", text) if _COMBINING_ACCENT.search(text) else text


def as_list(cell: object, column: str) -> list[object] | None:
    """The items of a cell that is a list, or that spells one as JSON or pandas does. None for any other cell."""
    if not isinstance(cell, str) or not SPELLED_LIST.fullmatch(text := cell.strip()):
        return cell if isinstance(cell, list) else None
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, RecursionError):
        # NumPy writes no commas, and Python would join its texts into one.
        if not re.search(r"""["']\s+["']""", text):
            return list(ast.literal_eval(text))
    raise Fault(f"column {shown(column)} holds a list that is not JSON", "Save the file as JSON Lines")


def as_number(text: str) -> float | None:
    """The value of `1`, `1.0`, `1,0`, `1e0` or a full-width `１`, and None for anything else."""
    if len(text) > _LONGEST_NUMBER:
        return None
    text = normalized("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def guard(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run. A plain negative number is left as one."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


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


def is_blank(cell: object) -> bool:
    """Whether a cell is empty, or holds what programs write for a missing value. "None" may be an answer."""
    text = as_string(cell)
    return not clean(text) or (spelling(text) in UNLABELLED - {"none"} and not isinstance(cell, SheetError))

"""Finds the negators in a sentence, whatever a segmenter makes of it. Their number is z in DASA's Eq. 8."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .segmenters import morphemes
from .words import HAN_RANGE, Span, places

# Modern and classical, in simplified and traditional characters.
_NEGATORS = "不 没 沒 别 別 未 无 無 非 勿 毋 弗 莫 否 甭 冇"
_COMPOUNDS = """
没有 沒有 没法 没能 没办法 木有 不能 不是 不会 不要 不用 不可 不必 不曾 不得 无法 無法 无需 无须 未能 未曾 未必 尚未
从未 毫无 并非 绝非 请勿 切勿 切莫 休想
"""
# Each of these holds a negator's character and negates nothing.
_EXCEPTIONS = """
非常 非洲 南非 东非 西非 北非 非凡 非典 非得 非诚勿扰 除非 莫非 无非 是非题 韩非
未来 未來 未免 未央 未知数
不错 不錯 不过 不過 不管 不论 不但 不仅 不然 不如 不禁 不断 不久 不少 不锈钢 不动产 不客气 不好意思 不得了 不得已
对不起 對不起 了不起 差不多 说不定 怪不得 恨不得 巴不得 要不 动不动 前不久
无锡 無錫 无线 無線 无论 無論 无聊 无奈 无数 无比 无疑 无花果 无人机 无所谓 南无
区别 區別 别人 別人 别的 別的 别处 别墅 别名 别称 别致 别扭 别克 别针 别家 特别 特別 分别 分別 性别 性別 级别 級別 类别
類別 识别 識別 辨别 鉴别 差别 告别 离别 送别 道别 个别 派别 甄别 判别 永别 错别字
没收 沒收 淹没 沉没 埋没 吞没 覆没 没落 没关系
莫名 莫斯科 莫过于 莫大 莫言 阿莫西林 莫西沙星
是否 能否 可否 与否 有否 会否 否则 有无
弗兰克 弗洛伊德 哈弗 弗雷
"""
# Longer than an exception or a compound that starts them, so they win: the marked characters are what counts.
_PHRASES = """
[没]收到 [没]收货 [没]收款 [没]收入 [没]收益 [没]收录 [不]得[不] [不]过期 [不]过关 [不]过审 [不]过来 [不]过去 [不]管用
通[不]过 审核[不]过 要[不]到 要[不]回 要[不]了 [不]如意 [不]少于 [未]来得及 有[无法] 有[无]效
[没]收验 [没]收短 只要[不] 需要[不] 主要[不] 这个[别] 那个[别]
"""

_HAN = f"[{HAN_RANGE}]"
_CLAUSE_END = r"(?=[啊呀呢]?\s*(?:[?？,，。.!！]|$))"
_QUESTION_FORMS = (
    # A-not-A: 能不能, 有没有, 可以不可以. But 还没还 is "still not repaid".
    rf"(?![不没沒还還])(?P<verb>{_HAN}{{1,2}})[不没沒木](?P=verb)"
    # A closing 没 or 不 asks, unless the word before makes it an answer: 到账了没, but 我还没.
    rf"|(?<={_HAN})(?<![我你他她还還都也就并绝决偏才么麼啥不])[不没沒否]{_CLAUSE_END}"
    rf"|(?<=[了过過])[没沒]有{_CLAUSE_END}"
)
_ENGLISH = (
    r"(?i)\b(?P<exception>not\s+only|or\s+not(?=\s*(?:[?.,!]|$))|whether\s+or\s+not|no\s+matter|no\s*\.\s*\d)"
    r"|n['’]t\b"
    r"|\b(?:not|no|never|none|nothing|nobody|nowhere|neither|without|cannot|unable|non"
    r"|(?:ca|wo|ai|do|does|did|is|are|was|were|has|have|had|could|would|should)nt)\b"
)
# By standard form, under which ません ends in ず. 少ない and 危ない are single morphemes, and none of these.
_JAPANESE_WORDS = ("ない", "無い", "ず", "まい", "なし", "無し")
_JAPANESE_PREFIXES = ("不", "未", "非", "無")
_JAPANESE_IDIOMS = (
    "す[みい]ません|申し訳(?:ない|ありません|ございません)|かも(?:しれ|知れ)(?:ない|ません)|に違い(?:ない|ありません)"
    # Must.
    "|な(?:ければ|くては|くちゃ|きゃ|いと)(?:な[らり]|いけ)(?:な[いかく]|ません)"
    # A polite request, or a tag question. から is "because".
    "|(?:(?:もらえ|いただけ|頂け|くれ|ください)(?:ません|ない)(?:でしょう)?|じゃない(?:です)?)か(?!ら)"
)


@dataclass(frozen=True)
class Negators:
    """The rules, as data. A checkpoint stores its own, so better ones can follow without changing its scores.

    Args:
        entries: Chinese words for longest match, with brackets around each negator that they hold.
        question_forms: A pattern for the Chinese forms that ask with a negator and negate nothing.
        english: A pattern for English negators, whose group `exception` takes what only looks like one.
        japanese_words: The morphemes that negate, and `japanese_prefixes` those that do so as prefixes.
        japanese_idioms: A pattern for the phrases in which they do not.
    """

    entries: list[str]
    question_forms: str
    english: str
    japanese_words: Sequence[str] = ()
    japanese_prefixes: Sequence[str] = ()
    japanese_idioms: str = ""

    def find(self, text: str) -> list[Span]:
        """The spans of the negators in `text`, in order. A double negative gives two."""
        # Blanked rather than cut out, so that offsets hold.
        statement = re.sub(self.question_forms, lambda question: " " * len(question[0]), text)
        spans = [
            (entry.start() + start, entry.start() + end)
            for entry in self._longest_entry.finditer(statement)
            for start, end in self._spans_in_entry[entry[0]]
        ]
        spans += [word.span() for word in re.finditer(self.english, text) if not word["exception"]]
        return sorted(spans)

    def find_japanese(self, text: str) -> list[Span]:
        """In place of `find`, whose Chinese negators are in many plain Japanese words, such as 無料 and 別."""
        idioms = places(idiom.span() for idiom in re.finditer(self.japanese_idioms, text))
        return [
            (start, end)
            for start, end, _, standard, tags in morphemes(text, "A")
            if start not in idioms
            and standard in (self.japanese_prefixes if tags[0] == "接頭辞" else self.japanese_words)
        ]

    def find_question_forms(self, text: str) -> list[Span]:
        return [question.span() for question in re.finditer(self.question_forms, text)]

    @cached_property
    def _spans_in_entry(self) -> dict[str, list[Span]]:
        return {
            re.sub(r"[][]", "", entry): [
                (mark.start() - 2 * index, mark.end() - 2 * index - 2)
                for index, mark in enumerate(re.finditer(r"\[.+?\]", entry))
            ]
            for entry in self.entries
        }

    @cached_property
    def _longest_entry(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted(self._spans_in_entry, key=len, reverse=True))))


NEGATORS = Negators(
    [*(f"[{word}]" for word in (_NEGATORS + _COMPOUNDS).split()), *_EXCEPTIONS.split(), *_PHRASES.split()],
    _QUESTION_FORMS,
    _ENGLISH,
    list(_JAPANESE_WORDS),
    list(_JAPANESE_PREFIXES),
    _JAPANESE_IDIOMS,
)

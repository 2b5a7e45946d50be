"""What a column's name says about its role, in English, Chinese and Japanese."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from matchwise.tables.cells import description, spelling, two_class_id
from matchwise.text.cleaning import normalized
from matchwise.text.languages import UNSPACED_RANGE

# A "group_id" or an "intent" names an FAQ's entry. A "group" or a "label" may do so, and an "id" may only number rows.
# A yes under an "off" name, or a no under an "on" name, takes a row out of use. A "comment" may be notes or a text.
Role = Literal[
    "question", "variants", "answer", "title", "category", "notes", "comment", "other",
    "group_id", "intent", "group", "label", "id", "off", "on", "status",
]  # fmt: skip


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_TEXT_STEMS = _words(
    "text txt sentence sent sen s question ques q query string str title utterance phrase seq "
    "句子 句 文本 问题 问句 问 语句 标题 问法 查询 問題 問句 語句"
)
_SINGLE_TEXTS = (_TEXT_STEMS - {"s", "str", "seq", "sen", "sent", "句"}) | _words(
    "texts sentences questions queries entry content 内容 标准问 标准问题 質問"
)
# Names that people make up, such as "Customer question" or 候选问题: any of the first words, then one of the second.
_DESCRIBED_TEXT = re.compile(
    "(new|old|earlier|existing|original|orig|customer|user|faq|standard|canonical|reference|similar|candidate|matched"
    "|duplicate|source|target|ticket|issue|question|新|旧|原|原始|历史|已有|用户|客户|标准|候选|相似|扩展|知识库|工单|问题)*"
    "(question|query|text|sentence|ticket|subject|summary|title|message|wording|description|utterance"
    "|问题|问法|问句|提问|说法|句子|文本|标题|内容|描述|工单)"
)
_OF_A_TICKET = "(ticket|issue|bug|case|request|incident|problem|email|工单|问题)?"
_TITLE = re.compile(
    f"{_OF_A_TICKET}(title|subject|summary|headline|shortdescription|标题|標題|主题|摘要|件名|タイトル)"
)
_BODY = re.compile(f"{_OF_A_TICKET}(body|description|details?|content|text|message|描述|内容|內容|详情|正文|本文)")
_SIDES = (
    ("1", "2", "3"),
    ("0", "1", "2"),
    ("a", "b", "c"),
    ("一", "二", "三"),
    ("甲", "乙", "丙"),
    ("one", "two", "three"),
    ("first", "second", "third"),
    ("left", "right", None),
)
_HALVES = frozenset(
    name
    for stem in _TEXT_STEMS
    for first, second, _ in _SIDES
    for side in (first, second)
    for name in (stem + side, side + stem)
)
NAMED_PAIRS = (
    ("premise", "hypothesis"),
    ("text", "textpair"),
    ("anchor", "positive"),
    ("query", "candidate"),
    ("question", "candidate"),
    ("question", "similarquestion"),
    ("source", "target"),
    ("original", "paraphrase"),
    ("sentence", "paraphrase"),
    ("text", "paraphrase"),
    ("标准问", "相似问"),
    ("标准问题", "相似问题"),
    ("问题", "相似问题"),
    ("标准问", "扩展问"),
    ("原句", "改写句"),
)
# A name of an earlier tier wins: a file of our own predictions has both `label` and `score`.
LABEL_TIERS = (
    _words("label labels goldlabel gold groundtruth 标签 標籤 标注"),
    _words(
        "isduplicate duplicate isdup ismatch match issimilar similar issame same isparaphrase quality "
        "是否相似 是否匹配 是否重复 是否相同 是否同义 是否一致 相似 匹配"
    ),
    _words("verdict judgment judgement 判断 判定 人工判断 人工标注 标注结果"),
    _words("score similarity similarityscore relatednessscore sim 相似度 分数 得分 评分"),
)
# These may as well hold a topic or a text, so they are a label only where the values look like one.
VAGUE_LABELS = frozenset({"target", "class", "y", "类别", "结果"})
# These hold small numbers or yes and no, and say nothing about a match.
NOT_LABELS = _words(
    "priority severity urgent urgency resolved solved closed reviewed checked votes count rank fold "
    "优先级 紧急 是否紧急 是否解决 已解决 次数"
)
# What `matchwise predict` adds to a file is a model's answer, and no label.
RESULTS = frozenset({"score", "prediction", "decision", "truncated"})
_ASKED = (
    "question|query|phrasing|phrase|utterance|wording|example|sentence|text|问题|问法|问句|说法|問題|問法|问|問|質問"
)
_ANSWERED = "answer|response|reply|答案|回答|回复|答复|解答|回覆|答覆|话术|答え"
# The first that fits a name is its role.
_ROLES: dict[Role, str] = {
    "notes": "notes?|remarks?|备注|備註",
    "comment": "comments?|说明",
    "other": f"(counter|negative|related|followup|suggested|next|反例|负例|排除|关联|相关|推荐)(({_ASKED})s?)?"
    "|negatives|keywords?|tags|关键词|关键字|sources?|urls?|links?|metadata|fields|language|lang",
    "off": "(is)?(disabled|inactive|archived|deleted|draft|hidden)|(是否|已)?(停用|禁用)",
    "on": "(is)?(enabled|active|published)|(是否|已)?(启用|生效|发布)",
    "status": "(faq|entry|article|publish|publication)?(status|state)|(发布|启用|知识)?(状态|狀態)|ステータス|状態",
    "group_id": "(faq|intent|group|cluster|answer|entry|qna|qa|意图|知识点?|标准问题?)(id|no|number|编号)|组号",
    "intent": "intent(name|label)?|意图(名称?)?|知识点(名称)?",
    "variants": "(similar|alternat(e|ive)|alt|other|additional|extra|extended|training|sample|example"
    f"|相似|扩展|擴展|类似|類似|同义|其他)({_ASKED})s?|(question)?(variant|variation|paraphrase|alternat(e|ive)|alt)s?"
    "|(question|phrasing|phrase|utterance|wording|example|pattern|synonym)s|queries|aliases|indexes",
    "question": f"(faq|main|primary|standard|canonical|user|customer|标准|標準|常见|用户|客户|主)?"
    f"({_ASKED})(text|内容|描述)?|q|prompt|pattern|instruction|input|frequentlyaskedquestions?|提问",
    "answer": f"(faq|bot|standard|canned|机器人|标准|標準|客服|默认)?({_ANSWERED})s?(text|html|内容)?"
    "|a|ans|replies|completion|output|solution|resolution|答|解决方案",
    "title": "(faq|entry)?(title|name)|heading|(知识)?(标题|標題)|名称",
    "group": "group|cluster|faq|分组",
    "label": "label|tag|class|entry|标签|標籤",
    "category": "(sub)?(category|categories|topic|section|department|product)"
    "|([一二三]级|问题|所属)?(分类|分類|类别|類別|类目)|主题|カテゴリー?",
}
_NOTE = re.compile(r"\s*[(（\[【].*")
_FAQ_NAMES = _words(
    "answer answers response responses reply completion intent patterns utterances examples variants phrasings "
    "indexes prompt category 答案 回答 回复 相似问 扩展问 分类 質問 答え"
)
_TRIPLET_ROLES = {
    "query": re.compile("anchor|query|question|sentence|text|sent0|问题|标准问题?|查询|句子|原句"),
    "match": re.compile(r"(pos|positives?|正例|正样本)\d*|sent1"),
    "no_match": re.compile(r"(hard|难)?(neg|negatives?|负例|负样本)\d*"),
}
_BRACKETS = re.compile(r"(?<=\S)\s*[(（\[【]([^()（）\[\]【】]*)[)）\]】][\s*]*$")
# Other words in brackets may tell two columns apart, as in `label (old)`.
_HOW_TO_FILL_IN = re.compile(
    r"required|optional|mandatory|characters|separated|yes */ *no|\d *([=:：/~-]|or|或|为|表示)"
    "|必填|选填|可选|必选|必须|可空|留空|填写|最多|不超过|以内|分隔|是/否",
    re.IGNORECASE,
)
_DIGIT_MEANS = re.compile(r"(?<![\d.])([01]) *(?:[=:：]|为|表示) *([^\d,，;；、/]+)")
_ID_WORDS = frozenset({"id", "ids", "idx", "index", "qid", "pid", "sid", "uid", "uuid", "guid", "unnamed", "rowid"})
_ID_NAMES = frozenset({"", "no", "nr", "num", "number", "row", "key", "pairid", "faqid", "groupid", "textid"})
_SPEAKS_OF_TEXT = re.compile("question|sentence|text|query|message|title|问题|句|文本|标题", re.IGNORECASE)
_ASKS_FOR_LABEL = re.compile(r"是否..|(is|are|do|does) .+\?$", re.IGNORECASE)
_WORD, _UNSPACED = re.compile(rf"[^\W\d{UNSPACED_RANGE}]+"), re.compile(f"[{UNSPACED_RANGE}]")
_LONGEST_NAME = 40
# Any cell may be tried as a name, however long it is.
_MOST_READ = 200
_ID_ENDINGS = ("编号", "序号", "索引", "行号", "編號", "序號")


def name_key(name: str) -> str:
    """One form for `Sentence 1`, `sentence_1`, `SENTENCE1` and `Sentence 1 (required)`."""
    return "".join(filter(str.isalnum, normalized("NFKC", _without_advice(name)).casefold()))


def _without_advice(name: str) -> str:
    name = name[:_MOST_READ]
    note = _BRACKETS.search(name)
    return name[: note.start()] if note and _HOW_TO_FILL_IN.search(note[1]) else name


def is_id_name(name: str) -> bool:
    key = name_key(name)
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", _without_advice(name))
    return key in _ID_NAMES or key.endswith(_ID_ENDINGS) or any(word.lower() in _ID_WORDS for word in words)


def is_label_name(name: str) -> bool:
    return any(name_key(name) in tier for tier in LABEL_TIERS)


def asks_for_label(name: str) -> bool:
    """Whether a name is a question that a column of labels would answer, such as "Is it a duplicate?"."""
    return bool(_ASKS_FOR_LABEL.match(name[:_MOST_READ]))


def is_negated_label_name(name: str) -> bool:
    """Whether a yes under this name, such as `is_different` or `label (0 = same)`, means no match."""
    meanings = _DIGIT_MEANS.findall(name[:_MOST_READ])
    if any(two_class_id(spelling(word.strip(" )）]】"))) == 1 - int(digit) for digit, word in meanings):
        return True
    word = spelling(_without_advice(name).rstrip("?？")).removeprefix("is_").removeprefix("are_").removeprefix("是否")
    return two_class_id(word) == 0 and description(word) is not None


@lru_cache(maxsize=1024)
def _role_of_key(key: str) -> Role | None:
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, key)), None)


def role_of(name: str) -> Role | None:
    """A note in brackets and a closing number say nothing of the role: `Similar question 2 (optional)`."""
    key = name_key(_NOTE.sub("", name[:_MOST_READ]) or name).rstrip("0123456789一二三四五")
    return _role_of_key(key) or ("id" if is_id_name(name) else None)


def is_faq_name(name: str) -> bool:
    """Whether a name such as `answer` or `intent` shows a header by itself. "Solution" or "Topic" could be data."""
    return name_key(name) in _FAQ_NAMES


def triplet_role(name: str) -> str | None:
    return next((role for role, pattern in _TRIPLET_ROLES.items() if pattern.fullmatch(name_key(name))), None)


def is_single_text_name(name: str) -> bool:
    return name_key(name) in _SINGLE_TEXTS


def describes_text(name: str) -> bool:
    return could_be_name(name) and bool(_DESCRIBED_TEXT.fullmatch(name_key(name)))


def ticket_columns(names: Sequence[str]) -> list[int]:
    """The positions of a ticket's title and of its body, which may have several columns. Empty if either is missing."""
    titles, bodies = ([at for at, name in enumerate(names) if of.fullmatch(name_key(name))] for of in (_TITLE, _BODY))
    return [titles[0], *bodies] if titles and bodies else []


def has_named_pair(names: Sequence[str]) -> bool:
    keys = set(map(name_key, names))
    return any(map(keys.issuperset, NAMED_PAIRS)) or set(map(triplet_role, names)) >= {"query", "match"}


def is_half_of_pair(name: str) -> bool:
    """Whether a name such as `text_b` calls for a partner."""
    return name_key(name) in _HALVES


def is_known_name(name: str) -> bool:
    name = _BRACKETS.sub("", name[:_MOST_READ])
    key = name_key(name)
    # "Forgot my ID" is a text, so of the names for ids only single words count.
    is_short_id = key != "" and " " not in name and (name.isascii() or len(name) <= 4) and is_id_name(name)
    is_text = is_single_text_name(name) or is_half_of_pair(name) or any(key in pair for pair in NAMED_PAIRS)
    is_other = is_short_id or is_label_name(name) or _role_of_key(key) in ("group_id", "intent", "group", "notes")
    return is_text or is_other or is_faq_name(name) or describes_text(name)


def could_be_name(name: str) -> bool:
    """Whether a cell is more like a column's name than a text: a word or two, or a few that speak of a text."""
    name = _without_advice(name)
    if len(name) > _LONGEST_NAME or name.endswith(tuple("?？。!！")):
        return False
    words = len(_WORD.findall(name.replace("_", ""))) + len(_UNSPACED.findall(name)) / 2
    return words <= (4 if _SPEAKS_OF_TEXT.search(name) else 2)


def numbered_sets(names: list[str], *, any_stem: bool = False) -> list[tuple[int, ...]]:
    """The positions of columns that differ only in a 1 and 2, an a and b, and so on. A third is included."""
    keys = [name_key(name) for name in names]
    position = {key: index for index, key in enumerate(keys)}
    found = []
    for index, key in enumerate(keys):
        for first, *later in _SIDES:
            stem = _stem(key, first)
            if stem is None or not (any_stem or stem in _TEXT_STEMS) or is_id_name(names[index]):
                continue
            partners = [stem + side if key == stem + first else side + stem for side in later if side]
            if partners[0] in position:
                found.append((index, *(position[partner] for partner in partners if partner in position)))
    return found


def _stem(key: str, side: str) -> str | None:
    if key.endswith(side):
        return key.removesuffix(side)
    return key.removeprefix(side) if key.startswith(side) else None

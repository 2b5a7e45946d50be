"""What a column's name says about its role, in English and Chinese."""

import re
from collections.abc import Sequence

from matchwise.tables.spellings import description, spelling, two_class_id
from matchwise.text.cleaning import normalized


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
# Beside a question, these say which FAQ it belongs to, unless a name of `_GROUP_NAMES` does.
_CATEGORY_NAMES = _words("category topic class answer 类别 類別 分类 分類 主题 答案 回答")
_GROUP_NAMES = _words(
    "faq faqid group groupid intent intentid cluster clusterid answerid "
    "意图 意图id 分组 组号 标准问id 标准问题id 知识点 知识点id faq编号"
)
# An FAQ file's columns beside its questions. Ordinary words such as "No" or "Match" may start a list, and are left out.
_BESIDE_TEXT = re.compile(
    r"(faq |[a-z]+_)?(answers?|ids?|labels?|intents?|category|categories)|qid|faqid"
    "|(标准)?答案|回答|编号|序号|标签|意图|类别|分类",
    re.IGNORECASE,
)
# These may as well head a text.
VAGUE_NOTES = _words("comment comments 说明")
_NOTES = _words("note notes remark remarks 备注 備註")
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


def is_notes_name(name: str) -> bool:
    return name_key(name) in _NOTES


def triplet_role(name: str) -> str | None:
    return next((role for role, pattern in _TRIPLET_ROLES.items() if pattern.fullmatch(name_key(name))), None)


def is_category_name(name: str) -> bool:
    return name_key(name) in _CATEGORY_NAMES | LABEL_TIERS[0]


def is_group_name(name: str) -> bool:
    return name_key(name) in _GROUP_NAMES


def is_single_text_name(name: str) -> bool:
    return name_key(name) in _SINGLE_TEXTS


def describes_text(name: str) -> bool:
    return could_be_name(name) and bool(_DESCRIBED_TEXT.fullmatch(name_key(name)))


def is_beside_text_name(name: str) -> bool:
    """Whether a name such as `answer` or `id` says, even alone on a first line, that the questions are elsewhere."""
    return bool(_BESIDE_TEXT.fullmatch(_without_advice(name).strip()))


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
    is_other = is_short_id or is_label_name(name) or is_group_name(name) or key in ("answer", "答案")
    return is_text or is_other or is_notes_name(name) or describes_text(name)


def could_be_name(name: str) -> bool:
    """Whether a cell is more like a column's name than a text: a word or two, or a few that speak of a text."""
    name = _without_advice(name)
    if len(name) > _LONGEST_NAME or name.endswith(tuple("?？。!！")):
        return False
    words = len(re.findall(r"[A-Za-z]+", name.replace("_", ""))) + len(re.findall("[\u3400-\u9fff]", name)) / 2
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

"""What a column's name says about its role in an FAQ, in English, Chinese and Japanese."""

import re
from typing import Literal

from matchwise.tables import names

Role = Literal[
    "question", "variants", "answer", "group_id", "intent", "id", "title", "label", "category", "off", "on", "other"
]

# Names that show a header, beyond those that files of pairs have.
USUAL_NAMES = (
    *("answer", "answers", "response", "responses", "reply", "completion", "intent", "patterns", "utterances"),
    *("examples", "variants", "phrasings", "prompt", "category", "答案", "回答", "回复", "相似问", "扩展问", "分类"),
    *("質問", "答え"),
)

_ASKED = (
    "question|query|phrasing|phrase|utterance|wording|example|sentence|text|问题|问法|问句|说法|問題|問法|问|問|質問"
)
_ANSWERED = "answer|response|reply|答案|回答|回复|答复|解答|回覆|答覆|话术|答え"
# The first that fits a name is its role.
_PATTERNS: dict[Role, str] = {
    "other": f"(counter|negative|related|followup|suggested|next|反例|负例|排除|关联|相关|推荐)(({_ASKED})s?)?"
    "|negatives|keywords?|tags|关键词|关键字|sources?|urls?|links?|metadata|fields|language|lang",
    "off": "(is)?(disabled|inactive|archived|deleted)|(是否|已)?(停用|禁用)",
    "on": "(is)?(enabled|active|published)|(是否|已)?(启用|生效)",
    "group_id": "(faq|intent|group|cluster|answer|entry|qna|qa|意图|知识点?|标准问题?)(id|no|number|编号)|组号",
    "intent": "intent(name|label)?|意图(名称?)?|知识点(名称)?",
    "variants": "(similar|alternat(e|ive)|alt|other|additional|extra|extended|training|sample|example"
    f"|相似|扩展|擴展|类似|類似|同义|其他)({_ASKED})s?|(question)?(variant|variation|paraphrase|alternat(e|ive)|alt)s?"
    "|(question|phrasing|phrase|utterance|wording|example|pattern|synonym)s|queries|aliases",
    "question": f"(faq|main|primary|standard|canonical|user|customer|标准|標準|常见|用户|客户|主)?"
    f"({_ASKED})(text|内容|描述)?|q|prompt|pattern|instruction|input|frequentlyaskedquestions?|提问",
    "answer": f"(faq|bot|standard|canned|机器人|标准|標準|客服|默认)?({_ANSWERED})s?(text|html|内容)?"
    "|a|ans|replies|completion|output|solution|resolution|答|解决方案",
    "title": "(faq|entry)?(title|name)|heading|(知识)?(标题|標題)|名称",
    "label": "label|tag|class|group|cluster|faq|entry|标签|標籤|分组",
    "category": "(sub)?(category|categories|topic|section|department|product)"
    "|([一二三]级|问题|所属)?(分类|分類|类别|類別|类目)|主题|カテゴリー?",
}
_NOTE = re.compile(r"\s*[(（\[【].*")


def role_of(name: str) -> Role | None:
    """A note in brackets and a closing number say nothing of the role: `Similar question 2 (optional)`."""
    key = names.name_key(_NOTE.sub("", name) or name).rstrip("0123456789一二三四五")
    for role, pattern in _PATTERNS.items():
        if re.fullmatch(pattern, key):
            return role
    if names.is_id_name(name):
        return "id"
    return "other" if names.is_notes_name(name) or key in names.VAGUE_NOTES else None

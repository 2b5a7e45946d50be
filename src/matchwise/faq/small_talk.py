"""Tells texts that ask nothing: greetings, emoji and keyboard noise. An embedder puts them near some entry anyway."""

import re
from itertools import pairwise

from matchwise.faq.characters import words
from matchwise.faq.ranking import Ranking
from matchwise.lexicons.dictionaries import dictionary_tags

_GREETING = re.compile(
    r"(h+i+|he+y+a?|h[ae]l+o+|hiya|howdy|yo|hola|greetings|(good)?(morning|afternoon|evening)|good(day|night)"
    r"|howareyou(doing)?(today)?|thanks?(you)?(verymuch|somuch|alot)?|thx|cheers|(good)?bye"
    r"|[你您]们?好|[哈嗨][喽啰罗]?|在[吗么嘛]|在不在|有人在?[吗么]|(早上|上午|中午|下午|晚上)好|早安?|晚安|谢谢[你您]?|多谢|再见|拜拜"
    r"|こんにち[はわ]|こんばん[はわ]|おはよう(ございます)?|(どうも)?ありがとう(ございま(す|した))?|さようなら|はじめまして)"
)
_ADDRESS = r"(there|all|everyone|team|bot|sir|madam|guys|friend|亲|老板|客服|[啊呀哦啦])"
_ONLY_GREETINGS = re.compile(rf"{_ADDRESS}?({_GREETING.pattern}{_ADDRESS}?){{1,3}}")
_LONGEST_GREETING = 40
_KEYS = {
    key: (row, at) for row, keys in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm")) for at, key in enumerate(keys)
}
_SHORTEST_RUN = 4


def small_talk_in(ranking: Ranking) -> str | None:
    """`"greeting"` or `"noise"`, unless the best entry is about just that, as one for greetings or for a code is."""
    text, questions = ranking.query.text, ranking.best.questions if ranking.best else []
    if ranking.is_phrasing:
        return None
    if _is_greeting(text):
        return None if any(map(_is_greeting, questions)) else "greeting"
    if not (found := words(text)):
        return "noise"
    return "noise" if _is_keyboard_noise(found) and set(found).isdisjoint(words(" ".join(questions))) else None


def _is_greeting(text: str) -> bool:
    """Thanks and farewells count too."""
    letters = "".join(words(text))
    return len(letters) <= _LONGEST_GREETING and bool(_ONLY_GREETINGS.fullmatch(letters))


def _is_keyboard_noise(found: list[str]) -> bool:
    is_struck = [_is_struck(word) for word in found if len(word) >= _SHORTEST_RUN]
    return bool(is_struck) and all(is_struck) and not any(word in dictionary_tags("en") for word in found if word[2:])


def _is_struck(word: str) -> bool:
    """One key held down, a run of neighbouring keys, or letters that cannot be spoken."""
    if len(set(word)) == 1:
        return True
    if not set(word) <= _KEYS.keys():
        return False
    steps = [(abs(a[0] - b[0]), abs(a[1] - b[1])) for a, b in pairwise(map(_KEYS.__getitem__, word))]
    runs_along = sum(rows == 0 and keys <= 1 for rows, keys in steps) >= 0.6 * len(steps)
    stays_in_a_row = len(steps) >= 5 and all(rows == 0 for rows, _ in steps)
    return runs_along or stays_in_a_row or bool(re.search("[^aeiouy]{6}|^[^aeiouy]{5}", word))

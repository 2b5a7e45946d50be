"""Finds, in a query of any wording, what makes it another question than an entry's: a code, a name or a countermand.

An embedder gives such a query nearly the score of the entry's own, since all its other words fit.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from matchwise._modeling.negators import NEGATORS
from matchwise.lexicons.dictionaries import dictionary_tags, word_class
from matchwise.lexicons.differences.english import lemma, roots, tag_of
from matchwise.tables.faq.entries import Entry
from matchwise.text.cleaning import narrowed
from matchwise.text.languages import HAN, HAN_RANGE

_READ_CHARACTERS = 4000
_CODE = re.compile(r"(?<![A-Za-z\d.,:/@])(?P<letters>[A-Za-z]{0,8})[-_]?(?P<number>\d+(?:\.\d+)*(?:-?[A-Za-z]+\d*)*)")
# What stands before a customer's own number, and after or before an amount, a date or a time.
_OWN_NUMBER = re.compile(
    r"(?i)(\b(order|invoice|ticket|case|ref|reference|booking|reservation|confirmation|tracking|account|customer|serial"
    r"|policy|claim|parcel|flight|room|zip|postcode|pin ?code|ending|s/n|sn)( (number|no|id|code|is|in|was))*\W*"
    r"|([订运]单|[单账卡列]号|编号|尾号|序列号)[是为：: ]*|[$€£¥₹#] ?|\b(rs|usd|eur|gbp|rmb)\.? ?)$"
)
_QUANTITY = re.compile(
    r"(?i)[\d.]+(-? ?((st|nd|rd|th|am|pm|x|[kmgt]b|[kcm]?m|k?g|lbs?|ml|ft|in|h|hrs?|mins?|usd|eur|rs)\b(?! [a-z]{2})"
    r"|(st|nd|rd|th|am|pm)\b|(second|minute|hour|day|week|month|year|time|dollar|euro|pound|page|inche?|percent)s?\b"
    r"|[%€年月日号天点元块个次件台张岁秒分周]|小时)|[-/:,]\d)"
)
_LABEL = re.compile(
    r"(?i)error|err|code|fault|status|version|ver|v|release|model|form|错误|代码|[误障]码|报错|版本|型号"
)
_LAST_WORD = re.compile(rf"([A-Za-z]+|[{HAN_RANGE}]{{2}})[ :：]?$")
_TOKEN = re.compile(rf"[A-Za-z\d]+(?:['’][a-z]+)?|[{HAN_RANGE}]+|[^\s-]")
# These make another product of a name, even in lower case.
_EDITION = re.compile(r"(?i:pro|plus|max|mini|lite|ultra|air|premium|enterprise|desktop|studio)|\+")
_CHINESE_EDITION = re.compile(
    rf"(\w\w) ?((?:企业|专业|国际|桌面|极速|青春|旗舰|教育|商家|海外|团队|精简)版"
    rf"|(?<![A-Za-z])(?:{_EDITION.pattern})(?![A-Za-z]))"
)
_ENDS_A_NAME = re.compile(r"(mon|tues|wednes|thurs|fri|satur|sun|to|yester)day|tomorrow|thanks|help")
_ENDS_A_CHINESE_NAME = "的是有能可怎到这那要在和跟与吗呢啊呀吧么什啥干做用介指究具主都又该如为算属好了"
_WHAT_IS = re.compile(r"(?i)(?:what(?: is| are|['’]s) (?:the )?|什么是|啥是)(.+)|(.+?)是(?:什么|啥|[干做]什么的)")
# Each gives the words that may name the action: "stop cancelling", "keep it from being cancelled", "do not cancel".
_STOPPED = re.compile(
    r"\b(?:stop|quit|cease|halt|avoid|prevent|undo|revoke|reverse|retract|abort|cancel|disable|(?:turn|switch) off"
    r"|keep(?=.* from ))((?: \w+){1,6})"
)
_AS_A_NOUN = re.compile(r"\w+(?:ing|ion|al|ment)\b|(?<=being )\w+|(?<=getting )\w+")
_REFUSED = re.compile(
    r"(?:(?:^|[,.;!] |please )(?:do not|don['’]?t|never)|(?:not|n['’]?t|no longer) (?:want|wish)(?: you)? to) (\w+)"
)
_REFUSED_IN_CHINESE = re.compile(
    r"(?=(?:停止|终止|阻止|撤销|撤回|(?<![要想])不[要想]|(?<![特分区个识级类性])别)"
    r"(?:再|[给帮替]我|把\w{2,6}?(?=\w\w[了掉]))*(\w\w))"
)
_BEFORE_A_WISH = ("", "i", "we", "to", "you", "please")


class _Code(NamedTuple):
    """`LP-2350` and `LP 2350` are of the series "lp", and `error 404` and `code 404` of "code".

    One that `is_joined` is written as one word with its series. One that `is_named` is no mere count.
    """

    series: str
    number: str
    is_joined: bool
    is_named: bool


def other_particular(query: str, entry: Entry, *, has_rules: bool) -> str | None:
    """`"number"`, `"name"` or `"negation"`, for what the query has in the place of the entry's own.

    Only codes are compared in a language that has no rules, since German gives every noun a capital.
    """
    query, questions = narrowed(query[:_READ_CHARACTERS]), tuple(map(narrowed, entry.questions))
    rest = narrowed(f"{entry.title or ''}\n{entry.answer or ''}"[:_READ_CHARACTERS])
    if _has_other_code(query, questions, rest):
        return "number"
    if not has_rules:
        return None
    if _has_longer_name(query, questions, rest):
        return "name"
    return "negation" if _countermands(query, questions) else None


def _has_other_code(query: str, questions: tuple[str, ...], rest: str) -> bool:
    """A query that has one of the entry's codes may have any others, such as a cartridge's beside its printer's."""
    if not (asked := _codes(query)):
        return False
    by_question = [{code for code in _codes(text) if code.is_named} for text in questions]
    known = {code for text in (*questions, rest) for code in _codes(text)}
    own = {code for code in known if code.is_named}
    if any(_is_same(code, other) for code in asked for other in own):
        return False
    # A code in every phrasing is what the entry is about. Any other may be only an example.
    constants = {
        code for code in by_question[0] if all(code.number in {c.number for c in each} for each in by_question)
    }
    return any(
        code.series == other.series or (other in constants and _look_alike(code, other))
        for code in asked
        if not any(_is_same(code, other) for other in known)
        for other in own
    )


@lru_cache(1 << 12)
def _codes(text: str) -> tuple[_Code, ...]:
    """The numbers and codes in a text, but for amounts, dates and a customer's own numbers."""
    codes = []
    for found in _CODE.finditer(text):
        before, letters = text[max(found.start() - 30, 0) : found.start()], found["letters"]
        if _OWN_NUMBER.search(before + letters) or _OWN_NUMBER.search(before):
            continue
        word = last[1] if (last := _LAST_WORD.search(before)) else ""
        is_label = bool(_LABEL.fullmatch(letters or word))
        if not letters and not is_label and _QUANTITY.match(text, found.start("number")):
            continue
        is_name = bool(HAN.match(word)) or (word != word.lower() and (len(before) > len(word) + 1 or _is_name(word)))
        is_name = is_name and not is_grammar(word)
        number = found["number"].lower().replace("-", "")
        series = ("version" if "." in number else "code") if is_label else (letters or word).lower()
        codes.append(
            _Code(series, number.lstrip("0"), bool(letters) and not is_label, bool(letters) or is_label or is_name)
        )
    return tuple(codes)


def _is_same(code: _Code, other: _Code) -> bool:
    """Version 4.2.1 is a 4.2, and `2350` may be short for `LP-2350`."""
    is_rival = code.is_joined and other.is_joined and code.series != other.series
    return not is_rival and f"{code.number}.".startswith(f"{other.number}.")


def _look_alike(code: _Code, other: _Code) -> bool:
    """Any two codes with letters, or two numbers of one form that is long enough to be no count."""
    if code.is_joined:
        return other.is_joined and len(code.number) <= len(other.number) + 1
    return len(code.number) > 2 and re.sub(r"\d", "0", code.number) == re.sub(r"\d", "0", other.number)


def _has_longer_name(query: str, questions: tuple[str, ...], rest: str) -> bool:
    return not all(_mentions((*questions, rest), word.lower()) for word in _words_after_names(query, questions))


def _words_after_names(query: str, questions: tuple[str, ...]) -> Iterator[str]:
    """The words with which the query may lengthen a name of the entry, such as "Desktop" after "Codehub"."""
    names, subjects = _names(questions)
    tokens = _TOKEN.findall(query)
    has_case = not query.isupper() and not any(
        token.istitle() and is_grammar(token) for token in tokens[1:] if token[1:]
    )
    for name, word in pairwise(tokens):
        lower = word.lower()
        if name.lower() not in names or not word.isascii() or is_grammar(word) or _ENDS_A_NAME.fullmatch(lower):
            continue
        # Any noun would do after "What is Codehub?", but "my Codehub account" is no other product.
        is_noun = name.lower() in subjects and tag_of(lower)[:2] in ("NN", "") and lower not in word_class("light")
        if _EDITION.fullmatch(word) or (word.isalpha() and (is_noun or (has_case and word != lower))):
            yield word
    if HAN.search(query):
        # Chinese has no capitals, so a name shows by an edition after it, or by a phrasing that asks what it is.
        yield from (edition for end, edition in _CHINESE_EDITION.findall(query) if end in " ".join(questions))
        for subject in map(re.escape, subjects):
            yield from re.findall(rf"{subject} ?([a-z]+|(?![{_ENDS_A_CHINESE_NAME}])\w\w)", query.lower())


@lru_cache(1 << 10)
def _names(questions: tuple[str, ...]) -> tuple[set[str], set[str]]:
    """The words of the phrasings' names, and the names of which a phrasing only asks what they are."""
    names, subjects = Counter[str](), set[str]()
    for question in questions:
        tokens = [token for token in _TOKEN.findall(question) if token[0].isalnum()]
        has_case = any(token.islower() for token in tokens[1:]) or HAN.search(question)
        capitalized = [token for token in tokens[1:] if has_case and not token.islower()]
        found = [token for token in (*capitalized, *filter(_is_name, tokens)) if token.isascii()]
        names.update({token.lower() for token in found if not is_grammar(token)})
        if asked := _WHAT_IS.fullmatch(question.rstrip("? ")):
            subject = _TOKEN.findall(asked[1] or asked[2])
            if all(token in found or HAN.match(token) for token in subject):
                subjects.update(map(str.lower, subject))
    # A name in few of the phrasings is only an example.
    return {name for name, count in names.items() if 3 * count >= len(questions)}, subjects


def _is_name(word: str) -> bool:
    return not word.islower() and not tag_of(lemma(word.lower())) and not tag_of(word.lower())


def is_grammar(word: str) -> bool:
    return word.lower() in word_class("function") or word.lower() in word_class("pronoun")


def _mentions(texts: tuple[str, ...], word: str) -> bool:
    stem = re.escape(word.removesuffix("s"))
    return any(re.search(rf"(?<![a-z]){stem}s?(?![a-z])" if word.isascii() else stem, text.lower()) for text in texts)


def _countermands(query: str, questions: tuple[str, ...]) -> bool:
    """Whether the query wants an action stopped that the entry asks for, and that no phrasing wants stopped."""
    query, questions = query.lower(), tuple(map(str.lower, questions))
    stopped = (word for words in _STOPPED.findall(query) for word in _AS_A_NOUN.findall(words))
    chinese = (word for word in _REFUSED_IN_CHINESE.findall(query) if dictionary_tags("zh").get(word, "")[:1] == "v")
    for action in (*stopped, *_REFUSED.findall(query), *chinese):
        uses = [(question, *use) for question in questions for use in _uses(action, question)]
        is_opposed = any(_is_negative(question.replace(word, "")) for question, word, _ in uses)
        if not is_opposed and any(is_wished for *_, is_wished in uses):
            return True
    return False


def _uses(action: str, question: str) -> Iterator[tuple[str, bool]]:
    """Each form of the action in a phrasing, and whether it is what the asker wants done."""
    if HAN.match(action):
        yield from [(action, True)] * (action in question)
    elif not is_grammar(action) and lemma(action) not in word_class("light"):
        for before, word in pairwise(["", *_TOKEN.findall(question)]):
            if roots(lemma(action)) & roots(lemma(word)):
                yield word, before in _BEFORE_A_WISH and lemma(word) == word


def _is_negative(text: str) -> bool:
    """Whoever asks why a thing happens may well want it stopped."""
    words = {*map(lemma, _TOKEN.findall(text)), *map("".join, pairwise(text))}
    return bool(NEGATORS.find(text) or words & {"why", "undo", "为什", *word_class("negative"), *word_class("denying")})

"""Edits that change no word's meaning: typos, politeness, case, punctuation and how a number is written."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from matchwise.augmentation.near_misses.sentences import Edit, EditableText
from matchwise.lexicons.dictionaries import dictionary_tags
from matchwise.lexicons.quantities import CHINESE_DIGITS, ENGLISH_TENS, ENGLISH_UNITS
from matchwise.text.languages import HAN_RANGE

# A typo in a shorter word too often reads as another word.
_SHORTEST_MISTYPED = {"en": 5, "zh": 2}
_FINAL_MARKS = "?.!？。！ "
_OPENS_WITH_A_COMMON_WORD = re.compile(r"(?:Wh[a-z]+|How|Is|Are|Can|Do|Does|Did|Should|Will|Would|If|My|The)\b")
_ALREADY_POLITE = re.compile(r"(?i)\b(?:please|thanks?|hi|hello)\b|请|谢|[你您]好|麻烦|^亲")
_QUESTION = re.compile(r"[?？]$|什么|怎[么样]|如何|哪|多少|吗")
_INNER_VOWEL = re.compile(r"\B[aeiou]\B")
_OTHER_WIDTH = str.maketrans("，？！：；,?!:;", ",?!:;，？！：；")
_CHINESE_DIGITS = ["", *CHINESE_DIGITS[1:]]
_IN_WORDS = {
    "en": dict(enumerate(ENGLISH_UNITS[2:16], 2)) | dict(zip(range(20, 100, 10), ENGLISH_TENS, strict=True)),
    "zh": {value: f"{_CHINESE_DIGITS[value // 10]}十{_CHINESE_DIGITS[value % 10]}" for value in range(20, 100)}
    | {value: f"十{_CHINESE_DIGITS[value - 10]}" for value in range(10, 20)}
    | dict(enumerate("一两三四五六七八九", 1))
    | {100: "一百", 500: "五百", 1000: "一千", 5000: "五千", 10000: "一万"},
}
# A count stands before its unit. "一个" is mostly an article, and 十分 is "very".
_COUNT = {
    "en": re.compile(r"(?<= )(?<!hundred )(?<!ty )(?:[0-9]+|[a-z]+)(?= (?!plus)(?:[a-z]{3,}s|year|month|day|hour)\b)"),
    "zh": re.compile(
        r"(?<![A-Za-z0-9.,~～\-第零一二两三四五六七八九十百千万周期])(?!一[个次块张位本部首]|1[个位])"
        r"(?:[0-9]+|[一二两三四五六七八九十百千万]+)(?=[个天岁次周斤元块张位本部首米寸倍]|小时|分钟|公[斤里]|年(?!级))"
    ),
}


def mistype(sentence: EditableText, random: Random) -> Iterator[Edit]:
    known = dictionary_tags(sentence.language)
    shortest = _SHORTEST_MISTYPED[sentence.language]
    words = [
        word for word in sentence.words if len(word.text) >= shortest and _is_plain(word.text) and word.text in known
    ]
    if not words or sentence.is_about_words:
        return
    start, end, word = random.choice(words)
    place = random.randrange(1, len(word))
    typos = {"doubled": word[:place] + word[place - 1 :]}
    if sentence.language == "en":
        typos["dropped"] = word[:place] + word[place + 1 :]
        typos["transposed"] = word[:place] + word[place : place + 2][::-1] + word[place + 2 :]
        if vowel := _INNER_VOWEL.search(word, place) or _INNER_VOWEL.search(word):
            typos["vowel"] = word[: vowel.start()] + random.choice("aeiou") + word[vowel.end() :]
    for rule, typo in typos.items():
        if typo not in known:
            yield Edit(sentence.replaced(start, end, typo), rule)


def be_polite(frames: Sequence[str], sentence: EditableText, random: Random) -> Iterator[Edit]:
    """Puts the text in a frame's `{}`. A frame that starts with `?` suits only questions."""
    text = sentence.text.strip()
    frame = random.choice([frame for frame in frames if not frame.startswith("?") or _QUESTION.search(text)])
    if _ALREADY_POLITE.search(text):
        return
    before, after = frame.removeprefix("?").split("{}")
    if before.endswith((", ", ": ")) and _OPENS_WITH_A_COMMON_WORD.match(text):
        text = text[0].lower() + text[1:]
    if after and text[-1] not in _FINAL_MARKS:
        text += "." if sentence.language == "en" else "，"
    yield Edit(before + text + after, frame)


def reformat(sentence: EditableText, random: Random) -> Iterator[Edit]:
    text = sentence.text
    bare = text.rstrip(_FINAL_MARKS)
    mark = "?" if _QUESTION.search(text) else "."
    if sentence.language == "en":
        forms = {
            "lower case": text.lower(),
            "hurried": bare.lower().replace(", ", " "),
            "capitals": re.sub(r"(?<= )[a-z]", lambda letter: letter[0].upper(), text),
            "repeated mark": bare + mark * 3,
            "no apostrophes": re.sub(r"(?<=[a-z])['’](?=[st]\b)", "", text),
            "no hyphens": re.sub(r"(?<=[a-z])-(?=[a-z])", random.choice((" ", "")), text),
            "thousands": _with_other_thousands(text),
            "initials": re.sub(r"\b[A-Z]{2,3}\b(?= )", lambda name: ".".join(name[0]) + ".", text, count=1),
        }
    else:
        mark = {"?": "？", ".": "。"}[mark]
        forms = {
            "case": text.swapcase(),
            "width": text.translate(_OTHER_WIDTH),
            "spaces": bare.replace("，", " "),
            "repeated mark": bare + mark * 2,
            "no marks": re.sub("(?<![0-9])[，、：“”《》](?![0-9])", "", bare),
        }
    forms["final mark"] = bare + mark if bare == text else bare
    yield from (Edit(form, rule) for rule, form in forms.items() if form != text)


def respell_number(sentence: EditableText, random: Random) -> Iterator[Edit]:
    """Writes a count in words if it is in digits, and the other way round."""
    in_words = {str(value): word for value, word in _IN_WORDS[sentence.language].items()}
    other_spelling = in_words | {word: digits for digits, word in in_words.items()}
    for count in _COUNT[sentence.language].finditer(sentence.text):
        if count[0] in other_spelling:
            yield Edit(sentence.replaced(*count.span(), other_spelling[count[0]]), count[0])


def _with_other_thousands(text: str) -> str:
    """Drops the commas of long numbers, or adds them to round ones."""
    if (bare := re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)) != text:
        return bare
    return re.sub(r"(?<![A-Z] )\b(?!(?:19|20)00\b)[1-9]\d+00\b(?<=\d{4})", lambda number: f"{int(number[0]):,}", text)


def _is_plain(word: str) -> bool:
    """Whether the word is lower-case letters, or Chinese with no numeral or negator, which a typo would change."""
    return bool(re.fullmatch(f"[a-z]+|(?:(?![零一二两三四五六七八九十百千万亿不没])[{HAN_RANGE}])+", word))

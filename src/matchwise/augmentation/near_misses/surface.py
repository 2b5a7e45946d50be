"""Edits that change no word's meaning: slips of the keyboard, politeness, case and punctuation."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from matchwise.augmentation.near_misses.sentences import Edit, Sentence
from matchwise.lexicons.dictionaries import dictionary_tags

# A slip in a shorter word too often reads as another word.
_SHORTEST_MISTYPED = {"en": 5, "zh": 2}
_FINAL_MARKS = "?.!？。！ "
_OPENS_WITH_A_COMMON_WORD = re.compile(r"(?:Wh[a-z]+|How|Is|Are|Can|Do|Does|Did|Should|Will|Would|If|My|The)\b")
_ALREADY_POLITE = re.compile(r"(?i)\b(?:please|thanks?|hi|hello)\b|请|谢|[你您]好|麻烦|^亲")
_QUESTION = re.compile(r"[?？]$|什么|怎[么样]|如何|哪|多少|吗")
_INNER_VOWEL = re.compile(r"\B[aeiou]\B")
_OTHER_WIDTH = str.maketrans("，？！：；,?!:;", ",?!:;，？！：；")


def mistype(sentence: Sentence, random: Random) -> Iterator[Edit]:
    known = dictionary_tags(sentence.language)
    shortest = _SHORTEST_MISTYPED[sentence.language]
    words = [
        word for word in sentence.words if len(word.text) >= shortest and _is_plain(word.text) and word.text in known
    ]
    if not words or sentence.is_about_words:
        return
    start, end, word = random.choice(words)
    place = random.randrange(1, len(word))
    slips = {"doubled": word[:place] + word[place - 1 :]}
    if sentence.language == "en":
        slips["dropped"] = word[:place] + word[place + 1 :]
        slips["transposed"] = word[:place] + word[place : place + 2][::-1] + word[place + 2 :]
        if vowel := _INNER_VOWEL.search(word, place) or _INNER_VOWEL.search(word):
            slips["vowel"] = word[: vowel.start()] + random.choice("aeiou") + word[vowel.end() :]
    for rule, slip in slips.items():
        if slip not in known:
            yield Edit(sentence.replaced(start, end, slip), rule)


def be_polite(frames: Sequence[str], sentence: Sentence, random: Random) -> Iterator[Edit]:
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


def reformat(sentence: Sentence, random: Random) -> Iterator[Edit]:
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


def _with_other_thousands(text: str) -> str:
    """Drops the commas of long numbers, or adds them to round ones."""
    bare = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    return (
        bare
        if bare != text
        else re.sub(r"(?<![A-Z] )\b(?!(?:19|20)00\b)[1-9]\d+00\b(?<=\d{4})", lambda n: f"{int(n[0]):,}", text)
    )


def _is_plain(word: str) -> bool:
    """Lower-case letters, or Chinese characters other than numerals, which a slip would give another value."""
    return bool(re.fullmatch(r"[a-z]+|(?:(?![零一二两三四五六七八九十百千万亿不没])[一-鿿])+", word))

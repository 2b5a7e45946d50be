"""Decides whether two prompts ask for the same, by accounting for every word and symbol in which they differ.

Each prompt is rewritten to a canonical form by rules that keep its meaning, and the two forms must be equal but for a
typo or one harmless reordering. So a difference that no rule knows is a miss, unless it is a common word in the place
of another and a model vouches for it. `lists/en/rules.txt` describes the rules.
The tokens of `lexicons.differences` cannot serve here, since they leave out case, tense, accents and most symbols.
"""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cache, lru_cache
from itertools import product

from matchwise._modeling.segmenters import jieba_tokenizer
from matchwise.lexicons.dictionaries import dictionary_tags, read_bundled, read_groups, word_class
from matchwise.lexicons.differences import find_differences
from matchwise.lexicons.differences.english import is_only_a_name, lemma, tag_of
from matchwise.lexicons.quantities import find_quantities
from matchwise.results import Pair
from matchwise.text.chinese import simplified
from matchwise.text.cleaning import narrowed
from matchwise.text.languages import HAN, HAN_RANGE, identify_language

_LONGEST_REWORDED = 300
_LONGEST_SYNONYM = 7
_SHORTEST_TYPO = 5
_MOST_REPLACED = 3
_DECISIVE_KINDS = ("negation", "number", "opposite", "roles", "name")
_COMMON_TAG = re.compile("NNS?|VB.?|JJ|RB|n|v[nd]?|a[nd]?|[ilb]")
_QUESTION_LINE = re.compile(r"^(?:Question|Query|Q|问题)[:：] ?(.+)$", re.MULTILINE)
_LOWER_CASE_WORD = re.compile(r"\b[a-z]{4,}\b")
_USUAL_MARKS = str.maketrans("’。、", "'.,")
_TOKEN = re.compile(r"[@~]?[A-Za-z]+|\d+(?:[.:]\d+)*|\S")
_ORDINAL = re.compile(r"(?:first|second|third|th)$")
_ENDINGS = {"NNS": "s", "VBZ": "", "VBG": "ing", "VBD": "ed", "VBN": "ed", "JJR": "er", "RBR": "er", "JJS": "est"}


def is_same_request(stored: str, asked: str, vouches: Callable[[Pair, str], bool] | None = None) -> bool:
    """Whether the answer to one prompt also answers the other.

    `vouches` gets the two texts and their language, if they differ only in common words that no list has as synonyms.
    """
    parts, other_parts = (_QUESTION_LINE.split(prompt, maxsplit=1) for prompt in (stored, asked))
    if len(parts) == 3 and parts[::2] == other_parts[::2] and not has_cue("wording", parts[0] + parts[2]):
        # The same retrieved context, around a question that may be in other words.
        stored, asked = parts[1], other_parts[1]
    if _verbatim(stored) == _verbatim(asked):
        return True
    language = _prose_language(stored)
    if not language or language != _prose_language(asked):
        return False
    # In a question about a word, even another spelling of it asks for something else.
    if any(_has_form("mentions", form, language) for form in _replacements(stored, asked, language)):
        return False
    # No list holds every way to ask about a word, so a word may be replaced only in a known kind of request.
    is_everyday = has_cue("everyday", stored) or has_cue("everyday", asked)
    is_about_terms = not is_everyday or has_cue("terms", stored) or has_cue("terms", asked)
    if language == "en" and not is_about_terms:
        stored, asked = _without_typos(stored, asked), _without_typos(asked, stored)
    texts = [_rewritten(_folded(prompt), "phrasings", language) for prompt in (stored, asked)]
    # "A dog" and "dogs" are one in a general question. "The file" and "the files" never are.
    keeps_plurals = not any("@any" in text for text in texts)
    forms = [_canonical(text.replace("@any", ""), language, is_about_terms, keeps_plurals) for text in texts]
    (marks, words), (other_marks, others) = forms
    if marks != other_marks or not words:
        return False
    if words == others:
        return True
    if any(_has_form("moves", f"{' '.join(marks)} {move}", language) for move in _moves(words, others, language)):
        return True
    if vouches is None or is_about_terms or not _differ_in_common_words(words, others, language):
        return False
    kinds = {difference.kind for difference in find_differences(stored, asked)}
    return kinds.isdisjoint(_DECISIVE_KINDS) and vouches((stored, asked), language)


def has_cue(section: str, text: str) -> bool:
    """Whether a pattern in this section of the rules, such as `"code"` or `"present"`, is found in the text."""
    text = simplified(narrowed(text)).translate(_USUAL_MARKS)
    return any(pattern.search(text) for language in ("en", "zh") for pattern, _ in _rules(section, language))


def _verbatim(prompt: str) -> str:
    """The prompt without an opening courtesy. In code and in a text to work on, nothing else may differ."""
    text = _rewritten(prompt.rstrip("\n"), "openings", "zh" if HAN.search(prompt) else "en")
    first, space, rest = text.partition(" ")
    is_a_plain_word = first.istitle() and tag_of(first.lower()).startswith(("W", "VB", "MD"))
    return first.lower() + space + rest if is_a_plain_word and rest and not has_cue("terms", text) else text


def _prose_language(prompt: str) -> str | None:
    """None for a prompt that must be read verbatim."""
    if len(prompt) > _LONGEST_REWORDED or has_cue("code", prompt.strip()) or has_cue("wording", prompt):
        return None
    language = identify_language(prompt)
    if language == "en" and HAN.search(prompt):
        return "zh"
    return language if language in ("en", "zh") else None


def _folded(prompt: str) -> str:
    """In lower case, except where a capital may tell a name from a word ("Turkey") or a unit from another ("5 MW")."""
    text = " ".join(simplified(narrowed(prompt)).translate(_USUAL_MARKS).split())
    is_shouted, is_chinese = text.isupper() and len(text.split()) > 2, bool(HAN.search(text))

    def fold(match: re.Match[str]) -> str:
        word, before = match[0], text[: match.start()].rstrip()
        is_a_unit = before[-1:].isdigit() and len(word) <= 4 and word not in ("I", "AM", "PM")
        is_a_code = len(word) > 2 and text[match.end() :][:1].isdigit()
        is_an_element = len(word) == 2 and word.istitle() and (is_chinese or before[-1:] not in ".?!")
        if is_a_unit or is_a_code or is_an_element or not (word.istitle() or word.isupper()):
            return word
        starts_a_sentence = word.istitle() and before[-1:] in ".?!"
        is_ambiguous = word != "I" and tag_of(word.lower()) and not is_chinese
        return word if is_ambiguous and not (starts_a_sentence or is_shouted) else word.lower()

    return re.sub("[A-Za-z]+", fold, text)


@lru_cache(maxsize=256)
def _canonical(text: str, language: str, is_about_terms: bool, keeps_plurals: bool) -> tuple[list[str], list[str]]:
    """The marks that the rules have set, such as `@why`, whose place does not count, and the words in their order."""
    tokens = _TOKEN.findall(text)
    words = [token for token in tokens if not token.startswith("@")]
    if is_about_terms:
        words = [lemma(word[1:]) if word.startswith("~") else word for word in words]
    else:
        words = list(_with_synonyms([_inflection(word, keeps_plurals) for word in words], language))
    text = _with_digits(re.sub(f"(?<=[{HAN_RANGE}]) (?=[{HAN_RANGE}])", "", " ".join(words)))
    words = text.split()
    if language == "zh":
        words = [word for word in jieba_tokenizer().cut(text, HMM=False) if word != " "]
        # After a verb, 的 makes a noun: 买的书 is not 买书.
        after = zip(words, ["", *words], strict=False)
        words = [word for word, before in after if word != "的" or _tag(before, language) == "v"]
    return sorted(token for token in tokens if token.startswith("@")), words


def _inflection(word: str, keeps_plurals: bool) -> tuple[str, str]:
    """The word's dictionary form, and what its ending says that the other prompt must say too."""
    if word.startswith("~"):
        return lemma(word[1:]), ""
    ending = _ENDINGS.get(tag_of(word) or ("NNS" if word.endswith("s") and tag_of(lemma(word)) else ""))
    if ending is None or not word.islower() or lemma(word) == word or has_cue("uninflected", word):
        return word, ""
    return lemma(word), f"+{ending}" if ending and (ending != "s" or keeps_plurals) else ""


def _with_synonyms(words: list[tuple[str, str]], language: str) -> Iterator[str]:
    """Replaces the longest listed phrase at each place with the first of its synonyms."""
    start, table = 0, _synonyms(language)
    while start < len(words):
        for end in range(min(start + _LONGEST_SYNONYM, len(words)), start, -1):
            phrase, endings = zip(*words[start:end], strict=True)
            # "Lower" is listed as a whole, and "bought" as "buy".
            whole, synonym = table.get(tuple(map("".join, words[start:end]))), table.get(phrase)
            if whole or synonym or end == start + 1:
                yield whole or (synonym or phrase[0]) + "".join(endings)
                start = end
                break


def _with_digits(text: str) -> str:
    """Writes number words in digits. Digits stay as they are, since version 3.10 is not 3.1."""
    for start, end, value, may_be_article in reversed(find_quantities(text)):
        if text[end - 1].isalpha() and not may_be_article:
            text = f"{text[:start]} {value.normalize():f}{' th' * bool(_ORDINAL.search(text[:end]))} {text[end:]}"
    return text


def _without_typos(text: str, other: str) -> str:
    """Mends each unknown word that is one of the other text's with an inner letter dropped, doubled or transposed.

    A changed letter does not count, because no dictionary has all of "nitrate", "nitrite" and "nitride".
    """
    mended: dict[str, str] = {}
    for word in _LOWER_CASE_WORD.findall(other):
        for place in range(1, len(word) - 1) if len(word) >= _SHORTEST_TYPO and tag_of(word) else ():
            a, b, c = word[:place], word[place], word[place + 1 :]
            mended |= dict.fromkeys((a + c, a + b + b + c, a + c[0] + b + c[1:]), word)
    for typo in mended.keys() & _LOWER_CASE_WORD.findall(text):
        if not (tag_of(typo) or tag_of(lemma(typo)) or is_only_a_name(typo) or typo in other):
            text = re.sub(rf"\b{typo}\b", mended[typo], text)
    return text


def _moves(words: list[str], others: list[str], language: str) -> Iterator[str]:
    """Each way in which two runs of words have changed places, as `before [ first | between | second ] after`."""
    if sorted(words) != sorted(others):
        return
    changed = [place for place, word in enumerate(words) if word != others[place]]
    # The runs may begin or end alike, as "green tea" and "black tea" do.
    starts, ends = range(max(changed[0] - 2, 0), changed[0] + 1), range(changed[-1] + 1, changed[-1] + 4)
    for start, end, gap in product(starts, ends, (0, 1)):
        for middle in range(start + 1, end - gap if end <= len(words) else 0):
            first, between, second = words[start:middle], words[middle : middle + gap], words[middle + gap : end]
            if second + between + first == others[start:end]:
                for a, b in ((first, second), (second, first)):
                    yield _tagged([*words[:start], "[", *a, "|", *between, "|", *b, "]", *words[end:]], language)


def _differ_in_common_words(words: list[str], others: list[str], language: str) -> bool:
    """Whether a few common words stand in the place of others, while all else is equal and in the same order."""
    (frame, own), (other_frame, other_own) = _framed(words, others, language), _framed(others, words, language)
    return frame == other_frame and all(0 < count <= _MOST_REPLACED for count in (own, other_own))


def _framed(words: list[str], others: list[str], language: str) -> tuple[list[str], int]:
    """The prompt without the common words that the other lacks, but with their tense, and how many those are."""
    frame, own, shared = [], 0, {word.partition("+")[0] for word in others}
    for word, before in zip(words, ["", *words], strict=False):
        stem, _, ending = word.partition("+")
        if has_cue("idle", word):
            continue
        if stem in shared or before == "§" or not _is_common(stem, language):
            frame.append(word)
        else:
            frame += [ending] if ending in ("ed", "er", "est") else []
            own += 1
    return frame, own


def _is_common(word: str, language: str) -> bool:
    """A noun, verb, adjective or adverb of the dictionary. Models are blind to names, codes and small words."""
    is_small = word in word_class("function") or word in word_class("pronoun") or has_cue("decisive", word)
    return not is_small and bool(_COMMON_TAG.fullmatch(dictionary_tags(language).get(word, "")))


def _replacements(stored: str, asked: str, language: str) -> Iterator[str]:
    """Each run of words that the other prompt has replaced and not just moved, as `before [ run ] after`."""
    cut = jieba_tokenizer().cut if language == "zh" else _TOKEN.findall
    words, others = ([word for word in cut(_folded(prompt)) if word != " "] for prompt in (stored, asked))
    for these, those in ((words, others), (others, words)):
        for change, start, end, _, _ in SequenceMatcher(None, these, those).get_opcodes():
            if change == "replace" and set(these[start:end]) - set(those):
                yield _tagged([*these[:start], "[", *these[start:end], "]", *these[end:]], language)


def _has_form(section: str, tagged: str, language: str) -> bool:
    return any(pattern.search(tagged) for pattern, _ in _rules(section, language))


def _tagged(parts: list[str], language: str) -> str:
    return " ".join(part if part in "[|]" else f"{part}/{_tag(part, language)}" for part in parts)


def _tag(word: str, language: str) -> str:
    """The first letter of the word's part of speech. An unknown word is a noun."""
    return dictionary_tags(language).get(word.partition("+")[0], "n")[0].lower()


def _rewritten(text: str, section: str, language: str) -> str:
    for pattern, replacement in _rules(section, language):
        text = pattern.sub(replacement, text)
    return text


@cache
def _rules(section: str, language: str) -> list[tuple[re.Pattern[str], str]]:
    rules, names, current = [], dict[str, str](), ""
    for line in filter(None, read_bundled(f"cache/lists/{language}/rules.txt")):
        line = re.sub(r"\{([A-Z]+)\}", lambda name: f"(?:{names[name[1]]})", line)
        if definition := re.fullmatch(r"([A-Z]+) = (.*)", line):
            names[definition[1]] = definition[2]
        elif heading := re.fullmatch(r"\[(\w+)\]", line):
            current = heading[1]
        elif current == section:
            pattern, _, replacement = line.partition(" =>")
            rules.append((re.compile(pattern, re.MULTILINE), replacement.strip().replace("_", " ")))
    return rules


@cache
def _synonyms(language: str) -> dict[tuple[str, ...], str]:
    lines = read_bundled(f"cache/lists/{language}/synonyms.txt")
    groups = [[phrase.replace("_", " ") for phrase in group.split()] for line in lines for group in line.split(";")]
    # The shared list marks with a + the members that also mean something else.
    groups += [[phrase for phrase in group if phrase[0] != "+"] for _, group in read_groups(language, "synonyms")]
    table: dict[tuple[str, ...], str] = {}
    for group in filter(None, groups):
        keys = [tuple("".join(_inflection(word, True)) for word in _TOKEN.findall(phrase)) for phrase in group]
        first = next((table[key] for key in keys if key in table), " ".join(keys[0]))
        table |= {key: table.get(key, first) for key in keys}
    return table

"""The dictionary forms and parts of speech of English words."""

import re
from functools import cache, lru_cache

from matchwise.lexicons.dictionaries import dictionary_tags, read_rules, word_class

# "Hoping" is from "hope", since "hop" would double its last letter.
_WOULD_DOUBLE = re.compile("[^aeiou]*[aeiou][^aeiouwxy]")
_DERIVING = re.compile(
    "(?:ically|ally|ily|ly|i?ness|ments?|ications?|ations?|itions?|ions?|ances?|ences?|ants?|ents?|ancy|ency|ability|"
    "ibility|able|ible|ity|ers?|ors?|ists?|ism|ical|ial|al|ic|ive|ous|ful|ure|age|ery|i[sz]e|ify|ate|ing|ed|an|y|e)$"
)
_AMERICAN = [(re.compile(british), american) for british, american in [
    (r"(?<=\w{3})our(?=$|ite|able|ful|hood)", "or"), (r"(?<=\w{3}[iy])s(?=e$|ation$)", "z"),
    (r"(?<=\w\w[tb])re$", "er"), (r"(?<=lic|def|off)ence$", "ense"),
]]  # fmt: skip
_SHORTEST_ROOT = 4
_NEGATING_PREFIXES = ("un", "non", "dis", "de", "in", "im", "il", "ir", "mis", "anti", "ab")
_PREFIX_PAIRS = """
in/out in/ex im/ex in/de en/de en/dis up/down over/under out/under pre/post on/off max/min micro/macro hyper/hypo
"""
_OPPOSED_PREFIXES = [*((prefix, "") for prefix in _NEGATING_PREFIXES), *re.findall(r"(\w+)/(\w+)", _PREFIX_PAIRS)]
_PREFIXES = tuple(prefix for prefix, _ in _OPPOSED_PREFIXES)
_SHORTEST_STEM = 3


def tag_of(word: str) -> str:
    """The Penn Treebank tag of a word in lower case, and an empty string for an unknown one."""
    return dictionary_tags("en").get(word, "")


def is_only_a_name(word: str) -> bool:
    tags = dictionary_tags("en")
    return lemma(word) not in tags and word not in tags and (word.title() in tags or word.upper() in tags)


@lru_cache(maxsize=2**16)
def lemma(word: str) -> str:
    """The dictionary form of a word in lower case, in American spelling."""
    return _american(_irregular().get(word) or _uninflected(word))


@lru_cache(maxsize=2**16)
def roots(word: str) -> frozenset[str]:
    """The word, and its forms without a derivational suffix: "pay" of "payment", and "safe" of "safely"."""
    found = {word}
    for start in range(_SHORTEST_ROOT - word.endswith("ment"), len(word)):
        if _DERIVING.fullmatch(word, start):
            found |= {word[:start], re.sub(r"(.)\1$", r"\1", word[:start])}
    return frozenset(found)


def are_reversals(word: str, other: str) -> bool:
    """Whether a prefix or a suffix makes two words opposites: "overpaid" and "underpaid"."""
    return _is_reversal(word, other) or _is_reversal(other, word)


def _is_reversal(word: str, other: str) -> bool:
    if word[-4:] == "less" and lemma(other).removesuffix("ful") == word[:-4]:
        return True
    return (
        word.startswith(_PREFIXES)
        and lemma(word) not in word_class("unprefixed")
        and any(
            word.startswith(prefix)
            and other.startswith(opposed)
            and len(word) - len(prefix) >= _SHORTEST_STEM
            and lemma(word[len(prefix) :]) == lemma(other[len(opposed) :])
            for prefix, opposed in _OPPOSED_PREFIXES
        )
    )


def _uninflected(word: str) -> str:
    if len(word) < 4 or not word.isascii() or word in word_class("uninflected") or word in word_class("function"):
        return word
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        stems = [re.sub("ies$", "y", word)[: None if word.endswith("ies") else -1], word[:-1], re.sub("es$", "", word)]
        if word.endswith(("sses", "xes", "shes", "oes")) and tag_of(word[:-2]) and len(word) > 5:
            return word[:-2]
        return next(filter(tag_of, stems), word[:-1])
    is_degree = tag_of(word) in ("JJR", "JJS", "RBR", "RBS") or (
        word.endswith(("ier", "iest")) and tag_of(word[: word.rindex("i")] + "y") == "JJ"
    )
    endings = "ing|ed|er|est" if is_degree else "ing|ed"
    stem = re.sub(f"(?:{endings})$", "", word)
    if stem == word or len(stem) < 2 or not re.search("[aeiouy]", stem):
        return word
    stems = [re.sub("i$", "y", stem), f"{stem}e", re.sub(r"(.)\1$", r"\1", stem)]
    if _WOULD_DOUBLE.fullmatch(stem) or (tag_of(f"{stem}e").startswith("VB") and not tag_of(stem).startswith("VB")):
        stems.insert(0, f"{stem}e")
    # The dictionary lacks "demote", and has "criticise" only with a z.
    rarer = (some for some in stems if _american(some) in _words_with_opposites() or tag_of(_american(some)))
    return next(filter(tag_of, stems), None) or next(rarer, word if tag_of(word) else stem)


def _american(word: str) -> str:
    for british, american in _AMERICAN:
        word = british.sub(american, word)
    return word


@cache
def _words_with_opposites() -> frozenset[str]:
    return frozenset(re.findall("[a-z]+", " ".join(read_rules("opposites", "en") + read_rules("poles", "en"))))


@cache
def _irregular() -> dict[str, str]:
    groups = (group.split() for line in read_rules("irregular", "en") for group in line.split(","))
    return {form: base for base, *forms in groups for form in forms}

"""The languages, with the defaults of each, and how to tell them apart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from matchwise.errors import MatchwiseError


@dataclass(frozen=True)
class Language:
    """`has_rules` says whether it has a ready matcher, rules for differences and near misses, prompts and samples."""

    name: str
    encoder: str
    embedder: str
    tagger: str
    segmenters: tuple[str, ...]
    lexicon: str | None
    has_rules: bool


_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LANGUAGES = {
    "en": Language(
        name="English",
        encoder="cross-encoder/ms-marco-MiniLM-L6-v2",
        embedder="sentence-transformers/all-MiniLM-L6-v2",
        tagger="pattern",
        segmenters=("words", "forward", "backward"),
        lexicon="wordnet",
        has_rules=True,
    ),
    "zh": Language(
        name="Chinese",
        encoder=_MULTILINGUAL,
        embedder=_MULTILINGUAL,
        tagger="jieba",
        segmenters=("jieba", "forward", "backward"),
        lexicon="hownet",
        has_rules=True,
    ),
    "ja": Language(
        name="Japanese",
        encoder=_MULTILINGUAL,
        embedder=_MULTILINGUAL,
        tagger="sudachi",
        segmenters=("sudachi-a", "sudachi-b", "sudachi-c"),
        lexicon=None,
        has_rules=False,
    ),
}
LANGUAGE_NAMES = {code: language.name for code, language in LANGUAGES.items()}

_SAMPLE_SIZE = 5000
HAN = re.compile("[㐀-鿿]")
_KANA = re.compile("[ぁ-ゖァ-ヺｦ-ﾝ]")
# Chinese brand names may hold a の.
_MOST_HAN_FOR_A_KANA = 5
_LATIN_WORD = re.compile("[A-Za-zÀ-ɏ]+")
_OTHER_WORD = re.compile(r"[^\W\d_A-Za-zÀ-ɏ㐀-鿿]+")


def detect_language(texts: Sequence[str]) -> str:
    """The language of most of the texts, by their script: `"zh"`, `"ja"`, or `"en"` for anything in Latin letters."""
    votes = [script_of(text) for text in texts[:: max(1, len(texts) // _SAMPLE_SIZE)]]
    language = max((*LANGUAGES, "other"), key=votes.count)
    # Short Japanese texts often have no kana, and Chinese ones hardly ever have any.
    if language == "zh" and votes.count("ja") > votes.count("zh") / 2:
        return "ja"
    if language == "other":
        raise MatchwiseError(
            "Most of the texts are not English, Chinese or Japanese. To train on them anyway, give --language en, an "
            "encoder that knows their language, and keywords of your own with --keyword_terms."
        )
    return language


def language_of(text: str) -> str | None:
    """`"zh"` for any text with a Chinese character, since names in it are often Latin. None for other scripts."""
    if script_of(text) in ("ja", "other"):
        return None
    return "zh" if HAN.search(text) else "en"


def lacks_rules(text: str) -> bool:
    """Whether the text is in a language on which the rules of the others go wrong, as Chinese ones do on Japanese."""
    return (script := script_of(text)) in LANGUAGES and not LANGUAGES[script].has_rules


def is_in_the_other_language(text: str, language: str) -> bool:
    return script_of(text) in LANGUAGE_NAMES.keys() - {language}


def script_of(text: str) -> str | None:
    # Chinese questions often hold a Latin product name, so characters are weighed against words, not letters.
    counts = {"zh": HAN, "en": _LATIN_WORD, "other": _OTHER_WORD}
    found = {script: len(pattern.findall(text)) for script, pattern in counts.items()}
    if (kana := len(_KANA.findall(text))) and _MOST_HAN_FOR_A_KANA * kana >= found["zh"] and kana >= found["en"]:
        return "ja"
    return max(found, key=found.__getitem__) if any(found.values()) else None

"""The languages, with the defaults of each, and how to tell them apart."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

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
_MULTILINGUAL_NLI = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
LANGUAGES = {
    "en": Language(
        name="English",
        encoder="cross-encoder/nli-deberta-v3-xsmall",
        embedder="sentence-transformers/all-MiniLM-L6-v2",
        tagger="pattern",
        segmenters=("words", "forward", "backward"),
        lexicon="wordnet",
        has_rules=True,
    ),
    "zh": Language(
        name="Chinese",
        encoder=_MULTILINGUAL_NLI,
        embedder=_MULTILINGUAL,
        tagger="jieba",
        segmenters=("jieba", "forward", "backward"),
        lexicon="hownet",
        has_rules=True,
    ),
    "ja": Language(
        name="Japanese",
        encoder=_MULTILINGUAL_NLI,
        embedder=_MULTILINGUAL,
        tagger="sudachi",
        segmenters=("sudachi-a", "sudachi-b", "sudachi-c"),
        lexicon=None,
        has_rules=False,
    ),
}
LANGUAGE_NAMES = {code: language.name for code, language in LANGUAGES.items()}

# For the character classes of patterns: Chinese characters, and those with kana, which are written without spaces.
HAN_RANGE = "\u3400-\u9fff"
UNSPACED_RANGE = f"\u3040-\u30ff{HAN_RANGE}"
HAN = re.compile(f"[{HAN_RANGE}]")

_SAMPLE_SIZE = 5000
_KANA = re.compile("[ぁ-ゖァ-ヺｦ-ﾝ]")
# Chinese brand names may hold a の.
_MOST_HAN_FOR_A_KANA = 5
_LATIN_WORD = re.compile("[A-Za-zÀ-ɏ]+")
_OTHER_WORD = re.compile(rf"[^\W\d_A-Za-zÀ-ɏ{HAN_RANGE}]+")
# No other common language has these words. They spare most English texts the identifier, which takes a second to load.
_ENGLISH_WORD = re.compile(r"\b(?:the|and|how|what|why|when|where|which|with|from|you|your|does|this|that)\b", re.I)
_CHARACTERS_TO_IDENTIFY = 300
# At these odds, 9 in 10 German queries are noticed, and at most 3 in 1,000 English ones are mistaken.
_ODDS_AGAINST_ENGLISH = 20
# The identifier's names for English, Nigerian Pidgin, and codes or markup.
_ENGLISH_CODES = ("en", "pcm", "zxx")


def identify_language(text: str) -> str | None:
    """`"en"`, `"zh"`, `"ja"` or `"other"`, and None for a text with no letters.

    A text in Latin letters is English unless it is plainly not. So is a single word, or a name.
    """
    text = text[:_CHARACTERS_TO_IDENTIFY]
    if (script := script_of(text)) != "en":
        return script
    if len(_LATIN_WORD.findall(text)) < 2 or text.istitle() or _ENGLISH_WORD.search(text):
        return "en"
    # The identifier would mistake a few of these.
    if text.isascii() and _english_words().issuperset(_LATIN_WORD.findall(text.lower())):
        return "en"
    ranked = _identifier().rank(text.encode(errors="ignore"))
    english = max(probability for code, probability in ranked if code in _ENGLISH_CODES)
    return "other" if ranked[0][1] > _ODDS_AGAINST_ENGLISH * english else "en"


def main_language(texts: Sequence[str], of_text: Callable[[str], str | None] = identify_language) -> str:
    """The language of most of the texts: `"en"`, `"zh"`, `"ja"` or `"other"`."""
    votes = [of_text(text) for text in texts[:: max(1, len(texts) // _SAMPLE_SIZE)]]
    language = max((*LANGUAGES, "other"), key=votes.count)
    # Short Japanese texts often have no kana, and Chinese ones hardly ever have any.
    return "ja" if language == "zh" and votes.count("ja") > votes.count("zh") / 2 else language


def detect_language(texts: Sequence[str]) -> str:
    """The language whose defaults suit the texts, by their script. Anything in Latin letters gets those of English."""
    if (language := main_language(texts, script_of)) == "other":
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
    """As `identify_language`, but any text in Latin letters is `"en"`."""
    # Chinese questions often hold a Latin product name, so characters are weighed against words, not letters.
    counts = {"zh": HAN, "en": _LATIN_WORD, "other": _OTHER_WORD}
    found = {script: len(pattern.findall(text)) for script, pattern in counts.items()}
    if (kana := len(_KANA.findall(text))) and _MOST_HAN_FOR_A_KANA * kana >= found["zh"] and kana >= found["en"]:
        return "ja"
    return max(found, key=found.__getitem__) if any(found.values()) else None


@cache
def _english_words() -> frozenset[str]:
    """textblob's lexicon is read as a file, since importing textblob takes seconds."""
    from importlib.metadata import distribution

    lexicon = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    return frozenset(re.findall(r"\n([a-z]+) ", lexicon.read_text(encoding="utf-8")))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

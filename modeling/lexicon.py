"""The words, senses, sememes and negators that a DASA checkpoint carries, and the files that they come from."""

import codecs
import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

from .errors import MatchwiseError
from .negators import NEGATORS, Negators
from .words import HAN_RANGE, WordFinder, word_key

logger = logging.getLogger(__name__)

# Sememe id 0 is padding.
NEGATOR_SEMEME = 1
FIRST_SEMEME = 2

Sense = tuple[int, ...]
# Each word's senses as a file lists them, by the names of their sememes.
Senses = dict[str, list[tuple[str, ...]]]

# A lexicon lists an English word in its base form. These undo the regular endings.
_ENDINGS = (
    *(("s", ""), ("es", ""), ("ies", "y")),
    *(("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")),
    *(("er", "e"), ("er", ""), ("est", "e"), ("est", "")),
)
_SHORTEST_STEM = 3
_PARTS_OF_SPEECH = "ADJ|ADV|AUX|CLAS|CONJ|COOR|ECHO|EXPR|N|NUM|P|PP|PREFIX|PREP|PRON|PUNC|STRU|SUFFIX|V"
_GLOSSARY_LINE = re.compile(rf"(?P<word>.*?)/(?:{_PARTS_OF_SPEECH}|(?=/$)) */(?P<definition>.*)")
_LOST_TAB = re.compile(rf"[{HAN_RANGE}]\s*[\s,;，；]\s*[{HAN_RANGE}]")
_SEMEME_IN_CHINESE = re.compile(r"\|\s*([^\s,;:(){}\[\]\"]+)")


@dataclass(eq=False, repr=False)
class Lexicon:
    """`sememes[i]` has the id `FIRST_SEMEME + i`, and `words` maps each `word_key` to its senses' sememe ids."""

    sememes: list[str]
    words: dict[str, tuple[Sense, ...]]
    negators: Negators
    endings: Sequence[Sequence[str]]

    def __post_init__(self) -> None:
        self.finder = WordFinder(self.words)
        self.widest_sense = max((len(sense) for senses in self.words.values() for sense in senses), default=0)

    @classmethod
    def build(cls, *sources: Mapping[str, Iterable[Iterable[str]]]) -> Self:
        """From mappings of words to senses, each a list of sememes. A word gets its senses from all of them."""
        ids: dict[str, int] = {}
        words: dict[str, dict[Sense, None]] = {}
        for source in sources:
            for word, senses in source.items():
                known = words.setdefault(word_key(word), {})
                for sense in [senses] if isinstance(senses, str) else senses:
                    names = sense.split() if isinstance(sense, str) else sense
                    known[tuple(sorted({ids.setdefault(name, FIRST_SEMEME + len(ids)) for name in names}))] = None
        return cls(
            list(ids), {key: tuple(filter(None, senses)) for key, senses in words.items() if key}, NEGATORS, _ENDINGS
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            stored = json.loads(Path(path).read_text(encoding="utf-8"))
            words = {key: tuple(map(tuple, senses)) for key, senses in stored["words"].items()}
            return cls(stored["sememes"], words, Negators(**stored["negators"]), stored["endings"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise MatchwiseError(f"{path} is damaged ({error!r:.80}). Copy the checkpoint again.") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        stored = {field.name: getattr(self, field.name) for field in fields(self)} | {"negators": asdict(self.negators)}
        Path(path).write_text(json.dumps(stored, ensure_ascii=False, separators=(",", ":")), encoding="utf-8")

    def senses(self, word: str) -> tuple[Sense, ...]:
        key = word_key(word)
        if key in self.words or not key.isascii():
            return self.words.get(key, ())
        stems = (key.removesuffix(ending) + restored for ending, restored in self.endings if key.endswith(ending))
        return next((self.words[stem] for stem in stems if len(stem) >= _SHORTEST_STEM and stem in self.words), ())


def read_lines(path: str | os.PathLike[str], kind: str) -> Iterator[tuple[int, str]]:
    """The file's lines that are not blank, with their numbers. `kind` says in an error what the file is for."""
    try:
        content = Path(path).read_bytes()
        is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except OSError as error:
        raise MatchwiseError(f"Cannot read the {kind} {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise MatchwiseError(f"{path}, line {line}: this {kind} is not UTF-8 text. Save it as UTF-8.") from error
    return ((number, line) for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1) if line.strip())


def read_senses(path: str | os.PathLike[str], *, bare_words: bool = False) -> Senses:
    """One sense a line: `word<TAB>sememe sememe`, or the glossary's `word/POS/English|中文,English|中文`.

    With `bare_words`, a line may hold a word alone, which the segmenters then know.
    """
    senses: Senses = {}
    for number, line in read_lines(path, "lexicon"):
        word, sememes = _parse(line)
        if not word:
            # Both of HowNet's own files have such a line.
            logger.warning("%s, line %d has no word, and is left out.", path, number)
            continue
        # A second tab means a table of something else. A bare word with Chinese on both sides of a gap is a lost tab.
        if line.strip().count("\t") > 1 or not (sememes or (bare_words and not _LOST_TAB.search(word))):
            raise MatchwiseError(
                f"{path}, line {number}: {line!r:.60} is not one sense. Write a word, a tab, and its sememes with "
                "spaces between them; or word/POS/definition."
            )
        senses.setdefault(word, []).extend([sememes] if sememes else [])
    if not senses:
        raise MatchwiseError(f"The lexicon {path} is empty. Put one sense on each line: a word, a tab, its sememes.")
    return senses


def _parse(line: str) -> tuple[str, tuple[str, ...]]:
    if "\t" not in line and (entry := _GLOSSARY_LINE.fullmatch(line)):
        # Sememes go by their Chinese names, as in the other format. Prepositions have only a role, in English.
        sememes = _SEMEME_IN_CHINESE.findall(entry["definition"]) or re.findall(r"\w+", entry["definition"])
        return entry["word"].strip(), tuple(sememes)
    word, _, listed = map(unquoted, line.partition("\t"))
    return word, tuple(listed.split())


def unquoted(cell: str) -> str:
    """A cell's text, without the quotes that a spreadsheet may have put around it."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"').strip() if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell

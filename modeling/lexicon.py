"""The words, senses, sememes and negators that a DASA checkpoint carries."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

from .errors import MatchwiseError
from .negators import NEGATORS, Negators
from .words import WordFinder, word_key

# Sememe id 0 is padding.
NEGATOR_SEMEME = 1
FIRST_SEMEME = 2

Sense = tuple[int, ...]

# A lexicon lists an English word in its base form. These undo the regular endings.
_ENDINGS = (
    *(("s", ""), ("es", ""), ("ies", "y")),
    *(("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")),
    *(("er", "e"), ("er", ""), ("est", "e"), ("est", "")),
)
_SHORTEST_STEM = 3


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

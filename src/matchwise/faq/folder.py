"""An FAQ's folder: the store, and beside it the embedder that the store's vectors came from.

Each build puts its embedder in a folder with a new name, which the store records. So a rebuild takes effect in one
transaction, and a process that has the FAQ open sees that it must load again.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from filelock import FileLock

from matchwise._modeling.errors import reporting_load_errors, require_files
from matchwise.errors import MatchwiseError
from matchwise.faq.guard import NONE, RULES
from matchwise.faq.ngrams import IDF, NgramVector
from matchwise.faq.ranking import Profile, Scorer, Shares
from matchwise.faq.store import Store, Transaction
from matchwise.models.embedders import Embedder, Vectors
from matchwise.models.graphs import GraphEncoder, require_the_cpu
from matchwise.storage.atomic import atomic_folder
from matchwise.storage.disk import writing_to
from matchwise.tables.faq.entries import Entry
from matchwise.text.cleaning import clean

# An export has a whole graph for the tuned model, and a copy of the guard's matcher, in these folders.
TUNED_FOLDER, GUARD_FOLDER = "tuned", "guard"
_TUNED_FILE = "tuned.safetensors"
_EMBEDDERS = "embedder"
_LOCK_FILE = ".build.lock"
_HIGHEST_FLOOR = 0.8
# With no coverage, which favours the larger of two entries.
_SHARES_OF_PHRASINGS = Shares(0.55, 0.2, 0.25, 0)
# The same eight unrelated texts in each language. German stands for the languages that have no defaults.
_UNRELATED = {
    "en": (
        *("How long should rice boil?", "my train was late again", "Who painted this ceiling?", "reset the router"),
        *("Do cats see in the dark?", "I need a bigger tent", "When is the tax due?", "the violin is out of tune"),
    ),
    "zh": (
        *("米饭要煮多久？", "火车又晚点了", "这幅画是谁画的？", "重启路由器"),
        *("猫在夜里看得见吗？", "我想要一顶大帐篷", "什么时候交税？", "小提琴的音不准"),
    ),
    "ja": (
        *("ご飯は何分炊きますか？", "電車がまた遅れた", "この絵は誰が描いたの？", "ルーターを再起動する"),
        *("猫は暗くても見えますか？", "大きいテントが欲しい", "税金はいつ払いますか？", "バイオリンの音がずれている"),
    ),
    "other": (
        *("Wie lange muss Reis kochen?", "mein Zug kam wieder zu spät", "Wer hat diese Decke bemalt?"),
        *("das Netzwerkgerät zurücksetzen", "Sehen Katzen im Dunkeln?", "Ich brauche ein größeres Zelt"),
        *("Wann ist die Steuer fällig?", "die Geige ist verstimmt"),
    ),
}


@dataclass(frozen=True)
class DualEmbedder:
    """An embedder as it came, and as it was tuned.

    Queries go through the tuned one, or through both if it `asks_both`. The untuned one is what a rebuild starts from,
    and what `check` and an evaluation's baseline use.
    """

    untuned: Embedder
    tuned: Embedder | None = None
    asks_both: bool = False

    @classmethod
    def load(cls, folder: Path, name: str, *, is_tuned: bool, device: str | None) -> Self:
        # Imported here and in `save`, since an export runs without torch.
        from safetensors.torch import load_file

        require_files(folder, "modules.json", *[_TUNED_FILE] * is_tuned)
        embedder = cls(Embedder.load(name, device, folder))
        if is_tuned:
            with reporting_load_errors(folder):
                weights = load_file(folder / _TUNED_FILE)
                embedder = embedder.with_copy_of(list(weights))
                embedder.models[1].model.load_state_dict(weights, strict=False)
        return embedder

    @classmethod
    def load_export(cls, folder: Path, name: str, *, is_tuned: bool) -> Self:
        untuned = Embedder(GraphEncoder.load(folder), name)
        if not is_tuned:
            return cls(untuned)
        tuned = GraphEncoder.load(folder / TUNED_FOLDER, untuned.tokenizer)
        return cls(untuned, Embedder(tuned, name, lock=untuned.lock))

    @property
    def models(self) -> list[Embedder]:
        return [self.untuned] if self.tuned is None else [self.untuned, self.tuned]

    @property
    def views(self) -> list[Embedder]:
        """The models whose vectors are scored."""
        return self.models if self.asks_both else self.models[-1:]

    @cached_property
    def languages(self) -> set[str]:
        """The languages whose texts it finds the English translations of. Only a multilingual model has any."""
        english, found = self.untuned.embed(_UNRELATED["en"]), set()
        for language in _UNRELATED.keys() - {"en"}:
            nearest = (self.untuned.embed(_UNRELATED[language]) @ english.T).argmax(axis=1)
            if (nearest != np.arange(len(english))).sum() <= 1:
                found |= {"en", language}
        return found

    def with_copy_of(self, names: Sequence[str]) -> Self:
        """Adds a model to tune. It shares all weights but those named, since most weights are word embeddings."""
        shared = {id(weight): weight for name, weight in self.untuned.model.named_parameters() if name not in names}
        return replace(self, tuned=Embedder(deepcopy(self.untuned.encoder, shared), self.untuned.name))

    def embed(self, texts: Sequence[str]) -> Vectors:
        cleaned = [clean(text) for text in texts]
        return np.hstack([view.embed(cleaned) for view in self.views])

    def floor(self, language: str) -> float:
        """The first view's mean cosine for texts that have nothing to do with one another."""
        vectors = self.views[0].embed(_UNRELATED[language])
        return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean().clip(0, _HIGHEST_FLOOR))

    def save(self, folder: Path) -> None:
        from safetensors.torch import save

        self.untuned.save(folder)
        if self.tuned is not None:
            shared, weights = dict(self.untuned.model.named_parameters()), self.tuned.model.named_parameters()
            tuned = {name: weight.detach().cpu() for name, weight in weights if weight is not shared[name]}
            (folder / _TUNED_FILE).write_bytes(save(tuned))


@dataclass(frozen=True)
class BuildSettings:
    """What the store records of a build. `name` is that of its models' folder, and `entries` is the IDF's count."""

    name: str
    embedder: str
    guard: str
    is_tuned: bool
    is_exported: bool
    floor: float
    untuned_floor: float
    shares: Shares
    entries: int
    reads_answers: bool = True
    corrects_typos: bool = True
    asks_both: bool = False

    @classmethod
    def read(cls, stored: Transaction) -> Self:
        fields = stored.setting("build")
        return cls(**fields | {"shares": Shares(*fields["shares"])})

    def models_in(self, folder: Path) -> Path:
        return folder.absolute() / _EMBEDDERS / self.name

    def guard_in(self, folder: Path) -> str:
        has_copy = self.is_exported and self.guard not in (RULES, NONE)
        return str(self.models_in(folder) / GUARD_FOLDER) if has_copy else self.guard


@dataclass(frozen=True)
class Build:
    """What is fixed when an FAQ is built."""

    settings: BuildSettings
    embedder: DualEmbedder
    scorer: Scorer

    @classmethod
    def load(cls, store: Store, device: str | None) -> Self:
        with store.reading() as stored:
            settings, counts = BuildSettings.read(stored), NgramVector.from_bytes(stored.setting("idf"))
        folder = settings.models_in(store.path.parent)
        if settings.is_exported:
            require_the_cpu(str(store.folder), device)
            embedder = DualEmbedder.load_export(folder, settings.embedder, is_tuned=settings.is_tuned)
        else:
            embedder = DualEmbedder.load(folder, settings.embedder, is_tuned=settings.is_tuned, device=device)
        return cls.of(settings, replace(embedder, asks_both=settings.asks_both), IDF(settings.entries, counts))

    @classmethod
    def of(cls, settings: BuildSettings, embedder: DualEmbedder, idf: IDF) -> Self:
        scorer = Scorer(embedder.untuned.width, settings.floor, idf, settings.shares, settings.reads_answers)
        return cls(settings, embedder, scorer)

    def profiles(self, entries: Sequence[Entry]) -> list[Profile]:
        return self.scorer.profiles(entries, self.embedder.embed)

    def untuned(self) -> Self:
        """A build that scores by the phrasings alone, with the embedder as it came."""
        floor, embedder = self.settings.untuned_floor, DualEmbedder(self.embedder.untuned)
        settings = replace(self.settings, floor=floor, shares=_SHARES_OF_PHRASINGS, reads_answers=False)
        return self.of(settings, embedder, self.scorer.idf)

    def is_current(self, stored: Transaction) -> bool:
        return BuildSettings.read(stored).name == self.settings.name

    def fill(self, stored: Transaction, profiles: Sequence[Profile]) -> None:
        stored.clear()
        stored.set("build", asdict(self.settings))
        stored.set("idf", self.scorer.idf.counts.to_bytes())
        stored.put(profiles)


@contextmanager
def new_folder(folder: Path, settings: BuildSettings, save: Callable[[Path], object]) -> Iterator[Transaction]:
    """Has `save` write the models, and gives an empty store to fill. The folder appears whole or not at all."""
    with atomic_folder(folder) as draft:
        save(settings.models_in(draft))
        with Store.create(draft).changing() as stored:
            yield stored


@contextmanager
def rebuilt_folder(folder: Path, settings: BuildSettings, save: Callable[[Path], object]) -> Iterator[Transaction]:
    """As `new_folder`, but it gives the store that is there. The earlier models go once the block has ended well."""
    store = Store(folder)
    try:
        with writing_to(folder), FileLock(folder / _LOCK_FILE):
            try:
                save(settings.models_in(folder))
                with store.changing() as stored:
                    yield stored
            finally:
                _remove_unused_models(store)
    except OSError as error:
        raise MatchwiseError(f"Cannot write {folder}: {error.strerror or error}. Choose another place.") from error


def _remove_unused_models(store: Store) -> None:
    """Also removes the drafts of builds that were killed. No other build is running, since this one has the lock."""
    with store.reading() as stored:
        current = BuildSettings.read(stored).name
    for pattern in (f"{_EMBEDDERS}/{'[0-9a-f]' * len(current)}", f"{_EMBEDDERS}/.matchwise-*", ".matchwise-*"):
        for folder in store.folder.glob(pattern):
            if folder.name != current:
                # Windows keeps files that another process has mapped. The next build tries again.
                shutil.rmtree(folder, ignore_errors=True)

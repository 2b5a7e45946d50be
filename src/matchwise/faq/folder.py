"""An FAQ's folder: the store, and beside it the embedder that the store's vectors came from.

Each build gives its embedder a folder of a new name, which the store records. So a rebuild takes effect in one
transaction, and a process that has the FAQ open sees that it must load again.
"""

import shutil
import uuid
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock

from matchwise.errors import MatchwiseError
from matchwise.faq.calibration import Calibration
from matchwise.faq.characters import Bag, Rarity
from matchwise.faq.encoding import Encoder
from matchwise.faq.guard import NONE, RULES
from matchwise.faq.profiles import Profile
from matchwise.faq.ranking import Scorer
from matchwise.faq.store import Store, Transaction
from matchwise.models.graphs import require_the_cpu
from matchwise.storage.atomic import atomic_folder
from matchwise.storage.disk import writing_to

# An export keeps its guard's matcher here, inside its embedder's folder.
GUARD_FOLDER = "guard"
_EMBEDDERS = "embedder"
_LOCK_FILE = ".build.lock"


@dataclass(frozen=True)
class Build:
    """What is fixed when an FAQ is built."""

    name: str
    encoder: Encoder
    scorer: Scorer
    guard: str

    @classmethod
    def new(cls, encoder: Encoder, scorer: Scorer, guard: str) -> Self:
        return cls(uuid.uuid4().hex[:12], encoder, scorer, guard)

    @classmethod
    def load(cls, store: Store, device: str | None) -> Self:
        with store.reading() as stored:
            about, counts = stored.setting("build"), Bag.from_bytes(stored.setting("rarity"))
        folder = store.path.parent / _EMBEDDERS / about["name"]
        guard = about["guard"]
        if about.get("is_exported"):
            require_the_cpu(str(store.folder), device)
            encoder = Encoder.load_export(folder, about["embedder"], is_tuned=about["is_tuned"])
            guard = guard if guard in (RULES, NONE) else str(folder / GUARD_FOLDER)
        else:
            encoder = Encoder.load(folder, about["embedder"], is_tuned=about["is_tuned"], device=device)
        scorer = Scorer(
            encoder.plain.width, about["floor"], Rarity(about["entries"], counts), about.get("nearest", 0.0)
        )
        return cls(about["name"], encoder, scorer, guard)

    def folder_in(self, faq: Path) -> Path:
        """That of its models."""
        return faq / _EMBEDDERS / self.name

    def is_current(self, stored: Transaction) -> bool:
        return stored.setting("build")["name"] == self.name

    def write(
        self,
        folder: Path,
        profiles: Sequence[Profile],
        calibration: Calibration,
        check: Callable[[Transaction], None],
        export: Callable[[Path], object] | None = None,
    ) -> None:
        """Whole or not at all. `check` sees the FAQ that is about to be replaced, and may raise.

        `export` writes the models as graphs, into the folder that it is given.
        """
        save, is_exported = export or self.encoder.save, export is not None
        if not (store := Store(folder)).exists():
            with atomic_folder(folder) as draft:
                save(self.folder_in(draft))
                with Store.create(draft).changing() as stored:
                    self._fill(stored, profiles, calibration, is_exported)
            return
        try:
            with writing_to(folder), FileLock(folder / _LOCK_FILE):
                try:
                    save(self.folder_in(folder))
                    with store.changing() as stored:
                        check(stored)
                        stored.clear()
                        self._fill(stored, profiles, calibration, is_exported)
                finally:
                    _remove_unused_embedders(store)
        except OSError as error:
            raise MatchwiseError(f"Cannot write {folder}: {error.strerror or error}. Choose another place.") from error

    def _fill(
        self, stored: Transaction, profiles: Sequence[Profile], calibration: Calibration, is_exported: bool
    ) -> None:
        about = {"name": self.name, "embedder": self.encoder.plain.name, "is_tuned": self.encoder.tuned is not None}
        rarity, scoring = self.scorer.rarity, {"floor": self.scorer.floor, "nearest": self.scorer.nearest}
        stored.set("build", about | scoring | {"entries": rarity.entries, "guard": self.guard})
        stored.set("rarity", rarity.counts.to_bytes())
        stored.set("calibration", asdict(calibration))
        stored.set("calibrated_on", None)
        stored.put(profiles)
        if is_exported:
            mark_as_exported(stored)


def mark_as_exported(stored: Transaction) -> None:
    stored.set("build", stored.setting("build") | {"is_exported": True})


def calibration_in(stored: Transaction) -> Calibration:
    return Calibration(**stored.setting("calibration"))


def _remove_unused_embedders(store: Store) -> None:
    with store.reading() as stored:
        current = stored.setting("build")["name"]
    for folder in (store.folder / _EMBEDDERS).glob("[0-9a-f]" * len(current)):
        if folder.name != current:
            # Windows keeps files that another process has mapped. The next build tries again.
            shutil.rmtree(folder, ignore_errors=True)

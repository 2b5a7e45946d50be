"""An FAQ's embedder, which is kept both as it came and as it was tuned.

Tuning parts the entries that it saw. The untuned view still knows what is out of scope, and what a new entry means.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from matchwise.faq.characters import Rarity
from matchwise.faq.profiles import Profile, Vectors, texts_of
from matchwise.modeling.errors import reporting_load_errors, require_files
from matchwise.models.embedder_files import save_copy
from matchwise.models.embedders import Embedder
from matchwise.models.graph_encoder import GraphEncoder
from matchwise.tables.faq.entries import Entry
from matchwise.text.cleaning import clean

# An export has a whole graph for each view.
TUNED_FOLDER = "tuned"
_TUNED_FILE = "tuned.safetensors"
_HIGHEST_FLOOR = 0.8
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
}


@dataclass(frozen=True)
class Encoder:
    plain: Embedder
    tuned: Embedder | None = None

    @classmethod
    def load(cls, folder: Path, name: str, *, is_tuned: bool, device: str | None) -> Self:
        # Here and in `save`, since an export does without torch.
        from safetensors.torch import load_file

        require_files(folder, "modules.json", *[_TUNED_FILE] * is_tuned)
        encoder = cls(Embedder.load(name, device, folder))
        if is_tuned:
            with reporting_load_errors(folder):
                weights = load_file(folder / _TUNED_FILE)
                encoder = encoder.with_copy_of(list(weights))
                model_of(encoder.views[1]).load_state_dict(weights, strict=False)
        return encoder

    @classmethod
    def load_export(cls, folder: Path, name: str, *, is_tuned: bool) -> Self:
        plain = Embedder(GraphEncoder.load(folder), name)
        if not is_tuned:
            return cls(plain)
        return cls(plain, Embedder(GraphEncoder.load(folder / TUNED_FOLDER, plain.tokenizer), name, lock=plain.lock))

    @property
    def views(self) -> list[Embedder]:
        return [self.plain] if self.tuned is None else [self.plain, self.tuned]

    def with_copy_of(self, names: Sequence[str]) -> Self:
        """With a second view to tune. It shares all weights but those named, since word embeddings are most of them."""
        model, own = model_of(self.plain), set(names)
        shared = {id(weight): weight for name, weight in model.named_parameters() if name not in own}
        return replace(self, tuned=Embedder(deepcopy(self.plain.encoder, shared), self.plain.name))

    def encode(self, texts: Sequence[str]) -> Vectors:
        cleaned = [clean(text) for text in texts]
        return np.hstack([view.embed(cleaned) for view in self.views])

    def profiles(self, entries: Sequence[Entry], rarity: Rarity) -> list[Profile]:
        if not entries:
            return []
        texts = [texts_of(entry) for entry in entries]
        parts = np.split(self.encode([text for own in texts for text in own]), np.cumsum(list(map(len, texts)))[:-1])
        return [Profile.of(entry, own, len(self.views), rarity) for entry, own in zip(entries, parts, strict=True)]

    def floor(self, language: str) -> float:
        """The untuned view's mean cosine for texts that have nothing to do with one another."""
        vectors = self.plain.embed(_UNRELATED[language])
        return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean().clip(0, _HIGHEST_FLOOR))

    def save(self, folder: Path) -> None:
        from safetensors.torch import save

        save_copy(model_of(self.plain), folder)
        if self.tuned is not None:
            plain = dict(model_of(self.plain).named_parameters())
            own = {
                name: weight for name, weight in model_of(self.tuned).named_parameters() if weight is not plain[name]
            }
            (folder / _TUNED_FILE).write_bytes(save({name: weight.detach().cpu() for name, weight in own.items()}))


def model_of(embedder: Embedder) -> Any:
    """Its `SentenceTransformer`."""
    encoder: Any = embedder.encoder
    return encoder.model

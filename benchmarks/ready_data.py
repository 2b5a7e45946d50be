"""The pairs that the ready matchers are fitted and measured on, and a store for what the models say of them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from ready_mix import HELD_OUT_GROUPS, group_pairs, read_groups
from sklearn.feature_extraction.text import TfidfVectorizer

from matchwise.augmentation.near_misses.generator import make_near_misses
from matchwise.matcher.engine import Engine
from matchwise.matcher.loading import Loader
from matchwise.matcher.recipe import COSINE, MODEL
from matchwise.matcher.search import Grouping, Groups, TextRows
from matchwise.matcher.signals import Classifier, Features, Signal
from matchwise.models.cross_encoder import CrossEncoder, Outputs
from matchwise.progress import Advance, unwatched
from matchwise.results import Pair, Prediction
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import read_pair_files

# Each set's file, and its first and last row.
SETS = {
    "qqp_dev": ("qqp/dev.tsv", 0, 2000),
    **{f"qqp_merges_{part}": ("qqp/dev.tsv", 1000 + 1000 * part, 2000 + 1000 * part) for part in (1, 2, 3)},
    "qqp_test": ("qqp/dev.tsv", 5000, 10_000),
    "paws_en_dev": ("paws/en_dev.tsv", 5500, 6000),
    "paws_en_test": ("paws/en_dev.tsv", 6000, None),
    "mrpc_dev": ("mrpc/dev.tsv", 0, None),
    "mrpc_test": ("mrpc/test.tsv", 0, None),
    "lcqmc_dev": ("lcqmc/dev.tsv", 0, 3000),
    "lcqmc_test": ("lcqmc/test.tsv", 0, None),
    "bq_dev": ("bq/dev.csv", 0, 3000),
    "bq_test": ("bq/test.csv", 0, 5000),
    "afqmc_dev": ("afqmc/dev.json", 0, 1000),
    "afqmc_test": ("afqmc/dev.json", 1000, None),
    "paws_zh_dev": ("paws/zh_dev.tsv", 700, 1000),
    "paws_zh_test": ("paws/zh_dev.tsv", 1000, None),
    **{
        f"{folder}_{path.stem}": (path, 0, None)
        for folder in ("lookalikes", "everyday")
        for path in Path(__file__).resolve().with_name(folder).glob("*.tsv")
    },
}
_NEAR_MISSES = {"near_misses_en": ("en", "qqp_dev"), "near_misses_zh": ("zh", "lcqmc_dev")}
_WORDINGS = {"wordings_en_dev": "en", "wordings_zh_dev": "zh"}
# FAQs of fields that no adapter has seen. Without them a fit trusts the model more than it deserves there.
_OTHER_FIELDS, _QUERIES, _LIKELY_ENTRIES = ("stackfaq", "covidqa_en"), 200, 6
_PAIRS_A_STEP = 250


@dataclass(frozen=True)
class Labelled:
    pairs: list[Pair]
    is_match: NDArray[np.bool_]


def load_set(name: str, data: Path) -> Labelled:
    if name in _NEAR_MISSES:
        language, source = _NEAR_MISSES[name]
        texts = [a for a, _ in load_set(source, data).pairs]
        made = make_near_misses(texts, language, count=400, seed=0, frames=True)
        return Labelled([(one.text, one.edited) for one in made], np.array([one.is_match for one in made]))
    if language := _WORDINGS.get(name):
        held_out = list(group_pairs(read_groups(language)[-HELD_OUT_GROUPS:], language, Random(0)))
        return Labelled([example[:2] for example in held_out], np.array([example.label == 1 for example in held_out]))
    if name in _OTHER_FIELDS:
        return _query_pairs(data / "faq" / name)
    path, start, end = SETS[name]
    (file,) = read_pair_files([str(data / path)], ReadOptions())
    return Labelled(list(zip(file.text_a, file.text_b, strict=True))[start:end], np.array(file.labels[start:end]) == 1)


def _query_pairs(folder: Path) -> Labelled:
    """Each query beside its own entry's question, and beside another that has some of its words."""
    questions = pd.read_csv(folder / "faq.csv", index_col="id")["question"]
    queries, random = pd.read_csv(folder / "test.csv").sample(_QUERIES, random_state=0), Random(0)
    words = TfidfVectorizer().fit(questions)
    overlaps = (words.transform(queries["query"]) @ words.transform(questions).T).toarray()
    pairs = []
    for query, entry, overlap in zip(queries["query"], queries["id"], overlaps, strict=True):
        likely = questions.iloc[np.argsort(-overlap)[:_LIKELY_ENTRIES]].drop(entry, errors="ignore")
        pairs += [(query, questions[entry]), (query, random.choice(list(likely)))]
    return Labelled(pairs, np.tile([True, False], _QUERIES))


def by_cosine(engine: Engine, texts: list[str], least: float) -> Groups:
    """The groups that the engine's embedder gives alone, at this threshold."""

    def verify(cosines: Any, _: Any) -> list[Prediction]:
        return [Prediction(float(cosine), 1, "match", False) for cosine in cosines.values()]

    return Grouping(engine.retriever(None, texts).embedder(), verify, 5, least).run(TextRows(texts))


class Stored:
    """A model's answers, which are kept in a file. A run that is stopped goes on where it was."""

    def __init__(self, ask: Callable[[Sequence[Pair], Advance], NDArray[Any]], path: Path) -> None:
        self._ask, self._path = ask, path
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        self._known = {(a, b): answer for a, b, answer in map(json.loads, lines)}

    def answers(self, pairs: Sequence[Pair], advance: Advance) -> NDArray[np.float64]:
        new = [pair for pair in dict.fromkeys(pairs) if pair not in self._known]
        for start in range(0, len(new), _PAIRS_A_STEP):
            step = new[start : start + _PAIRS_A_STEP]
            found = dict(zip(step, self._ask(step, advance).astype(float).round(6).tolist(), strict=True))
            with self._path.open("a") as file:
                file.write("".join(json.dumps([*pair, answer]) + "\n" for pair, answer in found.items()))
            self._known |= found
        return np.array([self._known[pair] for pair in pairs])


class StoredCosine(Stored):
    def __init__(self, cosine: Signal, path: Path) -> None:
        super().__init__(lambda pairs, advance: cosine.measure(pairs, advance).values["cosine"], path)

    def measure(self, pairs: Sequence[Pair], advance: Advance) -> Features:
        return Features({"cosine": self.answers(pairs, advance)})


class StoredModel(Stored):
    def __init__(self, model: CrossEncoder, path: Path, bf16: bool) -> None:
        def logits(pairs: Sequence[Pair], advance: Advance) -> NDArray[Any]:
            with torch.autocast("cpu", enabled=bf16):
                return model.run(pairs, advance).logits

        super().__init__(logits, path)

    def run(self, pairs: Sequence[Pair], advance: Advance) -> Outputs:
        return Outputs(self.answers(pairs, advance), np.zeros(len(pairs), dtype=bool), [None] * len(pairs))


class Bench:
    """A ready matcher's engine with no calibration, which asks its models about a pair only once."""

    def __init__(self, name: str, data: Path, work: Path, bf16: bool = False) -> None:
        work.mkdir(parents=True, exist_ok=True)
        loader = Loader.open(name)
        engine, sources = loader.engine(loader.recipe), loader.recipe.signals
        self.cosine = StoredCosine(engine.signals[COSINE], work / f"{Path(sources[COSINE].name).name}.jsonl")
        if classifier := cast(Classifier | None, engine.signals.get(MODEL)):
            weights = (loader.folder_of(MODEL, sources[MODEL]) / "adapter_model.safetensors").read_bytes()
            model: Any = StoredModel(classifier.model, work / f"{sha256(weights).hexdigest()[:12]}-{bf16}.jsonl", bf16)
            engine = replace(engine, signals={**engine.signals, MODEL: replace(classifier, model=model)})
        self.engine, self.data = engine, data

    def features(self, pairs: Sequence[Pair]) -> dict[str, Features]:
        return replace(self.engine, signals={**self.engine.signals, COSINE: self.cosine}).measure(pairs)

    def cosines(self, pairs: Sequence[Pair]) -> NDArray[np.float64]:
        """Of the whole texts, as an embedder alone would give them."""
        whole = replace(self.engine.preparation, trims=False)
        return self.cosine.measure(list(map(whole.pair, pairs)), unwatched).values["cosine"]

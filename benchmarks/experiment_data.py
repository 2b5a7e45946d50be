"""Makes the files that an experiment reads: ranges of rows, random keywords and augmented pairs."""

import random
import re
import subprocess
import sys
from pathlib import Path

from datasets import Dataset
from experiment_plan import Flags

from matchwise import KeywordExtractor, read_pairs
from matchwise.data_collators.dcmatch import KEYWORD_COLUMNS
from matchwise.storage.atomic import atomic_file

PAIR_FILES = ("train_file", "validation_file", "test_file")


def with_files(flags: Flags, data: Path, work: Path) -> Flags:
    """The flags, with paths that a run can open. What is made for them is kept in `work`."""
    rewrites = flags.get("random_keywords") or flags.get("augment")
    if rewrites and (rows := flags.get("max_train_samples")):
        # Cut first: the limit would otherwise drop the pairs that augmentation adds.
        flags = {name: value for name, value in flags.items() if name != "max_train_samples"}
        flags["train_file"] += f"[0:{rows}]"
    paths = {name: _located(flags[name], data, work) for name in (*PAIR_FILES, "lexicon") if name in flags}
    if flags.get("augment"):
        paths["train_file"] = _augmented(paths["train_file"], flags["augment"], work)
    if flags.get("random_keywords"):
        paths |= {name: _with_random_keywords(paths[name], flags["seed"], work) for name in PAIR_FILES}
    return flags | paths


def _located(path: str, data: Path, work: Path) -> Path:
    if not (cut := re.fullmatch(r"(.+)\[(\d+):(\d+)]", path)):
        return data / path
    if not (target := _file_for(work, path)).exists():
        _write(read_pairs(data / cut[1]).select(range(int(cut[2]), int(cut[3]))), target)
    return target


def _augmented(source: Path, settings: Flags, work: Path) -> Path:
    if not (target := _file_for(work, source.stem, *settings.values())).exists():
        arguments = [f"--{name}={value}" for name, value in (settings | {"output": target}).items()]
        subprocess.run([sys.executable, "-m", "matchwise", "augment", source, *arguments], check=True)
    return target


def _with_random_keywords(source: Path, seed: int, work: Path) -> Path:
    """English words drawn at random, as many for a text as the default extractor finds in it."""
    extractor = KeywordExtractor("pattern")

    def drawn(text: str) -> str:
        words = sorted(set(re.findall(r"(?<![^\s(\"])[A-Za-z0-9]+(?=[?.!,:;)\"]*(?:\s|$))", text)))
        return ";".join(random.Random(f"{seed} {text}").sample(words, min(len(words), len(extractor(text)))))

    if not (target := _file_for(work, source.stem, "random keywords", seed)).exists():
        pairs = read_pairs(source)
        for side, column in zip(("text_a", "text_b"), KEYWORD_COLUMNS, strict=True):
            pairs = pairs.add_column(column, [drawn(text) for text in pairs[side]])
        _write(pairs, target)
    return target


def _file_for(work: Path, *parts: object) -> Path:
    return work / (re.sub(r"\W+", "_", " ".join(map(str, parts))) + ".jsonl")


def _write(pairs: Dataset, target: Path) -> None:
    with atomic_file(target) as stream:
        pairs.to_json(stream, force_ascii=False)

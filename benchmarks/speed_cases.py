"""The encoders and the real pairs that the speed benchmark runs on."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matchwise import DASAForSequenceMatching, DASATokenizer, DCMatchForSequenceClassification, read_pairs
from matchwise.lexicons.senses import load_senses

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Case:
    """Files are inside the folder of real data."""

    encoder: str
    layers: int | None
    language: str
    train_file: str
    test_file: str
    batch_size: int

    def rows(self, data: Path, file: str, count: int) -> Rows:
        pairs = read_pairs(data / file)
        return pairs.select(random.Random(0).sample(range(len(pairs)), min(count, len(pairs)))).to_list()

    def dcmatch(self, **settings: Any) -> DCMatchForSequenceClassification:
        settings |= {"encoder_layers": self.layers, "language": self.language}
        return DCMatchForSequenceClassification.from_encoder(self.encoder, **settings)

    def dasa(self, data: Path) -> tuple[DASAForSequenceMatching, DASATokenizer]:
        lexicon = load_senses(str(data / "hownet/word_sememes.txt") if self.language == "zh" else "wordnet")
        segmenters = ["jieba" if self.language == "zh" else "words", "forward", "backward"]
        tokenizer = DASATokenizer.from_encoder(self.encoder, lexicon=lexicon, segmenters=segmenters)
        settings = {"encoder_layers": self.layers, "num_sememes": tokenizer.num_sememes}
        return DASAForSequenceMatching.from_encoder(self.encoder, **settings), tokenizer


CASES = {
    "mrpc": Case("cross-encoder/ms-marco-MiniLM-L6-v2", None, "en", "mrpc/train.tsv", "mrpc/test.tsv", 16),
    "qqp": Case("sentence-transformers/all-MiniLM-L6-v2", None, "en", "qqp/train.csv", "qqp/dev.tsv", 32),
    "lcqmc": Case("google-bert/bert-base-chinese", 3, "zh", "lcqmc/train.tsv", "lcqmc/test.tsv", 32),
}

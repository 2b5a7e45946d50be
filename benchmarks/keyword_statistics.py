"""The figures of DC-Match's Table 2, for matchwise's extractors, on the first training pairs of MRPC and QQP."""

import argparse
from statistics import mean

import nltk
from datasets import Dataset
from machine import add_data_option
from nltk.translate.bleu_score import sentence_bleu
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from matchwise import KeywordExtractor, read_pairs

FILES = {"MRPC": "mrpc/train.tsv", "QQP": "qqp/train.csv"}
EXTRACTORS = (("pattern", 1.0), ("nltk", 1.0), ("pattern", 0.3))


def figures(pairs: Dataset, extractor: KeywordExtractor, tokenizer: PreTrainedTokenizerBase) -> list[float]:
    """Keywords a pair, tokens a keyword, and the BLEU of the two sides' keywords for matches and for the rest."""
    keywords_a_pair, lengths = [], []
    bleu: dict[int, list[float]] = {1: [], 0: []}
    for row in pairs:
        sides = [
            [tokenizer.tokenize(text[start:end]) for start, end in extractor(text)]
            for text in (row["text_a"], row["text_b"])
        ]
        keywords_a_pair.append(sum(map(len, sides)))
        lengths += [len(keyword) for side in sides for keyword in side]
        first, second = ([token for keyword in side for token in keyword] for side in sides)
        # Unigrams, since a text has too few keywords for longer n-grams.
        bleu[row["label"]].append(sentence_bleu([first], second, weights=(1,)))
    return [mean(keywords_a_pair), mean(lengths), mean(bleu[1]), mean(bleu[0])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--pairs", type=int, default=3000)
    options = parser.parse_args()
    nltk.data.path.append(str(options.data / "nltk_data"))
    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")

    for title, file in FILES.items():
        pairs = read_pairs(options.data / file).select(range(options.pairs))
        for name, share in EXTRACTORS:
            extractor = KeywordExtractor(name, share=share)
            extractor.fit([*pairs["text_a"], *pairs["text_b"]])
            found = " | ".join(f"{figure:.2f}" for figure in figures(pairs, extractor, tokenizer))
            print(f"| {title} | `{name}`, share {share:g} | {found} |")


if __name__ == "__main__":
    main()

import itertools
from importlib.resources import files

import pytest

from matchwise import read_pairs
from matchwise.text.languages import detect_language


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_samples_are_balanced_and_share_no_sentence_between_splits(language):
    splits = [
        read_pairs(files("matchwise") / "samples" / language / f"{name}.csv") for name in ("train", "dev", "test")
    ]
    assert 550 <= sum(map(len, splits)) <= 650
    assert all(2 * sum(split["label"]) == len(split) for split in splits)
    sentences = [{"".join(filter(str.isalnum, text.lower())) for text in [*s["text_a"], *s["text_b"]]} for s in splits]
    assert all(not first & second for first, second in itertools.combinations(sentences, 2))
    assert detect_language(splits[0]["text_a"][:]) == language

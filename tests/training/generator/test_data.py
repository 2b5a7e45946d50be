import pytest
from runs import write_pairs

from matchwise import MatchwiseError
from matchwise.augmentation.llm.calls import Answer
from matchwise.augmentation.llm.prompts import load_prompts
from matchwise.tables.options import NO_OPTIONS
from matchwise.tables.pairs import read_pair_files
from matchwise.training.generator.data import (
    RankedOutputs,
    rank_with_matcher,
    read_rankings,
    training_examples,
    write_rankings,
)

TEXT = "How do I pay?"


def examples(tmp_path, rows, *header):
    write_pairs(tmp_path / "pairs.csv", rows, *header)
    found = training_examples(read_pair_files([tmp_path / "pairs.csv"])[0], load_prompts(), 0)
    return {example.text: set(example.paraphrases) for example in found}


def test_a_match_of_a_match_is_taught_and_full_answers_come_first(tmp_path):
    rows = [
        ("Where is my parcel?", "Has my parcel left?", 1),
        (TEXT, "How can I make a payment?", 1),
        ("How can I make a payment?", "What are the ways to pay?", 1),
        (TEXT, "Where is my parcel?", 0),
    ]
    found = examples(tmp_path, rows)
    assert found[TEXT] == {"How can I make a payment?", "What are the ways to pay?"}
    assert list(map(len, found.values())) == [2, 2, 2, 1, 1]


def test_the_nearest_paraphrases_that_open_in_new_ways_are_taught(tmp_path):
    others = [
        "How do I pay you?",
        "How can I pay?",
        "How can I pay you?",
        "What is the way to pay?",
        "Can one settle up?",
    ]
    found = examples(tmp_path, [(TEXT, other, 1) for other in others] + [(TEXT, "Where is it?", 0)])
    assert found[TEXT] == {"How can I pay?", "What is the way to pay?"}


def test_a_file_with_no_labels_is_of_matches(tmp_path):
    rows = [(TEXT, "How can I make a payment?"), ("Where is my parcel?", "Has my parcel left?")]
    assert examples(tmp_path, rows, ("text_a", "text_b"))[TEXT] == {"How can I make a payment?"}


def test_what_augment_would_drop_is_not_taught(tmp_path):
    rows = [(TEXT, "how do i pay", 1), ("Is it 5 days?", "Is it 6 days?", 1), (TEXT, "Where is it?", 0)]
    with pytest.raises(MatchwiseError, match=r"no matching pair to learn from .*augment's filters 4"):
        examples(tmp_path, rows)


def test_new_words_for_the_same_meaning_rank_first_and_a_copy_last():
    outputs = {
        "1. What is the way to make a payment?\n2. Which methods settle my bill?": 1,
        "1. What is the way to make a payment?": 2,
        "1. What is the way to make a payment?\n2. What is the way to make a payment?": 2,
        "1. How do we pay?": 4,
        "1. Where is the parcel?": 5,
        "1. how do i pay": 6,
        "1. How do I not pay?": 6,
        "NONE": 6,
    }

    def score(pairs):
        return [0.01 if "parcel" in sentence else 0.9 for _, sentence in pairs]

    (ranking,) = rank_with_matcher({TEXT: list(map(Answer, outputs))}, load_prompts(), score)
    assert dict(zip(ranking.outputs, ranking.ranks, strict=True)) == outputs


@pytest.mark.parametrize("extension", ["jsonl", "csv", "xlsx"])
def test_rankings_are_read_back(tmp_path, extension):
    rankings = [RankedOutputs(TEXT, ["1. One?\n2. Two?", "- Three?", "NONE"], [1, 2, 2])]
    write_rankings(path := tmp_path / f"rankings.{extension}", rankings, "ready-en")
    assert read_rankings(path, NO_OPTIONS) == rankings


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("text,answer,rank", ["a,b,1"], "no column 'output'"),
        ("text,output,rank", ["a,b,1", "a,c,best"], "line 3: the rank 'best' is not a number"),
        ("text,output,rank", ["a,b,1", "a,c,1", "d,e,2"], "no text has two outputs of different rank"),
        ("text,output,rank", [f"a,b,{rank}" for rank in range(10)], "line 11: this text has over 9 outputs"),
    ],
)
def test_bad_rankings_are_refused(tmp_path, header, rows, message):
    (path := tmp_path / "rankings.csv").write_text("\n".join([header, *rows]))
    with pytest.raises(MatchwiseError, match=message):
        read_rankings(path, NO_OPTIONS)


def test_a_language_that_augment_refuses_is_not_taught(tmp_path):
    with pytest.raises(MatchwiseError, match="a language that `augment` refuses"):
        examples(tmp_path, [("Warum funktioniert meine Karte nicht?", "Meine Karte geht nicht, warum ist das so?", 1)])

"""The rows that embedders train on."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from matchwise.tables.options import NO_OPTIONS
from matchwise.tables.pairs import read_pair_files, spool_pairs
from matchwise.training.corpus.mining import read_groups

TRIPLETS = "How to pay,Ways to pay,How to quit\nClose it,Shut it,Open it\n"
PAIRS = [
    ("How to pay", "Ways to pay", 1),
    ("How to pay", "How to quit", 0),
    ("Close it", "Shut it", 1),
    ("Close it", "Open it", 0),
]
LISTS = [
    {"query": "How to pay", "pos": ["Ways to pay", "Can I pay"], "neg": [], "label": "billing"},
    {"query": "Close it", "pos": ["Shut it"], "neg": ["Open it", "Don't close it"], "label": "account"},
]
UNFOLDED = [
    ("How to pay", "Ways to pay", 1),
    ("How to pay", "Can I pay", 1),
    ("Close it", "Shut it", 1),
    ("Close it", "Open it", 0),
    ("Close it", "Don't close it", 0),
]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "header",
    [
        "anchor,positive,negative",
        "query,pos,neg",
        "sent0,sent1,hard_neg",
        "问题,正例,负例",
        "Query,Positive,Negative 1",
    ],
)
def test_triplet_columns(read, header):
    assert read(f"{header}\n{TRIPLETS}") == PAIRS


def test_lists_keep_their_line_and_their_other_columns(write, caplog):
    (pairs,) = read_pair_files([write(lines(LISTS))])
    assert (pairs.triples(), list(pairs.lines)) == (UNFOLDED, [1, 1, 2, 2, 2])
    assert pairs.columns == ["text_a", "text_b", "label", "input_label"]
    assert next(pairs.rows()) == ("How to pay", "Ways to pay", "match", "billing")
    assert "pairs of 'query' with each text of 'pos', 'neg'" in caplog.text


def test_lists_in_other_formats(read, tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(LISTS), tmp_path / "lists")
    rows = [f"{row['query']}\t{json.dumps(row['pos'])}\t{json.dumps(row['neg'])}\n" for row in LISTS]
    assert read((tmp_path / "lists").read_bytes()) == read("".join(["query\tpos\tneg\n", *rows])) == UNFOLDED
    assert read('query\tpos\nHow to pay\t["Ways to pay", "Can I pay"]\n') == UNFOLDED[:2]
    assert (read(json.dumps(LISTS)), read(json.dumps(LISTS[1]))) == (UNFOLDED, UNFOLDED[2:])


def test_a_negative_may_be_missing_for_any_number_of_rows(read):
    rows = read("query,pos,negative_1,negative_2\n" + "Close it,Shut it,Open it,\n" * 600 + "Hi,Hello,,Bye\n")
    assert (len(rows), rows[-2:]) == (1202, [("Hi", "Hello", 1), ("Hi", "Bye", 0)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pos": ["Shut it", ""]}, "the text in column 'pos' is empty"),
        ({"pos": [], "neg": None}, "there is no text to pair with 'query'"),
        ({"neg": [{"text": "Open it"}]}, "column 'neg' holds \"{'text': 'Open it'}\", which is not a text"),
        ({"neg": "['Open it' 'Keep it']"}, "column 'neg' holds a list that is not JSON"),
    ],
)
def test_a_bad_row_is_refused_or_skipped_whole(read, refusal, change, message):
    content = lines([LISTS[0], LISTS[1] | change])
    assert f"line 2: {message}" in refusal(content)
    assert read(content, skip_bad_rows=True) == UNFOLDED[:2]


def test_lists_are_scored_a_pair_at_a_time(write):
    with spool_pairs(write(lines(LISTS)), NO_OPTIONS) as pairs:
        assert [(a, b) for chunk in pairs.chunks() for _, a, b, _ in chunk] == [pair[:2] for pair in UNFOLDED]


def test_an_anchor_and_its_positive_stay_one_pair_to_score_or_to_mine_from(read, write):
    content = "anchor,positive,negative\n" + TRIPLETS
    with spool_pairs(write(content), NO_OPTIONS) as pairs:
        assert (pairs.count, pairs.columns) == (2, ["anchor", "positive", "negative"])
    assert read_groups(write(content), NO_OPTIONS).texts == ["How to pay", "Ways to pay", "Close it", "Shut it"]
    assert read(content, text_columns="1,3") == [(a, b, None) for a, b, _ in PAIRS[1::2]]


def test_lists_of_positives_alone_can_be_mined_from(write):
    content = lines({"query": row["query"], "pos": row["pos"]} for row in LISTS)
    assert read_groups(write(content), NO_OPTIONS).members == [[0, 1, 2], [3, 4]]

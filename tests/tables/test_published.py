"""Real corpora, as they are published, and the small awkward files kept beside them."""

import json

import pytest

from matchwise import MatchwiseError
from matchwise.tables.pairs import read_pair_files
from matchwise.training.corpus.audit import check_report, count_leaks

ROW_COUNTS = {
    "mrpc": {"train.tsv": 3668, "dev.tsv": 408, "test.tsv": 1725},
    "qqp": {"train.csv": 32029, "dev.tsv": 10000},
    "bq": {"train.csv": 100000, "dev.csv": 10000, "test.csv": 10000},
    "afqmc": {"train.txt": 34334, "dev.json": 4316},
    "kuake_qqr": {"train.json": 15000, "dev.json": 1600},
    "paws": {"en_dev.tsv": 8000, "zh_dev.tsv": 2000},
}


@pytest.mark.parametrize("corpus", ROW_COUNTS)
def test_every_row_is_read(shared_data, corpus):
    files = read_pair_files([shared_data / corpus / name for name in ROW_COUNTS[corpus]])
    assert [len(pairs) for pairs in files] == list(ROW_COUNTS[corpus].values())
    is_graded = corpus == "kuake_qqr"
    assert {pairs.scheme.names for pairs in files} == {("0", "1", "2") if is_graded else ("no_match", "match")}
    assert sum(pairs.labels.count(None) for pairs in files) == is_graded


def test_mrpc_keeps_every_quote(shared_data):
    path = shared_data / "mrpc" / "train.tsv"
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()[1:]]
    (pairs,) = read_pair_files([path])
    assert list(zip(pairs.text_a, pairs.text_b, strict=True)) == [(row[3], row[4]) for row in rows]


def test_lcqmc_and_its_leaks(shared_data):
    train, dev, test = read_pair_files([shared_data / "lcqmc" / f"{part}.tsv" for part in ("train", "dev", "test")])
    assert [len(train), len(dev), len(test)] == [238766, 8802, 12500]
    # Only a pair that shares a text with the dev file can leak, and a report on all the pairs is slow.
    texts = {*dev.text_a, *dev.text_b}
    near = train.select(row for row, text in enumerate(train.text_a) if text in texts)
    (leaks,) = check_report([near, dev], 128)["leaks"]
    assert (leaks["exact"]["count"], leaks["swapped"]["count"]) == (162, 161)
    assert count_leaks(train, test) == 86


def test_cases(shared_data):
    folder = shared_data.parent / "cases"
    if not folder.is_dir():
        pytest.skip("there is no `cases` folder beside MATCHWISE_DATA")
    for name, expected in json.loads((folder / "expected.json").read_text(encoding="utf-8")).items():
        if "rows" in expected:
            (pairs,) = read_pair_files([folder / name])
            assert list(map(list, zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True))) == expected["rows"], name
            continue
        with pytest.raises(MatchwiseError) as caught:
            read_pair_files([folder / name])
        assert all(mention in str(caught.value) for mention in expected["error_mentions"]), name

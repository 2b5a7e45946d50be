import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

TRAIN = """text_a,text_b,label
pay,settle,1
settle,clear,1
clear,pay,0
pay,settle,1
settle,pay,0
same,same,0
one two three four five six,seven,
,empty,1
"""
DEV = "text_a,text_b,label\nsettle,clear,1\npay,clear,1\npay,other,0\nsettle,pay,1\n"


@pytest.fixture
def check(matchwise_command):
    def check(*arguments, status=0):
        found, out, err = matchwise_command("check", *arguments)
        assert found == status
        return SimpleNamespace(out=out, err=err)

    return check


def found(*lines):
    return {"count": len(lines), "lines": list(lines)}


def test_the_json_report(write, check):
    train, dev = write(TRAIN, "train"), write(DEV, "dev")
    report = json.loads(check(train, dev, "--json", "--skip_bad_rows", "--max_seq_length", 8).out)
    assert report["max_seq_length"] == 8
    assert report["files"][0] == {
        "file": str(train),
        "format": "csv",
        "encoding": "utf-8",
        "separator": ",",
        "header": True,
        "text_columns": ["text_a", "text_b"],
        "label_column": "label",
        "pairs": 7,
        "skipped": [{"line": 9, "cause": "the text in column 'text_a' is empty"}],
        "labels": {"no_match": 3, "match": 3},
        "text_characters": {"median": 5, "p95": 27, "max": 27},
        "estimated_pair_tokens": {"median": 5, "p95": 10, "max": 10},
        "truncated": {"share": 1 / 7, **found(8)},
        "unlabelled": found(8),
        "exact_repeats": found([5, 2]),
        "swapped_repeats": found([6, 2]),
        "conflicting_labels": found([6, 2]),
        "identical_no_match": found(7),
        "broken_triangles": found([4, 3, 2]),
    }
    assert report["leaks"] == [
        {
            "file": str(dev),
            "also_in": str(train),
            "count": 3,
            "exact": found([2, 3], [5, 6]),
            "swapped": found([3, 4]),
            "conflicting_labels": found([3, 4], [5, 6]),
        }
    ]


def test_the_report_in_words(write, check):
    train, dev = write(TRAIN, "train"), write(DEV, "dev")
    lines = [" ".join(line.split()) for line in check(train, dev, "--skip_bad_rows").out.splitlines()]
    assert {
        "labels no_match 3 (50.0%), match 3 (50.0%)",
        "skipped 1: line 9",
        "broken triangles 1: line 4 against 3 and 2",
        f"{dev}: 3 pairs also in {train}",
        "swapped 1: line 3 swaps 4",
    } <= set(lines)


def test_with_ordered_classes_a_swapped_pair_may_have_another_label(write, check):
    pairs = write("text_a,text_b,label\nflu,ill,1\nill,flu,0\nflu,ill,2\n")
    (report,) = json.loads(check(pairs, "--json").out)["files"]
    assert (report["conflicting_labels"], report["swapped_repeats"]) == (found([4, 2]), found([3, 2]))


def test_texts_are_compared_as_training_cleans_them(write, check):
    train = write("text_a,text_b,label\npay now,怎么付款,1\npay  now,怎么 付款,0\nsa\u200bme,same,0\n", "train")
    dev = write("text_a,text_b,label\n怎么付款\u200b,pay\u00a0now,1\n", "dev")
    report = json.loads(check(train, dev, "--json").out)
    first = report["files"][0]
    assert first["exact_repeats"] == first["conflicting_labels"] == found([3, 2])
    assert (first["identical_no_match"], first["estimated_pair_tokens"]["median"]) == (found(4), 9)
    assert report["leaks"][0]["count"] == 1


@pytest.mark.parametrize("flags", [[], ["--text_columns", "question", "--label_column", "faq_id"]])
def test_the_advice_to_mine_negatives_can_be_followed(write, check, flags):
    faq = write("question,faq_id\nHow to pay,1\nWays to pay,1\nHow to quit,2\nWays to quit,2\n,2\n", "faq")
    dev = write("text_a,text_b,label\nHow to pay,Ways to pay,1\n", "dev")
    assert "--mine_negatives" in check(faq, status=2).err
    arguments = [faq, dev, "--mine_negatives", "--skip_bad_rows", *flags]
    report = json.loads(check(*arguments, "--json").out)
    mined = report["files"][0]
    assert (mined["labels"], mined["label_column"]) == ({"no_match": 2, "match": 2}, "faq_id")
    assert ([row["line"] for row in mined["skipped"]], report["leaks"][0]["count"]) == ([6], 1)
    assert "text 'question'; FAQ id 'faq_id'" in check(*arguments).out


def test_tokens_are_estimated_from_words_marks_and_hanzi(write, check):
    report = json.loads(check(write("text_a,text_b,label\nWhere is it?,订单在哪,1\n"), "--json").out)
    assert report["files"][0]["estimated_pair_tokens"]["max"] == 4 + 4 + 3


def test_a_mistake_ends_with_one_message(write, check):
    output = check(write(TRAIN), status=2)
    assert (output.out, len(output.err.splitlines())) == ("", 1)
    assert "pairs.txt, line 9" in output.err


def test_it_runs_in_an_ascii_locale_without_heavy_imports():
    program = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "datasets", "sklearn", "pyarrow", "openpyxl"]))
from matchwise.cli import main
main(["check", "-", "--json"])
"""
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    content = "句子1,句子2,标签\n退货,我要退货,是\n".encode()
    run = subprocess.run([sys.executable, "-c", program], input=content, capture_output=True, env=os.environ | locale)
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout)["files"][0]["label_column"] == "标签"

"""Containers, encodings and the formats other than delimited text."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from matchwise import MatchwiseError, read_pairs
from matchwise.tables.formats import sources
from matchwise.tables.formats.parquet import read_parquet
from matchwise.tables.pairs import read_pair_files
from matchwise.tables.texts import read_texts
from matchwise.training.corpus.audit import check_report, report_in_words

NAMES = ["text_a", "text_b", "label"]
ROWS = [("Cancel my plan", "End the plan", 1), ("如何开发票", "怎样退货", 0)]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
CSV = "text_a,text_b,label\nCancel my plan,End the plan,1\n如何开发票,怎样退货,0\n"
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def workbook(**sheets):
    book, stream = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def parquet(records, **options):
    stream = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), stream, **options)
    return stream.getvalue()


FORMS = {
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zip from a Mac": zipped({"pairs.csv": CSV, "__MACOSX/._pairs.csv": "x"}),
    "parquet": parquet(RECORDS),
    "parquet of bytes": parquet([{**record, "text_a": record["text_a"].encode()} for record in RECORDS]),
    "parquet of nested cells": parquet([{**r, "more": {"tags": ["a"], "n": 1, "by": "Ann"}} for r in RECORDS]),
    "parquet of deltas": parquet(RECORDS, use_dictionary=False, column_encoding={"text_a": "DELTA_BYTE_ARRAY"}),
    "xlsx": workbook(pairs=[["March"], [], NAMES, ROWS[0], [], ROWS[1]]),
    "xlsx with a template first": workbook(template=[NAMES], pairs=[NAMES, *ROWS]),
    "marked files joined": "".join("\ufeff" + line for line in CSV.splitlines(keepends=True)[1:]),
    "xlsx without a header": workbook(pairs=ROWS),
    "xlsx that starts in column B": workbook(pairs=[[None, *row] for row in [NAMES, *ROWS]]),
    "jsonl": JSONL,
    "jsonl files joined": "".join("\ufeff" + line for line in JSONL.splitlines(keepends=True)),
    "jsonl of arrays": "".join(json.dumps(row) + "\n" for row in ROWS),
    "json array": json.dumps(RECORDS),
    "json array, a row a line": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]",
    "json array with a last comma": json.dumps(RECORDS, indent=1)[:-2] + ",\n]\n",
    "json arrays joined": "".join(json.dumps([record], indent=1) for record in RECORDS),
    "json under a key": json.dumps({"version": [1, 2], "data": RECORDS, "n": 2}, indent=1),
    "json columns": json.dumps({name: [record[name] for record in RECORDS] for name in NAMES}),
    "json as pandas writes it": json.dumps({name: dict(enumerate(r[name] for r in RECORDS)) for name in NAMES}),
    "json keyed by row": json.dumps(dict(enumerate(RECORDS))),
    "json split": json.dumps({"columns": NAMES, "index": [0, 1], "data": ROWS}),
    "two byte-order marks": "\ufeff\ufeff" + CSV,
    **{name: CSV.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"]},
}


@pytest.mark.parametrize("form", FORMS)
def test_content_decides_the_format(read, form):
    assert read(FORMS[form]) == ROWS


@pytest.mark.parametrize("form", ["gzip", "parquet", "xlsx", "utf-16"])
def test_standard_input(monkeypatch, form):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS[form])))
    (pairs,) = read_pair_files(["-"])
    assert (pairs.name, pairs.text_b) == ("standard input", ["End the plan", "怎样退货"])


def test_the_encoding_can_be_named(write):
    path = write("text_a,text_b\nZażółć,gęślą jaźń\n".encode("cp1250"))
    assert read_pairs(path, encoding="cp1250")["text_a"] == ["Zażółć"]
    for name in ("klingon", "hex"):
        with pytest.raises(MatchwiseError, match=f"--encoding needs a name such as gb18030, but got '{name}'"):
            read_pairs(path, encoding=name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"[]", "is empty"),
        ('{"data": []}', "is empty"),
        *((empty, "line 1: the rows are empty") for empty in ["[[],[]]", "[{},{}]", "[]\n[]\n", '{"data": [[]]}']),
        ('[{"text": "Hi there"}]', "The columns are 'text'. Give each row two texts."),
        (f"```json\n{json.dumps(RECORDS, indent=1)}\n```", "line 1: this is not valid JSON. Delete the comment"),
        ("// export\n" + FORMS["jsonl of arrays"], "line 1: this is not valid JSON. Delete the comment"),
        ("// export\n" + json.dumps({"data": RECORDS}), "line 1: this is not valid JSON. Delete the comment"),
        (workbook(pairs=[["a b"] * 2001]), "row 1: 2,001 columns"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "old .xls"),
        (b"<!DOCTYPE html>\n<p>Sign in, please</p>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (FORMS["gzip"][:-9], "cannot be unpacked"),
        (gzip.compress(FORMS["gzip"]), "nested archive"),
        (FORMS["xlsx"][:-30], "cannot be unpacked"),
        (FORMS["parquet"][:-9], "Parquet file is damaged"),
        (zipped({"train.csv": CSV, "dev.csv": CSV}), "holds 2 files ('train.csv', 'dev.csv')"),
        (zipped({"[Content_Types].xml": "<a>"}), "not a sound xlsx workbook"),
        (workbook(pairs=[NAMES, ROWS[0], ["Only one", None, 1]]), "row 3: the text in column 'text_b' is empty"),
        (JSONL + '{"text_a": "cut sh', "line 3: this is not valid JSON"),
        ("# export\n" + JSONL, "line 1: this is not valid JSON"),
        (JSONL + "17\n", "line 3: '17' is not a row"),
        (JSONL + '{"text_a": "a", "text_a": "b", "text_b": "c"}', "line 3: the key 'text_a' occurs twice"),
        (JSONL + '{"text_a": "half \\ud83d", "text_b": "c"}', "line 3: a \\u escape gives half a character"),
        (JSONL + '{"text_a": ["a"], "text_b": "c"}', "line 3: column 'text_a' holds \"['a']\""),
        (json.dumps(RECORDS, indent=1)[:-2], "line 11: this is not valid JSON"),
        (json.dumps([RECORDS[0], {"text_a": "alone"}], indent=1), "line 7: the text in column 'text_b' is empty"),
        (json.dumps({"n": 2, "data": [RECORDS[0], {"text_a": "a"}]}, indent=1), "line 9: the text in column 'text_b'"),
        ('{"data": [["a", "b"]], "data": [["c", "d"]]}', "line 1: the key 'data' occurs twice"),
        (json.dumps({"train": RECORDS, "dev": RECORDS}), "several lists of rows ('train', 'dev')"),
        (json.dumps({"text_a": ["a", "b"], "text_b": ["c"]}), "columns differ in length"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 70 else "",
)
def test_a_broken_file_is_refused_with_its_cause(refusal, content, message):
    error = refusal(content)
    assert "pairs.txt" in error
    assert message in error


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: CSV + "x" * 100_001 + ",b,1\n", "line 4: the text in column 'text_a' has 100,001 characters"),
        (lambda: CSV + '"' + "words\n" * 40_000 + '",b,1\n', "line 4: a quote is not closed, or not within the limit"),
        (lambda: "x" * 10_000_001, "line 1: the line is longer than the limit"),
        (lambda: json.dumps({**RECORDS[0], "x": "x" * 20_000_000}) + "\n" + JSONL, "line 1: the line is longer"),
        (lambda: "a," * 2001 + "\n", "more than the limit of 2,000"),
        (lambda: "".join(f'{{"key {n}": 1}}\n' for n in range(2001)), "line 2001: the objects have more keys"),
        (lambda: "[" * 100_000, "line 1: the JSON is nested deeper than the limit of 64"),
        (
            lambda: JSONL + '{"text_a": "a", "text_b": "b", "x": ' + "[" * 64 + "]" * 64 + "}",
            "line 3: the JSON is nested",
        ),
    ],
)
def test_limits(refusal, make, message):
    assert message in refusal(make())


def test_input_at_the_limits_is_read(read):
    assert read(f'text_a,text_b\n"{"x," * 50_000}",b\n') == [("x," * 50_000, "b", None)]
    assert read('{"text_a": "a", "text_b": "b", "x": ' + "[" * 63 + "]" * 63 + "}") == [("a", "b", None)]


@pytest.mark.parametrize("form", ["gzip", "bzip2", "xz", "zip from a Mac", "xlsx", "parquet"])
def test_the_unpacked_size_is_limited(monkeypatch, refusal, form):
    monkeypatch.setattr(sources, "MAX_UNPACKED_BYTES", 50)
    assert "unpacks to more than the limit" in refusal(FORMS[form])


@pytest.mark.parametrize("kind", ["strings", "categories", "lists", "deltas"])
def test_a_string_that_parquet_repeats_is_measured_before_it_is_copied(write, kind):
    repeated = pyarrow.DictionaryArray.from_arrays([0] * 1024, ["x " * (200_000 if kind == "deltas" else 2_000_000)])
    options = {"store_schema": kind == "categories", "dictionary_pagesize_limit": 1 << 30, "write_statistics": False}
    if kind == "lists":
        repeated = pyarrow.ListArray.from_arrays([0, 1024], repeated)
    if kind == "deltas":
        repeated = pyarrow.chunked_array([repeated[:8].dictionary_decode()] * 128)
        options |= {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "data_page_size": 1 << 30}
    pyarrow.parquet.write_table(pyarrow.table({"text_a": repeated}), path := write(""), **options)
    program = f"""
import pyarrow, pytest
from matchwise import MatchwiseError, read_pairs
from matchwise.tables.formats import parquet, sources

sources.MAX_UNPACKED_BYTES, parquet._BYTES_MEASURED_AT_ONCE = 1 << 26, 1 << 24
with pytest.raises(MatchwiseError, match="unpacks to more than the limit"):
    read_pairs({str(path)!r})
print(pyarrow.default_memory_pool().max_memory())
"""
    assert int(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout) < 1 << 27


def test_long_parquet_rows_within_the_limit_are_copied_a_few_at_a_time(write):
    texts = pyarrow.DictionaryArray.from_arrays([0] * 600, ["x " * 100_000])
    pyarrow.parquet.write_table(pyarrow.table({"text_a": texts}), path := write(""), store_schema=False)
    before = pyarrow.total_allocated_bytes()
    with path.open("rb") as stream:
        rows = read_parquet(stream, "long.parquet").rows
        assert next(rows) == (1, ("x " * 100_000,))
        assert pyarrow.total_allocated_bytes() - before < 1 << 26
        assert [number for number, _ in rows] == list(range(2, 601))


@pytest.mark.parametrize("as_row", [list, lambda row: dict(zip(NAMES, row, strict=True))], ids=["arrays", "objects"])
def test_a_long_first_line_does_not_make_json_lines_a_document(write, as_row):
    rows = [("word " * 15_000 + "end", "Short one", 1), *ROWS]
    (pairs,) = read_pair_files([write("".join(json.dumps(as_row(row)) + "\n" for row in rows))])
    assert (pairs.triples(), pairs.origin.table.format) == (rows, "jsonl")


def test_a_json_document_may_be_one_line_of_any_length(read):
    records = [{**record, "x": "x" * 6_000_000} for record in RECORDS]
    assert read(json.dumps(records)) == read(json.dumps({"data": records}) + "\n") == ROWS


def test_a_key_that_first_appears_late_is_a_column(write):
    content = '{"text_a": "a", "text_b": "b"}\n' * 600 + '{"text_a": "c", "text_b": "d", "label": 1, "tags": ["x"]}\n'
    (pairs,) = read_pair_files([write(content)])
    assert (pairs.columns, pairs.labels[-2:]) == ([*NAMES, "tags"], [None, 1])
    assert list(pairs.rows())[-1] == ("c", "d", 1, ["x"])


def test_a_short_json_document_with_a_row_a_line_is_not_json_lines(read):
    assert read('{"data": [\n' + ",\n".join(map(json.dumps, RECORDS)) + '\n], "n": 2}') == ROWS


def test_json_columns_of_one_name_are_all_kept(read, refusal):
    assert read(json.dumps({"columns": ["question", "question", "label"], "data": ROWS})) == ROWS
    two_labels = {"columns": [*NAMES, "label"], "data": [[*row, 0] for row in ROWS]}
    assert "each of 'label', 'label (2)' could hold the labels" in refusal(json.dumps(two_labels))


def test_the_sheet_with_pairs_is_read_and_the_others_are_named(read, caplog):
    assert read(workbook(notes=[["Read me first"]], pairs=[NAMES, *ROWS])) == ROWS
    assert "only sheet 'pairs' is read. To read 'notes'" in caplog.text


def test_a_comment_above_json_lines_can_be_skipped(read, caplog):
    assert read("# export\n" + JSONL, skip_bad_rows=True) == ROWS
    assert "skipped 1 bad row" in caplog.text


def test_a_sheet_of_one_column(write, caplog):
    assert read_texts(write(workbook(faq=[["March"], [], ["Question"], ["Call us"]]))).texts == ["Call us"]
    assert read_texts(write(workbook(faq=[["Answers"], ["Call us"]]))).texts[-1] == "Call us"
    assert "may not be the questions" in caplog.text


def test_the_check_report_counts_rows_where_there_are_no_lines(write):
    contents = {"sheet": workbook(pairs=[NAMES, *ROWS, ROWS[0]]), "table": FORMS["parquet"], "text": CSV}
    files = read_pair_files([write(content, name) for name, content in contents.items()])
    words = report_in_words(check_report(files, 128), files)
    assert [line.split(": ")[1] for line in words.splitlines() if line.startswith("  exact") and ":" in line] == [
        "row 4 repeats 2",
        "row 1 repeats 2, 2 repeats 3",
        "line 2 repeats row 2, 3 repeats row 3",
        "line 2 repeats row 1, 3 repeats row 2",
    ]


def test_a_line_that_passes_for_utf8_does_not_make_gbk_a_mixture(read):
    assert read("谢谢,thanks\n退款,refund\n".encode("gbk")) == [("谢谢", "thanks", None), ("退款", "refund", None)]


def test_an_excel_error_is_no_text(refusal):
    content = workbook(pairs=[NAMES, ROWS[0], ["Hi", "#NAME?", 1]])
    assert "row 3: column 'text_b' holds the Excel error #NAME?" in refusal(content)


def test_a_text_that_starts_with_json_does_not_make_the_file_json(read):
    assert read('text_a\ttext_b\n{"code": 5} is shown\tError five\n') == [('{"code": 5} is shown', "Error five", None)]


def test_a_missing_extra_gives_the_install_command(monkeypatch, refusal):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert 'pip install ".[excel]"' in refusal(FORMS["xlsx"])


def test_paths_that_are_not_files(tmp_path):
    for paths, message in [([tmp_path / "x.csv"], "no such file"), ([tmp_path], "a folder"), (["-", "-"], "only once")]:
        with pytest.raises(MatchwiseError, match=message):
            read_pair_files(paths)

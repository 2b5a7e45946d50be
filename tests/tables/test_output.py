import datetime
import sys

import numpy as np
import openpyxl
import pytest

from matchwise import MatchwiseError
from matchwise.tables.output import check_output_path, write_table

FORMULAS = ["=1+1", "+86 10", "-a", "@home"]


@pytest.mark.parametrize(("extension", "separator"), [("csv", ","), ("TSV", "\t")])
def test_delimited_files_open_safely_in_excel(tmp_path, extension, separator):
    path = tmp_path / f"out.{extension}"
    write_table(path, ["=名称"] * 8, [[*FORMULAS, -0.5, "-1", np.float32(0.1), None]])
    lines = [["'=名称"] * 8, [*(f"'{text}" for text in FORMULAS), "-0.5", "-1", "0.1", ""]]
    assert path.read_bytes().decode() == "\ufeff" + "".join(separator.join(line) + "\r\n" for line in lines)


def test_xlsx_keeps_texts_as_text_and_numbers_as_numbers(tmp_path):
    row = [*FORMULAS, "007", "#N/A", -0.5, np.int64(3), 10**18 + 1, datetime.datetime(2024, 1, 2), {"a": "中"}]
    write_table(tmp_path / "out.xlsx", list("abcdefghijk"), [row])
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [cell.value for cell in cells] == [*row[:8], "1000000000000000001", row[9], '{"a": "中"}']
    assert "".join(cell.data_type for cell in cells) == "ssssssnnsds"
    assert all(cell.quotePrefix for cell in cells[:4])


def test_jsonl_is_strict_json_with_no_guards(tmp_path):
    row = ["=中", np.float32(0.1), float("nan"), np.arange(2), datetime.date(2024, 1, 2)]
    write_table(tmp_path / "out.jsonl", list("abcde"), [row])
    expected = '{"a": "=中", "b": 0.1, "c": null, "d": [0, 1], "e": "2024-01-02"}\n'
    assert (tmp_path / "out.jsonl").read_text(encoding="utf-8") == expected


def test_standard_output_is_plain_tsv(capsys):
    write_table(None, ["text", "score"], [["=中", 0.5], ["a\rb", None]])
    assert capsys.readouterr().out == 'text\tscore\n=中\t0.5\n"a\rb"\t\n'


def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    target, link = tmp_path / "target.jsonl", tmp_path / "link.jsonl"
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target)
    write_table(link, ["a"], [[1]])
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, '{"a": 1}\n', 0o600)


def test_a_text_too_long_for_excel_is_not_cut(tmp_path):
    with pytest.raises(MatchwiseError, match="row 2: a text is longer than the 32,767 characters"):
        write_table(tmp_path / "out.xlsx", ["text"], [["x" * 32_768]])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.txt", "use one of .csv, .tsv, .jsonl, .xlsx"),
        (".", "this is a folder"),
        ("missing/out.csv", "does not exist"),
        ("x" * 300 + ".csv", "cannot be written"),
        ("out.xlsx", "the excel extra"),
    ],
    ids=["extension", "folder", "no folder", "long name", "no extra"],
)
def test_a_bad_path_is_refused_before_any_work(tmp_path, monkeypatch, name, message):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(MatchwiseError, match=message):
        check_output_path(tmp_path / name)


def test_an_output_may_not_be_an_input_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("pairs.csv", "earlier.csv"):
        (tmp_path / name).write_text("text\nHello\n")
    (tmp_path / "link.csv").symlink_to("pairs.csv")
    (tmp_path / "twin.csv").hardlink_to("pairs.csv")
    for output in ("pairs.csv", tmp_path / "pairs.csv", "link.csv", "twin.csv"):
        with pytest.raises(MatchwiseError, match="also an input"):
            check_output_path(output, None, "missing.csv", "pairs.csv")
    for output in ("earlier.csv", "new.csv"):
        check_output_path(output, "pairs.csv", "-")

import json

import pytest
from runs import read_jsonl
from tiny import CHINESE_PAIRS, ENGLISH_PAIRS, text_pairs

from matchwise import Matcher
from matchwise.models.torch_classifier import TorchBackend

PAIRS = text_pairs(ENGLISH_PAIRS + CHINESE_PAIRS)


def test_predict_keeps_every_row_and_column(matchwise_command, dcmatch_folder, tmp_path):
    rows = [{"id": n, "score": "old", "question1": a, "question2": b} for n, (a, b) in enumerate(PAIRS)]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    status, printed, _ = matchwise_command(
        "predict", dcmatch_folder, tmp_path / "in.jsonl", "--output", tmp_path / "out.jsonl"
    )
    assert (status, printed) == (0, "")
    written = read_jsonl(tmp_path / "out.jsonl")
    assert [(row["id"], row["input_score"], row["question1"]) for row in written] == [
        (row["id"], "old", row["question1"]) for row in rows
    ]
    assert [row["score"] for row in written] == pytest.approx(
        Matcher.from_pretrained(dcmatch_folder).score(PAIRS), abs=1e-6
    )
    assert [row["prediction"] for row in written] == [int(row["score"] > 0.5) for row in written]
    assert len(matchwise_command("predict", dcmatch_folder, tmp_path / "in.jsonl")[1].splitlines()) == 1 + len(PAIRS)


def test_predict_streams_in_chunks_and_a_stopped_or_bad_job_writes_nothing(
    matchwise_command, dcmatch_folder, tmp_path, monkeypatch
):
    for module in ("matcher.result_files", "tables.pairs"):
        monkeypatch.setattr(f"matchwise.{module}.ROWS_A_CHUNK", 3)
    source, output = tmp_path / "in.tsv", tmp_path / "out.csv"
    source.write_text("text_a\ttext_b\n" + "".join(f"{a}\t{b}\n" for a, b in PAIRS), encoding="utf-8")
    status, printed, log = matchwise_command("predict", dcmatch_folder, source)
    rows = [line.split("\t") for line in printed.splitlines()]
    assert status == 0 and rows[0][2:] == ["score", "prediction", "decision", "truncated", "unread"]
    assert [float(row[2]) for row in rows[1:]] == pytest.approx(
        Matcher.from_pretrained(dcmatch_folder).score(PAIRS), abs=1e-5
    )
    assert log.count("not calibrated") == 1

    calls, run = [], TorchBackend.run

    def interrupted(self, batch):
        if calls:
            raise KeyboardInterrupt
        calls.append(1)
        return run(self, batch)

    monkeypatch.setattr(TorchBackend, "run", interrupted)
    assert matchwise_command("predict", dcmatch_folder, source, "--output", output)[0] == 130
    assert list(tmp_path.iterdir()) == [source]

    source.write_text(source.read_text(encoding="utf-8") + "\u200b\tcard\n", encoding="utf-8")
    status, printed, log = matchwise_command("predict", dcmatch_folder, source)
    assert (status, printed) == (2, "") and "line 10" in log

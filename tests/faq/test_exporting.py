import shutil

import pytest
from exports import run_without_torch
from shop import ENTRIES, IN_SCOPE, OUT_OF_SCOPE

from matchwise import FAQ, MatchwiseError
from matchwise.faq.review_queue import ReviewQueue

QUERIES = [query for query, _ in IN_SCOPE[::7] + OUT_OF_SCOPE[:2]] + ["do not cancel my order"]
NEW = {"id": "bikes", "questions": ["rent a bike", "bike rental"], "answer": "At the gate."}


def assert_alike(faq, other, tolerance):
    for found, expected in zip(faq.ask(QUERIES), other.ask(QUERIES), strict=True):
        assert (found.decision, found.entry, found.reason) == (expected.decision, expected.entry, expected.reason)
        assert found.score == pytest.approx(expected.score, abs=tolerance)


@pytest.mark.slow
def test_an_export_keeps_the_tuning_the_changes_and_the_guard(
    shop_embedder, dcmatch_folder, matchwise_command, tmp_path
):
    guard, export = shutil.copytree(dcmatch_folder, tmp_path / "guard"), tmp_path / "export"
    source = FAQ.build(ENTRIES, tmp_path / "bot", embedder=shop_embedder, guard=guard)
    source.add([NEW])
    source.calibrate(IN_SCOPE + OUT_OF_SCOPE)
    source.remove(["gift_voucher"])
    source.mark([{"query": "reset my printer password", "verdict": "out_of_scope"}])
    ReviewQueue.open(tmp_path / "bot").collect(source.ask(["a customer's own words"]))
    (tmp_path / "bot").chmod(0o750)
    (tmp_path / "bot/faq.sqlite").chmod(0o640)
    status, printed, log = matchwise_command("export", tmp_path / "bot", export, "--format", "onnx")
    assert status == 0 and "queries, 100.0%" in printed and not list(export.rglob("*.safetensors")), log

    assert not [path for path in (export, *export.rglob("*")) if path.stat().st_mode & 0o027]
    base = bytes(tmp_path.parent)
    assert not [path for path in export.rglob("*") if path.is_file() and base in path.read_bytes()]

    shutil.rmtree(guard)
    moved = export.rename(tmp_path / "moved")
    assert_alike(FAQ.open(moved), source, 1e-4)
    assert (FAQ.open(moved).entries(), FAQ.open(moved).marks()) == (source.entries(), source.marks())
    assert not [path for path in moved.rglob("*") if path.is_file() and b"own words" in path.read_bytes()]
    (queries := tmp_path / "queries.txt").write_text("\n".join(QUERIES))
    (more := tmp_path / "more.csv").write_text("question,answer\nhire a kayak,At the pier.\n")
    run_without_torch(["faq", "add", moved, more], ["faq", "ask", moved, queries], ["faq", "check", moved])
    assert FAQ.open(moved).ask(["kayak hire"])[0].candidates[0].answer == "At the pier."

    with pytest.raises(MatchwiseError, match="'gift_voucher' is brought back"):
        FAQ.open(moved).add(ENTRIES)
    assert "an export already" in matchwise_command("export", moved, tmp_path / "again", "--format", "onnx")[2]
    with pytest.raises(MatchwiseError, match="for a CPU"):
        FAQ.open(moved, device="cuda")
    shutil.rmtree(next(moved.glob("embedder/*/tuned")))
    with pytest.raises(MatchwiseError, match="tuned"):
        FAQ.open(moved)


@pytest.mark.slow
def test_a_build_in_int8_takes_the_place_of_another_and_gives_it_back(built_folder, folder, faq, shop_embedder):
    built = FAQ.build(ENTRIES, folder, tune=False, embedder=shop_embedder, int8=True)
    assert not list(folder.rglob("*.safetensors")) and len(list(folder.glob("*/*"))) == 1
    assert_alike(built, FAQ.open(built_folder), 0.02)
    assert_alike(faq, built, 0)
    together = [reply.score for reply in built.ask(QUERIES)]
    assert together == pytest.approx([built.ask([query])[0].score for query in QUERIES], abs=1e-5)

    FAQ.build(ENTRIES, folder, tune=False, embedder=shop_embedder)
    assert not list(folder.rglob("*.onnx"))
    assert_alike(built, FAQ.open(built_folder), 1e-6)


def test_an_faq_has_no_stock_form(built_folder, matchwise_command, tmp_path):
    status, _, log = matchwise_command("export", built_folder, tmp_path / "export", "--format", "stock")
    assert status == 2 and "--format onnx" in log and not (tmp_path / "export").exists()

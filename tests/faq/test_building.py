import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import torch
from shop import ENTRIES, IN_SCOPE

from matchwise import FAQ, MatchwiseError
from matchwise.faq import build, store
from matchwise.faq.folder import DualEmbedder
from matchwise.faq.ranking import texts_of
from matchwise.models.embedders import DEFAULT_EMBEDDERS, Embedder
from matchwise.tables.faq.entries import checked_entries

QUERIES = [query for query, _ in IN_SCOPE[::9]]


def scores(faq):
    return [reply.score for reply in faq.ask(QUERIES)]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_a_tuned_folder_opens_elsewhere_without_its_source_and_follows_its_seed(tmp_path, shop_embedder, faq):
    source = shutil.copytree(shop_embedder, tmp_path / "source")
    state = torch.random.get_rng_state()
    first, again, other = (
        scores(FAQ.build(ENTRIES, tmp_path / name, embedder=source, seed=seed))
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    )
    shutil.rmtree(source)
    assert scores(FAQ.open((tmp_path / "first").rename(tmp_path / "moved"))) == pytest.approx(first, abs=1e-5)
    assert first == again and first != other and first != scores(faq)
    assert torch.equal(state, torch.random.get_rng_state())


def test_tuning_draws_an_entrys_phrasings_together_and_leaves_the_source_alone(shop_embedder, monkeypatch):
    monkeypatch.setattr(build, "_RATE", 3e-3)
    groups = [entry["questions"] for entry in ENTRIES]
    texts, owners = [text for group in groups for text in group], torch.arange(len(groups)).repeat_interleave(3)
    plain = Embedder.load(str(shop_embedder))
    before = plain.embed(texts)
    tuned = build._tune(checked_entries(ENTRIES), DualEmbedder(plain), 0)
    losses = [build.contrastive_loss(torch.tensor(vectors), owners) for vectors in (before, tuned.embed(texts))]
    assert losses[1] < losses[0]
    assert np.array_equal(plain.embed(texts), before)


def test_a_query_takes_one_pass_of_a_tuned_embedder(tmp_path, shop_embedder, monkeypatch):
    FAQ.build(ENTRIES, tmp_path / "bot", embedder=shop_embedder)
    faq, passes, embed = FAQ.open(tmp_path / "bot"), [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda *given: passes.append(given[1]) or embed(*given))
    assert faq.ask(["please cancel my order"])[0].decision == "match" and passes == [["please cancel my order"]]


def test_an_faq_with_one_phrasing_an_entry_is_built_untuned_on_defaults(tmp_path, shop_embedder, caplog):
    faq = FAQ.build(
        [{"questions": entry["questions"][:1]} for entry in ENTRIES], tmp_path / "bot", embedder=shop_embedder
    )
    assert "is not tuned" in caplog.text and "thresholds are defaults" in caplog.text
    assert faq.ask(["please cancel my order"])[0].entry.id == "cancel my order"


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_smallest_faqs_build(tmp_path, shop_embedder, count):
    entries = [
        {"id": word, "questions": [f"{word} {n}" for n in range(50)]} for word in ("refund", "pin", "card")[:count]
    ]
    assert (
        FAQ.build(entries, tmp_path / "bot", embedder=shop_embedder).ask(["a refund"])[0].candidates[0].id == "refund"
    )


@pytest.mark.parametrize(
    ("id", "title", "heading"),
    [
        ("card_arrival", None, ["card arrival"]),
        ("faq/askOpeningHours", None, ["ask opening hours"]),
        ("买家催促发货", None, ["买家催促发货"]),
        ("Q17", None, []),
        ("17", "Late parcels", ["Late parcels"]),
        ("Why?", None, []),
    ],
)
def test_an_id_is_searched_where_it_says_something(id, title, heading):
    (entry,) = checked_entries([{"id": id, "questions": ["why"], "title": title}])
    assert texts_of(entry) == ["why", *heading]


def test_an_open_faq_follows_a_rebuild(faq, folder, encoder_folder):
    faq.ask(["warm"])
    rebuilt = FAQ.build(ENTRIES[:4], folder, embedder=encoder_folder, overwrite=True)
    faq.add([{"id": "bikes", "questions": ["bike rental"]}])
    assert scores(faq) == pytest.approx(scores(rebuilt), abs=1e-5)
    assert len(faq.entries()) == 5 and len(list((folder / "embedder").iterdir())) == 1


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_build_leaves_the_old_folder_whole_and_no_new_one(folder, shop_embedder, monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    before = files_in(folder.parent)
    monkeypatch.setattr(store.Transaction, "put", fail)
    for target in (folder, folder.with_name("new")):
        with pytest.raises((MatchwiseError, KeyboardInterrupt)):
            FAQ.build(ENTRIES[:2], target, tune=False, embedder=shop_embedder, overwrite=True)
    assert files_in(folder.parent) == before and not folder.with_name("new").exists()


def test_a_rebuild_loses_no_edit_unless_it_is_told_to(faq, folder, shop_embedder):
    options = {"tune": False, "embedder": shop_embedder}
    faq.add([{"id": "bikes", "questions": ["bike rental"]}])
    with pytest.raises(MatchwiseError, match=r"(?s)The entry 'bikes' is removed.*--overwrite"):
        FAQ.build(ENTRIES, folder, **options)
    assert FAQ.build(faq.entries(), folder, **options).get("bikes")
    faq.remove(["cancel_order"])
    with pytest.raises(MatchwiseError, match="The entry 'cancel_order' is brought back"):
        FAQ.build(ENTRIES, folder, **options)
    faq.put(ENTRIES[0] | {"answer": "New."})
    assert FAQ.build(ENTRIES, folder, overwrite=True, **options).get("cancel_order").answer == "About cancel_order."


def test_what_cannot_be_built_is_refused(tmp_path, shop_embedder):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(MatchwiseError, match="not an empty folder"):
        FAQ.build(ENTRIES, tmp_path, embedder=shop_embedder)
    with pytest.raises(MatchwiseError, match="no entries"):
        FAQ.build([], tmp_path / "bot")
    with pytest.raises(MatchwiseError, match="It is the FAQ's guard"):
        FAQ.build(ENTRIES, tmp_path / "bot", guard=tmp_path / "absent")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_what_cannot_be_opened_is_refused(folder, tmp_path):
    with pytest.raises(MatchwiseError, match="is no folder"):
        FAQ.open(tmp_path / "absent")
    with pytest.raises(MatchwiseError, match=r"has no faq\.sqlite"):
        FAQ.open(tmp_path)
    shutil.rmtree(folder / "embedder")
    with pytest.raises(MatchwiseError, match=r"modules\.json"):
        FAQ.open(folder)
    with closing(sqlite3.connect(folder / "faq.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(MatchwiseError, match="has format 99"):
        FAQ.open(folder)
    (folder / "faq.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(MatchwiseError, match="damaged"):
        FAQ.open(folder)


def test_a_rebuild_lists_the_entries_and_texts_that_it_would_lose(faq, folder):
    with pytest.raises(MatchwiseError, match=r"(?s)the answer 'About cancel_order.' is removed.*'spare_filter' is rem"):
        FAQ.build([ENTRIES[0] | {"answer": None}, *ENTRIES[1:3]], folder)
    assert len(faq.entries()) == len(ENTRIES)


def test_a_rebuild_keeps_the_embedder_the_guard_and_a_calibration_that_still_fits(tmp_path, shop_embedder, caplog):
    source, folder = shutil.copytree(shop_embedder, tmp_path / "source"), tmp_path / "bot"
    faq = FAQ.build(ENTRIES, folder, tune=False, embedder=source, guard="none")
    faq.calibrate(IN_SCOPE)
    thresholds, before = faq.evaluate(IN_SCOPE[:2])["thresholds"], scores(faq)
    shutil.rmtree(source)

    FAQ.build([entry | {"fields": {"note": "New."}} for entry in ENTRIES], folder, tune=False)
    assert (faq.evaluate(IN_SCOPE[:2])["thresholds"], scores(faq)) == (thresholds, before)
    assert faq.ask(["do not cancel my order"])[0].decision == "match" and "Calibrate again" not in caplog.text

    FAQ.build(ENTRIES[:5], folder, tune=False, guard="rules", overwrite=True)
    assert faq.evaluate(IN_SCOPE[:2])["thresholds"]["source"] != "queries" and "Calibrate again" in caplog.text
    assert faq.ask(["do not cancel my order"])[0].reason == "negation"


def test_the_next_build_removes_what_a_killed_one_left(folder, shop_embedder, monkeypatch):
    def copy_and_stop(*_):
        # What is on the disk at this moment is what a kill would leave.
        shutil.copytree(folder.parent, killed, dirs_exist_ok=True)
        raise KeyboardInterrupt

    killed = folder.parent.with_name(f"{folder.parent.name}-killed")
    with monkeypatch.context() as patch:
        patch.setattr(Embedder, "save", lambda *given, save=Embedder.save: save(*given) or copy_and_stop())
        for name in ("new", "bot"):
            with pytest.raises(KeyboardInterrupt):
                FAQ.build(ENTRIES, folder.with_name(name), tune=False, embedder=shop_embedder)
    (killed / "bot/embedder/.matchwise-x/half").mkdir(parents=True)
    assert len(list(killed.rglob("model.safetensors"))) == 3
    for name in ("new", "bot"):
        FAQ.build(ENTRIES, killed / name, tune=False, embedder=shop_embedder)
    assert len(list(killed.rglob("model.safetensors"))) == 2 and not list(killed.rglob(".matchwise-*"))


def test_a_german_faq_gets_the_multilingual_embedder(tmp_path, shop_embedder, monkeypatch):
    german = [{"questions": [text]} for text in ("Wie kann ich meine Bestellung stornieren?", "Wo ist mein Paket?")]
    english, multilingual = (shutil.copytree(shop_embedder, tmp_path / name) for name in ("english", "multilingual"))
    monkeypatch.setitem(DEFAULT_EMBEDDERS, "en", str(english))
    monkeypatch.setitem(DEFAULT_EMBEDDERS, "zh", str(multilingual))
    for name, entries, expected in [("a", german, multilingual), ("b", ENTRIES, english), ("b", german, multilingual)]:
        FAQ.build(entries, tmp_path / name, tune=False, overwrite=True)
        with store.Store(tmp_path / name).reading() as stored:
            assert stored.setting("build")["embedder"] == str(expected)

"""Search and de-duplication. The model is a stand-in that reads numbers: those at most 1 apart match."""

import json
import random
import re
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pandas
import pytest
from runs import read_jsonl
from tiny import save_tiny_encoder

from matchwise import Index, Matcher, MatchwiseError
from matchwise.calibration.calibration import Calibration
from matchwise.calibration.thresholds import Thresholds
from matchwise.matcher import neighbours, search
from matchwise.matcher.recipe import save_calibration
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.embedders import Embedder
from matchwise.results import Prediction


def number(text):
    return float(re.search(r"[\d.]+", text)[0]) if re.search(r"\d", text) else 0.0


@pytest.fixture
def embedded(monkeypatch, tmp_path):
    """Every text that the embedder has been given."""
    texts = []

    def embed(self, given):
        # An embedder learns its width by embedding that word.
        texts.extend(text for text in given if text != "width")
        angles = np.array([number(text) for text in given]) / 100
        return np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)

    def run(self, pairs, advance):
        logits = [(0, 3 * (1.2 - abs(number(a) - number(b)))) for a, b in pairs]
        return np.array(logits), np.zeros(len(pairs), dtype=bool), [None] * len(pairs)

    monkeypatch.setattr(Embedder, "embed", embed)
    monkeypatch.setattr(CrossEncoder, "run", run)
    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path / "cache"))
    return texts


@pytest.fixture
def matcher(dcmatch_folder, embedded):
    return Matcher.from_pretrained(dcmatch_folder)


def test_search_answers_or_says_that_nothing_matches(matcher, caplog):
    entries = ["order 10", "order 20", "order 21", " order 20"]
    results = matcher.search(["is 20.2", "is 50", "order  10"], entries)
    assert [(r.entry_row, r.decision, r.nearest_row) for r in results] == [
        (1, "match", 1),
        (None, "no_match", 2),
        (0, "match", 0),
    ]
    assert [result.entry for result in results] == ["order 20", None, "order 10"] and results[2].score == 1
    assert [(r.rank, r.entry_row) for r in matcher.search(["is 20.2"], entries, top_k=9)] == [
        (0, 1),
        (1, 3),
        (2, 2),
        (3, None),
    ]
    assert caplog.text.count("ranked by the matcher alone") == 1


def test_search_scores_by_the_fitted_combination_with_its_own_thresholds(
    dcmatch_folder, embedded, embedder_folder, tmp_path
):
    combination = {"embedder": str(embedder_folder), "matcher_weight": 0, "cosine_weight": 2, "bias": -1}
    combination |= {"least_cosine": 0, "thresholds": {"match": 0.8, "no_match": 0.1}, "scores_pairs": False}
    stored = {"format": 1, "temperature": 1, "biases": [0, 0], "thresholds": {"match": 0.5, "no_match": 0.5}}
    stored |= {"target_precision": 0.9, "pairs": 100, "combination": combination}
    folder = shutil.copytree(dcmatch_folder, tmp_path / "model")
    (folder / "calibration.json").write_text(json.dumps(stored))
    matcher = Matcher.from_pretrained(folder)
    (result,) = matcher.search(["is 10"], ["order 10"])
    why = matcher.explain("is 10", "order 10")
    assert (why.search_score, why.search_decision) == (pytest.approx(result.score), result.decision)
    assert (result.score, result.decision, result.entry) == (pytest.approx(1 / (1 + np.exp(-1))), "review", "order 10")
    assert matcher.predict([("is 10", "order 10")])[0].decision == "match"


def test_entries_are_embedded_once_even_across_matchers_and_edits(matcher, embedded, dcmatch_folder):
    matcher.search(["q 1"], ["e 1", "e 2"])
    matcher.search(["q 2"], ["e 1", "e 2"])
    assert Matcher.from_pretrained(dcmatch_folder).search(["q 9"], ["e 9", "e 2", "e 1"])[0].entry_row == 0
    assert embedded == ["e 1", "e 2", "q 1", "q 2", "e 9", "q 9"]


def test_an_embedder_that_was_trained_again_does_not_meet_its_old_vectors(tmp_path):
    prints = [Embedder.load(str(save_tiny_encoder(tmp_path, initializer_range=r))).fingerprint for r in (0.1, 0.2, 0.1)]
    assert prints[0] == prints[2] != prints[1]


def test_groups_do_not_chain_and_no_text_is_dropped(matcher):
    members = matcher.dedupe(["t 1", "t 2", "t 3", "t 1 ", "t 9", "t 2"])
    assert [member.group for member in members] == [0, 0, 2, 0, 4, 0] and members[3].text == "t 1 "


@pytest.mark.parametrize(("block", "least_for_a_graph"), [(512, 10**6), (7, 10**6), (7, 1)])
def test_groups_are_those_of_comparing_each_text_with_every_representative(
    matcher, monkeypatch, block, least_for_a_graph
):
    monkeypatch.setattr(search, "Grouping", partial(search.Grouping, block_size=block))
    monkeypatch.setattr(neighbours, "_LEAST_FOR_A_GRAPH", least_for_a_graph)
    chance = random.Random(0)
    values = [round(40 * chance.random(), 5) for _ in range(150)]
    expected = []
    for row, value in enumerate(values):
        near = [other for other in set(expected) if abs(values[other] - value) <= 1.2]
        expected.append(min(near, key=lambda other: abs(values[other] - value), default=row))
    assert [member.group for member in matcher.dedupe([f"t {value:.5f}" for value in values], candidates=3)] == expected


def test_empty_lists_are_answered_and_bad_ones_refused(matcher):
    assert matcher.search([], ["e 1"]) == matcher.dedupe([]) == []
    assert [result.decision for result in matcher.search(["q 1"], [])] == ["no_match"]
    for call, message in [
        (lambda: matcher.search("q 1", ["e 1"]), "str where queries belong"),
        (lambda: matcher.search(["q 1"], "faq.csv"), "str where entries belong"),
        (lambda: matcher.search(["q 1"], ["e 1", "\u200b"]), "Entry 1"),
        (lambda: matcher.search(["q 1"], ["e 1"], top_k=0), "top_k"),
        (lambda: matcher.dedupe(["t 1", None]), "Text 1"),
        (lambda: matcher.dedupe(pandas.DataFrame({"text": ["t 1"]})), "one of its columns"),
        (lambda: matcher.dedupe({"t 1"}), "set"),
    ]:
        with pytest.raises(MatchwiseError, match=message):
            call()


def test_the_commands_carry_the_other_columns(matchwise_command, dcmatch_folder, embedded, tmp_path):
    (tmp_path / "faq.csv").write_text(
        "id,question,answer,score\n007,where is order 10,=Soon,5\n8,where is order 10.5,Now,4\n"
    )
    (tmp_path / "asked.txt").write_text("is it 9.9\nis it 50\n")

    def rows(*arguments):
        assert matchwise_command(*arguments, "--output", tmp_path / "out.jsonl")[0] == 0
        return read_jsonl(tmp_path / "out.jsonl")

    found, missed = rows("search", dcmatch_folder, tmp_path / "faq.csv", tmp_path / "asked.txt")
    expected = {"query": "is it 9.9", "entry": "where is order 10", "entry_row": 0, "id": "007", "answer": "=Soon"}
    assert (expected | {"input_score": "5", "entry_line": 2, "decision": "match"}).items() <= found.items()
    assert (missed["entry"], missed["answer"], missed["decision"]) == (None, None, "no_match")
    groups = rows("dedupe", dcmatch_folder, tmp_path / "faq.csv")
    assert [(row["text"], row["group"], row["id"]) for row in groups] == [
        ("where is order 10", 0, "007"),
        ("where is order 10.5", 0, "8"),
    ]


def test_a_query_in_place_of_its_file_and_a_mistyped_model_get_their_fixes(matchwise_command, dcmatch_folder, tmp_path):
    (faq := tmp_path / "faq.txt").write_text("where is order 10\n")
    status, _, log = matchwise_command("search", dcmatch_folder, faq, "Where is my order?")
    assert status == 2 and "give - as QUERIES" in log
    status, _, log = matchwise_command("search", f"{dcmatch_folder}x", faq, faq)
    assert status == 2 and f"Did you mean {str(dcmatch_folder)!r}?" in log


def test_dedupe_names_its_groups_and_lists_the_undecided_pairs(matchwise_command, dcmatch_folder, embedded, tmp_path):
    texts, groups, review = tmp_path / "tickets.csv", tmp_path / "groups.jsonl", tmp_path / "review.jsonl"
    texts.write_text("ticket,id,text\nA,1,order 10\nB,2,order 11\nC,3,order 10.1\nD,4,order 20\nE,5,order 20.7\n")
    command = ("dedupe", dcmatch_folder, texts, "--output", groups, "--review", review, "--threshold", 0.9)
    assert matchwise_command(*command)[0] == 0 and [row["group_id"] for row in read_jsonl(groups)] == list("12145")
    assert matchwise_command(*command, "--id_column", "ticket")[0] == 0
    assert [(row["group_id"], row["representative"], row["group_size"]) for row in read_jsonl(groups)[:3]] == [
        ("A", "order 10", 2),
        ("B", "order 11", 1),
        ("A", "order 10", 2),
    ]
    undecided = read_jsonl(review)
    assert [(row["id_a"], row["id_b"]) for row in undecided] == [("D", "E"), ("B", "C"), ("A", "B")]
    assert {"text_a": "order 20", "line_b": 6, "label": None}.items() <= undecided[0].items()

    texts.write_text("ticket,text\nA,order 10\nA,order 11\n")
    for flags, message in [
        (("--id_column", "ticket"), "line 3: the id 'A' is also on line 2"),
        (("--id_column", "id"), "The columns are 'ticket'"),
        (("--review", texts), "a file of its own"),
    ]:
        status, _, log = matchwise_command("dedupe", dcmatch_folder, texts, *flags)
        assert status == 2 and message in log


@pytest.fixture
def deduped(matchwise_command, dcmatch_folder, embedded, tmp_path):
    """Runs `dedupe` on a CSV file's content, and gives the rows that it writes."""

    def run(content, *flags):
        (texts := tmp_path / "batch.csv").write_text(content)
        status, _, log = matchwise_command("dedupe", dcmatch_folder, texts, "--output", tmp_path / "out.jsonl", *flags)
        assert status == 0, log
        return read_jsonl(tmp_path / "out.jsonl")

    return run


def as_csv(texts, start=0):
    return "id,text\n" + "".join(f"T{row},{text}\n" for row, text in enumerate(texts, start))


def test_batches_through_an_index_get_the_groups_of_one_run(deduped, embedded, tmp_path):
    chance, index = random.Random(0), tmp_path / "index.sqlite"
    texts = [f"{chance.choice(['order', 'Order'])} {chance.randrange(30) * 7}" for _ in range(60)]
    texts = [text + chance.choice(["", ".5"]) for text in texts]
    expected, found = deduped(as_csv(texts)), []
    for start in range(0, 60, 20):
        found += deduped(as_csv(texts[start : start + 20], start), "--index", index)
    for field in ("group", "group_id", "representative", "score"):
        assert [row[field] for row in found] == [row[field] for row in expected]
    assert [row["group_size"] for row in found[40:]] == [row["group_size"] for row in expected[40:]]


@pytest.mark.parametrize(
    "batch", [as_csv(["order 11", "order 30", "order 30"], 7), "text\norder 11\norder 30\norder 30\n"]
)
def test_the_same_batch_again_changes_nothing(deduped, tmp_path, batch):
    index, review = tmp_path / "index.sqlite", tmp_path / "review.jsonl"
    deduped(as_csv(["order 10"]), "--index", index)

    def run():
        rows = deduped(batch, "--index", index, "--review", review, "--threshold", 0.9)
        return rows, read_jsonl(review), index.read_bytes()

    rows, undecided, _ = first = run()
    assert run() == first and [row["group"] for row in rows] == [1, 2, 2]
    assert [(pair["id_a"], pair["line_a"], pair["line_b"]) for pair in undecided] == [("T0", None, 2)]
    (later,) = deduped("text\norder 30\n", "--index", index)
    assert (later["group_id"], later["group_size"]) == (rows[1]["entry_id"], 3)


def test_a_duplicate_of_an_earlier_batch_is_counted(deduped, matchwise_command, dcmatch_folder, tmp_path):
    deduped(as_csv(["order 10"]), "--index", index := tmp_path / "index.sqlite")
    (texts := tmp_path / "later.csv").write_text(as_csv(["order 10.5", "order 90"], 1))
    assert "Found 1 duplicate among 2 texts" in matchwise_command("dedupe", dcmatch_folder, texts, "--index", index)[2]


def test_an_id_is_not_used_for_another_text(deduped, matchwise_command, dcmatch_folder, matcher, tmp_path):
    index, texts = tmp_path / "index.sqlite", tmp_path / "again.csv"
    deduped(as_csv(["order 10", "order 10.5"]), "--index", index)
    texts.write_text(as_csv(["order 20", "order 10.6"], 1))
    for flags, message in [((index,), "the id 'T1' with another text"), ((index, "--review", index), "of its own")]:
        status, _, log = matchwise_command("dedupe", dcmatch_folder, texts, "--index", *flags)
        assert status == 2 and message in log
    # A group whose representative is removed goes on without it.
    assert len(Index.open(index, matcher)) == 2 and Index.open(index, matcher).remove(["T0"]) == 1
    assert deduped(as_csv(["order 10.6"], 2), "--index", index)[0]["group_id"] == "T1"


def test_a_repeated_text_stays_in_its_group_when_its_first_row_is_removed(deduped, matcher, tmp_path):
    index = tmp_path / "index.sqlite"
    deduped(as_csv(["order 10", "order 10.5", "order 10.5"]), "--index", index)
    Index.open(index, matcher).remove(["T1"])
    assert deduped(as_csv(["order 10.5"], 2), "--index", index)[0]["group_id"] == "T0"


def test_an_empty_title_is_not_like_another(deduped):
    rows = deduped("id,title,body\nA,,order 150\nB,order 100,order 100\nC,,order 102\n")
    assert rows[2]["suggestion_1"] == "B"


def test_rows_that_another_process_adds_meanwhile_are_checked_too(deduped, matcher, monkeypatch, tmp_path):
    index, place = Index.open(tmp_path / "index.sqlite", matcher), search.Grouping.place
    monkeypatch.setattr(search.Grouping, "place", lambda *given: index.add({"other": "order 10"}) or place(*given))
    assert deduped(as_csv(["order 10.5"]), "--index", tmp_path / "index.sqlite")[0]["group_id"] == "other"


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_ticket_is_its_title_and_its_body_and_gets_suggestions(deduped, tmp_path, is_stored):
    tickets = "id,Subject,Description\nA,Help,order 10\nB,Help,order 90\nC,Late,order 90.5\nD,order 40,\n"
    flags = ["--index", tmp_path / "index.sqlite"] * is_stored
    rows = deduped(tickets, *flags)
    assert [row["group_id"] for row in rows] == list("ABBD")
    assert (rows[0]["text"], rows[0]["Subject"], rows[0]["Description"]) == ("Help\norder 10", "Help", "order 10")
    assert [rows[2][f"suggestion_{rank}"] for rank in range(1, 6)] == ["B", "A", None, None, None]
    if is_stored:
        assert deduped("id,title,body\nE,Help,order 10 again\n", *flags)[0]["suggestion_1"] == "A"
    else:
        assert [row["group_id"] for row in deduped(tickets, "--text_columns", "subject")][:2] == ["A", "A"]


@pytest.mark.parametrize(("cosine_of_the_crowd", "group"), [(0.3, 0), (0.75, 5)])
def test_a_candidate_must_stand_out_from_the_crowd(cosine_of_the_crowd, group):
    cosines = np.array([0.8, *[cosine_of_the_crowd] * 4])
    vectors = np.vstack([np.c_[cosines, np.diag(np.sqrt(1 - cosines**2))], np.eye(6)[0]]).astype(np.float32)

    def verify(pairs, advance):
        return [Prediction(cosine, 1, "match" if a == "f" else "no_match", False) for (a, _), cosine in pairs.items()]

    grouping = search.Grouping(None, verify, candidates=1, least_cosine=0, distance_ratio=2 / 3)
    assert grouping.place(list("abcdef"), vectors)[-1].representative == group


def test_merges_and_tickets_have_their_own_thresholds(embedded, dcmatch_folder, tmp_path, matchwise_command):
    folder = shutil.copytree(dcmatch_folder, tmp_path / "model")
    plain = Calibration(Thresholds(0.5, 0.5), 10, 0.9, biases=[0, 0])
    save_calibration(replace(plain, merge_threshold=0.8, tickets=plain), folder / "calibration.json")
    texts = ["order 10", "order 11"]
    assert Matcher.from_pretrained(folder).predict([texts])[0].decision == "match"
    assert [Matcher.from_pretrained(folder, threshold=at).dedupe(texts)[1].group for at in (None, 0.5)] == [1, 0]
    for header, group in (("notes,text", 1), ("title,text", 0)):
        (tmp_path / "in.csv").write_text(f"{header}\nHelp,order 10\nHelp,order 11\n")
        assert matchwise_command("dedupe", folder, tmp_path / "in.csv", "--output", tmp_path / "out.jsonl")[0] == 0
        assert read_jsonl(tmp_path / "out.jsonl")[1]["group"] == group


def test_a_match_with_a_low_cosine_is_undecided_unless_there_is_a_threshold(embedded, shipped, monkeypatch):
    monkeypatch.setattr(Embedder, "embed", lambda _, texts: np.eye(2, dtype="f4")[[text.count(".") for text in texts]])
    calibration = Calibration(Thresholds(0.5, 0.5), 10, 0.9, weights={"model": {"log_odds": 1}}, merge_cosine=0.75)
    save_calibration(calibration, shipped["ready-en"] / "calibration.json")
    texts = ["order 10", "order 10.5", "my order 10"]
    groups = [
        [row.group for row in Matcher.from_pretrained("ready-en", threshold=at).dedupe(texts)] for at in (None, 0.5)
    ]
    assert groups == [[0, 1, 0], [0, 0, 0]]


def test_tickets_are_scored_by_the_sentences_that_they_do_not_share(embedded, shipped, tmp_path, matchwise_command):
    plain = Calibration(Thresholds(0.5, 0.5), 10, 0.9, weights={"model": {"log_odds": 1}})
    tickets = replace(plain, weights={"sentences": {"log_odds": 1}, "cosine": {"cosine": 0}, "differences": {}})
    save_calibration(replace(plain, tickets=tickets), shipped["ready-en"] / "calibration.json")
    rows = [f"Form 1 was sent,The order {order} is late. Sent from my phone.\n" for order in (10, 10.5, 12)]
    (tmp_path / "in.csv").write_text("title,body\n" + "".join(rows))
    status, _, log = matchwise_command("dedupe", "ready-en", tmp_path / "in.csv", "--output", tmp_path / "out.jsonl")
    assert status == 0 and "no weight" not in log
    assert [row["group"] for row in read_jsonl(tmp_path / "out.jsonl")] == [0, 0, 2]


def test_among_many_tickets_a_match_is_left_to_a_person(embedded, dcmatch_folder, tmp_path, matchwise_command):
    folder = shutil.copytree(dcmatch_folder, tmp_path / "model")
    plain = Calibration(Thresholds(0.5, 0.5), 10, 0.9, biases=[0, 0])
    save_calibration(replace(plain, tickets=plain), folder / "calibration.json")
    bodies = [0, 0.01, *(10 + place / 2 for place in range(498)), 280, 280.01, 280]
    (tmp_path / "in.csv").write_text("title,body\n" + "".join(f"Help,order {body}\n" for body in bodies))

    def groups(*flags):
        files = ["--output", tmp_path / "out.jsonl", "--review", tmp_path / "review.jsonl"]
        status, _, log = matchwise_command("dedupe", folder, tmp_path / "in.csv", *files, *flags)
        assert status == 0 and ("first 500 tickets" in log) != bool(flags)
        found = [row["group"] for row in read_jsonl(tmp_path / "out.jsonl")]
        return found[1], *found[-2:]

    assert groups() == (0, 501, 500) and "order 280.01" in (tmp_path / "review.jsonl").read_text()
    assert groups("--threshold", 0.5) == (0, 500, 500)

import json

import pytest
from shop import ENTRIES

from matchwise import FAQ, Matcher, MatchwiseError


def test_a_phrasing_is_a_sure_match_however_it_is_typed(faq):
    (reply,) = faq.ask(["  Where is my  parcel?"])
    assert (reply.decision, reply.score, reply.confidence, reply.reason) == ("match", 1, 1, None)
    assert (reply.query, reply.entry.id) == ("  Where is my  parcel?", "track_parcel")
    assert reply.entry.answer == reply.candidates[0].answer == "About track_parcel."


def test_candidates_are_distinct_entries_with_their_nearest_phrasing(faq):
    (reply,) = faq.ask(["so how long does a refund take then"], top_k=4)
    scores = [candidate.score for candidate in reply.candidates]
    assert len({candidate.id for candidate in reply.candidates}) == 4
    assert scores == sorted(scores, reverse=True) and scores[0] == reply.score
    assert (reply.candidates[0].id, reply.candidates[0].phrasing) == ("refund_time", "how long does a refund take")


def test_top_k_reaches_past_the_shortlist_and_stops_at_the_last_entry(faq):
    faq.add([{"id": f"e{n}", "questions": [f"item number {n}"]} for n in range(60)])
    assert len(faq.ask(["refund"], top_k=500)[0].candidates) == 70


@pytest.mark.parametrize(("query", "id"), [("resett pasword", "reset_password"), ("xk250", "spare_filter")])
def test_typos_and_codes_are_found_by_their_characters(faq, query, id):
    assert faq.ask([query])[0].candidates[0].id == id


def test_a_title_is_searched_and_other_fields_are_not(faq):
    titled = {"id": "1", "questions": ["what can i do"], "title": "Wheelchair access"}
    faq.add([titled, {"id": "2", "questions": ["what do i do"], "fields": {"note": "wheelchair access ramp"}}])
    (reply,) = faq.ask(["wheelchair access ramp"])
    assert (reply.candidates[0].id, reply.candidates[0].phrasing) == ("1", "what can i do")


def test_a_reply_does_not_depend_on_its_batch(faq):
    queries = ["please track my parcel", "kiwi jam", "what is the cost of the card"]
    for alone, among in zip((faq.ask([query])[0] for query in queries), faq.ask(queries), strict=True):
        assert (alone.decision, alone.entry) == (among.decision, among.entry)
        assert alone.score == pytest.approx(among.score, abs=1e-4)
    assert faq.ask([]) == []


@pytest.mark.parametrize(
    ("query", "reason"),
    [(text, "greeting") for text in ("Hi!", "hello there", "Good morning", "thanks a lot", "你好", "亲，在吗？")]
    + [(text, "noise") for text in ("👍", "???", "asdfghjkl", "sdkjfhsdkjf", "aaaaaa", "qwerty")],
)
def test_greetings_emoji_and_noise_get_no_match(faq, query, reason):
    (reply,) = faq.ask([query])
    assert (reply.decision, reply.entry, reply.reason) == ("no_match", None, reason)
    assert len(reply.candidates) == 3


def test_a_question_after_a_greeting_and_an_entry_for_greetings_are_answered(faq):
    faq.add([{"id": "greet", "questions": ["hello", "hello there"]}, {"id": "https", "questions": ["use https"]}])
    replies = faq.ask(["hi, where is my parcel", "hello there team", "https"])
    assert [(r.candidates[0].id, r.reason) for r in replies] == [
        ("track_parcel", None),
        ("greet", None),
        ("https", None),
    ]


@pytest.mark.parametrize(
    ("query", "reason"), [("do not cancel my order", "negation"), ("XK-350 spare filter", "number")]
)
def test_the_guard_holds_back_a_look_alike(folder, query, reason):
    (guarded,), (unguarded,) = FAQ.open(folder).ask([query]), FAQ.open(folder, guard="none").ask([query])
    assert (guarded.decision, guarded.reason) == ("review", reason)
    assert (unguarded.decision, unguarded.reason) == ("match", None)


def test_the_guard_passes_what_one_phrasing_agrees_with_and_numbers_that_are_examples(faq):
    printer = ["my printer is printing", "my printer is not printing"]
    faq.add([{"id": "1", "questions": printer}, {"id": "2", "questions": ["book 2 tables", "book tables"]}])
    replies = faq.ask(["the printer is not printing", "book 6 tables"])
    assert [(reply.decision, reply.entry.id) for reply in replies] == [("match", "1"), ("match", "2")]


def test_a_matcher_guards_only_look_alikes(tmp_path, shop_embedder, dcmatch_folder, monkeypatch):
    from matchwise.calibration.thresholds import Thresholds

    FAQ.build(ENTRIES, tmp_path / "bot", tune=False, embedder=shop_embedder, guard=dcmatch_folder)
    faq, queries = (
        FAQ.open(tmp_path / "bot"),
        ["please cancel my order", "dirty kitchen purifier needs spare filter before winter"],
    )
    monkeypatch.setattr(Thresholds, "decide", lambda self, score: "review")
    assert [reply.decision for reply in faq.ask(queries)] == ["match", "match"]
    monkeypatch.setattr(Thresholds, "decide", lambda self, score: "no_match")
    assert Matcher.from_pretrained(dcmatch_folder).predict([("a", "b")])[0].decision == "no_match"
    assert [(reply.decision, reply.reason) for reply in faq.ask(queries)] == [("review", "matcher"), ("match", None)]


@pytest.mark.parametrize(
    ("queries", "top_k", "message"),
    [("one query", 1, "Pass a list"), (["fine", " "], 1, "Query 1"), ([None], 1, "Query 0"), (["fine"], 0, "top_k")],
)
def test_bad_queries_are_refused(faq, queries, top_k, message):
    with pytest.raises(MatchwiseError, match=message):
        faq.ask(queries, top_k=top_k)


def test_a_very_long_query_is_answered(faq):
    assert faq.ask(["where is my parcel " * 20_000])[0].candidates[0].id == "track_parcel"


@pytest.mark.parametrize(
    ("phrasing", "query", "reason"),
    [
        ("how long does my parcel take 🚲", "how long does my parcel take 🚚", "unread"),
        ("how long does my parcel take", "how long does my parcel take 😡", None),
        ("my parcel is late. " * 12 + "refund", "my parcel is late. " * 12 + "cancel", "unread"),
    ],
)
def test_a_difference_that_was_not_read_holds_an_answer_back(faq, phrasing, query, reason):
    faq.add([{"id": "new", "questions": [phrasing]}])
    (reply,) = faq.ask([query])
    assert (reply.entry.id, reply.decision, reply.reason) == ("new", "review" if reason else "match", reason)


def test_a_phrasing_is_known_in_any_width_but_not_with_other_numbers(faq):
    faq.add([{"id": "size", "questions": ["Do you have size 15?"]}])
    wide, parted = faq.ask(["Ｄｏ ｙｏｕ ｈａｖｅ ｓｉｚｅ １５？", "Do you have size 1 5?"])
    assert (wide.entry.id, wide.score) == ("size", 1) and parted.score < 1


def test_fields_that_are_nested_too_deeply_are_refused(faq):
    with pytest.raises(MatchwiseError, match="nested over 32 deep"):
        faq.add([{"questions": ["deep"], "fields": json.loads('{"a":' * 33 + "1" + "}" * 33)}])


def test_a_space_between_words_makes_another_phrasing(faq):
    faq.add([{"id": "arrived", "questions": ["My parcel is now here"]}])
    (reply,) = faq.ask(["My parcel is nowhere"])
    assert reply.score < 1 and (reply.decision, reply.reason) == ("review", "negation")
    faq.add([{"id": "lost", "questions": ["My parcel is nowhere"]}])
    assert [reply.entry.id for reply in faq.ask(["my parcel is nowhere.", "my parcel is now here"])] == [
        "lost",
        "arrived",
    ]


@pytest.mark.parametrize(
    "query", ["Bitte meine order nicht cancel, ich brauche sie doch", "我的包裹在哪里", "Где моя посылка?"]
)
def test_a_language_that_the_embedder_lacks_gets_review(faq, query):
    (reply,) = faq.ask([query])
    assert (reply.decision, reply.reason) == ("review", "language")


def test_the_language_of_the_phrasings_is_not_held_back(faq):
    faq.add([{"id": "de", "questions": ["Wie kann ich meine Bestellung stornieren?"]}])
    assert faq.ask(["Kann ich meine Bestellung stornieren?"])[0].reason != "language"

import shutil

import pytest
from release.stored import CHECKPOINTS
from shop import ENTRIES

from matchwise import FAQ
from matchwise.faq.passages import split_answer

HIRE = {
    "id": "1",
    "questions": ["what else do you do"],
    "answer": "<p>We sell gift vouchers.</p><p>You can <b>hire</b> a kayak or canoe. Pay with Klarna.</p>",
}


@pytest.mark.parametrize(
    ("answer", "sentences"),
    [
        ("Yes. We open at 9.30 daily!  Is that too late?", ["We open at 9.30 daily!", "Is that too late?"]),
        (
            "<ul>\n\n    <li>Visa &amp; Master<b>card</b><li>Bank transfers</ul>",
            ["Visa & Mastercard", "Bank transfers"],
        ),
        ("<script>track('the visitor')</script>Call us today<br>or write to us", ["Call us today", "or write to us"]),
        ("See [the **price** list](https://example.com/x)\nfor more.", ["See the price list for more."]),
        ("| Zone | Cost |\n|-|-|\n| Norway | 12 euros |", ["Norway 12 euros"]),
        ("可以用花呗。也可以货到付款！", ["可以用花呗。", "也可以货到付款！"]),
        ("If 1 < 2, pay us now.", ["If 1 < 2, pay us now."]),
        ("<div><![broken markup here", ["<div><![broken markup here"]),
        ("<img src='map.png'>", []),
    ],
)
def test_an_answer_is_searched_as_plain_sentences(answer, sentences):
    assert split_answer(answer)[1] == sentences


def test_a_fact_in_an_answer_is_found_and_the_answer_comes_back_as_it_was_stored(tmp_path, shop_embedder):
    faq = FAQ.build([*ENTRIES, HIRE], tmp_path / "bot", tune=False, embedder=shop_embedder)
    fact, question = (reply.candidates[0] for reply in faq.ask(["canoe hire", "so what else do you do"]))
    assert (fact.id, fact.answer, fact.passage) == ("1", HIRE["answer"], "You can hire a kayak or canoe.")
    assert (question.id, question.phrasing, question.passage) == ("1", "what else do you do", None)


def test_a_word_that_the_embedder_lacks_is_found_in_an_answer_among_many_entries(faq):
    faq.add([HIRE, *({"questions": [f"item {n}"], "answer": "Pay with a card."} for n in range(60))])
    assert faq.ask(["with klarna"])[0].candidates[0].id == "1"


def test_an_edited_answer_is_searched_at_once_by_every_reader(faq, folder):
    other = FAQ.open(folder)
    faq.put(HIRE)
    assert other.ask(["canoe hire"])[0].candidates[0].id == "1"
    faq.put(HIRE | {"answer": "Nothing at all."})
    faq.add([ENTRIES[0] | {"answer": "Hire a canoe instead."}], overwrite=True)
    best = other.ask(["canoe hire"])[0].candidates[0]
    assert (best.id, best.passage) == ("cancel_order", "Hire a canoe instead.")


def test_changing_a_replys_entry_changes_no_later_reply(faq):
    faq.ask(["cancel my order"])[0].entry.questions.append("mine")
    assert faq.ask(["cancel my order"])[0].entry == faq.get("cancel_order")


def test_a_stored_faq_searches_its_answers_from_its_next_build(tmp_path):
    folder = shutil.copytree(CHECKPOINTS / "format1-faq" / "bot", tmp_path / "bot")
    faq, sentence = FAQ.open(folder), "Rent bikes for your order."
    faq.put(HIRE | {"answer": sentence})

    def passage():
        return next(each.passage for each in faq.ask([sentence], top_k=99)[0].candidates if each.id == "1")

    assert passage() is None
    FAQ.build(faq.entries(), folder, tune=False, overwrite=True)
    assert passage() == sentence

import pytest

from matchwise.faq.guard import RULES, Guard, Proposal
from matchwise.tables.faq.entries import Entry

ACTIVATE = ["The app won't let me activate my card.", "Where do I enter the code from the letter?"]
SHIP = ["我的订单怎么还没有发货呢", "什么时候寄出"]


@pytest.mark.parametrize(
    ("query", "phrasings", "objection"),
    [
        ("How do I activate my card in the app?", ACTIVATE, None),
        ("Activate my card with the app", ACTIVATE, None),
        ("The app will let me activate my card.", ACTIVATE, "negation"),
        ("Activate my card with the app", ACTIVATE[:1], "negation"),
        ("My order isn't cancelled", ["How do I cancel my order?", "I can't undo a purchase"], None),
        ("My order isn't cancelled", ["How do I cancel my order?", "Undo a purchase"], "negation"),
        ("I don’t want to cancel my order", ["How do I cancel my order?", "I can't undo a purchase"], "negation"),
        ("Please do not cancel the order", ["How do I cancel my order?", "I can't undo a purchase"], "negation"),
        ("订单可以发货吗", SHIP, None),
        ("订单别发货", ["订单可以发货吗", "怎么还没寄出"], "negation"),
    ],
)
def test_a_negation_counts_where_it_reverses_and_not_where_it_complains(query, phrasings, objection):
    proposal = Proposal(query, Entry(id="entry", questions=phrasings), phrasings)
    assert Guard(RULES).objections([proposal]) == [objection]


@pytest.mark.parametrize(
    ("query", "phrasings", "objection"),
    [
        ("Deactivate my card", ["Activate my card", "My new card has come"], "opposite"),
        ("How do I unlock my account?", ["How do I lock my account?"], "opposite"),
        ("How do I unlock my account?", ["How do I lock my account?", "Can I unlock my account?"], None),
        ("What does error 500 mean?", ["What does error 404 mean?", "I get error 404"], "number"),
        ("Where is order 500?", ["Where is order 404?", "Track my order"], None),
        ("Do you ship to Australia?", ["Do you ship to Austria?"], "name"),
    ],
)
def test_one_changed_word_counts_in_a_short_question(query, phrasings, objection):
    proposal = Proposal(query, Entry(id="entry", questions=phrasings), phrasings)
    assert Guard(RULES).objections([proposal]) == [objection]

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


CANCEL = ["Wie kann ich meine Bestellung stornieren?", "Ich möchte den Auftrag rückgängig machen"]


@pytest.mark.parametrize(
    ("query", "phrasings", "objection"),
    [
        ("Bitte meine Bestellung nicht stornieren", CANCEL, "negation"),
        ("Bitte meine Bestellung nicht stornieren", ["Please cancel my order"], "negation"),
        ("Bestellung stornieren", ["Bestellung nicht stornieren"], "negation"),
        ("Wie kann ich meine Bestellung verfolgen?", CANCEL, "unchecked"),
        (
            "Wie kann ich meine neue Kreditkarte deaktivieren?",
            ["Wie kann ich meine neue Kreditkarte aktivieren?"],
            "unchecked",
        ),
        ("Was bedeutet der Fehler 500?", ["Was bedeutet der Fehler 404?"], "number"),
        ("Fährt ein Zug von Bonn nach Köln?", ["Fährt ein Zug von Köln nach Bonn?"], "unchecked"),
        ("Je ne veux pas annuler ma commande", ["Je veux annuler ma commande"], "negation"),
        ("注文をキャンセルしないでください", ["注文をキャンセルしてください"], "negation"),
        ("Ich möchte meine Bestellung stornieren", CANCEL, None),
        ("Lässt sich der Kauf noch abbrechen?", CANCEL, None),
        ("Die Karte geht leider nicht mehr", ["Meine Karte funktioniert nicht", "Karte defekt"], None),
    ],
)
def test_a_look_alike_in_a_language_with_no_rules_is_held_back_and_a_paraphrase_is_not(query, phrasings, objection):
    proposal = Proposal(query, Entry(id="entry", questions=phrasings), phrasings)
    assert Guard(RULES).objections([proposal]) == [objection]

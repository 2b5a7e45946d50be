import pytest

from matchwise.faq.spelling import Speller
from matchwise.faq.store import Store

MORE = {
    "id": "more",
    "questions": ["Can I pay with Klarna at night?", "Is there a lift into the hole?"],
    "answer": "Reactivate the subscription on your iPhone, as is done with any international order.",
}


@pytest.fixture
def speller(faq, folder):
    faq.add([MORE])
    return Speller(Store(folder))


def test_slips_are_corrected_to_the_words_of_questions_and_answers(speller):
    meant = {
        "Hwo do i cancle my ordr?": "How do i cancel my order?",
        "resett the pasword": "reset the password",
        "REFUMD my vouchur": "REFUND my voucher",
        "does Klanra or klarn work": "does Klarna or klarna work",
        "my subscribtion": "my subscription",
        "my intenatinal parcle": "my international parcel",
    }
    assert speller.corrected(list(meant)) == list(meant.values())


def test_words_names_codes_and_other_languages_stay(speller):
    texts = [
        "the cancer of my border",
        "info on deactivate",
        "my hotle",
        "is lyft like Cardo or Karna",
        "iphonex ORDR ordr-12 ordr@shop.org www.ordr.com",
        "i dont pay",
        "Bitte meine Bestellung nicht stornieren",
    ]
    assert speller.corrected(texts) == texts


def test_a_phrase_typed_as_one_word_is_not_taken_for_another_word(faq, speller):
    faq.add(
        [
            {"questions": ["How do I sign in?", "Is signing needed?", "Is there an opt-in, or another option?"]},
            {"questions": ["Is tracking free?"], "answer": "Yes, you can track in the app."},
            {"questions": ["Why is tracking slow?"]},
        ]
    )
    meant = {"signin fails": "sign in fails", "the optin": "the opt in", "no trackin": "no tracking"}
    assert speller.corrected(list(meant)) == list(meant.values())


def test_the_words_follow_the_entries(faq, speller):
    assert speller.corrected(["klanra", "kayka"]) == ["klarna", "kayka"]
    faq.remove(["more"])
    faq.add([{"questions": ["Kayak hire"]}])
    assert speller.corrected(["klanra", "kayka"]) == ["klanra", "kayak"]


def test_a_learned_typo_is_answered_and_does_not_become_a_word(faq, speller):
    faq.mark([{"query": "my ordr", "verdict": "right", "entry": "track_parcel"}])
    assert speller.corrected(["cancel my ordr"]) == ["cancel my order"]
    assert [(reply.entry.id, reply.score) for reply in faq.ask(["my ordr"])] == [("track_parcel", 1)]


def test_a_misspelt_query_is_answered_and_comes_back_as_typed(faq):
    (reply,) = faq.ask(["how do i cancle the ordr"])
    assert (reply.query, reply.decision, reply.entry.id) == ("how do i cancle the ordr", "match", "cancel_order")

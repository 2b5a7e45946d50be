"""FAQs that an earlier release built, tuned, calibrated, changed and exported still answer as they did."""

import shutil

import pytest
from release.stored import CHECKPOINTS, assert_same_answers, expected_of

from matchwise import FAQ


@pytest.fixture(params=["format1-faq", "format2-faq"])
def stored(request, tmp_path):
    return FAQ.open(shutil.copytree(CHECKPOINTS / request.param / "bot", tmp_path / "bot")), expected_of(request.param)


def entries_of(faq, expected):
    return [{field: getattr(entry, field) for field in expected["entries"][0]} for entry in faq.entries()]


def test_it_answers_as_it_did(stored):
    faq, expected = stored
    replies = faq.ask([reply["query"] for reply in expected["replies"]])
    assert_same_answers(replies, expected["replies"])
    assert [reply.candidates[0].id for reply in replies] == expected["nearest"]
    assert entries_of(faq, expected) == expected["entries"]


def test_an_entry_that_is_written_today_scores_as_the_stored_one_did(stored):
    faq, expected = stored
    first = faq.entries()[0]
    faq.remove([first.id])
    faq.add([first], replace=True)
    assert_same_answers(faq.ask([reply["query"] for reply in expected["replies"]]), expected["replies"])


def test_the_keys_of_its_phrasings_are_todays(tmp_path):
    faq = FAQ.open(shutil.copytree(CHECKPOINTS / "format2-faq" / "bot", tmp_path / "bot"))
    same, other = faq.ask(["My parcel is now here", "My parcel is nowhere"])
    assert (same.entry.id, same.score) == ("arrived", 1) and other.score < 1

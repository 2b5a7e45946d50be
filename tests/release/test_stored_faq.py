"""An FAQ that an earlier release built, tuned, calibrated and changed still answers as it did, and takes changes."""

import shutil

import pytest
from release.stored import CHECKPOINTS, assert_same_answers, expected_of

from matchwise import FAQ

EXPECTED = expected_of("format1-faq")


@pytest.fixture
def faq(tmp_path):
    return FAQ.open(shutil.copytree(CHECKPOINTS / "format1-faq" / "bot", tmp_path / "bot"))


def test_it_answers_as_it_did(faq):
    replies = faq.ask([reply["query"] for reply in EXPECTED["replies"]])
    assert_same_answers(replies, EXPECTED["replies"])
    assert [reply.candidates[0].id for reply in replies] == EXPECTED["nearest"]
    entries = [{field: getattr(entry, field) for field in EXPECTED["entries"][0]} for entry in faq.entries()]
    assert entries == EXPECTED["entries"]


def test_entries_that_are_written_today_score_as_the_stored_ones_did(faq):
    assert faq.add(faq.entries()) == [entry["id"] for entry in EXPECTED["entries"]]
    assert_same_answers(faq.ask([reply["query"] for reply in EXPECTED["replies"]]), EXPECTED["replies"])

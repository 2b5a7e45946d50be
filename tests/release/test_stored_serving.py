"""The review queue and the LangChain cache that earlier releases wrote."""

import shutil

import pytest
from release.stored import CHECKPOINTS, DCMATCH, expected_of

from matchwise import Matcher
from matchwise.faq.answerer import Reply
from matchwise.serving.langchain import VerifiedCache
from matchwise.serving.review_queue import ReviewQueue

EXPECTED = expected_of("format1-serving")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(CHECKPOINTS / "format1-serving", tmp_path / "stored")


def test_a_review_queue_has_its_queries_and_labels_and_knows_them_again(folder):
    queue = ReviewQueue.open(folder)
    assert list(map(list, queue.waiting(10)[0])) == EXPECTED["waiting"]
    assert list(map(list, queue.labels())) == EXPECTED["labels"]
    queue.collect(
        [Reply(text, "no_match", 0, None, [], 0, None) for text in ("do you ship to norway", "is it raining")]
    )
    assert [each.times for each in queue.waiting(10)[0]] == [3, 1]


@pytest.mark.parametrize("stored", EXPECTED["cache"], ids=["text", "chat", "json"])
def test_a_cache_has_its_answers(folder, stored):
    cache = VerifiedCache(folder / "cache.sqlite", Matcher.from_pretrained(DCMATCH, threshold=0))
    for prompt in stored["prompts"]:
        assert [(each.type, each.text) for each in cache.lookup(prompt, "model")] == [(stored["type"], stored["text"])]
        assert cache.lookup(prompt, "another model") is None

"""The review queue and the LangChain cache that earlier releases wrote."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from langchain_core.messages import AIMessage, message_to_dict
from langchain_core.outputs import ChatGeneration
from release.stored import CHECKPOINTS, DCMATCH, expected_of

from matchwise import Matcher
from matchwise.faq.answerer import Reply
from matchwise.faq.review_queue import ReviewQueue
from matchwise.serving.langchain import VerifiedCache

EXPECTED = expected_of("format1-serving")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(CHECKPOINTS / "format1-serving", tmp_path / "stored")


def test_a_review_queue_has_its_queries_and_labels_and_knows_them_again(folder):
    queue = ReviewQueue.open(folder)
    assert [[*row, None] for row in queue.waiting().items()] == EXPECTED["waiting"]
    assert list(map(list, queue.labels())) == EXPECTED["labels"]
    queue.collect(
        [Reply(text, "no_match", 0, None, [], 0, None) for text in ("do you ship to norway", "is it raining")]
    )
    assert list(queue.waiting().values()) == [3, 1]


@pytest.mark.parametrize("stored", EXPECTED["cache"], ids=["text", "chat", "json"])
def test_a_cache_has_its_answers(folder, stored):
    cache = VerifiedCache(folder / "cache.sqlite", Matcher.from_pretrained(DCMATCH, threshold=0))
    for prompt in stored["prompts"]:
        assert [(each.type, each.text) for each in cache.lookup(prompt, "model")] == [(stored["type"], stored["text"])]
        assert cache.lookup(prompt, "another model") is None


def test_a_cached_tool_call_is_now_only_for_the_equal_prompt(folder):
    call = ChatGeneration(message=AIMessage("", tool_calls=[{"name": "pay", "args": {}, "id": "1"}]))
    answer = json.dumps([{"generation_info": None, "message": message_to_dict(call.message)}])
    with closing(sqlite3.connect(folder / "cache.sqlite")) as connection, connection:
        connection.execute("UPDATE answers SET answer = ? WHERE number = 1", [answer])
    cache = VerifiedCache(folder / "cache.sqlite", Matcher.from_pretrained(DCMATCH, threshold=0))
    assert (cache.lookup("how do i pay", "model"), cache.lookup("how can i pay", "model")) == ([call], None)

import asyncio
import sqlite3
from contextlib import closing

import pytest
from langchain_core.language_models import FakeListChatModel, GenericFakeChatModel
from langchain_core.load import dumps
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, Generation
from langchain_tests.integration_tests import cache as standard

from matchwise import Matcher, MatchwiseError
from matchwise.serving.langchain import FAQRetriever, VerifiedCache

ANSWER = [Generation(text="By card.")]


@pytest.fixture
def trusting(shipped):
    """It calls every pair that it can read a match."""
    return Matcher.from_pretrained("ready-en-fast", threshold=0)


@pytest.fixture
def cache(tmp_path, trusting):
    return VerifiedCache(tmp_path / "cache.sqlite", trusting)


class TestStandard(standard.SyncCacheTestSuite):
    @pytest.fixture
    def cache(self, cache):
        return cache


class TestStandardAsync(standard.AsyncCacheTestSuite):
    @pytest.fixture
    def cache(self, cache):
        return cache


def test_a_hit_needs_a_match_with_no_telling_difference_and_the_same_model(cache, tmp_path):
    cache.update("how do i cancel order 12", "model a, key 123", ANSWER)
    assert cache.lookup("how can i cancel order 12", "model a, key 123") == ANSWER
    assert cache.lookup("how do i cancel order 12", "model b") is None
    for other in ("how do i cancel order 13", "how do i not cancel order 12", "how do i cancel order 12 by phone"):
        assert cache.lookup(other, "model a, key 123") is None

    strict = VerifiedCache(tmp_path / "cache.sqlite", Matcher.from_pretrained("ready-en", threshold=1))
    assert strict.lookup("how can i cancel order 12", "model a, key 123") is None
    assert strict.lookup("how do i cancel order 12", "model a, key 123") == ANSWER
    assert b"key 123" not in (tmp_path / "cache.sqlite").read_bytes()


def test_in_a_chat_only_the_last_question_may_be_in_other_words(cache):
    model = FakeListChatModel(responses=["first", "second", "third"], cache=cache)
    chats = [
        [("system", "be brief"), ("human", "how do i pay")],
        [("system", "be brief"), ("human", "how can i pay")],
        [("system", "be short"), ("human", "how do i pay")],
        [("system", "be brief"), ("human", "how do i pay"), ("ai", "first"), ("human", "how do i pay")],
    ]
    assert [model.invoke(chat).content for chat in chats] == ["first", "first", "second", "third"]


@pytest.mark.parametrize(
    ("prompt", "other"),
    [
        ("", " "),
        ("\ud800", "\ud801"),
        ("a " * 60_000, "a " * 60_001),
        ('{"ask": "how do i pay"}', '{"ask": "how can i pay"}'),
        (dumps([ToolMessage("it is paid", tool_call_id="1")]), dumps([ToolMessage("it was paid", tool_call_id="1")])),
        (
            dumps([HumanMessage([{"type": "image", "url": "a"}])]),
            dumps([HumanMessage([{"type": "image", "url": "b"}])]),
        ),
    ],
    ids=["empty", "broken", "long", "json", "tool", "picture"],
)
def test_what_is_no_question_must_be_equal(cache, prompt, other):
    call = {"name": "pay", "args": {"sum": 3}, "id": "1"}
    answer = [ChatGeneration(message=AIMessage("付款", tool_calls=[call]), generation_info={"reason": "stop"})]
    cache.update(prompt, "model", answer)
    cache.update("how do i pay", "model", ANSWER)
    assert (cache.lookup(prompt, "model"), cache.lookup(other, "model")) == (answer, None)


def test_text_blocks_are_text_and_a_hit_has_a_new_id(cache):
    model = FakeListChatModel(responses=["first", "second"], cache=cache)
    prompts = ["how do i pay", "how can i pay", [HumanMessage([{"type": "text", "text": "how can i pay"}])]]
    replies = list(map(model.invoke, prompts))
    assert {reply.content for reply in replies} == {"first"} and len({reply.id for reply in replies}) == 3


def test_tool_calls_are_only_for_the_equal_prompt(cache):
    answer = [ChatGeneration(message=AIMessage("", tool_calls=[{"name": "pay", "args": {}, "id": "1"}]))]
    cache.update("how do i pay", "model", answer)
    assert (cache.lookup("how do i pay", "model"), cache.lookup("how can i pay", "model")) == (answer, None)


def test_a_model_that_langchain_does_not_name_needs_a_scope(cache, tmp_path, trusting):
    with pytest.raises(MatchwiseError, match="own scope"):
        GenericFakeChatModel(messages=iter("a"), cache=cache).invoke("how do i pay")
    caches = {name: VerifiedCache(tmp_path / "cache.sqlite", trusting, scope=name) for name in "abc"}
    models = [GenericFakeChatModel(messages=iter(name), cache=scoped) for name, scoped in caches.items()]
    assert [model.invoke("how do i pay").content for model in models * 2] == list("abcabc")

    with pytest.raises(MatchwiseError, match="cannot be cleared by llm_string"):
        cache.clear(llm_string="a")
    caches["a"].clear()
    cache.clear(scope="b")
    assert cache.cache.stats().entries == 1 and models[2].invoke("how can i pay").content == "c"


def test_a_reply_that_cannot_be_stored_is_logged(cache, caplog):
    cache.update("how do i pay", "model", [Generation(text="a", generation_info={"client": object()})])
    assert "could not store a reply" in caplog.text and cache.lookup("how do i pay", "model") is None


def test_a_damaged_file_costs_no_reply(cache, tmp_path, caplog):
    (tmp_path / "cache.sqlite").write_bytes(b"no database" * 100)
    assert FakeListChatModel(responses=["first"], cache=cache).invoke("how do i pay").content == "first"
    assert "could not look a prompt up" in caplog.text


def test_a_scope_that_is_no_text_is_refused_at_once(tmp_path):
    with pytest.raises(MatchwiseError, match="Give a string"):
        VerifiedCache(tmp_path / "cache.sqlite", scope=7)


def test_a_reply_that_was_cut_short_or_is_about_the_present_is_not_stored(cache):
    cache.update("how do i pay", "model", [Generation(text="By", generation_info={"finish_reason": "length"})])
    message = AIMessage("By", response_metadata={"stop_reason": "max_tokens"})
    cache.update("how do i pay", "model", [ChatGeneration(message=message)])
    cache.update('{"ask": "what is on today"}', "model", ANSWER)
    cache.update(dumps([ChatMessage("what is on today", role="user")]), "model", ANSWER)
    assert cache.cache.stats().entries == 0


def test_a_message_with_its_own_role_may_make_the_wording_count(cache):
    model, task = FakeListChatModel(responses=["a", "b"], cache=cache), ChatMessage("Translate.", role="developer")
    assert [model.invoke([task, prompt]).content for prompt in ("how do i pay", "how can i pay")] == ["a", "b"]


def test_the_oldest_answers_go_first(tmp_path, trusting):
    cache = VerifiedCache(tmp_path / "cache.sqlite", trusting, max_entries=2)
    for number in (1, 2, 1, 3):
        cache.update(f"order {number}", "model", ANSWER)
    assert [cache.lookup(f"order {number}", "model") for number in (1, 2, 3)] == [ANSWER, None, ANSWER]


def test_a_deleted_file_is_an_empty_cache(cache, tmp_path):
    cache.update("order 1", "model", ANSWER)
    (tmp_path / "cache.sqlite").unlink()
    assert cache.lookup("order 1", "model") is None
    (tmp_path / "cache.sqlite").unlink()
    cache.update("order 2", "model", ANSWER)
    assert cache.lookup("order 2", "model") == ANSWER


def test_another_programs_database_is_left_alone(tmp_path, trusting):
    with closing(sqlite3.connect(tmp_path / "other.db")) as store:
        store.execute("CREATE TABLE answers (text)")
    with pytest.raises(MatchwiseError, match="not a cache of matchwise's"):
        VerifiedCache(tmp_path / "other.db", trusting)


def test_the_retriever_gives_an_answer_suggestions_or_nothing(bot):
    retriever = FAQRetriever(faq=bot, k=2)
    sure, unsure, foreign = retriever.batch(["cancel my order", "do not cancel my order", "zebra jump"])
    assert [(each.id, each.page_content, each.metadata["decision"]) for each in sure] == [
        ("cancel_order", "About cancel_order.", "match")
    ]
    assert [each.metadata["decision"] for each in unsure] == ["review"] * 2 and foreign == []
    query = "do not cancel my order"
    assert len(retriever.invoke(query, k=1)) == len(asyncio.run(retriever.ainvoke(query, k=1))) == 1


@pytest.mark.parametrize(
    ("stored", "asked", "is_hit"),
    [
        ("What is 2^10?", "What is 2*10?", False),
        ("What is 5!", "What is 5?", False),
        ("Convert 5 mW to watts", "Convert 5 MW to watts", False),
        ("What does ls -r do?", "What does ls -R do?", False),
        ("Run this:\nif a:\n    b()\n    c()", "Run this:\nif a:\n    b()\nc()", False),
        ("How do I pay my 2 e-bills?", "how do i pay my 2 ebills!", True),
    ],
)
def test_notation_counts(cache, stored, asked, is_hit):
    cache.update(stored, "model", ANSWER)
    assert cache.lookup(asked, "model") == (ANSWER if is_hit else None)

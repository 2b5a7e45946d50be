import hashlib
import sqlite3
from contextlib import closing

import pytest

from matchwise import MatchwiseError
from matchwise.augmentation.llm.calls import Answer, Request
from matchwise.augmentation.llm.client import AnswerCache, CallCounts, open_llm
from matchwise.storage.cache import cache_folder

REQUEST = Request((("user", "你好"),), 20)


def write_cache(script):
    with closing(sqlite3.connect(cache_folder("llm") / "answers.sqlite3")) as database:
        database.executescript(script)


def test_a_cache_of_format_1_opens(mock_server):
    """Stored caches depend on this test staying as it is."""
    call = rf'["server {mock_server.url} tiny",[["user","\u4f60\u597d"]],20]'
    write_cache(f"""
        CREATE TABLE answers (key TEXT PRIMARY KEY, text TEXT NOT NULL, is_cut_off INTEGER NOT NULL);
        INSERT INTO answers VALUES ('{hashlib.sha256(call.encode()).hexdigest()}', '您好', 1);
        PRAGMA user_version = 1;
    """)
    assert open_llm("tiny", f"{mock_server.url}/").ask([REQUEST], CallCounts(), "") == [Answer("您好", True)]
    assert mock_server.calls == []


@pytest.mark.parametrize("text", ["", " \n", "<think>Hm"])
def test_an_empty_answer_in_an_older_cache_is_asked_again_once(mock_server, text):
    AnswerCache(f"server {mock_server.url} tiny").store(REQUEST, Answer("placeholder"))
    write_cache(f"UPDATE answers SET text = '{text}';")
    mock_server.reply = lambda messages: "您好"
    for _ in range(2):
        assert open_llm("tiny", mock_server.url).ask([REQUEST], CallCounts(), "") == [Answer("您好")]
    assert len(mock_server.calls) == 1


def test_an_answer_belongs_to_one_model_and_one_request():
    AnswerCache("one").store(REQUEST, Answer("hello"))
    others = [Request(REQUEST.turns, 21), Request((("system", "你好"),), 20)]
    assert AnswerCache("one").find([REQUEST, *others]) == {REQUEST: Answer("hello")}
    assert AnswerCache("two").find([REQUEST]) == {}


def test_a_newer_format_is_refused():
    write_cache("CREATE TABLE answers (key); PRAGMA user_version = 2;")
    with pytest.raises(MatchwiseError, match=r"has format 2.*Upgrade"):
        AnswerCache("one")


def test_a_damaged_file_is_named():
    (cache_folder("llm") / "answers.sqlite3").write_text("not a database" * 20)
    with pytest.raises(MatchwiseError, match=r"answers\.sqlite3.*Delete it"):
        AnswerCache("one")

import os
from pathlib import Path

import pytest
import torch
from tiny import VOCABULARY, save_livened
from transformers import GPT2Config, GPT2LMHeadModel
from unsteady_hub import files_of

from matchwise import MatchwiseError
from matchwise.augmentation.llm import client, local
from matchwise.augmentation.llm.calls import Answer, Request
from matchwise.augmentation.llm.client import CallCounts, open_llm

TEMPLATE = """{% for message in messages %}
{% if message.role == 'system' %}{{ raise_exception('No system role') }}{% endif %}{{ message.content }} [SEP]
{% endfor %}"""
REQUESTS = [
    Request((("user", text),), limit)
    for text, limit in [("why", 6), ("how do i reset my password", 3), ("refund my card", 6), ("where is it", 5)]
]


def save_model(folder, template=TEMPLATE, end=None):
    torch.manual_seed(0)
    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 32}
    config = GPT2Config(vocab_size=len(VOCABULARY), bos_token_id=None, eos_token_id=end, **sizes)
    return str(save_livened(GPT2LMHeadModel(config), folder, chat_template=template, eos_token="[MASK]"))


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("chat"))


def ask(name, requests=REQUESTS):
    counts = CallCounts()
    return open_llm(name).ask(requests, counts, "Testing"), counts


def test_a_batch_answers_as_single_calls_do(chat_model, monkeypatch, tmp_path):
    batched, _ = ask(chat_model)
    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr(local, "_MOST_TOKENS_A_BATCH", 1)
    single, counts = ask(chat_model)
    assert batched == single and counts.answered == 4
    assert len({answer.text for answer in single}) > 1 and {answer.is_cut_off for answer in single} == {True, False}


def test_an_answer_ends_at_the_models_own_end_token(chat_model, tmp_path):
    (first,), _ = ask(chat_model, [Request(REQUESTS[0].turns, 1)])
    ending = save_model(tmp_path / "ending", end=VOCABULARY.index(first.text))
    assert ask(ending, REQUESTS[:1])[0] == [Answer("", is_cut_off=False)]


def test_a_cached_job_loads_no_model_until_the_model_changes(chat_model, monkeypatch):
    answers = {each: answer for each, answer in zip(REQUESTS, ask(chat_model)[0], strict=True) if answer.text}
    with monkeypatch.context() as patch:
        patch.setattr(client, "_start_local_model", lambda name: pytest.fail("loaded"))
        assert answers and ask(chat_model, list(answers))[0] == list(answers.values())
    os.utime(f"{chat_model}/model.safetensors", (0, 0))
    assert ask(chat_model)[1].cached == 0


def test_a_prompt_past_the_context_is_counted(chat_model):
    answers, counts = ask(chat_model, [Request((("user", "why " * 30),), 5), REQUESTS[0]])
    assert answers[0] is None and answers[1] and counts.failed == {"too long for the model": 1}


def test_thoughts_that_a_template_opens_are_closed_before_the_answer(tmp_path):
    opened = save_model(tmp_path / "opened", TEMPLATE + "<think>\n")
    closed = save_model(tmp_path / "closed", TEMPLATE + "<think>\n</think>")
    assert ask(opened)[0] == ask(closed)[0]


def test_unfit_models_are_explained(chat_model, tmp_path):
    with pytest.raises(MatchwiseError, match="not a chat model"):
        ask(save_model(tmp_path / "plain", template=None))
    with pytest.raises(MatchwiseError, match=r"No system role.*--prompts"):
        ask(chat_model, [Request((("system", "why"), ("user", "why")), 2)])


def test_a_cached_model_answers_without_waiting_for_the_hub(chat_model, unsteady_hub, monkeypatch, tmp_path):
    unsteady_hub.repos["team/chat"] = files_of(Path(chat_model))
    expected, _ = ask("team/chat")
    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path / "other"))
    unsteady_hub.down, unsteady_hub.requests = ["/"], []
    assert ask("team/chat")[0] == expected and len(unsteady_hub.requests) == 1

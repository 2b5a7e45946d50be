"""What earlier releases cached is found again, so that nobody pays twice for an LLM's answer or an embedding."""

import csv
import json
import shutil
import socket
from unittest import mock

import pytest
from release.stored import CHECKPOINTS, DCMATCH, EMBEDDER, assert_same_answers, calibrated_model, expected_of

from matchwise import Matcher, augment, read_pairs
from matchwise.models.embedders import DEFAULT_EMBEDDERS
from matchwise.models.sentence_encoder import SentenceEncoder

CACHES = CHECKPOINTS / "format1-caches"
EXPECTED = expected_of("format1-caches")
# The variable that is set, and where the cache lies under its folder.
PLACES = {"MATCHWISE_CACHE": ".", "XDG_CACHE_HOME": "matchwise", "HOME": ".cache/matchwise"}


@pytest.fixture(autouse=True)
def no_llm_to_ask(monkeypatch):
    """Neither of the cache's two models exists, and a call that the cache cannot answer goes nowhere."""
    refuse = mock.Mock(side_effect=AssertionError("the answer was not found in the cache"))
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture(autouse=True)
def the_papers_threshold(monkeypatch, tiny_default_embedders):
    """The stored pairs passed the cosine of 0.8, which the multilingual default is held to in both languages."""
    monkeypatch.setitem(DEFAULT_EMBEDDERS, "zh", str(EMBEDDER))


@pytest.fixture
def place_cache(tmp_path, monkeypatch):
    def place(variable="MATCHWISE_CACHE"):
        monkeypatch.delenv("MATCHWISE_CACHE")
        monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
        monkeypatch.setenv(variable, str(tmp_path / variable))
        for job in ("llm", "embeddings"):
            shutil.copytree(CACHES / job, tmp_path / variable / PLACES[variable] / job)

    return place


@pytest.mark.parametrize("variable", PLACES)
@pytest.mark.parametrize("llm", ["hub", "server"])
def test_paraphrases_come_from_the_cache(llm, variable, place_cache):
    place_cache(variable)
    expected = EXPECTED["augment"][llm]
    pairs = augment(read_pairs(CACHES / "pairs.csv"), embedder=str(EMBEDDER), max_sentences=3, **expected["arguments"])
    assert pairs.column_names[: len(expected["columns"])] == expected["columns"]
    assert [[pair[column] for column in expected["columns"]] for pair in pairs] == expected["rows"]


def test_the_augment_command_writes_what_it_did(place_cache, matchwise_command, tmp_path):
    place_cache()
    flags = ["--llm", "example/tiny-chat", "--max_sentences", 3, "--embedder", EMBEDDER]
    status, _, errors = matchwise_command("augment", CACHES / "pairs.csv", *flags, "--output", tmp_path / "more.csv")
    assert status == 0, errors
    expected = EXPECTED["augment command"]
    with (tmp_path / "more.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row[: len(expected[0])] for row in csv.reader(file)] == expected


def test_the_judges_verdicts_come_from_the_cache(place_cache, matchwise_command):
    place_cache()
    flags = ["--json", "--embedder", "none", "--llm", "example/tiny-chat"]
    status, output, errors = matchwise_command("evaluate", DCMATCH, CACHES / "judged.csv", *flags)
    assert status == 0, errors
    figures = json.loads(output)["baselines"]["llm"]
    for name, figure in EXPECTED["judge"].items():
        assert figures[name] == pytest.approx(figure), name


@pytest.mark.parametrize("variable", [*PLACES, None])
def test_entries_are_embedded_only_without_the_cache(variable, place_cache, downloaded_embedder, tmp_path, monkeypatch):
    if variable:
        place_cache(variable)
    else:
        monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path / "empty"))
    expected = expected_of("format1-calibration-search")
    matcher = Matcher.from_pretrained(calibrated_model("search", tmp_path / "model"))
    with mock.patch.object(SentenceEncoder, "encode", autospec=True, side_effect=SentenceEncoder.encode) as encode:
        results = matcher.search(expected["queries"], expected["entries"], top_k=2, candidates=3)
    assert_same_answers(results, expected["search"])
    embedded = {text for call in encode.call_args_list for text in call.args[1]}
    assert embedded & set(expected["entries"]) == (set() if variable else set(expected["entries"]))

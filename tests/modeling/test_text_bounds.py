"""Very long texts give the inputs of their openings, and cost little more."""

import resource
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import tiny_tokenizer
from tokenizers import ByteLevelBPETokenizer
from transformers import TokenizersBackend

from matchwise import DASACollator, DASAForSequenceMatching, DCMatchCollator, KeywordExtractor
from matchwise._modeling import lattice
from matchwise._modeling.text_bounds import ANALYSED_CHARACTERS, bounded, count_tokens

LONGEST = 100_000
UNITS = {
    "Latin": "how do i not reset my password 12 ",
    "Chinese": "我不能取消订单了怎么修改密码",
    "one character": "不",
    "one word": "a",
    "one unknown token of many words": "👍",
}
long_texts = pytest.mark.parametrize("text", [(unit * LONGEST)[:LONGEST] for unit in UNITS.values()], ids=list(UNITS))
PIECES = ["card", "xyz", " ", " " * 700, "修改", "?", "👍", "a" * 90, "b" * 600, "\u200b" * 300]


@pytest.fixture(scope="module", params=["WordPiece", "byte-level BPE"])
def any_tokenizer(request):
    if request.param == "WordPiece":
        return tiny_tokenizer()
    learner = ByteLevelBPETokenizer(trim_offsets=True)
    learner.train_from_iterator(["card xyz 修改 aaaa"] * 3, vocab_size=280, show_progress=False)
    return TokenizersBackend(tokenizer_object=learner._tokenizer)


@contextmanager
def room_for(megabytes):
    """Caps the data that this process may add. Past it, Python raises MemoryError and the tokenizer aborts."""
    status = Path("/proc/self/status")
    if not status.exists():
        pytest.skip("the cap is Linux's")
    used = int(status.read_text().partition("VmData:")[2].split()[0]) << 10
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (used + (megabytes << 20), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=40), max_length=st.integers(3, 30))
def test_a_prefix_has_the_first_tokens_and_shows_that_there_are_more(any_tokenizer, pieces, max_length):
    text = "".join(pieces)
    (prefix,) = bounded(any_tokenizer, [text], max_length)
    whole, cut = any_tokenizer([text, prefix], add_special_tokens=False)["input_ids"]
    assert text.startswith(prefix) and cut[: max_length + 1] == whole[: max_length + 1]
    assert len(cut) <= 8 * max_length


def test_short_texts_are_not_tokenized_and_left_truncation_keeps_the_end(monkeypatch):
    assert bounded(tiny_tokenizer(truncation_side="left"), ["card " * 50], 8) == ["card " * 50]
    tokenizer = tiny_tokenizer()
    monkeypatch.setattr(tokenizer, "_encode_plus", None)
    assert bounded(tokenizer, ["how do i reset my pin?", ""], 128) == ["how do i reset my pin?", ""]


@long_texts
@pytest.mark.parametrize("extractor", ["pattern", "jieba"])
def test_dcmatch_batches_the_longest_pair_under_a_memory_cap(text, extractor):
    collator = DCMatchCollator(tiny_tokenizer(), KeywordExtractor(extractor, terms=["订单", "password"]), max_length=63)
    expected = collator([{"text_a": text[:400], "text_b": text[1:401]}])
    with room_for(150):
        collator.prepare([text, text[1:]])
        found = collator([{"text_a": text, "text_b": text[1:]}])
    assert {name: found[name].tolist() for name in found} == {name: expected[name].tolist() for name in expected}


@long_texts
def test_dasa_scores_the_longest_pair_under_a_memory_cap(text, tokenizer, encoder_folder, monkeypatch):
    model = DASAForSequenceMatching.from_encoder(encoder_folder, num_sememes=tokenizer.num_sememes, width=16).eval()
    expected = model(**DASACollator(tokenizer, max_length=63)([{"text_a": text[:400], "text_b": text[1:401]}])).logits
    segmented, segment = [""], lattice.Analyser.segment
    monkeypatch.setattr(lattice.Analyser, "segment", lambda self, text: segmented.append(text) or segment(self, text))
    with room_for(150):
        # As a stock pipeline calls it.
        found = model(**tokenizer(text, text[1:], truncation=True, max_length=63, return_tensors="pt")).logits
    assert found.tolist() == expected.tolist() and max(map(len, segmented)) <= ANALYSED_CHARACTERS


def test_a_users_extractor_gets_whole_texts():
    text = "my card " * 100
    collator = DCMatchCollator(tiny_tokenizer(), {text: [(3, 7)], "pin": []}.__getitem__, max_length=8)
    assert collator([{"text_a": text, "text_b": "pin"}])["keyword_mask"].tolist() == [[0, 0, 1, 0, 0, 0, 0, 0]]


def test_a_count_is_exact_for_long_texts_and_close_for_the_longest():
    exact, estimate = count_tokens(tiny_tokenizer(), ["card " * 8000, "card " * 20_000], ["pin", "pin"])
    assert exact == 8004 and estimate == pytest.approx(20_004, rel=0.01)

"""What no model may get wrong: the same text, and texts that differ where it cannot read."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from runs import read_jsonl
from tiny import tiny_config, tiny_tokenizer
from transformers import AutoModelForSequenceClassification

from matchwise import Matcher
from matchwise.matcher.inputs import Preparation
from matchwise.text.cleaning import sameness_key

SAME = [
    ("How do I pay?", "How do I pay?"),
    ("How do I pay?", "how  do I PAY !"),
    ("订单12怎么取消？", "订单 １２ 怎么取消"),
    ("👍", "👍"),
    ("café 5GB", "cafe\u0301 5 gb."),
]
DIFFERENT = [
    ("C", "C++"),
    ("C#", "C"),
    ("1.5", "15"),
    ("1 5", "15"),
    ("10²", "102"),
    ("-5", "5"),
    ("?", "!"),
    (":)", ":("),
]
OPENING = "how do i track my order and what does it cost to change it. " * 6


@pytest.fixture(scope="module", params=["dcmatch_folder", "dasa_folder", "stock"])
def folder(request, tmp_path_factory):
    if request.param != "stock":
        return request.getfixturevalue(request.param)
    AutoModelForSequenceClassification.from_config(tiny_config()).save_pretrained(
        own := tmp_path_factory.mktemp("stock")
    )
    tiny_tokenizer().save_pretrained(own)
    return own


@pytest.fixture(scope="module")
def eager(folder):
    """It calls every pair a match where it may."""
    return Matcher.from_pretrained(folder, threshold=0)


@pytest.fixture(scope="module")
def strict(folder):
    return Matcher.from_pretrained(folder, threshold=1)


@pytest.mark.parametrize(("a", "b"), DIFFERENT)
def test_signs_and_numbers_make_a_text_another(a, b):
    assert sameness_key(a) != sameness_key(b)


def test_the_same_text_is_a_match_everywhere(strict):
    results = strict.predict([*SAME[:2], ("card", "order"), *SAME[2:]])
    assert [(each.score, each.prediction, each.decision) for each in results[:2] + results[3:]] == [(1, 1, "match")] * 5
    assert results[2].decision != "match"
    firsts, seconds = zip(*SAME[1:], strict=True)
    assert [(hit.entry_row, hit.score) for hit in strict.search(firsts, seconds, candidates=1)] == [
        (row, 1) for row in range(4)
    ]
    assert [member.group for member in strict.dedupe(firsts + seconds)] == [0, 1, 2, 3] * 2
    why = strict.explain(*SAME[1])
    assert (why.decision, why.differences, why.reason) == ("match", [], None)


def test_raw_scores_stay_raw(folder):
    raw = Matcher.from_pretrained(folder, calibrated=False)
    same, unknown, other = raw.score([("👍", "👍"), ("👍", "👎"), ("card", "card")])
    assert 0 < same == unknown < 1 and other < 1
    assert raw.predict([(OPENING + "why", OPENING + "when")])[0].truncated


def test_what_differs_in_unknown_signs_is_no_match(eager, caplog):
    pairs = [("my order 😍", "my order 😡"), ("the card 😍", "my card"), ("card \ue001", "card \ue002"), ("👍", "👎")]
    results = eager.predict(pairs)
    assert [(each.decision, each.unread) for each in results] == [("review", True)] * 3 + [("no_match", True)]
    assert results[0].score <= 0.5 and results[0].prediction == 0 and results[3].score == 0
    assert "4 of 4 pairs differ in text that the model could not read" in caplog.text
    for a, b in pairs:
        assert eager.search([a], [b])[0].decision != "match"
        assert [member.group for member in eager.dedupe([a, b])] == [0, 1]


def test_what_both_lose_and_unknown_punctuation_do_no_harm(eager):
    results = eager.predict([("my order 😍", "the order 😍"), ("“my” order…", "the order")])
    assert [(each.decision, each.unread) for each in results] == [("match", False)] * 2


@pytest.mark.parametrize("step", [1, -1])
def test_the_explanation_shows_what_was_not_read(eager, step):
    why = eager.explain(*["  my 🍕 order 👍", "card 👍 🚲"][::step])
    first = why.differences[0]
    assert why.unread and first.kind == "unread" and "could not read" in why.summary
    assert "🍕" in [first.span_a, first.span_b][::step][0].text
    assert why.text_a[first.span_a.start : first.span_a.end] == first.span_a.text


def test_a_match_ranks_above_an_unread_entry(eager):
    ranked = eager.search(["my order"], ["my card 😡", "the pin 😡", "my parcel"], top_k=3)
    assert [hit.decision for hit in ranked] == ["match", "review", "review"] and ranked[1].unread


def test_a_long_shared_opening_or_ending_is_left_out(eager):
    short = ("why not cancel?", "when is my refund?")
    pairs = [short, tuple(OPENING + text for text in short), tuple(f"{text} {OPENING}" for text in short)]
    plain, *long = eager.predict(pairs)
    assert [each.score for each in long] == pytest.approx([plain.score] * 2, abs=1e-6)
    assert not any(each.truncated or each.unread for each in long)
    why = eager.explain(*pairs[1])
    for span in why.keywords_a or why.words_a or []:
        assert span.start >= len(OPENING) and why.text_a[span.start : span.end] == span.text


def test_a_difference_past_the_limit_is_no_match(eager):
    a, b = f"why {OPENING} card", f"how {OPENING} pin"
    why = eager.explain(a, b)
    assert (why.decision, why.truncated, why.differences[0].kind) == ("review", True, "unread")
    assert why.differences[0].span_a.end == len(a)


TEXTS = st.lists(st.sampled_from(["card ", "no. ", "单", "。", " ", "x"]), max_size=60).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, TEXTS, TEXTS, TEXTS)
def test_trimming_keeps_what_differs_and_its_places(opening, a, b, ending):
    pair = (f"{opening * 2}{a}z{ending * 2}", f"{opening * 2}{b}z{ending * 2}")
    whole, trimming = Preparation(True, True), Preparation(True, True, trims=True)
    trimmed, own = trimming.pair(pair), trimming.for_pair(pair)
    assert all(trimmed) and trimmed == trimming.pair(pair[::-1])[::-1]
    assert (trimmed[0] == trimmed[1]) == (whole.text(pair[0]) == whole.text(pair[1]))
    assert "".join(pair[0][at] for at in own.origins(pair[0])) == trimmed[0]


def test_the_commands_say_what_was_unread_and_keep_the_users_column(matchwise_command, dcmatch_folder, tmp_path):
    (tmp_path / "in.csv").write_text("text_a,text_b,unread\nmy 😍,my 😡,yes\ncard,order,no\n", encoding="utf-8")
    output = tmp_path / "out.jsonl"
    matchwise_command("predict", dcmatch_folder, tmp_path / "in.csv", "--threshold", 0, "--output", output)
    assert [(row["input_unread"], row["unread"], row["decision"]) for row in read_jsonl(output)] == [
        ("yes", True, "review"),
        ("no", False, "match"),
    ]


_LONGEST_PAIRS = """
import resource, sys
from matchwise import Matcher

def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

matchers = [Matcher.from_pretrained(folder) for folder in sys.argv[1:]]
for matcher in matchers:
    matcher.explain("密码", "订单"), matcher.explain("my card is not here", "order")
with open("/proc/self/statm") as sizes:
    cap = int(sizes.read().split()[0]) * resource.getpagesize() + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
before = peak()
for matcher in matchers:
    for units in [("card ", "pin, "), ("密", "码"), ("a", "b")]:
        assert matcher.explain(*(unit * (100_000 // len(unit)) for unit in units)).decision != "match"
print((peak() - before) // 1024)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads the process's size as Linux gives it")
def test_the_longest_pair_takes_little_memory(dcmatch_folder, dasa_folder):
    run = subprocess.run([sys.executable, "-c", _LONGEST_PAIRS, dcmatch_folder, dasa_folder], capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    assert int(run.stdout) < 100

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchwise import MatchwiseError
from matchwise.tables.pairs import PairFile
from matchwise.training.corpus.corpus import hold_out


def split(pairs, seed=0):
    """The row numbers of the training pairs and of the dev pairs."""
    text_a, text_b = map(list, zip(*pairs, strict=True))
    origin = SimpleNamespace(table=SimpleNamespace(unit="line"))
    file = PairFile("pairs.csv", text_a, text_b, [1] * len(pairs), None, range(len(pairs)), [], [], origin)
    return [list(part.lines) for part in hold_out(file, seed)]


def texts(pairs, rows):
    return {text.lower().strip() for row in rows for text in pairs[row]}


def test_whole_groups_are_held_out_by_the_seed():
    pairs = [pair for n in range(100) for pair in ((f"a{n}", f"b{n}"), (f" B{n}", f"c{n}"))]
    train, dev = split(pairs)
    assert (len(train), len(dev)) == (170, 30) and not texts(pairs, train) & texts(pairs, dev)
    assert split(pairs) == [train, dev] != split(pairs, seed=1)


def test_texts_that_the_model_reads_alike_stay_on_one_side():
    pairs = [pair for n in range(100) for pair in ((f"怎么 还款{n}", f"a{n}"), (f"怎么还\u200b款{n}", f"b{n}"))]
    train, dev = split(pairs)
    assert not {row // 2 for row in train} & {row // 2 for row in dev}


def test_one_long_chain_is_cut_and_the_pairs_on_the_cut_are_named(caplog):
    train, dev = split([(f"t{n}", f"t{n + 1}") for n in range(200)])
    dropped = sorted(set(range(200)) - {*train, *dev})
    assert len(dev) == 30 and 1 <= len(dropped) <= 2 and ", ".join(map(str, dropped)) + ")" in caplog.text


@pytest.mark.parametrize("pairs", [[("a", "b")], [("hub", f"t{n}") for n in range(50)]], ids=["too few", "a star"])
def test_pairs_that_cannot_be_split_are_refused(pairs):
    with pytest.raises(MatchwiseError, match="--validation_file"):
        split(pairs)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 60).map(str)] * 2), min_size=1, max_size=80))
def test_no_text_is_shared_and_only_pairs_with_one_dev_text_are_dropped(pairs):
    try:
        train, dev = split(pairs)
    except MatchwiseError:
        return
    assert not texts(pairs, train) & texts(pairs, dev) and len({*train, *dev}) == len(train) + len(dev)
    assert all(len(texts(pairs, [row]) & texts(pairs, dev)) == 1 for row in set(range(len(pairs))) - {*train, *dev})

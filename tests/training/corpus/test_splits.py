import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchwise import MatchwiseError
from matchwise.training.corpus.splits import hold_out


def split(pairs, seed=0):
    return hold_out([a for a, _ in pairs], [b for _, b in pairs], 0.15, seed)


def texts(pairs, rows):
    return {text.lower().strip() for row in rows for text in pairs[row]}


def test_whole_groups_are_held_out_by_the_seed():
    pairs = [pair for n in range(100) for pair in ((f"a{n}", f"b{n}"), (f" B{n}", f"c{n}"))]
    parts = split(pairs)
    assert (len(parts.train), len(parts.dev), parts.set_aside) == (170, 30, [])
    assert not texts(pairs, parts.train) & texts(pairs, parts.dev)
    assert split(pairs) == parts != split(pairs, seed=1)


def test_texts_that_the_model_reads_alike_stay_on_one_side():
    parts = split([pair for n in range(100) for pair in ((f"怎么 还款{n}", f"a{n}"), (f"怎么还\u200b款{n}", f"b{n}"))])
    assert not {row // 2 for row in parts.train} & {row // 2 for row in parts.dev}


def test_one_long_chain_is_cut_and_the_pairs_on_the_cut_are_named():
    parts = split([(f"t{n}", f"t{n + 1}") for n in range(200)])
    assert len(parts.dev) == 30 and 1 <= len(parts.set_aside) <= 2


@pytest.mark.parametrize("pairs", [[("a", "b")], [("hub", f"t{n}") for n in range(50)]], ids=["too few", "a star"])
def test_pairs_that_cannot_be_split_are_refused(pairs):
    with pytest.raises(MatchwiseError, match="--validation_file"):
        split(pairs)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 60).map(str)] * 2), min_size=1, max_size=80))
def test_every_row_is_accounted_for_and_no_text_is_shared(pairs):
    try:
        parts = split(pairs)
    except MatchwiseError:
        return
    assert sorted(parts.train + parts.dev + parts.set_aside) == list(range(len(pairs)))
    assert not texts(pairs, parts.train) & texts(pairs, parts.dev)

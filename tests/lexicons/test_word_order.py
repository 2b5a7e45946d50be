import pytest

from matchwise.lexicons.word_order import reordering


@pytest.mark.parametrize(
    ("a", "b", "is_swapped", "is_moved"),
    [
        ("Flights from Oslo to Rome", "Flights from Rome to Oslo", True, True),
        ("a small house with a large garden", "a large house with a small garden", True, True),
        ("北京到上海的火车", "上海到北京的火车", True, True),
        ("In winter the shop closes early", "The shop closes early in winter", False, True),
        ("Do you sell tea and coffee?", "Do you sell coffee and tea?", False, False),
        ("How do I reset my password?", "How can I reset my password?", False, False),
        ("?", "!", False, False),
        ("one two " * 50_000, "three four " * 50_000, False, False),
    ],
    ids=range(8),
)
def test_swaps_are_told_from_moves(a, b, is_swapped, is_moved):
    found = reordering(a, b)
    assert (found.swapped > 0, found.moved > 0) == (is_swapped, is_moved) and reordering(b, a) == found

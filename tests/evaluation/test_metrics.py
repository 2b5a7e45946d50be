import pytest

from matchwise.evaluation.metrics import classification_metrics


def test_two_classes_give_accuracy_f1_and_macro_f1():
    metrics = classification_metrics([1, 1, 1, 0, 0], [1, 1, 0, 0, 1], num_labels=2)
    assert metrics == pytest.approx({"accuracy": 3 / 5, "f1": 2 / 3, "macro_f1": (2 / 3 + 1 / 2) / 2})


def test_f1_is_that_of_the_best_match_even_where_it_never_occurs():
    assert classification_metrics([2, 1, 0, 2], [2, 1, 1, 0], num_labels=3)["f1"] == pytest.approx(2 / 3)
    assert classification_metrics([0, 1], [0, 1], num_labels=3) == {"accuracy": 1, "f1": 0, "macro_f1": 1}

import numpy as np
import pytest
from scipy import special

from matchwise.calibration import logistic

LOGITS = np.array([[0.0, 0.0, 0.0], [-3.0, 0.5, 2.0], [-800.0, 800.0, 40.0]])


@pytest.mark.parametrize("name", ["logsumexp", "log_softmax", "softmax"])
@pytest.mark.parametrize("axis", [0, -1])
def test_they_are_scipys(name, axis):
    assert getattr(logistic, name)(LOGITS, axis) == pytest.approx(getattr(special, name)(LOGITS, axis), abs=1e-12)


def test_expit_is_scipys_and_even_odds_are_exactly_a_half():
    assert logistic.expit(LOGITS) == pytest.approx(special.expit(LOGITS), rel=1e-12)
    assert logistic.expit(0.0) == 0.5

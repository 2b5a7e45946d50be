"""A plugin that starts every fixture and test from the same random state, whichever tests ran before it."""

import random
import sys

import numpy as np
import pytest


def _seed():
    random.seed(0)
    np.random.seed(0)
    # Importing torch here would slow the tests that do without it.
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup():
    _seed()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call():
    _seed()

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real benchmarks and lexicons, which cannot be redistributed with the project."""
    folder = os.environ.get("MATCHWISE_DATA")
    if not folder:
        pytest.skip("set MATCHWISE_DATA to the folder of real data to run this test")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    """A tiny random BERT with its tokenizer."""
    from tiny import save_tiny_encoder

    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))

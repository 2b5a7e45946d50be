import shutil

import pytest
from shop import ENTRIES, save_shop_embedder

from matchwise import FAQ


@pytest.fixture(scope="session")
def built_bot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    FAQ.build(ENTRIES, folder / "bot", tune=False, embedder=save_shop_embedder(folder / "embedder"))
    return folder / "bot"


@pytest.fixture
def bot(built_bot, tmp_path):
    """The shop's FAQ, for a test to change."""
    return shutil.copytree(built_bot, tmp_path / "bot")

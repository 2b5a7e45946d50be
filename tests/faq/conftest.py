import logging
import shutil

import pytest
from shop import ENTRIES, save_shop_embedder

from matchwise import FAQ


@pytest.fixture(autouse=True)
def _log_what_the_command_line_shows(caplog):
    caplog.set_level(logging.INFO, logger="matchwise")


@pytest.fixture(scope="session")
def shop_embedder(tmp_path_factory):
    return save_shop_embedder(tmp_path_factory.mktemp("shop_embedder"))


@pytest.fixture(scope="session")
def built_folder(shop_embedder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faq") / "bot"
    FAQ.build(ENTRIES, folder, tune=False, embedder=shop_embedder)
    return folder


@pytest.fixture
def folder(built_folder, tmp_path):
    """The shop's FAQ, untuned, for a test to change."""
    return shutil.copytree(built_folder, tmp_path / "bot")


@pytest.fixture
def faq(folder):
    return FAQ.open(folder)

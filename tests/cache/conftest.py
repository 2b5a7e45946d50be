import pytest

from matchwise import Cache, Matcher


@pytest.fixture
def trusting(shipped):
    """It calls every pair that it can read a match, so only the guard stands between a prompt and a wrong hit."""
    return Matcher.from_pretrained("ready-en-fast", threshold=0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cache.sqlite"


@pytest.fixture
def cache(path, trusting):
    return Cache.open(path, trusting)

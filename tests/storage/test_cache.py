import pytest

from matchwise.storage import cache


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder on a system whose caches belong in Library/Caches."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("MATCHWISE_CACHE", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(cache, "user_cache_path", lambda name, appauthor: tmp_path / "Library" / "Caches" / name)
    return tmp_path


def test_a_new_cache_goes_where_the_system_keeps_them(home):
    assert cache.cache_folder("llm") == home / "Library/Caches/matchwise/llm"


def test_a_cache_in_its_earlier_place_stays_in_use(home):
    (home / ".cache/matchwise").mkdir(parents=True)
    assert cache.cache_folder("llm") == home / ".cache/matchwise/llm"

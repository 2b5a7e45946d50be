import errno
import os

import pytest

from matchwise.lexicons import span_cache

TEXTS = ["cancel my order", "", "退款"]
SPANS = [((0, 15),), ((0, 0),), ((0, 2),)]


@pytest.fixture
def texts_tagged(tmp_path, monkeypatch):
    """Asks for the texts' spans, and says how many of them had to be found anew."""
    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path))

    def run():
        tagged = []
        assert span_cache.cached_spans(TEXTS, lambda text: tagged.append(text) or [(0, len(text))], "", "Job") == SPANS
        return len(tagged)

    yield run
    span_cache._code_version.cache_clear()


def test_spans_are_found_once_and_again_if_the_file_is_damaged(texts_tagged, tmp_path):
    assert [texts_tagged(), texts_tagged()] == [3, 0]
    (path,) = tmp_path.glob("spans/*.npz")
    path.write_bytes(path.read_bytes()[:50])
    assert [texts_tagged(), texts_tagged()] == [3, 0]


@pytest.mark.parametrize("library", ["jieba", "sudachidict-core", "sudachipy"])
def test_another_version_of_a_segmenter_or_its_dictionary_finds_them_anew(texts_tagged, monkeypatch, library):
    for version in ("1", "2"):
        span_cache._code_version.cache_clear()
        monkeypatch.setattr(span_cache.metadata, "version", lambda name, new=version: new if name == library else "0")
        assert texts_tagged() == 3


def test_a_full_disk_costs_only_the_cache(texts_tagged, tmp_path, monkeypatch, caplog):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    assert texts_tagged() == 3 and "Job is not cached" in caplog.text
    assert {path.suffix for path in (tmp_path / "spans").iterdir()} <= {".lock"}

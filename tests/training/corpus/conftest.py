import pytest


@pytest.fixture
def write(tmp_path):
    def write(content, name="pairs.txt"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write

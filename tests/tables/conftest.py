import logging

import pytest

from matchwise import MatchwiseError
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import read_pair_files


@pytest.fixture(autouse=True)
def _log_what_the_command_line_shows(caplog):
    caplog.set_level(logging.INFO, logger="matchwise")


@pytest.fixture
def write(tmp_path):
    """Write text as UTF-8, or bytes as they are, and give the path."""

    def write(content, name="pairs.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """The (text_a, text_b, label) rows of a file with this content."""

    def read(content, scheme=None, **options):
        (pairs,) = read_pair_files([write(content)], ReadOptions(**options), scheme)
        return list(zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True))

    return read


@pytest.fixture
def refusal(read):
    """The message with which a file is refused."""

    def refusal(content, **options):
        with pytest.raises(MatchwiseError) as caught:
            read(content, **options)
        return str(caught.value)

    return refusal

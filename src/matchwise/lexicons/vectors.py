"""Pretrained sememe vectors."""

import math

from matchwise.errors import MatchwiseError
from matchwise.modeling.lexicon_files import read_lines


def read_vectors(path: str) -> dict[str, list[float]]:
    """word2vec's text format: a name and its numbers on each line, under an optional line of two counts."""
    vectors: dict[str, list[float]] = {}
    width = None
    for number, line in read_lines(path, "file of sememe vectors"):
        name, *fields = line.split()
        if width is None and len(fields) == 1 and name.isdecimal() and fields[0].isdecimal():
            width = int(fields[0])
            continue
        width = width or len(fields)
        try:
            vector = [float(field) for field in fields]
        except ValueError:
            vector = []
        if not vector or len(vector) != width or not all(map(math.isfinite, vector)):
            raise MatchwiseError(
                f"{path}, line {number}: {line!r:.40} is not a sememe and {width or 'its'} finite numbers. Give "
                "word2vec's text format."
            )
        vectors[name.rpartition("|")[2]] = vector
    return vectors

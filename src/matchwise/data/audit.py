"""Find what is wrong with pair files."""

from matchwise.data.pairs import PairFile


def count_leaks(train: PairFile, other: PairFile) -> int:
    """How many pairs of `other` are also in `train`, in either order."""
    seen = set(zip(train.text_a, train.text_b, strict=True))
    return sum((a, b) in seen or (b, a) in seen for a, b in zip(other.text_a, other.text_b, strict=True))

"""Lexical overlap between texts, and each text's near neighbours, in time and memory that grow linearly."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

# A text is looked up by its most telling n-grams, and an n-gram leads only to the texts in which it weighs most.
# That bounds the work for each text, however many there are.
_NGRAMS_A_TEXT = 24
_TEXTS_AN_NGRAM = 100
_CHUNK = 2048


class Overlap:
    """The cosine of TF-IDF vectors over character n-grams, which needs neither a segmenter nor a download."""

    def __init__(self, texts: Sequence[str]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 3), sublinear_tf=True, dtype=np.float32)
        self._vectors = vectorizer.fit_transform(texts)

    def of(self, pairs: np.ndarray) -> np.ndarray:
        """The overlap, from 0 to 1, of each row of two text positions."""
        chunks = (pairs[start : start + 8 * _CHUNK] for start in range(0, len(pairs), 8 * _CHUNK))
        sums = [self._vectors[chunk[:, 0]].multiply(self._vectors[chunk[:, 1]]).sum(axis=1) for chunk in chunks]
        return np.concatenate([np.zeros(0), *(np.asarray(part).ravel() for part in sums)])

    def neighbours(self, groups: np.ndarray, count: int) -> np.ndarray:
        """Rows of two positions: each text with up to `count` of the nearest texts outside its group."""
        index = _keep_largest(self._vectors.T.tocsr(), _TEXTS_AN_NGRAM)
        # An n-gram that only one text has would weigh most, and lead nowhere.
        shared = np.diff(index.indptr) > 1
        queries, index = _keep_largest(self._vectors[:, shared], _NGRAMS_A_TEXT), index[shared]
        found = [np.zeros((0, 2), dtype=np.int64)]
        for start in range(0, len(groups), _CHUNK):
            scores = queries[start : start + _CHUNK] @ index
            owners = np.repeat(groups[start : start + _CHUNK], np.diff(scores.indptr))
            scores.data[groups[scores.indices] == owners] = 0
            rows, columns = _keep_largest(scores, count).nonzero()
            found.append(np.column_stack([rows + start, columns]))
        return np.concatenate(found)


def _keep_largest(matrix: Any, count: int) -> Any:
    """Cut each row of a CSR matrix, in place, to its largest values."""
    for values in _rows_longer_than(matrix, count):
        values[np.argpartition(values, -count)[:-count]] = 0
    matrix.eliminate_zeros()
    return matrix


def _rows_longer_than(matrix: Any, count: int) -> Iterator[np.ndarray]:
    for row in np.flatnonzero(np.diff(matrix.indptr) > count):
        yield matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]

"""Finds what differs between two texts, by rule: a "not", a number, a name, who does what to whom.

`comparison.py` shows the steps. Both texts are folded and cut into words, the words that say the same are aligned, and
each kind's rule then explains some of those that are left.
"""

from matchwise.lexicons.differences.comparison import compare, find_differences, overlap
from matchwise.lexicons.differences.description import describe
from matchwise.lexicons.differences.results import Comparison, Difference, Kind

__all__ = ["Comparison", "Difference", "Kind", "compare", "describe", "find_differences", "overlap"]

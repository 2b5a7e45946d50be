"""Finds what differs between two texts, by rule: a "not", a number, a name, who does what to whom."""

from matchwise.lexicons.differences.comparison import compare, find_differences
from matchwise.lexicons.differences.results import Comparison, Difference, Kind, describe

__all__ = ["Comparison", "Difference", "Kind", "compare", "describe", "find_differences"]

"""Pairs that look alike and differ in one thing, made by rule. Half of them still mean the same."""

from matchwise.augmentation.near_misses.generator import NearMiss, make_near_misses
from matchwise.augmentation.near_misses.substitutions import replace_with_wordnet_synonyms

__all__ = ["NearMiss", "make_near_misses", "replace_with_wordnet_synonyms"]

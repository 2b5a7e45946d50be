"""Pairs that look alike and differ in one thing, made by rule. Half of them still mean the same."""

from matchwise.augmentation.near_misses.generator import NearMiss, make_near_misses

__all__ = ["NearMiss", "make_near_misses"]

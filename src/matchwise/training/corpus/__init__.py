"""Whole sets of pairs, on their way to training: fetched, mined, split and audited."""

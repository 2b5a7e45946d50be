"""Turns pairs into a few numbers each. Nothing here knows of decisions."""

"""Keyword extractors and sense lexicons."""

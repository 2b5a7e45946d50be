"""Keyword extractors, sense lexicons, and the rules that find what differs between two texts."""

"""Matchers that need no training: public models and rules, joined by a small regression."""

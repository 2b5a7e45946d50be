"""Collators that turn pairs of texts into batches."""

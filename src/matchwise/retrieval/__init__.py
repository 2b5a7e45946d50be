"""Embedders, nearest neighbours, search and de-duplication."""

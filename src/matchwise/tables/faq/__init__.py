"""Rows to an FAQ's entries, and to queries that are labelled with them."""

"""Cleaning, the one key for equal texts, scripts and languages."""

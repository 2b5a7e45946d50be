"""Pair files, label schemes and the bundled samples."""

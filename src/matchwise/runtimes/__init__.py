"""Runs exported graphs on tokenized texts. Nothing here imports torch or transformers."""

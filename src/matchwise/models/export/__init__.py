"""Writes a trained model in a form that other servers run, and runs those forms."""

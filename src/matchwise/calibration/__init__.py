"""Turns signals into a probability and a decision. Nothing here knows of models."""

"""Scoring pairs with a trained model."""

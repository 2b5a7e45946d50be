"""Turns features into a probability and a decision. It works on arrays, and knows nothing of models or texts."""

"""Each method's part of a training run."""

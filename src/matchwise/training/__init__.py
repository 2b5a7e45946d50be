"""Training arguments, the trainer and the training run."""

from matchwise.training.corpus.mining import read_groups  # noqa: F401  # FORWARD

from matchwise.lexicons.senses import read_vectors  # noqa: F401  # FORWARD

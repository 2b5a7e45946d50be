from matchwise.cli.predict import explain  # noqa: F401  # FORWARD

from matchwise.cli.search import dedupe  # noqa: F401  # FORWARD

from matchwise.cli.predict import cluster_at  # noqa: F401  # FORWARD

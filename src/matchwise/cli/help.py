from matchwise.cli.options import GroupedHelp  # noqa: F401  # FORWARD

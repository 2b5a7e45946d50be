from matchwise.tables.reader import open_table  # noqa: F401  # FORWARD

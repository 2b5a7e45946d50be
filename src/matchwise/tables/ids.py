from matchwise.tables.texts import row_ids  # noqa: F401  # FORWARD

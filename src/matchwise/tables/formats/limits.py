from matchwise.tables.table import MAX_TEXT_CHARACTERS  # noqa: F401  # FORWARD
